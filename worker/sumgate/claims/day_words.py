"""What one text says of days. It is read once, however many dates are then held against it."""

import re
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sumgate.text.dates import (
    WEEKDAYS,
    Day,
    Relative,
    days_in,
    offsets_in,
    with_days_in_figures,
)
from sumgate.text.number_words import MONTHS
from sumgate.text.numbers import Values

_BEFORE = re.compile(r"before ([^.\n]{1,24})|(\d+월 ?\d+일) ?이?전[에까]")
_DAY_ALONE = re.compile(r"\bthe (\d\d?)(?:st|nd|rd|th)\b|(?<!\d)(\d\d?)일")
_KNOWN_LANGUAGE = re.compile(r" (?:the|you|will) |[가-힣]")
_SHORT_TEXT = 120
_NEAR_CHARS = 24
_LAST_DAYS = 26
_MOST_PLACES = 10
_MOST_LIMITS = 50


class _Month(NamedTuple):
    near: list[Values]
    """The numbers around its name."""
    is_vague: bool
    """There is "in March", or the like."""
    has_end: bool


class DayWords:
    def __init__(self, text: str) -> None:
        self._text, self._lower = text, with_days_in_figures(text.lower())
        self._months: dict[int, _Month] = {}

    @cached_property
    def days(self) -> list[Day]:
        days = days_in(self._text, loosely=True)
        return list({(day.year, *day.readings): day for day in days}.values())

    @cached_property
    def relative(self) -> Relative:
        return Relative(self._lower)

    @cached_property
    def offsets(self) -> set[int]:
        """How many days away each "tomorrow" or "in three days" is."""
        return {it[0] for it in offsets_in(self._lower) if len(it) == 1}

    @cached_property
    def has_known_weekdays(self) -> bool:
        return self._is_known or any(it in self._lower for it in WEEKDAYS)

    def is_the_eve(self, day: Day) -> bool:
        """What is due "before April 22" is due on the 21st."""
        dates = (it for limit in self._limits for it in limit.dates(day.year))
        return any((it - own).days == 1 for it in dates for own in day.dates())

    def has_parts(self, month: int, number: int, *, guessed: bool) -> bool:
        """Such as "March third", "3 to 5 March", "the 19th", or for a guess "the end of March"."""
        is_free = all(day != number for _, day in self._taken)
        if is_free and number in self._alone:
            return True
        named = self._month(month)
        is_vague = named.is_vague and all(its != month for its, _ in self._taken)
        if guessed and (is_vague or (named.has_end and number >= _LAST_DAYS)):
            return True
        return is_free and any(it.between(number, number) for it in self._unknown or named.near)

    def _month(self, month: int) -> _Month:
        if month not in self._months:
            lower, names = self._lower, "|".join(it for it in MONTHS if MONTHS[it] == month)
            places = re.finditer(rf"\b(?:{names})\b|(?<!\d){month}[월月]|tháng {month}\b", lower)
            spans = (it.span() for it in islice(places, _MOST_PLACES))
            near = [
                Values(f"{lower[max(a - _NEAR_CHARS, 0) : a]}; {lower[b : b + _NEAR_CHARS]}")
                for a, b in spans
            ]
            vague = rf"\b(?:of|in|by|mid|early|late|until)[ -](?:{names})\b|\b{month}월"
            end = rf"end of (?:{names})\b|\b{month}월 ?말"
            found = [bool(near and re.search(it, lower)) for it in (vague, end)]
            self._months[month] = _Month(near, found[0], found[1])
        return self._months[month]

    @cached_property
    def _taken(self) -> set[tuple[int, int]]:
        return {it for day in self.days for it in day.readings}

    @cached_property
    def _alone(self) -> set[int]:
        return {int("".join(it)) for it in _DAY_ALONE.findall(self._lower)}

    @cached_property
    def _limits(self) -> list[Day]:
        parts = _BEFORE.findall(self._lower)[:_MOST_LIMITS]
        return [day for part in parts for day in days_in("".join(part), loosely=True)]

    @cached_property
    def _is_known(self) -> bool:
        return _KNOWN_LANGUAGE.search(self._lower) is not None

    @cached_property
    def _unknown(self) -> list[Values]:
        """All its numbers, if its dates may be written in a way that is unknown here."""
        is_read = self._is_known or self.days or len(self._lower) <= _SHORT_TEXT
        return [] if is_read else [Values(self._lower)]
