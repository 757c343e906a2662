"""Reads numbers however they are written: 1,200, 1.200, 1.2 thousand, 3만, twelve."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from sumgate.text.number_words import (
    ALL_SCALES,
    COUNTS,
    FEW_ENGLISH,
    IMPLIED,
    JOINED_DIGITS,
    LARGE_ENGLISH,
    NUMBER_WORDS,
    ORDINALS,
    SMALL_ENGLISH,
    VALUES,
    Token,
    expressions,
    fold,
    letters_only,
)
from sumgate.text.spoken_numbers import spoken_values

_PART = re.compile(r"\d+")
_MARK = re.compile(r"\D")
_CLOCK = re.compile(r"[012]?\d\.[0-5]\d")
_MONEY = re.compile(r" ?(?:[$€£%]|euro|dollar|pound)")
_AFTERNOON = re.compile(r"(?:[:.]\d\d)? ?p\.?m\b")
_AFTERNOON_BEFORE = ("오후 ", "오후", "午後", "下午")
_AND_A_HALF = re.compile(r"[ -](?:\w+ )?and[ -](?:a[ -])?half")
# The end of a year, as in '64 or 1981-82, the number of a list's item, or the nil of 1-0.
_NO_FIGURE = re.compile(
    r"(?m)(?<=['’])\d\d\b|(?<=\b\d{4}[-–/])\d\d(?![-/\d])|^\d+[.)] |(?<=\d-)0"
    r"|(?:(?<=[;:] )|(?<=and ))\d\) |(?<= \()\d\) "
)
# In "3 to 5 million", both are millions.
_RANGE_OF_A_SCALE = re.compile(r" ?(?:[-–]|to|and|or) ?[$€£]? ?[\d.]{1,9} ((?:m|b|tr)illion)")
_YEAR_RANGE = re.compile(r" ?[-–—/]{1,2} ?(\d\d)(?!\d)")
# Thai years are counted from this many years earlier.
_BUDDHIST_ERA = 543
CHECKED_WORDS = LARGE_ENGLISH.union(SMALL_ENGLISH, FEW_ENGLISH, ORDINALS)
# Not "a third", which is a fraction, or "third party".
_RANKED = re.compile(r"[a-z]++(?<!\ba third)(?<!one.third) (?!of |part(?:y|ies))[a-z]{3}")
_AROUND_CHARS = 100
_MEASURE = re.compile(r"[ -](?:(?:year|month|week|day|hour|minute)s?|per ?cent|times)\b")
_HEDGE = re.compile(
    r"(?:about|around|over|than|nearly|almost|roughly|some|approximately|environ|casi|rund|etwa"
    r"|über|(?:plus|près|más|cerca|mais) de|около|более|[~약約约]) ?[$€£]?$"
)
# "About 200" is from half of this share less to this share more.
_MOST_HEDGED = 0.15
_ROMAN = re.compile(r"[IVX](?<!\w.)[IVX]{1,6}(?=e?\b)")
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10}
_WORDS_WITH_A_VALUE = NUMBER_WORDS.union(IMPLIED)
_MAY_ADD_ITSELF = frozenset("十百千십백천")
# These may also be metres, kelvins, small change, "only", an article of a law or a particle.
_MAY_BE_NO_NUMBER = frozenset({"m", "k", "b", "cents", "grand", "만", "조", *JOINED_DIGITS})


class Number(NamedTuple):
    text: str
    readings: Sequence[float]
    """The values that it may have: 1.200 is 1200 in German and 1.2 in English."""
    step: float
    """Its last place as a share of its value: 1/12 for 1.2 million. 0 if it is exact."""
    scaled: bool
    """Whether it has a scale word, such as "million"."""
    before: str = ""
    after: str = ""
    """The text around it, folded."""


def _romans(text: str) -> set[float]:
    """Henry VIII, or le XIXe siècle."""
    values: set[float] = set()
    # Each such numeral has one of these, and looking for them is far quicker.
    if not ("V" in text or "X" in text or "II" in text):
        return values
    for numeral in _ROMAN.findall(text):
        digits = [_ROMAN_DIGITS[letter] for letter in numeral]
        pairs = zip(digits, [*digits[1:], 0], strict=True)
        values.add(sum(-digit if digit < after else digit for digit, after in pairs))
    return values


def stated(text: str, *, in_words: bool = False) -> Iterator[Number]:
    """The numbers that a text plainly states. Those in names, like H2O or Covid-19, are not.

    Up to ten, numbers in words count only with `in_words`.
    """
    text, checked = fold(text), CHECKED_WORDS if in_words else LARGE_ENGLISH
    return (_as_stated(text, run) for run in _stated_runs(text, checked))


def _as_stated(text: str, run: list[Token]) -> Number:
    """With what the words around it allow: 50% may be "half", and "about 200" may be 190."""
    written, readings, step, scaled, *_ = _number(text, run)
    start = run[0][0]
    before = text[max(start - _AROUND_CHARS, 0) : start]
    after = text[start + len(written) : start + len(written) + _AROUND_CHARS]
    if after.startswith(("%", " %", " percent", " per cent")):
        readings = [*readings, *(value / 100 for value in readings if value in (25, 50))]
    if "0" in written and _HEDGE.search(before[-16:]):
        step = max(step, _hedged_step(written))
    return Number(written, readings, step, scaled, before, after)


def _hedged_step(written: str) -> float:
    """A round figure after "about" or "more than" is good only to its last digit that is not 0."""
    digits = "".join(_PART.findall(written))
    figures = digits.rstrip("0")
    is_year = written.isdecimal() and 1800 < int(digits) < 2200
    if not figures or figures == digits or is_year or not int(figures):
        return 0
    return min(1 / int(figures), _MOST_HEDGED)


def _stated_runs(text: str, checked: Set[str]) -> Iterator[list[Token]]:
    """A number in words counts if it begins with one of `checked`."""
    letters = letters_only(text)
    for run in expressions(text, letters, NUMBER_WORDS.intersection(letters.split())):
        start, first = run[0]
        if first[0].isdecimal():
            before = text[max(start - 2, 0) : start]
            hyphenated = before[:1].isalpha() and before[1:] == "-"
            if len(first) <= 2 and _NO_FIGURE.match(text, start):
                continue
            # A letter before it makes it part of a name, and the 00 of 6:00 says nothing.
            if not hyphenated and not "a" <= before[-1:] <= "z" and first != "00":
                yield run
        elif first in ORDINALS:
            if first in checked and len(run) == 1 and _RANKED.match(text, start):
                yield run
        elif first in checked and (
            first not in FEW_ENGLISH or len(run) > 1 or _MEASURE.match(text, start + len(first))
        ):
            yield run


class Values:
    """Every value that a text can be read to hold."""

    def __init__(self, text: str) -> None:
        # In lower case, "may" is no month.
        verbs = () if "May" in text or "MAY" in text else ("may",)
        romans = _romans(text)
        text = fold(text)
        letters = letters_only(text)
        words = _WORDS_WITH_A_VALUE.intersection(letters.split()).difference(verbs)
        values = {IMPLIED[word] for word in IMPLIED.keys() & words} | romans
        for run in expressions(text, letters, words & NUMBER_WORDS):
            if len(run) > 1:
                values.update(_number(text, run).readings)
            if _AND_A_HALF.match(text, run[-1][0] + len(run[-1][1])):
                values.update(it + 0.5 for it in _number(text, run).readings)
            if shared := _RANGE_OF_A_SCALE.match(text, run[-1][0] + len(run[-1][1])):
                values.update(it * ALL_SCALES[shared[1]] for it in _number(text, run).readings)
            # Twenty-five is no evidence for 20.
            for start, word in () if _is_tens_and_ones(run) else run:
                readings = _readings(word)
                values.update(readings)
                if word[0].isdecimal():
                    values.update(_implied(text, start, word, readings))
        self._text, self._written = text, sorted(values)

    @cached_property
    def _spoken(self) -> list[float]:
        return sorted(set(spoken_values(self._text)))

    def has(self, number: Number) -> bool:
        """Whether the text has this number, or one that it may be rounded from."""
        if not number.readings or _CLOCK.fullmatch(number.text):
            # A date, a version or a time of day: its parts are numbers.
            parts = map(float, _PART.findall(number.text))
            if all(self.between(part, part) for part in parts):
                return True
        # Rounded, or cut short: 1.2 million is anything from 1.15 to just under 1.3.
        return any(
            self.between(value * (1 - number.step / 2), value * (1 + number.step * 0.99))
            for value in number.readings
        )

    def between(self, low: float, high: float) -> bool:
        """Whether any value lies in this range, give or take the error of floats."""
        low, high = low * (1 - 1e-14), high * (1 + 1e-14)
        return _has_between(self._written, low, high) or _has_between(self._spoken, low, high)


def _has_between(values: list[float], low: float, high: float) -> bool:
    at = bisect_left(values, low)
    return at < len(values) and values[at] <= high


def _is_tens_and_ones(run: list[Token]) -> bool:
    return len(run) == 2 and all(word in COUNTS for _, word in run)


def _implied(text: str, start: int, figure: str, readings: list[float]) -> Iterator[float]:
    """The other values that a figure stands for: a date's parts, 15 for 3 pm, 1980 for '80s."""
    end = start + len(figure)
    if not figure.isdecimal():
        if len(readings) == 1:
            yield int(readings[0] + 0.5)
        is_price = text[start - 1 : start] in ("$", "€", "£") or _MONEY.match(text, end)
        if not readings or " " in figure or (_CLOCK.fullmatch(figure) and not is_price):
            yield from map(float, _PART.findall(figure))
    elif len(figure) <= 2:
        if figure.endswith("0") and text.startswith(("s ", "s,", "s."), end):
            yield 1900 + int(figure)
        elif _AFTERNOON.match(text, end) or text.endswith(_AFTERNOON_BEFORE, 0, start):
            yield int(figure) + 12
        elif 12 < int(figure) < 24 and text.startswith((":", "시", "時", "h", " h", " uhr"), end):
            yield int(figure) - 12
    elif len(figure) == 4:
        yield from _implied_by_year(text, end, int(figure))


def _implied_by_year(text: str, end: int, year: int) -> Iterator[float]:
    """The 90s and the 20th century for the 1990s; 2011 for 2007-11; a Thai year, and back."""
    if text.startswith(("s", "'s", "년대", "年代"), end):
        yield from (year % 100, year // 100 + 1)
    if until := _YEAR_RANGE.match(text, end):
        yield year // 100 * 100 + int(until[1])
    if 1800 < year < 2700:
        yield year - _BUDDHIST_ERA if year > 2300 else year + _BUDDHIST_ERA


def _number(text: str, run: list[Token]) -> Number:
    """The number that a run of tokens makes together."""
    first = run[0][1]
    if len(run) == 1:
        return Number(first, _readings(first), _step(first), first in ALL_SCALES)
    words = [word for _, word in run]
    if first in ALL_SCALES:
        readings = [_total([], words)]
    else:
        readings = [_total([value], words[1:]) for value in _readings(first)]
    # In "1.7 million four years ago", the last word begins something else.
    if words[-1] in _MAY_BE_NO_NUMBER or (first[0].isdecimal() and words[-1] in VALUES):
        readings += _number(text, run[:-1]).readings
    scales = [word in ALL_SCALES for word in words]
    figures = int("".join(_PART.findall(first)) or 0)
    step = 1 / figures if figures and all(scales[1:]) else 0
    return Number(_written(text, run), readings, step, any(scales))


def _written(text: str, run: list[Token]) -> str:
    last_start, last = run[-1]
    return text[run[0][0] : last_start + len(last)]


def _step(figure: str) -> float:
    """See `Number.step`. A decimal is rounded to its last place, 10,600 to hundreds, 2020 not."""
    if figure.isdecimal() and len(figure) <= 4:
        return 0.0
    digits = "".join(_PART.findall(figure))
    if len(_MARK.split(figure)[-1]) >= 3:
        digits = digits.rstrip("0").ljust(2, "0")
    return 1 / int(digits) if digits and int(digits) else 0.0


def _total(parts: list[float], words: list[str]) -> float:
    """The value of `words`, after the values in `parts`.

    A scale multiplies all before it that is smaller, and what is left adds up.
    """
    for word in words:
        if word not in ALL_SCALES:
            parts.append(_readings(word)[0] if _readings(word) else 0)
            continue
        scale = ALL_SCALES[word]
        factor = parts.pop() if parts else 1
        # In 만천, 11,000, the smaller scale adds itself; in "5,000 thousand" it multiplies.
        if factor > scale and word in _MAY_ADD_ITSELF and factor % (scale * 10) == 0:
            parts.append(factor)
            factor = 1
        while parts and parts[-1] < scale:
            factor += parts.pop()
        parts.append(factor * scale)
    return sum(parts)


def _readings(word: str) -> list[float]:
    """The values that one token may have. A date or a version, such as 14.03.2026, has none."""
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
    """Whether the marks group the digits in thousands, or in the Indian way: 12,34,567."""
    if not marks:
        return True
    middle = all(len(group) in (2, 3) for group in groups[1:])
    return len(set(marks)) == 1 and len(groups[0]) <= 3 and middle and len(groups[-1]) == 3
