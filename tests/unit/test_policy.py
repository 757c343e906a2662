"""Routing and outages, without Redis."""

import random

import pytest

from sumgate.models.calls import CallFailed, Failure
from sumgate.models.records import AttemptKind, Cause, ChunkStatus
from sumgate.models.state import Draft, Health
from sumgate.models.verdict import Action, Verdict, usual_action
from sumgate.models.work import Queue
from sumgate.policy import history, outages
from sumgate.policy.news import Failed, Judged
from sumgate.policy.transitions import STEP_AFTER, next_step
from sumgate.settings.all import Settings
from sumgate.shapes.summary import SUMMARY

SETTINGS = Settings()


def after(*steps):
    draft = Draft()
    for kind, reason in steps:
        verdict = Verdict(action=usual_action(reason), reason=reason)
        history.record_verdict(draft, Judged(AttemptKind(kind), verdict, SUMMARY), 0)
    return draft


def test_each_action_has_a_route():
    assert STEP_AFTER.keys() == set(Action)


COPY, OUTAGE = ("generated", "copiedSource"), ("outage", "modelFailed")
WRONG, AGAIN = ("generated", "wrongLanguage"), ("translated", "translationFailed")


@pytest.mark.parametrize(
    ("steps", "step"),
    [
        ([], Queue.REGENERATE),
        ([COPY, COPY], Queue.REGENERATE),
        ([COPY, COPY, COPY], Cause.ATTEMPTS_SPENT),
        ([COPY, OUTAGE, COPY, OUTAGE], Queue.REGENERATE),
        ([COPY, COPY, ("generated", None)], ChunkStatus.ACCEPTED),
        ([COPY, COPY, WRONG], Queue.TRANSLATE),
        ([WRONG, OUTAGE, AGAIN, OUTAGE], Queue.TRANSLATE),
        ([WRONG, AGAIN, AGAIN], Cause.ATTEMPTS_SPENT),
        ([("submitted", "languageIndeterminate")], ChunkStatus.HELD),
    ],
)
def test_only_answers_and_translations_count_toward_their_caps(steps, step):
    assert next_step(after(*steps), SETTINGS) is step


def test_the_wait_doubles_to_a_limit_with_jitter_and_honours_retry_after():
    def wait(draft, chance=0, now=0, retry_after=None):
        error = CallFailed(Failure.UNREACHABLE, retry_after=retry_after)
        return outages.record_failure(draft, Failed(error, Health(), chance=chance), SETTINGS, now)[
            1
        ]

    lucky, unlucky = Draft(), Draft()
    waits = [[wait(lucky, 0), wait(unlucky, 1)] for _ in range(8)]
    assert waits == [[longest / 2, longest] for longest in (1, 2, 4, 8, 16, 32, 32, 32)]
    assert wait(lucky, retry_after=500) == 500
    assert wait(lucky, now=SETTINGS.outage_seconds - 400, retry_after=500) == 400


def blamed(own_rate, others_rate, chance):
    """Whether a chunk is ended before a call succeeds, with 20 other calls between its own."""
    draft, successes, stumbles = Draft(), 0, 0
    while chance.random() < own_rate:
        first = draft.outage is None
        health = Health(successes=successes, stumbles=stumbles)
        outages.record_failure(draft, Failed(CallFailed(Failure.SERVER_ERROR), health), SETTINGS, 0)
        if draft.outage is None:
            return True
        failed = sum(chance.random() < others_rate for _ in range(20))
        successes, stumbles = successes + 20 - failed, stumbles + failed + first
    return False


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
def test_a_flaky_server_gets_no_innocent_chunk_blamed_but_a_guilty_one(rate):
    chance = random.Random(1)
    assert not any(blamed(rate, rate, chance) for _ in range(5000))
    assert blamed(1, rate, chance)


def limited(times, health_at, *, retry_after=None, within_limit=False):
    """After how many rate limits, each beside a trivial request that passed, a chunk is ended."""
    draft, failed = Draft(), CallFailed(Failure.RATE_LIMITED, retry_after=retry_after)
    failed.within_limit = within_limit
    for number, now in enumerate(times):
        news = Failed(failed, health_at(number))
        news.alone = outages.wants_comparison(draft, news, now, SETTINGS)
        outages.record_failure(draft, news, SETTINGS, now)
        if draft.outage is None:
            return number + 1
    return None


def others(passing, failing):
    return lambda n: Health(successes=passing * n, stumbles=failing * n + bool(n))


def test_a_rate_limit_is_the_chunks_only_if_it_lasts_and_spares_the_others():
    slowly = range(0, 3000, 30)
    assert limited(slowly, others(50, 0)) == 8
    assert limited(range(100), others(50, 0)) is None
    assert limited(slowly, others(50, 10)) is None
    assert limited(slowly, others(50, 0), within_limit=True) is None


def test_a_long_wait_is_the_chunks_at_once_unless_others_get_it_too():
    assert limited(range(9), others(0, 0), retry_after=86400) == 2
    assert limited(range(9), others(0, 9), retry_after=86400) is None
    assert limited(range(9), others(9, 0), retry_after=86400, within_limit=True) is None
