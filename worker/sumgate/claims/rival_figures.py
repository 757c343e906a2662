"""Finds a figure that the source has, but gives to something else than the claim does."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile
from operator import eq
from typing import NamedTuple

from sumgate.claims.arithmetic import YEAR
from sumgate.text.compacting import spaced
from sumgate.text.number_words import COUNTS, FEW_ENGLISH, FIGURE, JOINED_SCALES, ORDINALS
from sumgate.text.numbers import CHECKED_WORDS, Values, stated
from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, JOINING, KOREAN_JOINING, term_of

_TOKEN = re.compile(rf"per cent|[^\W\d_]+|{FIGURE}|[%,;]")
_IN_FIGURES = {word: f"{COUNTS[word]:.0f}" for word in CHECKED_WORDS}
_IN_WORDS = {figure: word for word, figure in _IN_FIGURES.items() if word not in ORDINALS}
_CLAUSE_ENDS = JOINING | {",", ";"}
_HEDGES = frozenset({"than", "over", "under", "nearly", "almost"})
_MOST_TRIED = 5
# In a longer claim, words do not tell what a figure is about.
SHORT_CLAIM = 80
_NEAR_TERMS = 3


class Amount(NamedTuple):
    """A figure in its sentence."""

    figure: str
    """Without marks, and in digits even if it is written as a word."""
    words: list[str]
    place: int

    @property
    def kind(self) -> str:
        """What it counts, by the word after it."""
        word = "".join(self.words[self.place + 1 : self.place + 2])
        if word in ("%", "percent", "per cent"):
            return "%"
        return word[:1] if word >= FIRST_HANGUL else term_of(word)

    @property
    def is_rank(self) -> bool:
        return self.words[self.place] in ORDINALS

    def around(self) -> tuple[list[str], list[str]]:
        """The terms before and after it, the nearest first."""
        sides = self.words[: self.place][::-1], self.words[self.place + 1 :]
        before, after = ([*filter(None, map(term_of, it[:9]))][:_NEAR_TERMS] for it in sides)
        return before, after

    def clause(self) -> set[str]:
        """The terms of its clause."""
        before = takewhile(_goes_on, reversed(self.words[: self.place]))
        return set(map(term_of, [*before, *takewhile(_goes_on, self.words[self.place :])]))


def numbers_among(words: set[str]) -> set[str]:
    """Of plain words, where digits sort before ":". A year is no amount."""
    return {word for word in words if word < ":" and not YEAR.match(word)} | (CHECKED_WORDS & words)


def stand_as_in(source: Passages, numbers: set[str], words: list[str]) -> bool:
    """Whether the source has each of these numbers before the same word. Mostly it does."""
    return all(source.has(f"{it} {word[:4]}") for it, word in pairwise(words) if it in numbers)


def misplaced_figure(text: str, claim: str, source: Passages) -> tuple[str, int] | None:
    """A figure of the text, and the sentence that has another in its place."""
    amounts = _amounts_in(text)
    shown = {it.figure for it in (amounts if claim == text else _amounts_in(claim))}
    for amount in amounts[:_MOST_TRIED]:
        if _HEDGES.intersection(amount.words[: amount.place][-1:]):
            continue
        at = _same_words_around(amount, shown, source)
        if at is None and len(amounts) == 1 and len(claim) <= SHORT_CLAIM:
            at = _closer_clause(amount, shown, claim, source)
        if at is not None:
            written = _TOKEN.findall(text)[amount.place]
            return written + amount.kind if amount.kind in JOINED_SCALES else written, at
    return None


def _same_words_around(amount: Amount, shown: set[str], source: Passages) -> int | None:
    """The sentence with the same words around another figure: "first six months" for three."""
    before, after = amount.around()
    if not after or source.has(f"{_plain(amount)} {after[0]}"):
        return None
    others = [*before[:1], *after[2:]]
    places = [at for at in source.having(after[0]) if any(it in source.lines[at] for it in others)]
    for at in places[:_MOST_TRIED]:
        for rival in _amounts_in(source.sentences[at]):
            left, right = rival.around()
            is_framed = before and (left[:1], right[:1]) == (before[:1], after[:1])
            is_alike = rival.figure not in shown and rival.is_rank == amount.is_rank
            if is_alike and (is_framed or sum(map(eq, right, after)) == _NEAR_TERMS):
                return None if _stands_alike(amount, at, source) else at
    return None


def _stands_alike(amount: Amount, at: int, source: Passages) -> bool:
    """Whether that sentence has the figure too, in any notation, or another has it by its words."""
    values = Values(source.sentences[at])
    if any(map(values.has, stated(" ".join(amount.words[amount.place :][:2]), in_words=True))):
        return True
    before, after = amount.around()
    beside = [it.around() for _, it in _homes(amount, source)]
    # One that the source has nowhere has been worked out, or `new_number` would have found it.
    if not (beside or amount.is_rank or amount.words[amount.place] in FEW_ENGLISH):
        return True
    near = {*before[:1], *after[:2]}
    return any(near.intersection([*left[:2], *right]) for left, right in beside)


def _closer_clause(amount: Amount, shown: set[str], claim: str, source: Passages) -> int | None:
    """The sentence in which a like figure has all the claim's terms that this one has, and more."""
    if not (homes := list(_homes(amount, source))):
        return None
    kind = amount.kind
    # A 47-year-old boat says nothing of a 37-year-old man.
    terms = {it for it in map(term_of, _TOKEN.findall(claim.lower())) if it >= ":"} - {kind, "old"}
    terms -= _IN_FIGURES.keys()
    own = [terms & it.clause() for _, it in homes]
    most, at_home = max(map(len, own)), dict(homes)
    alike = source.having("percent" if kind == "%" else kind) if kind else []
    for at in [*at_home, *alike[:_MOST_TRIED]]:
        # Within one sentence, a single word tells its two halves apart.
        fewest = max(most + 1, 1 if at in at_home else 2)
        if sum(map(source.lines[at].__contains__, terms)) < fewest:
            continue
        for rival in _amounts_in(source.sentences[at]):
            if rival.figure not in shown and _counts_the_same(rival, kind, at_home.get(at)):
                shared = terms & rival.clause()
                if len(shared) >= fewest and all(it < shared for it in own):
                    return at
    return None


def _counts_the_same(rival: Amount, kind: str, beside: Amount | None) -> bool:
    """In "north costs 18,000 euros and south 26,500", the second has no unit of its own."""
    if rival.kind == kind != "":
        return True
    if beside is None or "" not in (beside.kind, rival.kind):
        return False
    return beside.kind == rival.kind or len(beside.figure) == len(rival.figure)


def _homes(amount: Amount, source: Passages) -> Iterator[tuple[int, Amount]]:
    """Where the source has the figure."""
    spellings = {_plain(amount), amount.figure, _IN_WORDS.get(amount.figure, amount.figure)}
    for at in sorted({at for it in spellings for at in source.having(it)}):
        yield from ((at, it) for it in _amounts_in(source.sentences[at]) if it[0] == amount.figure)


def _plain(amount: Amount) -> str:
    return spaced(amount.words[amount.place])


def _amounts_in(sentence: str) -> list[Amount]:
    words = _TOKEN.findall(sentence.lower())
    return [
        Amount(_IN_FIGURES.get(word) or word.replace(",", ""), words, place)
        for place, word in enumerate(words)
        if word in _IN_FIGURES or (word[0].isdecimal() and not YEAR.match(word))
    ]


def _goes_on(word: str) -> bool:
    return word not in _CLAUSE_ENDS and not word.endswith(KOREAN_JOINING)
