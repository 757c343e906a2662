"""Whose fault a failed call is, and how long to wait after it."""

from typing import Any

from sumgate.models.calls import CallFailed, Failure
from sumgate.models.records import AttemptKind
from sumgate.models.state import Draft, Health, Outage
from sumgate.policy import history
from sumgate.settings.worker import WorkerSettings

OWN = (Failure.CONTEXT_OVERFLOW, Failure.REFUSAL, Failure.BAD_REQUEST)
# Either side may be to blame for these. A gateway gives the statuses for one text too.
DOUBTFUL = (Failure.SERVER_ERROR, Failure.TIMEOUT)
DOUBTFUL_STATUSES = (403, 502, 504)
NEEDS_A_PERSON = (Failure.UNAUTHORIZED, Failure.QUOTA_SPENT, Failure.MISCONFIGURED)

MIN_STRIKES = 4
# A flaky server fails innocent chunks too. Blame one only for worse luck than this.
MAX_CHANCE = 1e-6
FAILURES_BEFORE_PROBING = 3
MAX_DOUBLINGS = 5


def record_failure(
    draft: Draft, failed: CallFailed, health: Health | None, now: float, **facts: Any
) -> bool:
    """Add the failure to the history. True if it is the server's, and the draft should wait.

    `health` is None for a server whose totals are not kept; it gets no benefit of them.
    """
    if failed.failure in OWN:
        history.record_refusal(draft, failed, now, **facts)
        return False
    outage = draft.outage
    if outage and health and is_strike(draft, failed, health):
        outage.strikes += 1
        if _singled_out(outage, health):
            history.record_refusal(draft, failed, now, **facts)
            return False
    history.record_outage(draft, failed, now, **facts)
    health = health or Health()
    draft.outage = outage or Outage(since=now, at_first=health, at_last=health)
    draft.outage.at_last = health
    draft.outage.probed = False
    return True


def is_strike(draft: Draft, failed: CallFailed, health: Health) -> bool:
    """It failed again, although the server has answered someone else since."""
    return (
        draft.outage is not None
        and _doubtful(failed.failure, failed.status)
        and health.successes > draft.outage.at_last.successes
    )


def wants_probe(draft: Draft, health: Health) -> bool:
    """With no other traffic, only a trivial request can tell a bad chunk from a bad server."""
    if not draft.outage or draft.outage.probed:
        return False
    entry = draft.attempts[-1]
    return (
        entry.count >= FAILURES_BEFORE_PROBING
        and _doubtful(entry.findings[-1].rule, entry.findings[-1].measured)
        and health.successes == draft.outage.at_last.successes
    )


def overdue(draft: Draft, now: float, settings: WorkerSettings) -> bool:
    return draft.outage is not None and now - draft.outage.since >= settings.outage_seconds


def backoff(
    draft: Draft, retry_after: float, chance: float, now: float, settings: WorkerSettings
) -> float:
    """Seconds until the next call. `chance` is uniform in 0 to 1."""
    outage, entry = draft.outage, draft.attempts[-1]
    if outage is None or entry.kind is not AttemptKind.OUTAGE:
        return 0
    # A server that answers others needs no sparing.
    doublings = min(max(entry.count - 1 - 2 * outage.strikes, 0), MAX_DOUBLINGS)
    wait = settings.backoff_seconds * 2.0**doublings * (1 + chance) / 2
    return min(max(wait, retry_after), outage.since + settings.outage_seconds - now)


def _doubtful(failure: str, status: object) -> bool:
    return failure in DOUBTFUL or status in DOUBTFUL_STATUSES


def _singled_out(outage: Outage, health: Health) -> bool:
    if outage.strikes < MIN_STRIKES:
        return False
    others_failed = max(health.stumbles - outage.at_first.stumbles - 1, 0)
    others_passed = max(health.successes - outage.at_first.successes, 0)
    # Laplace's rule: a few calls that all passed do not show that none ever fails.
    rate = (others_failed + 1) / (others_failed + others_passed + 2)
    return rate**outage.strikes <= MAX_CHANCE
