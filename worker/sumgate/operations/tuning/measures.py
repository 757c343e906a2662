"""For `explain` and `calibrate`: what each threshold measures."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from sumgate.rules.case import Case
from sumgate.rules.copying import Overlap, copy_measures, text_to_check
from sumgate.rules.house import headline_width
from sumgate.rules.loops import find_loop
from sumgate.rules.relatedness import related_share
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.table import RULES

NEVER = 10**9
"""A limit that no answer reaches."""

# Past this it is a loop by any setting, and counting on would cost a pass for each step.
_ENOUGH_REPEATS = 12
_TENTHS = [n / 10 for n in range(1, 11)]
_HUNDREDTHS = [n / 100 for n in range(5, 101)]


class Scale(NamedTuple):
    meaning: str
    rejecting: Literal["≥", ">", "<"] = "≥"
    """How a value that is rejected stands to the limit."""
    rows: Sequence[float] = _TENTHS
    """The limits that a histogram has rows for."""
    steps: Sequence[float] = _HUNDREDTHS
    """The limits that may be suggested."""

    def rejects(self, value: float, limit: float) -> bool:
        return {"≥": value >= limit, ">": value > limit, "<": value < limit}[self.rejecting]


SCALES = {
    "copy_ratio": Scale("share of the source's sentences in the answer"),
    "copy_length_ratio": Scale(
        "length of an answer that holds a one-sentence source",
        rows=(1.0, 1.5, 2.0, 3.0),
        steps=[n / 10 for n in range(10, 31)],
    ),
    "pasted_block_share": Scale("share of the source in one copied run"),
    "cut_off_copy_share": Scale("share of a cut-off answer in one copied run"),
    "retouched_share": Scale("share of the source in shared stretches"),
    "loop_repeats": Scale(
        "most times that a phrase stands back to back", "≥", range(2, 9), range(2, 13)
    ),
    "headline_width": Scale("columns of the headline", ">", range(20, 201, 20), range(20, 301)),
    "unrelated_share": Scale("share of the answer's terms in the source", "<"),
}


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
    prose, rules = case.fields.prose, case.rules
    if not prose and not case.rest:
        return []
    measures = []
    overlap = Overlap(case.task.source, text_to_check(case), rules)
    if overlap.source_length >= rules.note_min_chars:
        for rule, value, limit in copy_measures(overlap, cut=case.cut):
            if not rules.is_off(rule):
                [setting] = SCALES.keys() & RULES[rule].thresholds
                measures.append(Measure(setting, value, limit))
    repeats = _most_repeats(list(prose.values()) or [case.rest], rules)
    measures.append(Measure("loop_repeats", repeats, rules.loop_repeats))
    if widths := [headline_width(prose[path]) for path in case.fields.headlines if path in prose]:
        measures.append(Measure("headline_width", max(widths), rules.headline_width))
    if prose and (share := related_share(case)) is not None:
        measures.append(Measure("unrelated_share", share, rules.unrelated_share))
    return measures


def _most_repeats(texts: list[str], rules: RuleSettings) -> int:
    lines = [line for text in texts for line in text.splitlines()]
    most = 1
    while most < max(_ENOUGH_REPEATS, rules.loop_repeats):
        probe = rules.model_copy(update={"loop_repeats": most + 1, "loop_characters": NEVER})
        counts = [loop.repeats for line in lines if (loop := find_loop(line, probe))]
        if not counts:
            break
        most = max(counts)
    return most
