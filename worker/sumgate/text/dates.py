"""Reads dates in any spelling, and works out which days "Friday" or "next week" can be."""

import re
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from sumgate.text.number_words import COUNTS, MONTHS

_IN_FIGURES = re.compile(
    r"""(?x) (?:
        (?P<year>\d{4}) [-/.]\ ? (?P<month>\d\d?) [-/.]\ ? (?P<day>\d\d?) (?: T[\d:.+-]{5,24}Z? )?
      | (?: (?P<year2>\d{4}) [년年]\ ? )? (?P<month2>\d\d?) [월月]\ ? (?P<day2>\d\d?) [일日]
      | (?P<either>\d\d?) [-/.] (?P<other>\d\d?) [-/.] (?P<year3>\d{4})
      | (?P<either2>\d\d?) / (?P<other2>\d\d?) (?: /\d\d )?
    ) (?!\d)"""
)
_NUMBER = re.compile(r"[0-9](?<![\d:].)(?<!\d[.,].)\d{0,3}(?!\d)")
_YEAR = r"(?:,? (?:de )?(?P<year>\d{4})\b)?"
_DAY_THEN_MONTH = re.compile(
    rf"(\d\d?)(?:st|nd|rd|th|er|\.)? (?:of |de )?([^\W\d]{{3,9}})\b(?! \d\d?\b)\.?{_YEAR}"
)
_DAY_AFTER_MONTH = re.compile(rf"(\d\d?)(?:st|nd|rd|th)?(?![\d%A-Za-z]|[.,:]\d){_YEAR}")
_MONTH_BEFORE = re.compile(r"\b([A-Za-z]{3,9})\.? (?:the )?\Z")
_PARTED_FIGURES = re.compile(r"[-/.월月](?<=\d.)(?:(?<=[월月])| ?\d\d?[-/.])")
_RANKS = "|".join(it for it in COUNTS if re.fullmatch("first|second|third|[a-z]+th", it))
# "The second crew" is no day.
_DAY_IN_WORDS = re.compile(
    rf"\bthe (?:(twenty|thirty)[ -])?({_RANKS})(?=[.,?!]|$| (?:of|then|at|is|works)\b)"
)
_LEAP_YEAR = 2000

WEEKDAYS = {
    word: number
    for row in (
        "monday tuesday wednesday thursday friday saturday sunday",
        "월요일 화요일 수요일 목요일 금요일 토요일 일요일",
        "lundi mardi mercredi jeudi vendredi samedi dimanche",
        "lunes martes miércoles jueves viernes sábado domingo",
        "montag dienstag mittwoch donnerstag freitag samstag sonntag",
        "月曜 火曜 水曜 木曜 金曜 土曜 日曜",
    )
    for number, word in enumerate(row.split())
}
_WEEKDAY_SIGNS = ("day", "요일")
_STATED_WEEKDAYS = [it for it in WEEKDAYS.items() if it[0].endswith(_WEEKDAY_SIGNS)]
_TIME_WORDS = frozenset([*MONTHS, *dict(_STATED_WEEKDAYS)])
_SHORT_WEEKDAYS = (
    r"\bmon\b|\(월\)",
    r"\btues?\b|\(화\)",
    r"\bweds?\b|\(수\)",
    r"\bthur?s?\b|\(목\)",
    r"\bfri\b|\btgif\b|\(금\)",
    r"\bsat\b|weekend|주말|\(토\)",
    r"\bsun\b|weekend|주말|\(일\)",
)
# Each with the first and the last day that it can mean, counted from the day on which it is said.
_RELATIVE = [
    (re.compile(words), first, last)
    for words, first, last in (
        (
            r"today|tonight|this (?:morning|afternoon|evening)|end of (?:the )?day|\beod\b|오늘",
            0,
            0,
        ),
        (r"tomorrow|내일|낼까지", 1, 1),
        (r"day after tomorrow|모레|이틀", 2, 2),
        (r"(?:couple of|few) days|며칠|글피|사흘", 1, 5),
        (r"week (?:from )?today", 7, 7),
        (r"열흘", 10, 10),
        (r"fortnight|(?:two|couple of) weeks from|보름", 13, 16),
        (r"week after next|다다음 ?주", 8, 20),
        (r"yesterday|last night|어제", -1, -1),
        (r"(?:this|of|the) week|\beow\b|이번 ?주|금주|주말", 0, 6),
        (r"next week|다음 ?주|담주|차주", 1, 13),
        (r"last week|지난 ?주", -13, -1),
        (r"(?:this|of|the) month|month.end|이번 ?달|이달|월말", 0, 30),
        (r"next month|다음 ?달", 1, 61),
        (r"(?:this|next|of|the) quarter|분기", 0, 183),
        (r"end of (?:the|this) year|year.end|연말", 0, 365),
    )
]
_IN_SO_LONG = re.compile(
    r"\b(?:in|within|be|takes?|about) (\w+) (?:\w+ )?(day|week|month)"
    r"|(\d+) ?(일|주|개월)일? ?[뒤후안내이]"
)
_DAYS_IN = {"day": 1, "일": 1, "week": 7, "주": 7, "month": 30, "개월": 30}
_WEEKDAY_OF_A_WEEK = re.compile(r"day (?:of )?(?:next|this) week|주 ?[월화수목금토일]요일")
_NEXT = re.compile(r"next|week (?:on|from)|day week|다음|담주|차주")


