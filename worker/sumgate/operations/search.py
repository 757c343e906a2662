"""What each rule does to labelled answers, and the search for the settings that suit them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any, NamedTuple
from zlib import crc32

from sumgate.models.verdict import Action, Severity
from sumgate.operations.calibration import SCALES, measure, without_limits
from sumgate.operations.submissions import UNSUPPORTED, Submission
from sumgate.operations.wording import Row
from sumgate.profiles import Profile
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.table import READING, RULES

FOLDS = 5
# A stricter setting must catch this many more, or it would be fitted to single answers.
_LEAST_GAIN = 3
_BAD_NEEDED = 10
_STOPPING = (Severity.REGENERATE, Severity.HOLD)


class Scorecard:
    """One profile's labelled answers. They are kept only if there is a `rate` to aim at."""

    def __init__(self, profile: Profile, rate: float | None) -> None:
        self._profile, self._rate, self._kept = profile, rate, list[Submission]()
        self._totals = Counter(good=0, bad=0, caught=0, refused=0)
        self._rules: dict[str, Counter[str]] = defaultdict(
            lambda: Counter(caught=0, alone=0, refused=0)
        )

    def add(self, answer: Submission) -> None:
        stopping, remarks = _fired(answer, self._profile.rulebook)
        outcome = "caught" if answer.label == "bad" else "refused"
        self._totals.update({str(answer.label): 1, outcome: bool(stopping)})
        for rule in stopping | remarks:
            self._rules[rule][outcome] += 1
            self._rules[rule]["alone"] += answer.label == "bad" and not stopping - {rule}
        self._kept += [answer] if self._rate else []

    def row(self) -> Row:
        name, rate = self._profile.name, self._rate
        severities = {row["rule"]: row["severity"] for row in self._profile.rulebook.listed()}
        ranked = sorted(self._rules.items(), key=lambda item: (-item[1]["caught"], item[0]))
        rules = [
            {"rule": it, "severity": severities.get(it, "hold"), **seen} for it, seen in ranked
        ]
        card = ({"profile": name} if name else {}) | self._totals | {"rules": rules}
        return card | {"advice": rate and {"false_alarms": rate} | _advice(self._kept, card, rate)}


def _advice(answers: Sequence[Submission], card: Row, rate: float) -> Row:
    # With fewer good answers, even no false alarm would not show the rate with 95% confidence.
    needed = {"good": math.ceil(math.log(0.05) / math.log1p(-rate)), "bad": _BAD_NEEDED}
    if any(card[label] < count for label, count in needed.items()):
        return {"labels_needed": needed}
    rulebook = answers[0].profile.rulebook
    limits, severity, unseen = choose(list(_examples(answers, rulebook)), rulebook, rate)
    settings = rulebook.settings.with_severities(severity).model_copy(update=limits)
    # The search goes by measures. What is reported is what the rules themselves then do.
    changed = replace(rulebook, settings=settings)
    stopped = Counter(answer.label for answer in answers if _fired(answer, changed)[0])
    return {
        "caught": stopped["bad"],
        "refused": stopped["good"],
        "reached": stopped["good"] <= rate * card["good"] + 1e-9,
        # A new table of severities replaces the old, so it repeats what that has.
        "settings": limits | ({"severity": settings.severity} if severity else {}),
        "unseen": unseen,
    }


def _fired(answer: Submission, rulebook: Rulebook) -> tuple[set[str], set[str]]:
    """The rules that stop the answer, and those that warn. The verifier goes by its old score."""
    verdict, stopping = answer.verdict(rulebook), set[str]()
    # A translated answer is kept, so it is neither caught nor refused.
    if verdict.action in (Action.REGENERATE, Action.HOLD):
        # Findings also tell of what was mended, which stops an answer only if nothing is left.
        stopping = {it.rule for it in verdict.findings if rulebook.severity(it.rule) in _STOPPING}
        stopping = stopping or {it.rule for it in verdict.findings if it.reason is verdict.reason}
    remarks = {it.rule for it in verdict.warnings}
    if answer.score is not None:
        doubted = answer.score < rulebook.settings.verify_threshold
        stops = doubted and rulebook.severity(UNSUPPORTED) in _STOPPING
        (stopping if stops else remarks).add(UNSUPPORTED)
    return stopping, remarks


class LabelledCase(NamedTuple):
    """An answer as the rules see it with no threshold in the way."""

    good: bool
    fold: int
    rules: frozenset[str]
    values: Mapping[str, float]
    score: float | None = None


def _examples(answers: Iterable[Submission], rulebook: Rulebook) -> Iterator[LabelledCase]:
    lenient = without_limits(rulebook, _stopping_limits(rulebook))
    for it in answers:
        # Answers to one source are alike, so they are left out together.
        fold = crc32(it.chunk.source.encode(errors="replace")) % FOLDS
        rules = frozenset().union(*_fired(it, lenient))
        yield LabelledCase(it.label == "good", fold, rules, measure(it.read()), it.score)


