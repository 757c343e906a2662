"""The values that people say otherwise than a summary writes them: "half six" for 6:30."""

import re
from collections.abc import Iterator
from itertools import takewhile

from sumgate.text.number_words import ALL_SCALES, COUNTS, VALUES
from sumgate.text.words import has_unspaced

_PHRASES = {
    "every other ": 2,
    "double": 2,
    "noon": 12,
    "midday": 12,
    "midnight": 12,
    "an hour and a half": 1.5,
    "시 반": 30,
    "시간 반": 30,
    "한 시간 반": 90,
    "일주일": 7,
    "절반": 50,
    "정오": 12,
}
_ROUGHLY = {"두세": (2, 3), "서너": (3, 4), "네다섯": (4, 5), "대여섯": (5, 6)}
_NATIVE = "|".join(sorted((it for it in COUNTS if "가" <= it[0] <= "힣"), key=len, reverse=True))
# A Korean number may run into its counter or particle. Of one syllable, it needs a unit.
_KOREAN = re.compile(
    rf"\b({_NATIVE})(?=[명개번시달살배곳대이은을])"
    r"|\b([일이삼사오육칠팔구]) (?=퍼센트|프로|개월|주|일|년|분|층|점)"
)
_WORDS = re.compile(r"[^\W_]+")
_MINUTES = {"half": 30, "quarter": 15, "five": 5, "ten": 10, "twenty": 20}
_CURRENCIES = ("euro", "dollar", "pound")
_EVENING = frozenset({"afternoon", "evening", "tonight", "오후", "저녁", "밤"})
_POINTS = frozenset({"point", "dot", "점"})
_OF_NUMBERS = _POINTS.union(VALUES, ALL_SCALES)
_MOST_DECIMALS = 4


def spoken_values(folded: str) -> Iterator[float]:
    yield from (value for phrase, value in _PHRASES.items() if phrase in folded)
    if has_unspaced(folded):
        yield from (it for word, values in _ROUGHLY.items() if word in folded for it in values)
        yield from (VALUES["".join(found)] for found in _KOREAN.findall(folded))
    words = ["", "", "", *_WORDS.findall(folded), "", "", ""]
    for at, word in [it for it in enumerate(words) if it[1] in _OF_NUMBERS or it[1].isdecimal()]:
        if word in _POINTS:
            yield from _decimals(words[at - 2 : at], words[at + 1 : at + 2 + _MOST_DECIMALS])
        elif word in ALL_SCALES and words[at - 1] == "a":
            # Half a million, or a quarter of one.
            yield from [ALL_SCALES[word] / 2] if words[at - 2] == "half" else ()
            yield from [ALL_SCALES[word] / 4] if words[at - 3] == "quarter" else ()
        elif (value := _count([word])) is not None:
            yield from _times_of_day(value, words[at - 2 : at], words[at + 1 : at + 4])
            yield from _prices(value, words[at + 1 : at + 5])


def _count(words: list[str]) -> float | None:
    """Of the first word, with the next if they are tens and ones: "seventy six"."""
    first, second, *_ = [*words, "", ""]
    if first.isdecimal():
        return float(first[:30])
    value, ones = VALUES.get(first), COUNTS.get(second, 10)
    return value + ones if value and value >= 20 and ones < 10 else value


def _decimals(before: list[str], after: list[str]) -> Iterator[float]:
    """Such as "point four", "twelve point oh five", and "one point two million"."""
    said = takewhile(lambda word: word == "oh" or word in VALUES, after)
    if digits := "".join(f"{VALUES.get(word, 0):.0f}" for word in said):
        scale = next((ALL_SCALES[it] for it in after[:3] if it in ALL_SCALES), 1)
        for whole in {_count(before) or 0, _count(before[1:]) or 0}:
            yield from ((whole + float(f"0.{digits}")) * it for it in (1, scale))


def _times_of_day(hour: float, before: list[str], after: list[str]) -> Iterator[float]:
    if not _EVENING.isdisjoint([*before, *after]):
        yield hour + 12
    if before[1] == "half":
        yield 30
    elif (minutes := _MINUTES.get(before[0])) and before[1] in ("past", "to"):
        yield from (minutes,) if before[1] == "past" else (hour - 1, 60 - minutes)


def _prices(value: float, after: list[str]) -> Iterator[float]:
    """ "Twelve fifty" is 12.50 or 1,250, and "fifty pence" 0.50."""
    if after[0] in ("pence", "cents"):
        yield value / 100
    if after[0].startswith(_CURRENCIES):
        after = after[2:] if after[1:2] == ["and"] else after[1:]
    elif after[0] == "oh" and (ones := _count(after[1:])):
        yield 100 * value + ones
    if after and after[0] in COUNTS and (part := _count(after) or 0) >= 10:
        yield from (value + part / 100, 100 * value + part)
