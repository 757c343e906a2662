"""Reads numbers however they are written: 1,200, 1.200, 1.2 thousand, 3만, twelve."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sumgate.judging.text.number_terms import (
    ALL_SCALES,
    NUMBER_WORDS,
    VALUES,
    Term,
    expressions,
    fold,
    letters_only,
    plain_figures,
)
from sumgate.judging.text.number_words import JOINED_DIGITS, LARGE_ENGLISH, MONTHS, SCALES

_PART = re.compile(r"\d+")
_MARK = re.compile(r"\D")
_CLOCK = re.compile(r"[012]?\d\.[0-5]\d")
_AFTERNOON = re.compile(r"(?:[:.]\d\d)? ?p\.?m\b")
_AFTERNOON_BEFORE = ("오후 ", "오후", "午後", "下午")
_YEAR_RANGE = re.compile(r" ?[-–—/]{1,2} ?(\d\d)(?!\d)")
_BUDDHIST_ERA = 543
_MOST_SEARCHES = 50
# Without a larger word beside them, these are part of no stated number.
_SMALL_WORDS = NUMBER_WORDS - LARGE_ENGLISH - SCALES.keys()
_WORDS_WITH_A_VALUE = NUMBER_WORDS.union(MONTHS)
_ADDING = frozenset("十百千십백천")
# These may also be metres, kelvins, small change, "only", an article of a law or a particle.
_MAY_BE_NO_NUMBER = frozenset({"m", "k", "b", "cents", "만", "조", *JOINED_DIGITS})


class Number(NamedTuple):
    text: str
    readings: Sequence[float]
    """1.200 is 1200 in German and 1.2 in English."""
    step: float
    """What it may have been rounded to, as a share of its value: 1/12 for 1.2 million."""
    scaled: bool


def new_numbers(source: str, fields: Mapping[str, str]) -> Iterable[tuple[str, str]]:
    """The field's name and the number as written, for each number that the source lacks."""
    fields = _fields_to_read(source, fields)
    numbers = [(field, number) for field, text in fields.items() for number in stated(text)]
    if not numbers or not _not_written_in(source, (number.text for _, number in numbers)):
        return []
    values = Values(source)
    return dict.fromkeys(
        (field, number.text) for field, number in numbers if not values.has(number)
    )


def _fields_to_read(source: str, fields: Mapping[str, str]) -> Mapping[str, str]:
    """Most numbers are plain figures that stand in the source as they are, and need no reading."""
    figures = plain_figures(fold("\n".join(fields.values())))
    if figures is None or len(figures) > _MOST_SEARCHES:
        return fields
    if not figures or not (absent := _not_written_in(source, figures)):
        return {}
    return {
        name: text for name, text in fields.items() if any(map(fold(text).__contains__, absent))
    }


def _not_written_in(source: str, numbers: Iterable[str]) -> set[str]:
    """Too many are not searched for, and all count as absent."""
    distinct = set(numbers)
    if len(distinct) > _MOST_SEARCHES:
        return distinct
    return {number for number in distinct if not _stands_in(source, number)}


def _stands_in(source: str, number: str) -> bool:
    """As a number of its own: 5 is not in 15 or 1.5, nor nineteen in nineteenth."""
    at = -1
    for _ in range(_MOST_SEARCHES):
        if (at := source.find(number, at + 1)) < 0:
            break
        end = at + len(number)
        before, after = source[max(at - 2, 0) : at], source[end : end + 2]
        if "a" <= number[-1] <= "z" and after[:1].isalpha():
            continue
        if not before.rstrip(".,")[-1:].isdecimal() and not after.lstrip(".,")[:1].isdecimal():
            return True
    return False


def stated(text: str) -> Iterator[Number]:
    """The numbers that a text plainly states. Those in names, like H2O or Covid-19, are not."""
    text = fold(text)
    letters = letters_only(text)
    words = NUMBER_WORDS.intersection(letters.split())
    if words <= _SMALL_WORDS:
        words = frozenset()
    for run in expressions(text, letters, words):
        start, first = run[0]
        if first[0].isdecimal():
            before = text[max(start - 2, 0) : start].removesuffix("-")[-1:]
            # 6:00 says no more than 6.
            if not "a" <= before <= "z" and first != "00":
                yield _number(text, run)
        elif first in LARGE_ENGLISH:
            yield _number(text, run)