def _stopping_limits(rulebook: Rulebook) -> list[str]:
    stopping = [rule for rule in RULES.values() if rulebook.severity(rule.name) in _STOPPING]
    return [name for name in SCALES if any(name in rule.thresholds for rule in stopping)]


# Sets of cases are the bits of an integer. A knob is a limit or a severity, and has for each of its
# values the cases that it would stop: first for the present value, then the others, nearest first.
_Knobs = dict[tuple[str, str], dict[Any, int]]
_Values = dict[tuple[str, str], Any]


def choose(cases: Sequence[LabelledCase], rulebook: Rulebook, rate: float) -> tuple[Row, Row, Row]:
    """The limits and severities that catch most while refusing at most `rate` of the good.

    Third comes what each fold's answers meet under the settings that the other folds lead to.
    """
    knobs = _knobs(cases, rulebook)
    good, bad = _bits(it.good for it in cases), _bits(not it.good for it in cases)
    unseen = 0
    for fold in range(FOLDS):
        apart = _bits(it.fold == fold for it in cases)
        unseen |= _stopped(knobs, _search(knobs, good & ~apart, bad & ~apart, rate)) & apart
    changed: dict[str, Row] = {"limit": {}, "severity": {}}
    for (kind, name), value in _search(knobs, good, bad, rate).items():
        if value != next(iter(knobs[kind, name])):
            changed[kind][name] = value
    stops = {"caught": (unseen & bad).bit_count(), "refused": (unseen & good).bit_count()}
    return changed["limit"], changed["severity"], stops


def _bits(members: Iterable[bool]) -> int:
    return sum(1 << place for place, member in enumerate(members) if member)


def _knobs(cases: Sequence[LabelledCase], rulebook: Rulebook) -> _Knobs:
    knobs: _Knobs = {}
    for name in _stopping_limits(rulebook):
        now, scale = getattr(rulebook.settings, name), SCALES[name]
        knobs["limit", name] = {
            limit: _bits(
                name in it.values and scale.rejects(it.values[name], limit) for it in cases
            )
            for limit in sorted([now, *scale.steps], key=lambda limit: abs(limit - now))
        }
    for rule in sorted({rule for it in cases for rule in it.rules}):
        fired = _bits(rule in it.rules for it in cases)
        severity = rulebook.severity(rule) if rule in {*RULES, *rulebook.user_checks} else None
        if rule == UNSUPPORTED and severity in _STOPPING:
            # Scores above the threshold were not recorded, so it can only be lowered.
            now = rulebook.settings.verify_threshold
            knobs["limit", "verify_threshold"] = {
                limit: _bits(it.score is not None and it.score < limit for it in cases)
                for limit in [now, *(n / 100 for n in range(99, 0, -1) if n / 100 < now)]
            }
        elif severity is Severity.WARN:
            knobs["severity", rule] = {severity: 0, Severity.HOLD: fired}
        elif severity in _STOPPING and RULES.get(rule) not in READING:
            knobs["severity", rule] = {severity: fired, Severity.WARN: 0}
        elif severity is not Severity.OFF:
            knobs["severity", rule] = {severity: fired}
    return knobs


def _stopped(knobs: _Knobs, values: _Values) -> int:
    return reduce(or_, (knobs[key][value] for key, value in values.items()), 0)


def _search(knobs: _Knobs, good: int, bad: int, rate: float) -> _Values:
    """Greedy, since the rules overlap and share one allowance of false alarms."""

    def count(values: _Values, among: int) -> int:
        return (_stopped(knobs, values) & among).bit_count()

    def worth(key: tuple[str, str], value: object) -> float:
        """What this one change catches for each false alarm, or 0 if it is not to be made."""
        tried = values | {key: value}
        gain, refused = count(tried, bad) - count(values, bad), count(tried, good)
        cost = max(refused - count(values, good), 0)
        # A rule that refuses more than it catches is no help, however much is allowed.
        least = max(_LEAST_GAIN, cost + 1) if knobs[key][value] & ~knobs[key][present[key]] else 1
        return gain / (cost + 1) if gain >= least and refused <= allowed else 0

    values = present = {key: next(iter(options)) for key, options in knobs.items()}
    allowed = math.floor(rate * good.bit_count() + 1e-9)
    if count(values, good) > allowed:
        values = {
            key: min(it, key=lambda v: (it[v] & good).bit_count()) for key, it in knobs.items()
        }
        allowed = max(allowed, count(values, good))
    changes = [(key, value) for key, options in knobs.items() for value in options]
    while changes and worth(*(best := max(changes, key=lambda change: worth(*change)))):
        values = values | dict([best])
    # Undo as much of each change as the labels do not call for.
    for key, options in knobs.items():
        caught, tries = count(values, bad), [values | {key: value} for value in options]
        values = next(it for it in tries if count(it, bad) >= caught and count(it, good) <= allowed)
    return values
