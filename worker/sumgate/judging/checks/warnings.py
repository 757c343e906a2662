"""Warnings: worth a look, but too often right to reject on."""

from collections.abc import Iterable
from itertools import islice

from sumgate.judging.text.measuring import excerpt, length_up_to, nfc
from sumgate.judging.text.number_terms import fold, plain_figures
from sumgate.judging.text.numbers import Values, stated
from sumgate.models.verdict import Observation, Summary
from sumgate.settings.rules import RuleSettings

_MOST_WARNINGS = 10
_MOST_SEARCHES = 50


def find_warnings(source: str, summary: Summary, rules: RuleSettings) -> list[Observation]:
    warnings = _find_new_numbers(source, summary) if rules.warn_numbers else []
    if rules.warn_length:
        points = nfc(" ".join(summary.points))
        length = len(nfc(summary.headline)) + len(points)
        limit = length_up_to(source, length)
        # A note that comes back whole, under a headline, is as it should be.
        if length > limit and points != nfc(source.strip()):
            warnings.append(Observation(rule="longer_than_source", measured=length, limit=limit))
    return warnings


def _find_new_numbers(source: str, summary: Summary) -> list[Observation]:
    fields = _fields_to_read(source, summary)
    numbers = [(field, number) for field, text in fields.items() for number in stated(text)]
    if not numbers or not _not_written_in(source, (number.text for _, number in numbers)):
        return []
    values = Values(source)
    new = dict.fromkeys((field, number.text) for field, number in numbers if not values.has(number))
    return [
        Observation(rule="new_number", field=field, evidence=excerpt(text))
        for field, text in islice(new, _MOST_WARNINGS)
    ]


def _fields_to_read(source: str, summary: Summary) -> dict[str, str]:
    """Most numbers are plain figures that stand in the source as they are, and need no reading."""
    figures = plain_figures(fold("\n".join([summary.headline, *summary.points])))
    if figures is None or len(figures) > _MOST_SEARCHES:
        return summary.fields()
    if not figures or not (absent := _not_written_in(source, figures)):
        return {}
    fields = summary.fields().items()
    return {name: text for name, text in fields if any(map(fold(text).__contains__, absent))}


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
