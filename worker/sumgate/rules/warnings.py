"""Warnings: worth a look, but too often right to reject on."""

import re
from functools import cached_property

from sumgate.models.verdict import Observation, Summary
from sumgate.rules.number_words import LARGE_ENGLISH
from sumgate.rules.numbers import Number, Values, fold, stated
from sumgate.rules.text import excerpt, nfc
from sumgate.settings.rules import RuleSettings

_MAY_STATE = re.compile(r"\d|" + "|".join(sorted(LARGE_ENGLISH)))
_MOST_WARNINGS = 10
_MOST_SEARCHES = 50


def find_warnings(source: str, summary: Summary, rules: RuleSettings) -> list[Observation]:
    warnings = _find_new_numbers(source, summary) if rules.warn_numbers else []
    if rules.warn_length:
        # Without the headline: a note that comes back whole under one is as it should be.
        length, limit = len(nfc(" ".join(summary.points))), len(nfc(source))
        if length > limit:
            warnings.append(Observation(rule="longer_than_source", measured=length, limit=limit))
    return warnings


def _find_new_numbers(source: str, summary: Summary) -> list[Observation]:
    known = _SourceNumbers(source)
    warnings: list[Observation] = []
    for field, text in summary.fields().items():
        text = fold(text)
        if not _MAY_STATE.search(text):
            continue
        for written in dict.fromkeys(number.text for number in stated(text) if number not in known):
            warnings.append(Observation(rule="new_number", field=field, evidence=excerpt(written)))
            if len(warnings) == _MOST_WARNINGS:
                return warnings
    return warnings


class _SourceNumbers:
    """Most numbers stand in the source as they are written, and it need not be read for them."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._searches = 0

    @cached_property
    def _values(self) -> Values:
        return Values(fold(self._source))

    def __contains__(self, number: Number) -> bool:
        source, at = self._source, -1
        while self._searches < _MOST_SEARCHES and (at := source.find(number.text, at + 1)) >= 0:
            self._searches += 1
            end = at + len(number.text)
            if not source[at - 1 : at].isdecimal() and not source[end : end + 1].isdecimal():
                return True
        self._searches += 1
        return number in self._values
