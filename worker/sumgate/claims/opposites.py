"""Finds a claim that has its passage's words, but one of them replaced by its opposite."""

import re
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sumgate.claims.negations import Contradiction, denials
from sumgate.claims.word_lists import MAY_DENY, OPPOSITES
from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, term_of, terms_in

_PREFIXED = re.compile(r" ((?:un|dis|non)(\w{4,}))")
# These relate two things, which a claim may name in either order.
_RELATING = re.compile("before|prior|ahead|after|following|earlier|later|first|last|old|new")
_MOST_PREFIXED = 100
_MOST_TRIED = 8


class Spot(NamedTuple):
    """A word's place in its sentence."""

    words: list[str]
    place: int

    def around(self) -> tuple[list[str], list[str]]:
        """The terms before and after it, the nearest first."""
        words, at = self
        return terms_in(words[max(at - 8, 0) : at][::-1])[:4], terms_in(words[at + 1 : at + 9])[:4]

    def is_denied(self) -> bool:
        """What is not cheap is expensive, and who refuses to include excludes."""
        words, at = self
        before = " ".join(["", *words[max(at - 4, 0) : at], ""])
        return bool(MAY_DENY.search(before)) or any(denials(words[max(at - 9, 0) : at + 3]))


class Opposites:
    def __init__(self, source: Passages) -> None:
        self._source = source

    def find(self, line: str, words: list[str]) -> Contradiction | None:
        keys = _keys(words) if words[-1] >= FIRST_HANGUL else words
        for key in filter(OPPOSITES.__contains__, keys):
            same, other = OPPOSITES[key]
            if other.isdisjoint(keys) and not other.isdisjoint(self._vocabulary):
                spot = Spot(words, keys.index(key))
                if (at := self._rival(spot, same, other)) is not None:
                    return words[spot.place], at
        return self._with_a_prefix(line, words)

    def _with_a_prefix(self, line: str, words: list[str]) -> Contradiction | None:
        """ "Crewed" for "uncrewed", or the other way round."""
        source = self._source
        lost = [(bare, word) for word, bare in self._prefixed if bare in words]
        for word, other in (*_PREFIXED.findall(line), *lost):
            if other not in words and not source.has(f"{word} ") and source.has(other):
                at = self._rival(Spot(words, words.index(word)), {word}, {other})
                if at is not None and not MAY_DENY.search(source.lines[at].replace(other, "")):
                    return word, at
        return None

    @cached_property
    def _prefixed(self) -> list[tuple[str, str]]:
        return list(dict.fromkeys(_PREFIXED.findall(self._source.plain)))[:_MOST_PREFIXED]

    @cached_property
    def _vocabulary(self) -> set[str]:
        words = self._source.plain.split()
        return OPPOSITES.keys() & (_keys(words) if "다" in self._source.text else words)

    def _rival(self, spot: Spot, same: set[str], rivals: set[str]) -> int | None:
        """The sentence with an opposite in this word's spot, unless one as close has the word."""
        source, (words, place) = self._source, spot
        # Mostly the source has the word just as the claim does.
        for other in (place - 1, place + 1):
            pair = " ".join(words[min(place, other) : max(place, other) + 1])
            if 0 <= other < len(words) and term_of(words[other]) and source.has(pair + " "):
                return None
        before, after = spot.around()
        places = {at for term in before[:1] + after[:1] for at in source.having(term)}
        tried = (it for at in sorted(places) for it in self._spots(at, rivals))
        for at, theirs in islice(tried, _MOST_TRIED):
            if _replaces(spot, theirs, is_new=same.isdisjoint(self._vocabulary)):
                agreeing = source.hits(before + after).most_common(_MOST_TRIED)
                like = (it for near, _ in agreeing for _, it in self._spots(near, same))
                if all(_closeness(spot, it) < _closeness(spot, theirs) for it in like):
                    return at
        return None

    def _spots(self, at: int, wanted: set[str]) -> list[tuple[int, Spot]]:
        line = self._source.lines[at]
        words = line.split()
        keys = words if line.isascii() else _keys(words)
        if wanted.isdisjoint(keys):
            return []
        return [(at, Spot(words, place)) for place, key in enumerate(keys) if key in wanted]


def _keys(words: list[str]) -> list[str]:
    """As the table of opposites has them."""
    return [it if it < FIRST_HANGUL else it[:2] for it in words]


def _closeness(spot: Spot, other: Spot) -> int:
    (before, after), (left, right) = spot.around(), other.around()
    return len({*before, *after}.intersection(left + right))


def _replaces(spot: Spot, theirs: Spot, *, is_new: bool) -> bool:
    """Whether the two words stand in the same spot.

    It takes more if the claim's word is not new: the source has it, or one like it, elsewhere.
    """
    (words, place), (others, its) = spot, theirs
    if words[place] in ("mr", "mrs", "ms"):
        return words[place + 1 : place + 2] == others[its + 1 : its + 2]
    if place and words[place - 1].isdecimal():
        # It is a unit, and with another figure it may be the same: 15 minutes, or a quarter hour.
        return its > 0 and words[place - 1] == others[its - 1]
    (before, after), (left, right) = spot.around(), theirs.around()
    # On how many sides the nearest term is the same.
    sides = sum(
        1 for own, other in ((before, left), (after, right)) if own and own[:1] == other[:1]
    )
    near = {*before, *after}
    count = len(near.intersection(terms_in(others)))
    if not sides or count < 2 or spot.is_denied() or theirs.is_denied():
        return False
    if sides == 2:
        return True
    return not _RELATING.fullmatch(words[place]) and count >= (0.4 if is_new else 0.75) * len(near)
