"""How a rule is declared.

1. Choose its family's file among the `FAMILIES` of table.py, or add one there.
2. Write a function from a `Case` to observations under `@check`, which says at which `Stage` it
   runs and `On` what. An observation names its rule and field, and has an `excerpt` as evidence.
   `find_longer_than_source` in support.py is a short one.
3. Give the `Rule` a `remedy` or `advice`, so that the next request tells the model what to change.
4. A threshold is a field of that file's `Thresholds`, is named in the `Rule`, and is read as
   `case.rules.NAME`. A new `Thresholds` class must also be a base of settings.py's `RuleSettings`.
5. For `explain` and `calibrate` to show how near each answer comes to that threshold, add a
   function under `@gauge`. relatedness.py has one.

From there the rule has a severity and a setting, and stands in `sumgate rules` and, by
`make docs`, in the manual.
"""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum, IntFlag, auto
from typing import Literal, NamedTuple

from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case
from sumgate.rules.remedies import Remedy

MOST_FOUND = 10
"""Of one rule: enough to mend an answer by, and no burden on its history."""

NEVER = 10**9
"""A limit that no answer reaches."""


class Rule(NamedTuple):
    name: str
    reason: Reason
    meaning: str
    """When it fires, for `sumgate rules` and the manual."""
    remedy: Remedy | None = None
    """What changes in the next request."""
    thresholds: tuple[str, ...] = ()
    """The settings that it goes by."""
    severity: Severity = Severity.REGENERATE
    advice: str | None = None
    """What the next request says of each finding. `{}` stands for its evidence."""


class Stage(IntEnum):
    """When a check runs. Most belong to CLEANED."""

    WRITTEN = auto()
    """On whatever could be read, as the model wrote it: cleaning could hide a fault."""
    ENDING = auto()
    """Once that is cleaned. A last piece that was cut off goes here."""
    CLEANED = auto()
    """On what would be published, if the answer has its shape."""
    PASSED = auto()
    """Only if nothing has rejected it."""
    VERIFIED = auto()
    """On the final text, once a verifier has scored its claims."""


class On(IntFlag):
    """What is judged: a summary or a title, as the model answered or as it was translated."""

    SUMMARY = auto()
    TITLE = auto()
    TRANSLATED_SUMMARY = auto()
    TRANSLATED_TITLE = auto()
    ANSWERS = SUMMARY | TITLE
    TRANSLATIONS = TRANSLATED_SUMMARY | TRANSLATED_TITLE
    SUMMARIES = SUMMARY | TRANSLATED_SUMMARY
    ALL = ANSWERS | TRANSLATIONS


Find = Callable[[Case], Iterable[Observation]]


class Check(NamedTuple):
    """The function that finds one rule's faults, or those of a few that share their work."""

    find: Find
    stage: Stage
    on: On
    rules: tuple[Rule, ...]
    unless_rejected: bool = False
    """On an answer that is rejected already, it would only find what follows from that."""


def check(
    stage: Stage, on: On, *rules: Rule, unless_rejected: bool = False
) -> Callable[[Find], Check]:
    """The function becomes the `find` of a `Check` of its name, which table.py then gathers."""
    return lambda find: Check(find, stage, on, rules, unless_rejected)


_TENTHS = [n / 10 for n in range(1, 11)]
_HUNDREDTHS = [n / 100 for n in range(5, 101)]


class Scale(NamedTuple):
    """What a threshold is compared with."""

    meaning: str
    rejecting: Literal["≥", ">", "<"] = "≥"
    """How a value that is rejected stands to the limit."""
    rows: Sequence[float] = _TENTHS
    """The limits that a histogram has rows for."""
    steps: Sequence[float] = _HUNDREDTHS
    """The limits that may be suggested."""

    def rejects(self, value: float, limit: float) -> bool:
        return {"≥": value >= limit, ">": value > limit, "<": value < limit}[self.rejecting]


Measuring = Callable[[Case], Iterable[tuple[str, float]]]


class Gauge(NamedTuple):
    """`measure` gives each setting that applies to an answer, with the answer's value for it."""

    measure: Measuring
    scales: dict[str, Scale]


def gauge(**scales: Scale) -> Callable[[Measuring], Gauge]:
    """Each scale goes under the name of its setting."""
    return lambda measure: Gauge(measure, scales)
