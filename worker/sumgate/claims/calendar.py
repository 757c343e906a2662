"""Tells whether a source gives a date: in any spelling, in parts, or counted from a known day."""

import re
from datetime import date
from functools import cached_property
from itertools import islice

from sumgate.text.dates import (
    WEEKDAYS,
    Day,
    Relative,
    days_in,
    names_weekday,
    offsets_in,
    weekdays_in,
    with_days_in_figures,
)
from sumgate.text.number_words import MONTHS
from sumgate.text.numbers import Values
from sumgate.text.passages import Passages

_MONTH_ALONE = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,8}\b")
_BEFORE = re.compile(r"before ([^.\n]{1,24})|(\d+월 ?\d+일) ?이?전[에까]")
_HEADER_CHARS = 120
_TODAY = re.compile(r"(?i)(?:today is|date:|오늘은|일시:|날짜:).{0,40}")
_KNOWN_LANGUAGE = re.compile(r" (?:the|you|will) |[가-힣]")
_NEAR_CHARS = 24
# For a year that a field has to be filled with, when nothing says which.
_LIKELY_YEARS = range(2000, 2100)
_LAST_DAYS = 26
_MOST_DAYS = 50
_MOST_PLACES = 10


class Calendar:
    """A date is `guessed` in an object's field, which a model has to fill with a whole date.

    It may then add a year, or choose a day for "next week". In a sentence it may not.
    """

    def __init__(self, source: Passages, context: str) -> None:
        self._source, self._context = source, context
        self._read: dict[str, Relative] = {}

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

    def _relative(self, lower: str) -> Relative:
        if lower not in self._read:
            self._read[lower] = Relative(lower)
        return self._read[lower]

    @cached_property
    def _lower(self) -> str:
        return self._source.text.lower()

    @cached_property
    def days(self) -> list[Day]:
        days = days_in(self._source.text, loosely=True)
        return list({(day.year, *day.readings): day for day in days}.values())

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
        return self._follows(day, self._source.text, self.days, guessed)

    def gives(self, when: Day | int, sentence: str) -> bool:
        """Whether this one sentence gives the day, or the weekday of that number."""
        days = list(days_in(sentence, loosely=True))
        if isinstance(when, Day):
            return any(map(when.is_same, days)) or self._follows(when, sentence, days, guessed=True)
        return self._has_weekday_in(sentence.lower(), days, when)

    def _has_year(self, day: Day) -> bool:
        if not day.year or str(day.year) in self._source.text:
            return True
        if not self.today:
            return day.year in _LIKELY_YEARS
        return any(abs((it - self.today).days) < 366 for it in day.dates())

    def _follows(self, day: Day, text: str, others: list[Day], guessed: bool) -> bool:
        """Whether the text gives the day in parts, or by words such as "next Friday"."""
        lower = with_days_in_figures(text.lower())
        if guessed and _is_the_eve(day, lower):
            return True
        if any(_has_parts(lower, month, number, others, guessed) for month, number in day.readings):
            return True
        if not (self.today or guessed or any(it.year for it in self.days)):
            return False
        relative = self._relative(lower)
        if self.today or not guessed:
            known = (it for other in self.days[:_MOST_DAYS] for it in other.dates())
            todays = [self.today] if self.today else list(known)[:3]
            years = (0, 1, -1)
            pairs = {(it, now) for now in todays for n in years for it in day.dates(now.year + n)}
            return any(relative.can_mean(it, now) for it, now in pairs)
        # A model that does not know the day cannot be right, or wrong, about "next week".
        return any(relative.can_mean(it, None) for it in day.dates())

    def _has_weekday(self, weekday: int, beside: list[Day]) -> bool:
        """Or if it is that of a day `beside` it.

        True also where the source's language is one whose weekdays are unknown here.
        """
        is_known = _KNOWN_LANGUAGE.search(self._lower) or any(it in self._lower for it in WEEKDAYS)
        return not is_known or self._has_weekday_in(self._lower, self.days + beside, weekday)

    def _has_weekday_in(self, lower: str, days: list[Day], weekday: int) -> bool:
        if names_weekday(lower, weekday):
            return True
        today = self.today
        weekdays = {it.weekday() for day in days for it in day.dates(today.year if today else None)}
        if today:
            weekdays |= {(today.weekday() + it[0]) % 7 for it in offsets_in(lower) if len(it) == 1}
        return weekday in weekdays


def _is_the_eve(day: Day, lower: str) -> bool:
    """What is due "before April 22" is due on the 21st."""
    limits = (
        it
        for part in _BEFORE.findall(lower)[:_MOST_DAYS]
        for it in days_in("".join(part), loosely=True)
    )
    dates = (it for limit in limits for it in limit.dates(day.year))
    return any((it - own).days == 1 for it in dates for own in day.dates())


def _has_parts(lower: str, month: int, number: int, others: list[Day], guessed: bool) -> bool:
    """ "March third", "3 to 5 March", "the 19th", or for a guess "the end of March"."""
    taken = {it for other in others for it in other.readings}
    names = "|".join(word for word, value in MONTHS.items() if value == month)
    is_free = all(day != number for _, day in taken)
    if is_free and re.search(rf"\bthe {number}(?:st|nd|rd|th)\b|(?<!\d){number}일", lower):
        return True
    places = re.finditer(rf"\b(?:{names})\b|(?<!\d){month}[월月]|tháng {month}\b", lower)
    near = [
        f"{lower[max(it.start() - _NEAR_CHARS, 0) : it.start()]}; {lower[it.end() :][:_NEAR_CHARS]}"
        for it in islice(places, _MOST_PLACES)
    ]
    vague = rf"\b(?:of|in|by|mid|early|late|until)[ -](?:{names})\b|\b{month}월"
    is_its_end = number >= _LAST_DAYS and re.search(rf"end of (?:{names})\b|\b{month}월 ?말", lower)
    if guessed and (
        is_its_end or (all(its != month for its, _ in taken) and re.search(vague, lower))
    ):
        return True
    if not _KNOWN_LANGUAGE.search(lower) and not others and len(lower) > _HEADER_CHARS:
        # Its dates may be written in a way that is unknown here.
        near = [lower]
    return is_free and any(Values(it).between(number, number) for it in near)