class Values:
    """Every value that a text can be read to hold."""

    def __init__(self, text: str) -> None:
        text = fold(text)
        letters = letters_only(text)
        words = _WORDS_WITH_A_VALUE.intersection(letters.split())
        values = {MONTHS[word] for word in MONTHS.keys() & words}
        for run in expressions(text, letters, words & NUMBER_WORDS):
            if len(run) > 1:
                values.update(_number(text, run).readings)
            for start, word in run:
                readings = _readings(word)
                values.update(readings)
                if word[0].isdecimal():
                    values.update(_implied(text, start, word, readings))
        self._sorted = sorted(values)

    def has(self, number: Number) -> bool:
        if not number.readings or _CLOCK.fullmatch(number.text):
            # A date, a version or a time of day: its parts are numbers.
            parts = map(float, _PART.findall(number.text))
            if all(self._between(part, part) for part in parts):
                return True
        # Rounded, or cut short: 1.2 million is anything from 1.15 to just under 1.3.
        return any(
            self._between(value * (1 - number.step / 2), value * (1 + number.step * 0.99))
            for value in number.readings
        )

    def _between(self, low: float, high: float) -> bool:
        at = bisect_left(self._sorted, low * (1 - 1e-14))
        return at < len(self._sorted) and self._sorted[at] <= high * (1 + 1e-14)


def _implied(text: str, start: int, figure: str, readings: list[float]) -> Iterator[float]:
    """What else a figure says: a date its parts, 3 pm 15, 2007-11 the year 2011."""
    end = start + len(figure)
    if not figure.isdecimal():
        if len(readings) == 1:
            yield round(readings[0])
        if not readings or " " in figure or _CLOCK.fullmatch(figure):
            yield from map(float, _PART.findall(figure))
    elif len(figure) <= 2:
        if _AFTERNOON.match(text, end) or text.endswith(_AFTERNOON_BEFORE, 0, start):
            yield int(figure) + 12
        elif 12 < int(figure) < 24 and text.startswith((":", "시", "時", "h", " h", " uhr"), end):
            yield int(figure) - 12
    elif len(figure) == 4:
        year = int(figure)
        if until := _YEAR_RANGE.match(text, end):
            yield year // 100 * 100 + int(until[1])
        if 1800 < year < 2700:
            yield year - _BUDDHIST_ERA if year > 2300 else year + _BUDDHIST_ERA


def _number(text: str, run: list[Term]) -> Number:
    start, first = run[0]
    if len(run) == 1:
        return Number(first, _readings(first), _step(first), first in ALL_SCALES)
    words = [word for _, word in run]
    if first in ALL_SCALES:
        readings = [_total([], words)]
    else:
        readings = [_total([value], words[1:]) for value in _readings(first)]
    if words[-1] in _MAY_BE_NO_NUMBER:
        readings += _number(text, run[:-1]).readings
    written = text[start : run[-1][0] + len(words[-1])]
    scales = [word in ALL_SCALES for word in words]
    figures = int("".join(_PART.findall(first)) or 0)
    return Number(written, readings, 1 / figures if figures and all(scales[1:]) else 0, any(scales))


def _step(figure: str) -> float:
    """A decimal is rounded to its last place, and 10,600 to hundreds. 2020 is a year."""
    if figure.isdecimal() and len(figure) <= 4:
        return 0.0
    digits = "".join(_PART.findall(figure))
    if len(_MARK.split(figure)[-1]) >= 3:
        digits = digits.rstrip("0").ljust(2, "0")
    return 1 / int(digits) if digits and int(digits) else 0.0


def _total(parts: list[float], words: list[str]) -> float:
    """A scale multiplies all before it that is smaller; what is left adds up."""
    for word in words:
        if word not in ALL_SCALES:
            parts.append(_readings(word)[0] if _readings(word) else 0)
            continue
        scale = ALL_SCALES[word]
        factor = parts.pop() if parts else 1
        # In 만천, 11,000, the smaller scale adds itself; in "5,000 thousand" it multiplies.
        if factor > scale and word in _ADDING and factor % (scale * 10) == 0:
            parts.append(factor)
            factor = 1
        while parts and parts[-1] < scale:
            factor += parts.pop()
        parts.append(factor * scale)
    return sum(parts)


def _readings(word: str) -> list[float]:
    if word.isdecimal():
        return [float(word)]
    if not word[0].isdecimal():
        return [VALUES[word] if word in VALUES else ALL_SCALES[word]]
    groups, marks = _MARK.split(word), _MARK.findall(word)
    readings = []
    if _grouped(groups, marks):
        readings.append(float("".join(groups)))
    if marks[-1] in ".,٫" and marks[-1] not in marks[:-1] and _grouped(groups[:-1], marks[:-1]):
        readings.append(float("".join(groups[:-1]) + "." + groups[-1]))
    return readings


def _grouped(groups: list[str], marks: list[str]) -> bool:
    """Thousands, also in the Indian way: 12,34,567."""
    if not marks:
        return True
    middle = all(len(group) in (2, 3) for group in groups[1:])
    return len(set(marks)) == 1 and len(groups[0]) <= 3 and middle and len(groups[-1]) == 3
