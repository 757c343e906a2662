"""Where a threshold belongs, given where the good answers lie and where the bad ones do."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import groupby

from sumgate.errors import SettingsError
from sumgate.operations.submissions import Label, Submission, ruling
from sumgate.operations.wording import Row
from sumgate.profiles import Profiles
from sumgate.rules.case import Case
from sumgate.rules.rule import NEVER
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.table import GAUGES
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings

SCALES = {setting: scale for gauge in GAUGES for setting, scale in gauge.scales.items()}

Spread = Counter[tuple[float, Label, bool]]
"""Answers by their value, their label, and whether another rule stops them anyway."""


def measure(case: Case) -> dict[str, float]:
    """The answer's value for each threshold that applies to it, whether that rejects it or not."""
    has_text = case.fields.prose or case.rest
    return dict(pair for gauge in GAUGES if has_text for pair in gauge.measure(case))


def without_limits(rulebook: Rulebook, settings: Iterable[str]) -> Rulebook:
    """The same rules, with these thresholds out of any answer's reach."""
    limits = {name: 0 if SCALES[name].rejecting == "<" else NEVER for name in settings}
    return replace(rulebook, settings=rulebook.settings.model_copy(update=limits))


def survey(answers: Iterable[Submission]) -> list[Row]:
    """A row for each measure, in each profile apart."""
    spreads: dict[tuple[str | None, str, float], Spread] = defaultdict(Counter)
    for answer in answers:
        name, rulebook = answer.profile.name, answer.profile.rulebook
        stopped = answer.label == "bad" and answer.verdict().reason is not None
        for setting, value in measure(answer.read()).items():
            limit, anyway = getattr(rulebook.settings, setting), stopped
            if stopped and SCALES[setting].rejects(value, limit):
                anyway = answer.verdict(without_limits(rulebook, [setting])).reason is not None
            # Rounded, so that memory does not grow with the answers.
            value = math.floor(value * 1000 + 1e-9) / 1000
            spreads[name, setting, limit][value, answer.label, anyway] += 1
    return [
        ({"profile": name} if name else {}) | distribution(setting, limit, seen)
        for (name, setting, limit), seen in spreads.items()
    ]


def distribution(setting: str, limit: float, seen: Spread) -> Row:
    scale, labels = SCALES[setting], {label for _, label, _ in seen}

    def errors(limit: float) -> Row:
        """Good answers that this measure rejects, and bad ones that no rule stops."""
        false = missed = 0
        for (value, label, stopped_anyway), count in seen.items():
            if scale.rejects(value, limit):
                false += count * (label == "good")
            elif not stopped_anyway:
                missed += count * (label == "bad")
        return {"false_rejections": false, "misses": missed}

    def at(limit: float | None) -> Row:
        return {"limit": limit} | (errors(limit) if any(labels) and limit is not None else {})

    # A bin has the answers that its limit rejects and the next does not.
    limits = sorted({limit, *scale.rows}, reverse=scale.rejecting == "<")
    bins = [at(each) | {"answers": 0, "good": 0, "bad": 0} for each in (None, *limits)]
    for (value, label, _), count in seen.items():
        for key in filter(None, ["answers", label]):
            bins[sum(scale.rejects(value, each) for each in limits)][key] += count
    suggested = None
    if labels >= {"good", "bad"}:
        # The limit as it is, unless another errs less: then the middle of the widest such range.
        wrong = {step: sum(errors(step).values()) for step in scale.steps}
        fewest = min(wrong.values())
        widest = max((list(run) for n, run in groupby(wrong, wrong.get) if n == fewest), key=len)
        suggested = at(limit if sum(errors(limit).values()) <= fewest else widest[len(widest) // 2])
    row = {"setting": setting, "answers": seen.total(), "current": at(limit)}
    return row | {"suggested": suggested, "bins": bins}


def flips(answers: Iterable[Submission], settings: Settings, changes: list[str]) -> Iterator[Row]:
    """The verdicts that would change with these settings, each given as NAME=VALUE."""
    values = {}
    for change in changes:
        name, equals, value = map(str.strip, change.partition("="))
        name = name.lower().replace("-", "_").removeprefix("sumgate_")
        if not equals or name in Settings.model_fields.keys() - RuleSettings.model_fields.keys():
            raise SettingsError(f"--set {change}: give NAME=VALUE, for a setting of the rules")
        values[name] = value
    outside = load_settings(**values).model_copy(update={"profiles": settings.profiles})

    # Only the profiles that the file uses: a path in one shape means nothing in another.
    @cache
    def changed(name: str | None) -> Rulebook:
        return Profiles(load_settings(profiles={name: values}) if name else outside)[name].rulebook

    for answer in answers:
        before = ruling(dict(answer.verdict()))
        after = ruling(dict(answer.verdict(changed(answer.profile.name))))
        if before != after:
            place = {"line": answer.number, **answer.place}
            yield place | {"before": before, "after": after, "label": answer.label}
