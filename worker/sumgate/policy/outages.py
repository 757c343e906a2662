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

# A longer Retry-After is not taken on trust: it may be meant for one large request.
LONG_WAIT_SECONDS = 600
# In back-offs. By default two minutes, in which a limit by the minute has come round twice.
RATE_LIMIT_PATIENCE = 120
# More chunks than this, limited together, show that the limit is nearly used up for all.
FEW_CHUNKS = 4


def record_failure(
    draft: Draft,
    failed: CallFailed,
    health: Health,
    now: float,
    *,
    alone: bool = False,
    **facts: Any,
) -> bool:
    """Add the failure to the history. True if it is the server's, and the draft should wait.

    `alone` says that a trivial request passed just after this one failed.
    """
    limited_alone = alone and failed.failure is Failure.RATE_LIMITED and not failed.within_limit
    if failed.failure in OWN or (limited_alone and _never_fits(draft, failed, health)):
        history.record_refusal(draft, failed, now, **facts)
        return False
    outage = draft.outage
    if outage and is_strike(draft, failed, health):
        outage.strikes += 1
        if _singled_out(outage, health):
            history.record_refusal(draft, failed, now, **facts)
            return False
    history.record_outage(draft, failed, now, **facts)
    draft.outage = outage or Outage(since=now, at_first=health, at_last=health)
    draft.outage.at_last = health
    draft.outage.probed = False
    draft.outage.limited_alone = draft.outage.limited_alone + 1 if limited_alone else 0
    return True


def wants_comparison(
    draft: Draft, failed: CallFailed, health: Health, now: float, settings: WorkerSettings
) -> bool:
    """Whether to send a trivial request at once, lest one text hold up all others, or for ever."""
    if failed.failure is Failure.UNAUTHORIZED and failed.status == 403:
        return not is_strike(draft, failed, health)
    if failed.failure is not Failure.RATE_LIMITED:
        return False
    if _asks_long_wait(failed):
        return True
    outage = draft.outage
    return (
        outage is not None
        and not failed.within_limit
        and now - outage.since >= RATE_LIMIT_PATIENCE * settings.backoff_seconds
        and _few_others_fail(outage, failed, health)
    )


def waits(failed: CallFailed, *, alone: bool, gated: bool) -> tuple[float, float]:
    """How long the fleet, and how long the draft itself, must wait because the server said so."""
    asked = failed.retry_after or 0
    if not _asks_long_wait(failed):
        return asked, asked
    if alone:
        return 0, LONG_WAIT_SECONDS if failed.within_limit else 0
    # The breaker keeps the draft back too, and an operator can cut that short.
    return asked, 0 if gated else asked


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


def _asks_long_wait(failed: CallFailed) -> bool:
    return (failed.retry_after or 0) > LONG_WAIT_SECONDS


def _never_fits(draft: Draft, failed: CallFailed, health: Health) -> bool:
    """A trivial request also fits in what is left of a limit, so other chunks have a say."""
    outage, needed = draft.outage, 2 if _asks_long_wait(failed) else MIN_STRIKES
    return (
        outage is not None
        and outage.limited_alone + 1 >= needed
        and _few_others_fail(outage, failed, health)
    )


def _few_others_fail(outage: Outage, failed: CallFailed, health: Health) -> bool:
    others_failed, others_passed = _others(outage, health)
    # Where chunks compete for a limit by the minute, a large one can lose again and again.
    share = 1 if _asks_long_wait(failed) else 0.05
    return (
        health.stumbles_in_a_row <= FEW_CHUNKS
        and others_failed < FEW_CHUNKS + share * others_passed
    )


def _others(outage: Outage, health: Health) -> tuple[int, int]:
    """Other chunks that have failed, and calls that have passed, since the first failure."""
    return (
        max(health.stumbles - outage.at_first.stumbles - 1, 0),
        max(health.successes - outage.at_first.successes, 0),
    )


def _singled_out(outage: Outage, health: Health) -> bool:
    if outage.strikes < MIN_STRIKES:
        return False
    others_failed, others_passed = _others(outage, health)
    # Laplace's rule: a few calls that all passed do not show that none ever fails.
    rate = (others_failed + 1) / (others_failed + others_passed + 2)
    return rate**outage.strikes <= MAX_CHANCE
