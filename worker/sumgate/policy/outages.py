"""Whose fault a failed call is, and how long to wait after it."""

from sumgate.models.calls import CallFailed, Failure
from sumgate.models.state import Draft, Health, Outage
from sumgate.models.work import CallReport
from sumgate.policy import history
from sumgate.policy.news import Failed
from sumgate.settings.all import Settings

OWN = (Failure.CONTEXT_OVERFLOW, Failure.REFUSAL, Failure.BAD_REQUEST)
NEEDS_A_PERSON = (Failure.UNAUTHORIZED, Failure.QUOTA_SPENT, Failure.MISCONFIGURED)
# Either side may be to blame for these. A gateway gives the statuses for one text too.
DOUBTFUL = frozenset({Failure.SERVER_ERROR, Failure.TIMEOUT, 403, 502, 504})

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
    error, health, first = news.error, news.health, draft.outage is None
    outage = draft.outage or Outage(since=now, at_first=health, at_last=health)
    strike = _is_strike(outage, news)
    outage.strikes += strike
    limited_alone = error.failure is Failure.RATE_LIMITED and news.alone and not error.within_limit
    outage.limited_alone = outage.limited_alone + 1 if limited_alone else 0
    if error.failure in OWN or _never_fits(outage, news) or (strike and _singled_out(outage, news)):
        history.record_refusal(draft, error, now, news.facts)
        # A refusal shows that the server is up. An error for this draft alone shows nothing.
        return CallReport(news.tokens, telling=news.alone or error.failure in OWN), 0
    history.record_outage(draft, error, now, news.facts)
    draft.outage, outage.at_last, outage.probed = outage, health, news.probe

    failure, said = error.failure, error.detail if error.quotable else None
    if failure in NEEDS_A_PERSON and news.alone:
        failure = Failure.SERVER_ERROR  # the key is good, so nothing pauses
    for_all, for_draft = _asked_waits(news, strike)
    # A server that answers others needs no sparing.
    doublings = min(max(draft.attempts[-1].count - 1 - 2 * outage.strikes, 0), MAX_DOUBLINGS)
    backoff = settings.backoff_seconds * 2.0**doublings * (1 + news.chance) / 2
    # A strike is not told to the breaker, lest one bad chunk open it again and again.
    report = CallReport(news.tokens, failure, for_all, first, not strike, said)
    return report, min(max(backoff, for_draft), outage.since + settings.outage_seconds - now)


def wants_comparison(draft: Draft, news: Failed, now: float, settings: Settings) -> bool:
    """Whether to send a trivial request at once, lest one text hold up all others, or for ever."""
    error, outage = news.error, draft.outage
    if error.failure is Failure.UNAUTHORIZED and error.status == 403:
        return not (outage and _is_strike(outage, news))
    if error.failure is not Failure.RATE_LIMITED:
        return False
    return _asks_long_wait(error) or (
        outage is not None
        and not error.within_limit
        and now - outage.since >= RATE_LIMIT_PATIENCE * settings.backoff_seconds
        and _few_others_fail(outage, news)
    )


def wants_probe(draft: Draft, health: Health) -> bool:
    """With no other traffic, only a trivial request can tell a bad chunk from a bad server."""
    if not draft.outage or draft.outage.probed:
        return False
    entry = draft.attempts[-1]
    return (
        entry.count >= FAILURES_BEFORE_PROBING
        and not DOUBTFUL.isdisjoint((entry.findings[-1].rule, entry.findings[-1].measured))
        and health.successes == draft.outage.at_last.successes
    )


def _is_strike(outage: Outage, news: Failed) -> bool:
    """It failed again, although the server has answered someone else since."""
    doubtful = not DOUBTFUL.isdisjoint((news.error.failure, news.error.status))
    return doubtful and news.health.successes > outage.at_last.successes


def _singled_out(outage: Outage, news: Failed) -> bool:
    failed, passed = _others(outage, news.health)
    # Laplace's rule: a few calls that all passed do not show that none ever fails.
    rate = (failed + 1) / (failed + passed + 2)
    return outage.strikes >= MIN_STRIKES and rate**outage.strikes <= MAX_CHANCE


def _never_fits(outage: Outage, news: Failed) -> bool:
    """A trivial request also fits in what is left of a limit, so other chunks have a say."""
    needed = 2 if _asks_long_wait(news.error) else MIN_STRIKES
    return outage.limited_alone >= needed and _few_others_fail(outage, news)


def _few_others_fail(outage: Outage, news: Failed) -> bool:
    failed, passed = _others(outage, news.health)
    # Where chunks compete for a limit by the minute, a large one can lose again and again.
    share = 1 if _asks_long_wait(news.error) else 0.05
    return news.health.stumbles_in_a_row <= FEW_CHUNKS and failed < FEW_CHUNKS + share * passed


def _others(outage: Outage, health: Health) -> tuple[int, int]:
    """Other chunks that have failed, and calls that have passed, since the first failure."""
    failed = health.stumbles - outage.at_first.stumbles - 1
    return max(failed, 0), max(health.successes - outage.at_first.successes, 0)


def _asked_waits(news: Failed, strike: bool) -> tuple[float, float]:
    """How long the fleet, and how long the draft itself, must wait because the server said so."""
    asked = news.error.retry_after or 0
    if not _asks_long_wait(news.error):
        return asked, asked
    if news.alone:
        return 0, LONG_WAIT_SECONDS if news.error.within_limit else 0
    # The breaker keeps the draft back too, and an operator can cut that short.
    return asked, asked if strike else 0


def _asks_long_wait(error: CallFailed) -> bool:
    return (error.retry_after or 0) > LONG_WAIT_SECONDS
