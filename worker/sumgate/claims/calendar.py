"""Tells whether a source gives a date: in any spelling, in parts, or counted from a known day."""

import re
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import islice

from sumgate.claims.owners import Owners
from sumgate.text.dates import (
    WEEKDAYS,
    Day,
    Relative,
    days_in,
    names_weekday,
    offsets_in,
    weekdays_in,
)
from sumgate.text.number_words import MONTHS
from sumgate.text.numbers import Values
from sumgate.text.passages import Passages

_MONTH_ALONE = re.compile(r"(?<=[\w,] )[A-Z][a-z]{2,8}\b")
_HEADER_CHARS = 120
_TODAY = re.compile(r"(?i)(?:today is|date:|오늘은|일시:|날짜:).{0,40}")
_KNOWN_LANGUAGE = re.compile(r" (?:the|you|will) |[가-힣]")
_NEAR_CHARS = 24
_FOR_ALL = re.compile(r" (?:all|everything|everyone|both|these|deadline|due|모두|전부|마감)")
# For a year that a field has to be filled with, when nothing says which.
_LIKELY_YEARS = range(2000, 2100)
_MOST_DAYS = 50
_MOST_SENTENCES = 10


class Calendar:
    """A date is `guessed` in an object's field, which a model has to fill with a whole date.

    It may then add a year, or choose a day for "next week". In a sentence it may not.
    """

    def __init__(self, source: Passages, context: str, owners: Owners) -> None:
        self._source, self._context, self._owners = source, context, owners
        self._read: dict[str, Relative] = {}

    def check(self, text: str, *, guessed: bool) -> tuple[str, list[str]]:
        """The text without its dates, and the dates, months and weekdays that the source lacks."""
        source, new = self._source, []
        for day in list(islice(days_in(text), _MOST_DAYS)):
            if day.text not in source.text and not self.has(day, guessed=guessed):
                new.append(day.text)
            # In a sentence nothing calls for a year, so that is still a figure to be checked.
            keeps_year = day.year and not (day.text in new or guessed or self.today)
            text = text.replace(day.text, f"; {day.year};" if keeps_year else ";")
        for word, weekday in weekdays_in(text).items():
            is_unseen = word.capitalize() in text and not source.has(word)
            if is_unseen and not self._has_weekday(weekday):
                new.append(word.capitalize())
        months = (it for it in _MONTH_ALONE.findall(text) if it.lower() in MONTHS)
        return text, new + [it for it in months if not self._has_month(it)]

    def _has_month(self, word: str) -> bool:
        """In any language, or as a number. "Last month" may be any."""
        source, month = self._source, MONTHS[word.lower()]
        if word[:3] in source.text or source.has(word.lower()) or not source.seems_english():
            return True
        return any(it == month for day in self._days for it, _ in day.readings)

    def _relative(self, lower: str) -> Relative:
        if lower not in self._read:
            self._read[lower] = Relative(lower)
        return self._read[lower]

    @cached_property
    def _lower(self) -> str:
        return self._source.text.lower()

    @cached_property
    def _days(self) -> list[Day]:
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
        if any(map(day.is_same, self._days)):
            return self._has_year(day) or not guessed
        return self._follows(day, self._source.text, self._days, guessed)

    def wrong_for(self, task: list[str], text: str) -> Iterator[tuple[str, str, int]]:
        """Rule, date and the task's sentence, for each of the text's days that is another's."""
        for day in islice(days_in(text), 3):
            if (at := self._other_time(day, task)) is not None:
                yield "misplaced" if self.has(day) else "new_number", day.text, at
        for word, weekday in weekdays_in(text).items():
            if (at := self._other_time(weekday, task)) is not None:
                yield "misplaced", word.capitalize(), at

    def _other_time(self, when: Day | int, task: list[str]) -> int | None:
        """The task's sentence, if the source has this day or weekday only for another task."""
        source = self._source
        hits = source.hits(task)
        most = max(hits.values(), default=0)
        # One sentence must have half of the task's terms, and two of them if it has more than two.
        size = len(set(task))
        if most < max(min(2, size - 1), size / 2, 1):
            return None
        own = [at for at, count in hits.most_common(_MOST_SENTENCES) if 2 * count >= most]
        if self._is_given(when, own):
            return None
        for at in own:
            if hits[at] == most and self._names_a_time(source.sentences[at]):
                return at
        # With no rival, it is enough that it stands by a word of the task.
        if self._is_given(when, [at for at, _ in hits.most_common(_MOST_SENTENCES)]):
            return None
        # A date that stands by itself may be for this task too. One that is worked out needs more.
        is_guess = isinstance(when, Day) and not any(map(when.is_same, self._days))
        for at in self._timed:
            is_own = is_guess or self._owners.is_a_task(at)
            is_general = _FOR_ALL.search(source.lines[at]) or not is_own
            if is_general and self._gives(when, source.sentences[at]):
                return None
        return own[0] if len(self._timed) < _MOST_DAYS else None

    @cached_property
    def _timed(self) -> list[int]:
        """The first sentences that name a time."""
        sentences = enumerate(self._source.sentences)
        return list(islice((at for at, it in sentences if self._names_a_time(it)), _MOST_DAYS))

    def _is_given(self, when: Day | int, sentences: list[int]) -> bool:
        near = {it for at in sentences for it in (at, *self._owners.follow_ups(at))}
        return any(self._gives(when, self._source.sentences[at]) for at in near)

    def _gives(self, when: Day | int, sentence: str) -> bool:
        days = list(days_in(sentence, loosely=True))
        if isinstance(when, Day):
            return any(map(when.is_same, days)) or self._follows(when, sentence, days, guessed=True)
        return self._has_weekday_in(sentence.lower(), days, when)

    def _names_a_time(self, sentence: str) -> bool:
        return (
            any(days_in(sentence))
            or any(weekdays_in(sentence))
            or any(offsets_in(sentence.lower()))
        )

    def _has_year(self, day: Day) -> bool:
        if not day.year or str(day.year) in self._source.text:
            return True
        if not self.today:
            return day.year in _LIKELY_YEARS
        return any(abs((it - self.today).days) < 366 for it in day.dates())

    def _follows(self, day: Day, text: str, others: list[Day], guessed: bool) -> bool:
        """Whether the text gives the day in parts, or by words such as "next Friday"."""
        lower = text.lower()
        if any(_has_parts(lower, month, number, others, guessed) for month, number in day.readings):
            return True
        if not (self.today or guessed or any(it.year for it in self._days)):
            return False
        relative = self._relative(lower)
        if self.today or not guessed:
            known = (it for other in self._days[:_MOST_DAYS] for it in other.dates())
            todays = [self.today] if self.today else list(known)[:3]
            years = (0, 1, -1)
            pairs = {(it, now) for now in todays for n in years for it in day.dates(now.year + n)}
            return any(relative.can_mean(it, now) for it, now in pairs)
        # A model that does not know the day cannot be right, or wrong, about "next week".
        return any(relative.can_mean(it, None) for it in day.dates())

    def _has_weekday(self, weekday: int) -> bool:
        """True also where the source's language is one whose weekdays are unknown here."""
        is_known = _KNOWN_LANGUAGE.search(self._lower) or any(it in self._lower for it in WEEKDAYS)
        return not is_known or self._has_weekday_in(self._lower, self._days, weekday)

    def _has_weekday_in(self, lower: str, days: list[Day], weekday: int) -> bool:
        if names_weekday(lower, weekday):
            return True
        today = self.today
        weekdays = {it.weekday() for day in days for it in day.dates(today.year if today else None)}
        if today:
            weekdays |= {(today.weekday() + it[0]) % 7 for it in offsets_in(lower) if len(it) == 1}
        return weekday in weekdays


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
        for it in islice(places, _MOST_SENTENCES)
    ]
    vague = rf"\b(?:of|in|by|mid|early|late|until)[ -](?:{names})\b|\b{month}월"
    if guessed and all(its != month for its, _ in taken) and re.search(vague, lower):
        return True
    if not _KNOWN_LANGUAGE.search(lower) and not others and len(lower) > _HEADER_CHARS:
        # Its dates may be written in a way that is unknown here.
        near = [lower]
    return is_free and any(Values(it).between(number, number) for it in near)
