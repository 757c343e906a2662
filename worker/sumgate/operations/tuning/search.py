"""The search for the settings that suit answers which a person has labelled."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from sumgate.models.verdict import Severity
from sumgate.operations.tuning.measures import SCALES
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.table import READING, RULES

UNSUPPORTED = "unsupported"
"""The verifier's rule. It needs a model, so its scores come from where they were recorded."""

FOLDS = 5
# A stricter setting must catch this many more, or it would be fitted to single answers.
LEAST_GAIN = 3

STOPPING = (Severity.REGENERATE, Severity.HOLD)


class Example(NamedTuple):
    """A labelled answer, as the rules see it with no threshold in the way."""

    good: bool
    fold: int
    rules: frozenset[str]
    values: Mapping[str, float]
    score: float | None = None
    """The verifier's lowest, if it found a claim unsupported."""


class Stops(NamedTuple):
    caught: int
    refused: int


class Choice(NamedTuple):
    limits: dict[str, float]
    severity: dict[str, Severity]
    unseen: Stops
    """Each fold's answers, under the settings that the other folds would have led to."""


def good_needed(rate: float) -> int:
    """With fewer good answers, even no false alarm would not show the rate with 95% confidence."""
    return math.ceil(math.log(0.05) / math.log1p(-rate))


def allowed(rate: float, good: int) -> int:
    return math.floor(rate * good + 1e-9)


def choose(examples: Sequence[Example], rulebook: Rulebook, rate: float) -> Choice:
    """The changes that catch the most bad answers while refusing at most `rate` of the good."""
    fixed, knobs = _knobs(examples, rulebook)
    good, bad = (_bits(each.good is wanted for each in examples) for wanted in (True, False))
    unseen = 0
    for fold in range(FOLDS):
        apart = _bits(each.fold == fold for each in examples)
        search = _Search(knobs, fixed, good & ~apart, bad & ~apart, rate)
        unseen |= search.stopped(search.best()) & apart
    best = _Search(knobs, fixed, good, bad, rate).best()
    changed = {key: value for key, value in best.items() if value != next(iter(knobs[key]))}
    return Choice(
        {name: value for (kind, name), value in changed.items() if kind == "limit"},
        {name: value for (kind, name), value in changed.items() if kind == "severity"},
        Stops((unseen & bad).bit_count(), (unseen & good).bit_count()),
    )


# Sets of examples are the bits of an integer. A knob has, for each of its values, the examples
# that it would stop: first for the present value, then for the others, nearest first.
_Key = tuple[str, str]
_Knobs = dict[_Key, dict[Any, int]]
_Values = dict[_Key, Any]


def _bits(members: Iterator[bool]) -> int:
    return sum(1 << place for place, member in enumerate(members) if member)


def stopping_limits(rulebook: Rulebook) -> list[str]:
    """The thresholds that can stop an answer."""
    stopping = [rule for rule in RULES.values() if rulebook.severity(rule.name) in STOPPING]
    return [name for name in SCALES if any(name in rule.thresholds for rule in stopping)]


def _knobs(examples: Sequence[Example], rulebook: Rulebook) -> tuple[int, _Knobs]:
    """The examples that are stopped whatever the settings, and what can be set."""
    knobs: _Knobs = {}
    for name in stopping_limits(rulebook):
        knobs["limit", name] = {
            limit: _bits(
                name in each.values and SCALES[name].rejects(each.values[name], limit)
                for each in examples
            )
            for limit in _nearest_first(getattr(rulebook.settings, name), SCALES[name].steps)
        }
    rules = {rule for each in examples for rule in each.rules}
    if UNSUPPORTED in rules and rulebook.severity(UNSUPPORTED) in STOPPING:
        rules.remove(UNSUPPORTED)
        now = rulebook.settings.verify_threshold
        # Scores above the threshold were not recorded, so it can only be lowered.
        lower = [n / 100 for n in range(1, 100) if n / 100 < now]
        knobs["limit", "verify_threshold"] = {
            limit: _bits(each.score is not None and each.score < limit for each in examples)
            for limit in _nearest_first(now, lower)
        }
    fixed = 0
    for rule in sorted(rules):
        fired = _bits(rule in each.rules for each in examples)
        known = rule in RULES or rule in rulebook.user_checks
        severity = rulebook.severity(rule) if known else None
        if severity is Severity.WARN:
            knobs["severity", rule] = {severity: 0, Severity.HOLD: fired}
        elif severity in STOPPING and RULES.get(rule) not in READING:
            knobs["severity", rule] = {severity: fired, Severity.WARN: 0}
        elif severity is not Severity.OFF:
            fixed |= fired
    return fixed, knobs


def _nearest_first(now: float, others: Sequence[float]) -> list[float]:
    return [now, *sorted(others, key=lambda limit: abs(limit - now))]


class _Search:
    """Greedy, since the rules overlap and share one allowance of false alarms."""

    def __init__(self, knobs: _Knobs, fixed: int, good: int, bad: int, rate: float) -> None:
        self._knobs, self._fixed, self._good, self._bad = knobs, fixed, good, bad
        self._allowed = allowed(rate, good.bit_count())
        self._present = {key: next(iter(values)) for key, values in knobs.items()}

    def stopped(self, values: _Values) -> int:
        return reduce(or_, (self._knobs[key][value] for key, value in values.items()), self._fixed)

    def best(self) -> _Values:
        values = self._present
        if self._tally(values).refused > self._allowed:
            values = {key: self._mildest(key) for key in self._knobs}
            self._allowed = max(self._allowed, self._tally(values).refused)
        while better := self._step(values):
            values = better
        # Undo as much of each change as the labels do not call for.
        for key, options in self._knobs.items():
            caught = self._tally(values).caught
            values = next(
                tried
                for tried in (values | {key: value} for value in options)
                if (tally := self._tally(tried)).caught >= caught and tally.refused <= self._allowed
            )
        return values

    def _tally(self, values: _Values) -> Stops:
        stopped = self.stopped(values)
        return Stops((stopped & self._bad).bit_count(), (stopped & self._good).bit_count())

    def _mildest(self, key: _Key) -> Any:
        options = self._knobs[key]
        return min(options, key=lambda value: (options[value] & self._good).bit_count())

    def _step(self, values: _Values) -> _Values | None:
        """The one change that catches most for each false alarm, if any is worth making."""
        before, best, worth = self._tally(values), None, 0.0
        for key, options in self._knobs.items():
            for value, stopped in options.items():
                after = self._tally(tried := values | {key: value})
                gain, cost = after.caught - before.caught, max(after.refused - before.refused, 0)
                stricter = stopped & ~options[self._present[key]]
                # A rule that refuses more than it catches is no help, however much is allowed.
                enough = gain >= (max(LEAST_GAIN, cost + 1) if stricter else 1)
                if enough and after.refused <= self._allowed and gain / (cost + 1) > worth:
                    best, worth = tried, gain / (cost + 1)
        return best
