"""What a document's record tells of what the rules did to its text."""

from collections.abc import Iterator, Mapping

from sumgate.models.records import ANSWERS, AttemptKind
from sumgate.models.state import Draft
from sumgate.models.verdict import LANGUAGE_FAULTS, Action, Reason, Severity
from sumgate.policy.mending import CORRECTED, DROPPED
from sumgate.rules.table import READING, RULES

_MENDING = {name for name, it in RULES.items() if it in READING or it.severity is Severity.DROP}


def counts(*drafts: Draft) -> tuple[dict[str, int], dict[str, int]]:
    """What was warned of and what was mended in accepted drafts, by rule."""
    warned: dict[str, int] = {}
    mended: dict[str, int] = {}
    for draft in drafts:
        for rule, is_mend in _remarks(draft):
            tally = mended if is_mend else warned
            tally[rule] = tally.get(rule, 0) + 1
    return warned, mended


def _remarks(draft: Draft) -> Iterator[tuple[str, bool]]:
    """Only its last answer and that answer's translations count: no other was published."""
    judged = [attempt for attempt in draft.attempts if attempt.kind is not AttemptKind.OUTAGE]
    if judged and judged[-1].kind is AttemptKind.VERIFIED:
        # The answer that the verifier liked best need not be the last.
        *before, last = (a for a in judged if a.generation == judged[-1].generation)
        judged = [*(a for a in before if a.kind is not AttemptKind.VERIFIED), last]
    for attempt in reversed(judged):
        for rule in (warning.rule for warning in attempt.warnings):
            # A translation that failed in another field tells of its mends as warnings.
            partly = attempt.reason is Reason.TRANSLATION_FAILED
            yield rule, rule in (CORRECTED, DROPPED) or (partly and rule in _MENDING)
        for finding in attempt.findings:
            # What it was held for, and then released with, is only a warning now.
            held = attempt.action is Action.HOLD and finding.reason is attempt.reason
            if attempt is judged[-1] or finding.reason not in LANGUAGE_FAULTS:
                yield finding.rule, not attempt.reason or (finding.rule in _MENDING and not held)
        if attempt.kind in (*ANSWERS, AttemptKind.RESTORED):
            return


def in_words(warned: Mapping[str, int] | None, mended: Mapping[str, int] | None) -> list[str]:
    """Such as "warned of: 2 new_number, 1 new_name"."""
    return [
        f"{label}: " + ", ".join(f"{count:,} {rule}" for rule, count in found.items())
        for label, found in (("warned of", warned), ("dropped or mended", mended))
        if found
    ]
