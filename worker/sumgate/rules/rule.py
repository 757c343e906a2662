"""How a rule is declared.

To add one, write a function from a `Case` to observations in its family's file, under `@check`.
A threshold is a field of that file's `Thresholds`, and is read as `case.rules.NAME`. From there the
rule has a severity and a setting, and stands in `sumgate rules` and, by `make docs`, in the manual.
"""

from collections.abc import Callable, Iterable
from enum import IntEnum, IntFlag, auto
from typing import NamedTuple

from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case
from sumgate.rules.remedies import Remedy

MOST_FOUND = 10
"""Of one rule: enough to mend an answer by, and no burden on its history."""


class Rule(NamedTuple):
    name: str
    reason: Reason
    meaning: str
    remedy: Remedy | None = None
    """What changes in the next request."""
    thresholds: tuple[str, ...] = ()
    """The settings that it goes by."""
    severity: Severity = Severity.REGENERATE
    advice: str | None = None
    """What the next request says of each finding. `{}` stands for its evidence."""


class Stage(IntEnum):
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
    return lambda find: Check(find, stage, on, rules, unless_rejected)
