"""Warnings: worth a look, but too often right to reject on."""

from itertools import islice

from sumgate.models.verdict import Observation, Summary
from sumgate.rules.numbers import Values, stated
from sumgate.rules.text import excerpt, length_up_to, nfc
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
    # Most numbers stand in the source as they are written, and it need not be read for them.
    numbers = islice(stated("\n".join([summary.headline, *summary.points])), _MOST_SEARCHES + 1)
    written = [number.text for number in numbers]
    if len(written) <= _MOST_SEARCHES and all(_stands_in(source, text) for text in written):
        return []
    values = Values(source)
    warnings = (
        Observation(rule="new_number", field=field, evidence=excerpt(new))
        for field, text in summary.fields().items()
        for new in dict.fromkeys(number.text for number in stated(text) if not values.has(number))
    )
    return list(islice(warnings, _MOST_WARNINGS))


def _stands_in(source: str, number: str) -> bool:
    """As a number of its own: 5 is not in 15 or 1.5."""
    at = -1
    for _ in range(_MOST_SEARCHES):
        if (at := source.find(number, at + 1)) < 0:
            break
        end = at + len(number)
        before, after = source[max(at - 2, 0) : at], source[end : end + 2]
        if not before.rstrip(".,")[-1:].isdecimal() and not after.lstrip(".,")[:1].isdecimal():
            return True
    return False