class Day(NamedTuple):
    text: str
    readings: list[tuple[int, int]]
    """Month and day. 03/04/2027 has two."""
    year: int | None

    def dates(self, year: int | None = None) -> list[date]:
        """In its own year, or else in this one."""
        year = self.year or year
        found = (_date(year, month, day) for month, day in self.readings) if year else ()
        return [it for it in found if it]

    def is_same(self, other: "Day") -> bool:
        years = {self.year, other.year} - {None}
        return len(years) < 2 and not set(self.readings).isdisjoint(other.readings)


def may_have_days(text: str, words: Collection[str]) -> bool:
    """Or a month or weekday by itself. Far quicker than to read them."""
    return not _TIME_WORDS.isdisjoint(words) or "요일" in text or bool(_PARTED_FIGURES.search(text))


def days_in(text: str, *, loosely: bool = False) -> Iterator[Day]:
    """`loosely`, also what may be something else: 3/4, or "may 5"."""
    end = 0
    for number in _NUMBER.finditer(text):
        at = number.start()
        if at < end:
            continue
        if found := _IN_FIGURES.match(text, at):
            day = _from_figures(found) if loosely or not found["either2"] else None
            end = found.end()
        else:
            day = _with_month(text, at, loosely)
        if day and day.readings:
            yield day


def _from_figures(found: re.Match[str]) -> Day:
    part = {name.rstrip("23"): int(it) for name, it in found.groupdict().items() if it}
    if "month" in part:
        return _day(found[0], part.get("year"), (part["month"], part["day"]))
    either, other = part["either"], part["other"]
    return _day(found[0], part.get("year"), (either, other), (other, either))


def _with_month(text: str, at: int, loosely: bool) -> Day | None:
    def month(word: str) -> int:
        is_verb = word in ("may", "march", "mar") and not loosely
        return 0 if is_verb else int(MONTHS.get(word.lower(), 0))

    if (found := _DAY_THEN_MONTH.match(text, at)) and month(found[2]):
        return _day(found[0].rstrip("."), found["year"], (month(found[2]), int(found[1])))
    before = _MONTH_BEFORE.search(text, max(at - 15, 0), at)
    if before and month(before[1]) and (found := _DAY_AFTER_MONTH.match(text, at)):
        return _day(before[0] + found[0], found["year"], (month(before[1]), int(found[1])))
    return None


def _day(text: str, year: int | str | None, *readings: tuple[int, int]) -> Day:
    return Day(text, [it for it in readings if _date(_LEAP_YEAR, *it)], int(year) if year else None)


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def with_days_in_figures(lower: str) -> str:
    """ "The twenty-first" becomes "the 21th", whose ending nobody reads."""

    def figure(found: re.Match[str]) -> str:
        return f"the {COUNTS.get(found[1], 0) + COUNTS[found[2]]:.0f}th"

    return _DAY_IN_WORDS.sub(figure, lower)


def weekdays_in(text: str) -> dict[str, int]:
    """English and Korean ones, by their words. Monday is 0."""
    if not any(map(text.__contains__, _WEEKDAY_SIGNS)):
        return {}
    text = text.lower()
    return {word: number for word, number in _STATED_WEEKDAYS if word in text}


def _names_weekday(lower: str, weekday: int) -> bool:
    """In any language that is known here, or shortened. The text is in lower case."""
    if any(word in lower for word, number in WEEKDAYS.items() if number == weekday):
        return True
    return re.search(_SHORT_WEEKDAYS[weekday], lower) is not None


def offsets_in(lower: str) -> list[range]:
    """How many days away each relative expression can be, weekdays aside."""
    spans = [range(first, last + 1) for words, first, last in _RELATIVE if words.search(lower)]
    for found in _IN_SO_LONG.finditer(lower):
        count, unit = filter(None, found.groups())
        if not count.isdecimal() and count not in (*COUNTS, "a"):
            continue
        number = int(count[:4]) if count.isdecimal() else int(COUNTS.get(count, 1))
        days = number * _DAYS_IN[unit]
        # Working days take longer, and "in two weeks" is not to the day.
        slack = 3 if _DAYS_IN[unit] > 1 else 0
        later = slack or (0 if " days" in found[0] else 2)
        spans.append(range(days - slack, days + later + 1))
    return spans


class Relative:
    """The days that a text names by "Friday", "tomorrow" or "next week". It is in lower case."""

    def __init__(self, lower: str) -> None:
        self.weekdays = [number for number in range(7) if _names_weekday(lower, number)]
        # On a Tuesday, "Wednesday" is as likely next week's, since people would say "tomorrow".
        self._to_weekday = range(-7, 15 if _NEXT.search(lower) else 9)
        self._spans = offsets_in(_WEEKDAY_OF_A_WEEK.sub("", lower))

    def can_mean(self, day: date, today: date | None) -> bool:
        """Without `today`, a span can mean any day."""
        spans = [*self._spans, self._to_weekday] if day.weekday() in self.weekdays else self._spans
        return any(today is None or (day - today).days in span for span in spans)
