"""Whose fault a failed call is, and how long to wait after it."""

from sumgate.models.calls import CallFailed, Failure
from sumgate.models.records import AttemptKind
from sumgate.models.state import Draft, Health, Outage
from sumgate.models.work import CallReport
from sumgate.policy import history
from sumgate.policy.news import Failed
from sumgate.settings.all import Settings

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
    draft: Draft, news: Failed, settings: Settings, now: float
) -> tuple[CallReport, float]:
    """Enters a failed call in the history. Returns what the breaker learns, and the back-off."""
    failed, alone = news.error, news.alone
    stumble = draft.outage is None
    # One bad chunk must not open the breaker for everyone, again and again.
    telling = not _is_strike(draft, failed, news.health)
    if not _record_failure(draft, news, now):
        # A refusal shows that the server is up. An error for this draft alone shows nothing.
        return CallReport(news.tokens, telling=alone or failed.failure in OWN), 0
    failure, said = failed.failure, failed.detail if failed.quotable else None
    if failure in NEEDS_A_PERSON and alone:
        failure = Failure.SERVER_ERROR  # the key is good, so nothing pauses
    for_all, for_draft = _waits(failed, alone=alone, gated=telling)
    report = CallReport(news.tokens, failure, for_all, stumble, telling, said)
    return report, _backoff(draft, for_draft, news.chance, now, settings)


def _record_failure(draft: Draft, news: Failed, now: float) -> bool:
    """True if it is the server's, and the draft should wait."""
    failed, health, outage = news.error, news.health, draft.outage
    limited = failed.failure is Failure.RATE_LIMITED and not failed.within_limit
    limited_alone = limited and news.alone
    own = failed.failure in OWN or (limited_alone and _never_fits(draft, failed, health))
    if outage and not own and _is_strike(draft, failed, health):
        outage.strikes += 1
        own = _singled_out(outage, health)
    if own:
        history.record_refusal(draft, failed, now, news.facts)
        return False
    history.record_outage(draft, failed, now, news.facts)
    draft.outage = outage = outage or Outage(since=now, at_first=health, at_last=health)
    outage.at_last, outage.probed = health, news.probe
    outage.limited_alone = outage.limited_alone + 1 if limited_alone else 0
    return True


def wants_comparison(draft: Draft, news: Failed, now: float, settings: Settings) -> bool:
    """Whether to send a trivial request at once, lest one text hold up all others, or for ever."""
    failed, health = news.error, news.health
    if failed.failure is Failure.UNAUTHORIZED and failed.status == 403:
        return not _is_strike(draft, failed, health)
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


def _waits(failed: CallFailed, *, alone: bool, gated: bool) -> tuple[float, float]:
    """How long the fleet, and how long the draft itself, must wait because the server said so."""
    asked = failed.retry_after or 0
    if not _asks_long_wait(failed):
        return asked, asked
    if alone:
        return 0, LONG_WAIT_SECONDS if failed.within_limit else 0
    # The breaker keeps the draft back too, and an operator can cut that short.
    return asked, 0 if gated else asked


def _is_strike(draft: Draft, failed: CallFailed, health: Health) -> bool:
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


def overdue(draft: Draft, now: float, settings: Settings) -> bool:
    return draft.outage is not None and now - draft.outage.since >= settings.outage_seconds


def _backoff(
    draft: Draft, retry_after: float, chance: float, now: float, settings: Settings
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
