"""The figures of a sentence, each with the words around it."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from sumgate.claims.arithmetic import YEAR
from sumgate.text.compacting import spaced
from sumgate.text.number_words import COUNTS, FIGURE, ORDINALS
from sumgate.text.numbers import CHECKED_WORDS
from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, JOINING, KOREAN_JOINING, term_of

_TOKEN = re.compile(rf"per cent|[a-z]+ty-[a-z]+|[^\W\d_]+|{FIGURE}|[%,;:]")
_IN_FIGURES = {word: f"{COUNTS[word]:.0f}" for word in CHECKED_WORDS} | {
    f"{tens}-{ones}": f"{COUNTS[tens] + COUNTS[ones]:.0f}"
    for tens in CHECKED_WORDS
    for ones in (
        "one two three four five six seven eight nine".split() if COUNTS[tens] >= 20 else ()
    )
}
_IN_WORDS = {figure: word for word, figure in _IN_FIGURES.items() if word not in ORDINALS}
_CLAUSE_ENDS = JOINING | {",", ";", ":", "versus", "vs"}
NEAR_TERMS = 3


class Amount(NamedTuple):
    figure: str
    """In digits, without marks and whole thousands: people say "eighteen" or "18k" for 18,000."""
    words: list[str]
    place: int

    @property
    def word(self) -> str:
        return self.words[self.place]

    @property
    def kind(self) -> str:
        """What it counts, by the word after it."""
        word = "".join(self.words[self.place + 1 : self.place + 2])
        if word in ("%", "percent", "per cent"):
            return "%"
        return word[:1] if word >= FIRST_HANGUL else term_of(word)

    @property
    def is_a_start(self) -> bool:
        """Whether something goes from it to another figure."""
        units = self.words[self.place + 1 : self.place + 3]
        return self.words[: self.place][-1:] == ["from"] or any(it.endswith("에서") for it in units)

    def around(self) -> tuple[list[str], list[str]]:
        """The terms before and after it, the nearest first."""
        before = filter(None, map(term_of, self.words[: self.place][:-10:-1]))
        after = filter(None, map(term_of, self.words[self.place + 1 : self.place + 10]))
        return list(before)[:NEAR_TERMS], list(after)[:NEAR_TERMS]

    def clause(self) -> set[str]:
        """The terms of its clause, but for figures."""
        before = takewhile(_goes_on, reversed(self.words[: self.place]))
        after = takewhile(_goes_on, self.words[self.place + 1 :])
        terms = {term_of(word) for word in (*before, *after) if not _is_a_number(word)}
        # A 47-year-old boat says nothing of a 37-year-old man.
        return terms - {"", "old"}

    def homes(self, source: Passages) -> Iterator[tuple[int, "Amount"]]:
        """Where the source has this figure."""
        spellings = {self.word, self.figure, _IN_WORDS.get(self.figure, self.figure)}
        for at in sorted({at for it in spellings for at in source.having(spaced(it))}):
            others = amounts_in(source.sentences[at])
            yield from ((at, it) for it in others if it.figure == self.figure)


def amounts_in(sentence: str) -> list[Amount]:
    """Years are left out."""
    words = _TOKEN.findall(sentence.lower())
    return [
        Amount(_IN_FIGURES.get(word) or _bare(word), words, place)
        for place, word in enumerate(words)
        if _is_a_number(word) and not YEAR.match(word)
    ]


def _bare(figure: str) -> str:
    if "." in figure[-3:]:
        figure = figure.rstrip("0").rstrip(".")
    return figure.replace(",", "").removesuffix("000") or figure


def _is_a_number(word: str) -> bool:
    return word in _IN_FIGURES or word[0].isdecimal()


def _goes_on(word: str) -> bool:
    return word not in _CLAUSE_ENDS and not word.endswith(KOREAN_JOINING)
