"""Reads numbers however they are written: 1,200, 1.200, 1.2 thousand, 3만, twelve."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

from sumgate.rules.number_words import (
    COUNTS,
    JOINED_DIGITS,
    JOINED_SCALES,
    LARGE_ENGLISH,
    MONTHS,
    SCALES,
)

_DIGITS = re.compile(r"\d{1,30}(?:[.,'’٫٬]\d{1,30}| \d{3}(?!\d)){0,8}")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0963])+")
_PART = re.compile(r"\d{1,30}")
_MARK = re.compile(r"\D")
_VALUES = COUNTS | JOINED_DIGITS
_SCALES = SCALES | JOINED_SCALES
_LINKS = ("", " ", "-", " and ", " y ", " et ")
_AFTERNOON = re.compile(r"(?<!\d)(\d\d?)(?:[:.]\d\d)? ?p\.?m\b|(?:오후|午後|下午) ?(\d\d?)")
_YEARS = re.compile(r"(?<!\d)(\d\d)\d\d ?[-–/] ?(\d\d)(?!\d)")
_BUDDHIST_ERA = 543
_MOST_TERMS = 12


class Number(NamedTuple):
    text: str
    readings: tuple[float, ...]
    """1.200 is 1200 in German and 1.2 in English."""
    step: float
    """What it may be rounded to, as a share of its value: 1.2 million to 1/12."""
    scaled: bool


class _Term(NamedTuple):
    start: int
    end: int
    text: str


def fold(text: str) -> str:
    return normalize("NFKC", text).lower()


def stated(text: str) -> Iterator[Number]:
    """The numbers that a folded text plainly states. Those in names, like H2O, are not."""
    for terms in _expressions(text):
        start, first = terms[0].start, terms[0].text
        in_name = "a" <= text[start - 1 : start] <= "z"
        if (first[0].isdecimal() and not in_name) or first in LARGE_ENGLISH:
            yield _number(text, terms)


class Values:
    """Every value that a folded text can be read to hold."""

    def __init__(self, text: str) -> None:
        values = set(map(float, _PART.findall(text)))
        values.update(year - _BUDDHIST_ERA for year in tuple(values) if 2400 < year < 2700)
        values.update(year + _BUDDHIST_ERA for year in tuple(values) if 1857 < year < 2157)
        values.update(MONTHS[word] for word in MONTHS.keys() & _WORD.findall(text))
        values.update(float(a or b) + 12 for a, b in _AFTERNOON.findall(text))
        values.update(float(century + year) for century, year in _YEARS.findall(text))
        for terms in _expressions(text):
            values.update(_number(text, terms).readings)
            if len(terms) > 1:
                values.update(value for term in terms for value in _readings(term.text))
        self._sorted = sorted(values)

    def __contains__(self, number: Number) -> bool:
        if not number.readings:
            # A date, a version or an address: its parts are numbers.
            return all(self._between(part, part) for part in map(float, _PART.findall(number.text)))
        # Rounded up, or cut short: 1.2 million is anything from 1.15 to just under 1.3.
        return any(
            self._between(value * (1 - number.step / 2), value * (1 + number.step * 0.99))
            for value in number.readings
        )

    def _between(self, low: float, high: float) -> bool:
        at = bisect_left(self._sorted, low * (1 - 1e-14))
        return at < len(self._sorted) and self._sorted[at] <= high * (1 + 1e-14)


@cache
def _term_pattern() -> re.Pattern[str]:
    joined = "|".join([*JOINED_DIGITS, *JOINED_SCALES])
    return re.compile(f"{_DIGITS.pattern}|{joined}|{_WORD.pattern}")


def _expressions(text: str) -> Iterator[list[_Term]]:
    """Runs of terms that make one number: `twenty-five`, `1억 2천만`."""
    terms: list[_Term] = []
    for found in _term_pattern().finditer(text):
        word = found[0]
        if word not in _VALUES and word not in _SCALES and not word[0].isdecimal():
            continue
        term = _Term(found.start(), found.end(), word)
        if terms and not (len(terms) < _MOST_TERMS and _continues(text, terms[-1], term)):
            yield terms
            terms = []
        # "m" and "k" are scales only behind a figure.
        if terms or word not in SCALES or len(word) > 2:
            terms.append(term)
    if terms:
        yield terms


def _continues(text: str, last: _Term, term: _Term) -> bool:
    link = text[last.end : term.start]
    if link not in _LINKS:
        return False
    if term.text in _SCALES:
        # With a space before it, 만 or 조 begins another word, and "m" is a metre.
        joined = len(term.text) == 1
        return not link if joined else len(link) <= 1
    if last.text in _SCALES:
        if last.text[-1].isascii() and term.text[0].isdecimal():
            return False
        if term.text in JOINED_DIGITS and link:
            return False
        return max(_readings(term.text), default=0) < _SCALES[last.text]
    return COUNTS.get(last.text, 0) >= 20 and COUNTS.get(term.text, 20) < 20


def _number(text: str, terms: list[_Term]) -> Number:
    written = text[terms[0].start : terms[-1].end]
    words = [term.text for term in terms]
    scaled = any(word in _SCALES for word in words)
    readings = [_total([first, *words[1:]]) for first in _readings(words[0]) or ()]
    if words[0] in _SCALES:
        readings = [_total(list(words))]
    elif len(words) > 1 and words[-1] in ("m", "k", "b", "만", "조", "cents", *JOINED_DIGITS):
        # Also metres, kelvins, "only", an article of a law, small change or a particle.
        readings += _number(text, terms[:-1]).readings
    digits = "".join(_PART.findall(words[0]))
    rounded = len(words) == 2 if scaled else not words[0].isdecimal()
    step = 1 / int(digits) if rounded and digits and int(digits) else 0.0
    return Number(written, tuple(readings), step, scaled)


def _total(terms: list[str | float]) -> float:
    """A scale multiplies all before it that is smaller; what is left adds up."""
    parts: list[float] = []
    for term in terms:
        if isinstance(term, str) and term in _SCALES:
            scale, factor = _SCALES[term], None
            while parts and (factor is None or parts[-1] < scale):
                factor = (factor or 0) + parts.pop()
            parts.append((1 if factor is None else factor) * scale)
        else:
            parts.append(next(iter(_readings(term)), 0) if isinstance(term, str) else term)
    return sum(parts)


def _readings(term: str) -> list[float]:
    if not term[0].isdecimal():
        return [_VALUES[term] if term in _VALUES else _SCALES[term]]
    if term.isdecimal():
        return [float(term)]
    groups, marks = _MARK.split(term), _MARK.findall(term)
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
