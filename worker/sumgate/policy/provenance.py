"""What a document's record tells of what the rules did to its text."""

from collections import Counter
from collections.abc import Mapping

from sumgate.models.records import ANSWERS, AttemptKind
from sumgate.models.state import Draft
from sumgate.models.verdict import LANGUAGE_FAULTS, Action, Reason, Severity
from sumgate.policy.mending import CORRECTED, DROPPED
from sumgate.rules.table import READING, RULES

_MENDING = {name for name, it in RULES.items() if it in READING or it.severity is Severity.DROP}


def counts(draft: Draft) -> tuple[Counter[str], Counter[str]]:
    """What was warned of and what was mended in an accepted draft, by rule.

    Only its last answer and that answer's translations count: earlier ones were not published.
    """
    warned: Counter[str] = Counter()
    mended: Counter[str] = Counter()
    judged = [attempt for attempt in draft.attempts if attempt.kind is not AttemptKind.OUTAGE]
    if judged and judged[-1].kind is AttemptKind.VERIFIED:
        # The answer that the verifier liked best need not be the last.
        *before, last = (a for a in judged if a.generation == judged[-1].generation)
        judged = [*(a for a in before if a.kind is not AttemptKind.VERIFIED), last]
    for attempt in reversed(judged):
        for rule in (warning.rule for warning in attempt.warnings):
            # A translation that failed in another field tells of its mends as warnings.
            partly = attempt.reason is Reason.TRANSLATION_FAILED
            is_mend = rule in (CORRECTED, DROPPED) or (partly and rule in _MENDING)
            (mended if is_mend else warned)[rule] += 1
        for finding in attempt.findings:
            held = attempt.action is Action.HOLD and finding.reason is attempt.reason
            if attempt is not judged[-1] and finding.reason in LANGUAGE_FAULTS:
                continue
            if attempt.reason is None or (finding.rule in _MENDING and not held):
                mended[finding.rule] += 1
            else:
                # It was held for this, and an operator released it as it was.
                warned[finding.rule] += 1
        if attempt.kind in (*ANSWERS, AttemptKind.RESTORED):
            break
    return warned, mended


def in_words(warned: Mapping[str, int] | None, mended: Mapping[str, int] | None) -> list[str]:
    """Such as "warned of: 2 new_number, 1 new_name"."""
    return [
        f"{label}: " + ", ".join(f"{count:,} {rule}" for rule, count in found.items())
        for label, found in (("warned of", warned), ("dropped or mended", mended))
        if found
    ]
