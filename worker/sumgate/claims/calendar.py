"""Tells whether a source gives a date: in any spelling, in parts, or counted from a known day."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from itertools import islice

from sumgate.claims.day_words import DayWords
from sumgate.text.dates import (
    Day,
    days_in,
    weekdays_in,
)
from sumgate.text.number_words import MONTHS
from sumgate.text.passages import Passages

_MONTH_ALONE = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,8}\b")
_HEADER_CHARS = 120
_TODAY = re.compile(r"(?i)(?:today is|date:|오늘은|일시:|날짜:).{0,40}")
# For a year that a field has to be filled with, when nothing says which.
_LIKELY_YEARS = range(2000, 2100)
_MOST_DAYS = 50


class Calendar:
    """A date is `guessed` in an object's field, which a model has to fill with a whole date.

    It may then add a year, or choose a day for "next week". In a sentence it may not.
    """

    def __init__(self, source: Passages, context: str) -> None:
        self._source, self._context = source, context
        self._read: dict[str, DayWords] = {}

    def check(self, text: str, *, guessed: bool) -> tuple[str, list[str]]:
        """The text without its dates, and the dates, months and weekdays that the source lacks."""
        source, new = self._source, []
        days = list(islice(days_in(text), _MOST_DAYS))
        for day in days:
            if day.text not in source.text and not self.has(day, guessed=guessed):
                new.append(day.text)
            # In a sentence nothing calls for a year, so that is still a figure to be checked.
            keeps_year = day.year and not (day.text in new or guessed or self.today)
            text = text.replace(day.text, f"; {day.year};" if keeps_year else ";")
        for word, weekday in weekdays_in(text).items():
            is_unseen = word.capitalize() in text and not source.has(word)
            if is_unseen and not self._has_weekday(weekday, days):
                new.append(word.capitalize())
        months = (it for it in _MONTH_ALONE.findall(text) if it.lower() in MONTHS)
        return text, new + [it for it in months if not self._has_month(it)]

    def _has_month(self, word: str) -> bool:
        """In any language, or as a number. "Last month" may be any."""
        source, month = self._source, MONTHS[word.lower()]
        if word[:3] in source.text or source.has(word.lower()) or not source.seems_english():
            return True
        return any(it == month for day in self.days for it, _ in day.readings)

    def _words(self, text: str) -> DayWords:
        if text not in self._read:
            self._read[text] = DayWords(text)
        return self._read[text]

    @property
    def days(self) -> list[Day]:
        return self._words(self._source.text).days

    @cached_property
    def today(self) -> date | None:
        """The day on which the source was spoken or written, if it or its context says so."""
        text = self._source.text
        first_line = text[:_HEADER_CHARS].partition("\n")[0]
        header = "" if re.search(r"(?i)\b(?:by|due|until)\b|까지", first_line) else first_line
        for part in (self._context, *_TODAY.findall(text)[:1], header):
            for day in days_in(part):
                if dates := day.dates():
                    return dates[0]
        return None

    def has(self, day: Day, *, guessed: bool = False) -> bool:
        if any(map(day.is_same, self.days)):
            return self._has_year(day) or not guessed
        return self._follows(day, self._words(self._source.text), guessed)

    def gives(self, when: Day | int, sentence: str) -> bool:
        """Whether this one sentence gives the day, or the weekday of that number."""
        words = self._words(sentence)
        if isinstance(when, Day):
            return any(map(when.is_same, words.days)) or self._follows(when, words, guessed=True)
        return self._has_weekday_in(words, when)

    def _has_year(self, day: Day) -> bool:
        if not day.year or str(day.year) in self._source.text:
            return True
        if not self.today:
            return day.year in _LIKELY_YEARS
        return any(abs((it - self.today).days) < 366 for it in day.dates())

    def _follows(self, day: Day, words: DayWords, guessed: bool) -> bool:
        """Whether a text gives the day in parts, or by words such as "next Friday"."""
        if guessed and words.is_the_eve(day):
            return True
        if any(words.has_parts(*it, guessed=guessed) for it in day.readings):
            return True
        if not (self.today or guessed or any(it.year for it in self.days)):
            return False
        relative = words.relative
        if self.today or not guessed:
            known = (it for other in self.days[:_MOST_DAYS] for it in other.dates())
            todays = [self.today] if self.today else list(known)[:3]
            years = (0, 1, -1)
            pairs = {(it, now) for now in todays for n in years for it in day.dates(now.year + n)}
            return any(relative.can_mean(it, now) for it, now in pairs)
        # A model that does not know the day cannot be right, or wrong, about "next week".
        return any(relative.can_mean(it, None) for it in day.dates())

    def _has_weekday(self, weekday: int, beside: list[Day]) -> bool:
        """Whether the source has it, or one of the claim's own dates, `beside`, falls on it.

        True also where the source's language is one whose weekdays are unknown here.
        """
        words = self._words(self._source.text)
        return not words.has_known_weekdays or self._has_weekday_in(words, weekday, beside)

    def _has_weekday_in(self, words: DayWords, weekday: int, beside: Sequence[Day] = ()) -> bool:
        if weekday in words.relative.weekdays:
            return True
        today, days = self.today, (*words.days, *beside)
        weekdays = {it.weekday() for day in days for it in day.dates(today.year if today else None)}
        if today:
            weekdays |= {(today.weekday() + offset) % 7 for offset in words.offsets}
        return weekday in weekdays
