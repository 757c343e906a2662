"""Which remedies the next request gets."""

from collections.abc import Sequence

from sumgate.models.records import StoredAttempt
from sumgate.rules.remedies import MAKE_ROOM, RESAMPLE, VARY, Remedy
from sumgate.rules.table import remedy_for


def remedies_for(answers: Sequence[StoredAttempt]) -> list[Remedy]:
    """For all that was wrong with the last answer, so that one retry can mend it all."""
    last = answers[-1]
    wanted = [remedy_for(f.rule, f.reason) for f in last.findings]
    if not wanted and last.reason:
        wanted.append(remedy_for(None, last.reason))
    # Not every producer sends `finish_reason`.
    if last.answer and last.answer.count("{") > last.answer.count("}"):
        wanted.append(MAKE_ROOM)
    chosen = [remedy for remedy in dict.fromkeys(wanted) if remedy]
    if RESAMPLE in chosen and MAKE_ROOM in chosen:
        chosen.remove(MAKE_ROOM)  # a loop fills any budget
    if is_a_repeat(answers) or not chosen:
        chosen.append(VARY)
    return chosen


def is_a_repeat(answers: Sequence[StoredAttempt]) -> bool:
    """Whether the last answer came before, white space aside."""
    *earlier, last = ("".join((attempt.answer or "").split()) for attempt in answers)
    return bool(last) and last in earlier
