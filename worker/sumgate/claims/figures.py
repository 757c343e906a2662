"""Whether the source has a figure: just so, in another notation, or as the result of a sum."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice, pairwise

from sumgate.claims.arithmetic import YEAR, follows
from sumgate.claims.conversation import Conversation
from sumgate.text.compacting import spaced
from sumgate.text.number_words import (
    ALL_SCALES,
    FEW_ENGLISH,
    FIGURE,
    JOINED_SCALES,
    ORDINALS,
    SMALL_ENGLISH,
    VAGUE_AMOUNTS,
    fold,
)
from sumgate.text.numbers import CHECKED_WORDS, Number, Values, stated
from sumgate.text.passages import Passages

# A figure, and the word or sign after it. To match what is before it too is quicker than to search.
COUNTED = re.compile(rf"\D*+({FIGURE})[ -]?(%|[^\W\d]*)|\D++")
_ENDS_A_CLAUSE = re.compile(r" (\d{1,3}(?:\.\d+)?)[,.?](?!\S)")
_IN_WORDS = CHECKED_WORDS.union(VAGUE_AMOUNTS)
_UNIT = re.compile(
    r"(?: ?%|[ -](?:(year|month|week|day|hour|minute)s?|per ?cent)\b)(?![ -]old| \d)"
)
# What may stand near a number of each unit. The first two say that the source uses the unit.
_SIGNS = {
    "%": ("%", "percent", "per cent", "pct", "prozent", "pour cent", "퍼센트", "half", "quarter"),
    "year": ("year", "yr", "decade", "centur", " age", "annivers", "birthday"),
    "month": ("month",),
    "week": ("week", "wk", "fortnight"),
    "day": ("day", "days", "night"),
    "hour": ("hour", "hr"),
    "minute": ("minute", "mins", "min"),
}
# With one of these after it, a figure means something else than alone.
_MEASURES = frozenset(
    {*ALL_SCALES, *_SIGNS, *(f"{it}s" for it in _SIGNS), "per", "percent", "times"}
)
_NEAR_UNIT_CHARS, _NEAR_RANK_CHARS = 24, 12
_MOST_SIGNS = 200
_MOST_FIGURES = 50


class Figures:
    def __init__(self, source: Passages, context: str, talk: Conversation) -> None:
        self._source, self._context, self._talk = source, context, talk
        self._near: dict[tuple[str, ...], Values | None] = {}

    @cached_property
    def _counted(self) -> set[tuple[str, str]]:
        """Each figure with what follows it, and alone."""
        found = COUNTED.findall(self._source.text)
        return {*found, *[(figure, "") for figure, _ in found]}

    @cached_property
    def _bare(self) -> set[str]:
        """The figures that end a clause."""
        return set(_ENDS_A_CLAUSE.findall(self._source.text))

    @cached_property
    def _values(self) -> Values:
        return Values(self._source.text)

    @cached_property
    def _values_but_years(self) -> Values:
        return Values(YEAR.sub("", self._source.text))

    def may_lack(self, text: str, words: Collection[str]) -> bool:
        """False if the source has each of the text's numbers just as it is written."""
        for figure, word in COUNTED.findall(text):
            is_measure = word.lower() in _MEASURES or word[:1] in JOINED_SCALES
            if figure and (figure, word if is_measure else "") not in self._counted:
                return True
        if _IN_WORDS.isdisjoint(words):
            return False
        for number, word in pairwise([*spaced(text).split(), ""]):
            if number in _IN_WORDS:
                is_measure = word in _MEASURES or word in CHECKED_WORDS
                is_checked = is_measure or number not in FEW_ENGLISH
                if is_checked and not self._source.has(f"{number} {word if is_measure else ''}"):
                    return True
        return False

    def new_in(self, text: str, claim: str) -> Iterator[str]:
        """Each number that it lacks, with its unit if it has the number only for something else."""
        for number in islice(stated(text, in_words=True), _MOST_FIGURES):
            unit = _UNIT.match(number.after)
            written = number.text + unit[0] if unit else number.text
            is_plain = not self.may_lack(written, spaced(written).split())
            if (is_plain and written not in FEW_ENGLISH) or self._has(number, unit):
                continue
            if not follows(number, claim, self._source, self._context, self._talk):
                yield written if self._values.has(number) else number.text
        for amount, (least, most) in VAGUE_AMOUNTS.items():
            is_new = amount in text.lower() and not self._source.has(amount[:-1])
            if not (is_new and self._source.seems_english()):
                continue
            if not self._values_but_years.between(least, most):
                yield amount

    def _has(self, number: Number, unit: re.Match[str] | None) -> bool:
        is_rank = number.text in ORDINALS
        # The small numbers and ordinals of most other languages are unknown here.
        is_small_word = number.text in SMALL_ENGLISH and not unit
        if (is_rank or is_small_word) and not self._source.seems_english():
            return True
        # In speech the unit goes without saying: "It is at 34, and should be 30."
        if unit and number.text in self._bare:
            return True
        near = self._near_rank(number) if is_rank else unit and self._near_unit(unit[1] or "%")
        return (near or self._values).has(number)

    def _near_unit(self, unit: str) -> Values | None:
        """Seven points are no evidence for "seven minutes". None if it never uses the unit."""
        signs = _SIGNS[unit]
        is_used = any(sign in self._folded for sign in signs[:2])
        return self._values_near(signs, _NEAR_UNIT_CHARS) if is_used else None

    def _near_rank(self, rank: Number) -> Values | None:
        """For "fifth week": "5th", "No. 5", or "week five"."""
        in_figures = f"{rank.readings[0]:.0f}{rank.text[-2:]}"
        signs = (in_figures, "no.", "number", "#", rank.after.split()[0][:5].rstrip("s"))
        return self._values_near(signs, _NEAR_RANK_CHARS)

    @cached_property
    def _folded(self) -> str:
        return fold(self._source.text)

    def _values_near(self, signs: tuple[str, ...], reach: int) -> Values | None:
        """None if there are too many places to tell anything."""
        if signs not in self._near:
            parts = list(islice(_around(self._folded, signs, reach), _MOST_SIGNS))
            self._near[signs] = Values("; ".join(parts)) if len(parts) < _MOST_SIGNS else None
        return self._near[signs]


def _around(text: str, signs: tuple[str, ...], reach: int) -> Iterator[str]:
    """What stands near each sign, in whole words."""
    for sign in signs:
        at = -1
        while (at := text.find(sign, at + 1)) >= 0:
            start, end = max(at - reach, 0), at + len(sign) + reach
            start = text.rfind(" ", max(start - reach, 0), start) + 1 or max(start - reach, 0)
            yield text[start : max(text.find(" ", end, end + reach), end)]
