"""For `explain` and `calibrate`: how near an answer comes to each threshold."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from sumgate.rules.case import Case
from sumgate.rules.rule import NEVER
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.table import GAUGES

SCALES = {setting: scale for gauge in GAUGES for setting, scale in gauge.scales.items()}


class Measure(NamedTuple):
    setting: str
    value: float
    limit: float

    @property
    def rejects(self) -> bool:
        return SCALES[self.setting].rejects(self.value, self.limit)


def without_limits(rulebook: Rulebook, settings: Iterable[str]) -> Rulebook:
    """The same rules, with these thresholds out of any answer's reach."""
    limits = {name: 0 if SCALES[name].rejecting == "<" else NEVER for name in settings}
    return replace(rulebook, settings=rulebook.settings.model_copy(update=limits))


def measure(case: Case) -> list[Measure]:
    """The measures that apply to this answer, whether they reject it or not."""
    if not case.fields.prose and not case.rest:
        return []
    return [
        Measure(setting, value, getattr(case.rules, setting))
        for gauge in GAUGES
        for setting, value in gauge.measure(case)
    ]
