"""Finds a claim that has its passage's words, but one of them replaced by its opposite."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from sumgate.claims.negations import Contradiction, denials
from sumgate.claims.word_lists import MAY_DENY, OPPOSED, OPPOSITES, TRENDS
from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, term_of, terms_in

# "In" and its forms deny only an adjective: "immigration" is no opposite of "migration".
_PREFIXED = re.compile(
    r" ((?:un(?!like)|non|dis(?!appear|cover|play|pos|miss|count|clos|charg|solv|eas)"
    r"|i[nmlr](?!corpor)(?=\w{2,20}(?:[ai]ble|[ae]nt|al|ive|ar|[ru]ate|ect|ete|nced|ure) ))"
    r"(\w{4,}))"
)
# These relate two things, which a claim may name in either order.
_RELATING = re.compile("before|prior|ahead|after|following|earlier|later|first|last|old|new")
_MOST_PREFIXED = 100
# Of an answer's words. Each may cost a reading of many sentences.
_MOST_WEIGHED = 1000
_MOST_PLACES = 200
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
        """What is not cheap is expensive, and "only valid" speaks of what is invalid too."""
        words, at = self
        before = " ".join(["", *words[max(at - 4, 0) : at], ""])
        is_limited = before.endswith(" only ")
        return (
            is_limited
            or bool(MAY_DENY.search(before))
            or any(denials(words[max(at - 9, 0) : at + 3]))
        )


class Opposites:
    """`answer` is the whole of it, as plain text, and `words` are its words."""

    def __init__(self, source: Passages, answer: str, words: set[str]) -> None:
        self._source, self._known = source, source.words
        self._weighed = 0
        self._prefixed = _by_a_prefix(answer, words, source)
        if "다" in source.text:
            self._known, words = set(_keys(source.words)), set(_keys(words))
        self._opposed = {
            word for word in OPPOSED & words if not OPPOSITES[word][1].isdisjoint(self._known)
        }

    def find(self, words: list[str]) -> Contradiction | None:
        keys = _keys(words) if words[-1] >= FIRST_HANGUL else words
        for key in sorted(self._opposed.intersection(keys)):
            same, rivals = OPPOSITES[key]
            if rivals.isdisjoint(keys):
                spot = Spot(words, keys.index(key))
                if (at := self._rival(spot, same, rivals)) is not None:
                    return words[spot.place], at
        for word, other in self._prefixed:
            if word in words and other not in words:
                at = self._rival(Spot(words, words.index(word)), {word}, {other})
                rest = "" if at is None else self._source.lines[at].replace(other, "")
                if at is not None and not MAY_DENY.search(rest):
                    return word, at
        return None

    def _rival(self, spot: Spot, same: set[str], rivals: set[str]) -> int | None:
        """The sentence with an opposite in this word's spot, unless one as close has the word."""
        source, self._weighed = self._source, self._weighed + 1
        if self._weighed > _MOST_WEIGHED:
            return None
        is_new = same.isdisjoint(self._known)
        before, after = spot.around()
        places = sorted({at for word in rivals & self._known for at in source.having(word)})
        del places[_MOST_PLACES:]
        if is_new or not TRENDS.isdisjoint(same):
            near = [
                at for at in places if any(it in source.lines[at] for it in before[:2] + after[:1])
            ]
        else:
            # The source has both words, so it takes both neighbours to tell which is meant.
            near = [
                at for at in places if all(it in source.lines[at] for it in before[:1] + after[:1])
            ]
        tried = (it for at in near for it in self._spots(at, rivals))
        for at, theirs in islice(tried, _MOST_TRIED):
            if _replaces(spot, theirs, is_new=is_new) and not self._has_beside(spot):
                agreeing = source.hits(before + after).most_common(_MOST_TRIED)
                like = (it for other, _ in agreeing for _, it in self._spots(other, same))
                if all(_closeness(spot, it) < _closeness(spot, theirs) for it in like):
                    return at
        return None

    def _has_beside(self, spot: Spot) -> bool:
        """Whether the source has the word beside a neighbour, just as the claim does."""
        words, place = spot
        others = (
            it for it in (place - 1, place + 1) if 0 <= it < len(words) and term_of(words[it])
        )
        return any(self._source.has(" ".join([*words[min(place, it) :][:2], ""])) for it in others)

    def _spots(self, at: int, wanted: set[str]) -> list[tuple[int, Spot]]:
        line = self._source.lines[at]
        words = line.split()
        keys = words if line.isascii() else _keys(words)
        if wanted.isdisjoint(keys):
            return []
        return [(at, Spot(words, place)) for place, key in enumerate(keys) if key in wanted]


def _by_a_prefix(answer: str, words: set[str], source: Passages) -> list[tuple[str, str]]:
    """Each new word that has gained or lost a prefix, with the source's: "crewed", "uncrewed"."""
    lost = [(bare, word) for word, bare in _PREFIXED.findall(source.plain) if bare in words]
    known, pairs = source.words, {*_PREFIXED.findall(answer), *lost}
    return sorted(it for it in pairs if it[0] not in known and it[1] in known)[:_MOST_PREFIXED]


def _keys(words: Iterable[str]) -> list[str]:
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
    if "will" in words[:place][-2:] and others[its].endswith("ed") and "will" not in others:
        # What was added will be removed.
        return False
    (before, after), (left, right) = spot.around(), theirs.around()
    # At the end of a sentence, "are down" and "have risen" speak of what stands before them.
    is_a_trend = TRENDS.issuperset(_keys([words[place], others[its]]))
    if is_a_trend and len(after + right) <= 1 and set(before[:2]) & set(left[:1]):
        return not (spot.is_denied() or theirs.is_denied())
    # On how many sides the nearest term is the same.
    sides = sum(
        1 for own, other in ((before, left), (after, right)) if own and own[:1] == other[:1]
    )
    near = {*before, *after}
    count = len(near.intersection(terms_in(others)))
    if not sides or spot.is_denied() or theirs.is_denied():
        return False
    # "An experienced sailor" for an inexperienced one. A prefix that is gained takes two words.
    if others[its].endswith(words[place]) and after and after[:1] == right[:1]:
        return True
    if words[place].endswith(others[its]) and len(after) >= 2 and after[:2] == right[:2]:
        return True
    if _RELATING.fullmatch(words[place]):
        return sides == 2 and is_new
    if is_a_trend and after[:1] == right[:1] and "".join(after[:1]).isdecimal():
        return count >= 2
    return sides == 2 or (is_new and count >= max(2, 0.4 * len(near)))
