"""Warnings: worth a look, but too often right to reject on."""

from itertools import islice

from sumgate.judging.text.measuring import excerpt, length_up_to, nfc
from sumgate.judging.text.numbers import new_numbers
from sumgate.models.verdict import Observation, Summary
from sumgate.settings.rules import RuleSettings

_MOST_WARNINGS = 10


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
    return [
        Observation(rule="new_number", field=field, evidence=excerpt(text))
        for field, text in islice(new_numbers(source, summary.fields()), _MOST_WARNINGS)
    ]
