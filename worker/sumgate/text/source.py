"""A source as the rules on claims read it: sentences, their clauses, and the terms in those.

Every answer is judged, and most are right. So the whole is only ever searched, which is quick, and
a sentence is taken apart when a search has led to it.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, chain

from sumgate.text.claim_words import GRAMMAR, JOINING
from sumgate.text.measuring import nfc, translate_ascii
from sumgate.text.memo import per_word

PAUSE = "|"
"""Stands among the words for a comma, a colon or a bracket."""

_FULL_STOP = re.compile(
    r"\.(?<!\b[A-Za-z]\.)(?<!\b(?:Mr|Ms|Dr|St|No|vs)\.)"
    r"(?<!\b(?:Mrs|Jan|Feb|Aug|Sep|Oct|Nov|Dec|Inc|Gov|Sen|Rep)\.)[\"”]? "
)
_OTHER_STOPS = (("? ", "?\n"), ("! ", "\n"), ("。", "\n"))
_CONTRACTIONS = (("won't", "will not"), ("can't", "can not"), ("n't", " not"))
_SPELT_OUT = (
    ("%", " percent "),
    ("$", " $ "),
    *((mark, " ") for mark in "“”‘–…\xa0"),
    *((mark, f" {PAUSE} ") for mark in (", ", ": ", ";", "(", ")", "—", "·", " - ")),
    ("\n", " \n "),
)
# One character is found far more quickly than several, so each is looked for by its sign.
_BY_SIGN = [(written.strip(" "), written, spelt) for written, spelt in _SPELT_OUT]
_SIGNS_TO_SPACES = bytes(
    n if n > 127 or chr(n).isalnum() or n in b"\n|$" else 32 for n in range(256)
)
_ENDING = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|(?<=[kvs])en|(?<!s)s|e|y)$")
_FIGURE = re.compile(r"\d+")
_STEM_LETTERS = 5
_FIRST_HANGUL = "가"
_KOREAN_IS = ("입니다", "이다", "이고", "이며", "이었")
_SPEAKER = re.compile(
    r"[\W\d]{0,14}([^\W\d][\w'’.#-]{0,24}(?: [\w'’.-]{1,24}){0,2})(?: \(.{1,30}\))?: "
)
# Counted in sentences that a search has led to. So many lines or characters searched count as one.
_MOST_WORK, _LINES_PER_PLACE, _CHARS_PER_PLACE = 200_000, 20, 25
_LONGEST_SENTENCE = 1500
_LONGEST_SHOWN = 600


def plain(text: str) -> str:
    """In lower case, with a space on both sides of each word. 18,000 is one word."""
    text = nfc(text).lower().replace("’", "'").replace("cannot", "can not")
    if "'" in text and "n't" in text:
        for written, spelt in _CONTRACTIONS:
            text = text.replace(written, spelt)
    for sign, written, spelt in _BY_SIGN:
        if sign in text:
            text = text.replace(written, spelt)
    return f" {translate_ascii(text, _SIGNS_TO_SPACES, b'.,')} "


@per_word
def term_of(word: str) -> str:
    """What inflection leaves of a word. Nothing, if it is grammar."""
    if word in GRAMMAR or (len(word) < 2 and not word.isdecimal()):
        return ""
    if figure := _FIGURE.match(word):
        return figure[0]
    if word >= _FIRST_HANGUL:
        return "" if word.startswith(_KOREAN_IS, 1) else word[:2]
    return _ENDING.sub("", word)[:_STEM_LETTERS]


def terms_in(words: Iterable[str]) -> list[str]:
    return list(filter(None, map(term_of, words)))


def clauses_in(words: list[str]) -> list[list[str]]:
    """Parted at each pause, and at words such as "and" and "but"."""
    clauses: list[list[str]] = [[]]
    for word in words:
        if word == PAUSE or word in JOINING:
            clauses.append([])
        else:
            clauses[-1].append(word)
            if word >= _FIRST_HANGUL and word.endswith(
                ("지만", "이고", "하고", "으며", "이며", "는데")
            ):
                clauses.append([])
    return clauses


def closest(hits: Counter[int], count: int) -> list[int]:
    """The sentences with the most hits. To sort all is quicker than `most_common(count)`."""
    return sorted(hits, key=hits.__getitem__, reverse=True)[:count]


class Source:
    """Its sentences go by their numbers. Those of the context come last."""

    def __init__(self, text: str, context: str = "") -> None:
        self.context = context
        self.text = f"{text}\n{context}" if context else text
        self._words: dict[int, list[str]] = {}
        self._places: dict[str, list[int]] = {}
        self._work = 0

    @cached_property
    def _one_a_line(self) -> str:
        text = self.text
        for stop, with_break in _OTHER_STOPS:
            if stop[0] in text:
                text = text.replace(stop, with_break)
        return _FULL_STOP.sub("\n", text)

    @cached_property
    def sentences(self) -> list[str]:
        return self._one_a_line.split("\n")

    @cached_property
    def plain(self) -> str:
        """A sentence a line."""
        return plain(self._one_a_line)

    @cached_property
    def lines(self) -> list[str]:
        return self.plain.split("\n")

    @cached_property
    def _line_ends(self) -> list[int]:
        return list(accumulate([len(line) + 1 for line in self.lines]))

    @cached_property
    def speakers(self) -> list[str]:
        """Who says each sentence, in a transcript."""
        speakers, speaker = [], ""
        for sentence in self.sentences:
            if ": " in sentence and (label := _SPEAKER.match(sentence)):
                speaker = label[1]
            speakers.append(speaker)
        return speakers

    def words(self, number: int) -> list[str]:
        if number not in self._words:
            self._words[number] = self.lines[number][:_LONGEST_SENTENCE].split()
        return self._words[number]

    def span(self, number: int) -> tuple[int, int] | None:
        """With its full stop. None for one of the context, or one that is too long to show."""
        sentence = self.sentences[number].strip()
        length = len(self.text) - len(self.context)
        start = self.text.find(sentence, sum(map(len, self.sentences[:number])), length)
        if start < 0 or len(sentence) > _LONGEST_SHOWN:
            return None
        end = start + len(sentence)
        return start, end + self.text.startswith((".", "!", "。"), end)

    def having(self, start: str) -> list[int]:
        """The sentences in which a word starts so."""
        if (places := self._places.get(start)) is None:
            places = self._places[start] = []
            piece, find, ends = f" {start}", self.plain.find, self._line_ends
            at = find(piece)
            while at >= 0:
                number = bisect_right(ends, at)
                places.append(number)
                at = find(piece, ends[number])
            self._work += len(ends) // _LINES_PER_PLACE
        self._spend(len(places))
        return places

    def searched(self) -> str:
        """The text, for one who is going to read all of it."""
        self._spend(len(self.text) // _CHARS_PER_PLACE)
        return self.text

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > _MOST_WORK:
            raise TooManySearches

    def hits(self, terms: Iterable[str]) -> Counter[int]:
        """How many of the terms each sentence has."""
        return Counter(chain.from_iterable(map(self.having, sorted(set(terms)))))

    def after(self, number: int, count: int) -> list[int]:
        """The next sentences that are not blank."""
        following = range(number + 1, min(number + 1 + 3 * count, len(self.lines)))
        return [at for at in following if self.words(at)][:count]

    def said(self, number: int) -> str:
        """Without the speaker's name."""
        return self.sentences[number][:_LONGEST_SENTENCE].removeprefix(f"{self.speakers[number]}: ")

    def is_reply(self, number: int, terms: int = 3) -> bool:
        """Whether a sentence says so little that it may be about one before it."""
        return len(terms_in(plain(self.said(number)).split())) <= terms


class TooManySearches(Exception):
    """The answer is so long that to weigh the rest of it would take time out of proportion."""
