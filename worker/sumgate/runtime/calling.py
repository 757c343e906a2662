"""One call to a model, translator or verifier on a draft's behalf, entered in its history."""

import random
from contextlib import suppress
from typing import NamedTuple

from sumgate import clock
from sumgate.models.calls import CallFailed, Failure
from sumgate.models.records import Cause
from sumgate.models.state import Draft, Health
from sumgate.models.work import CallReport
from sumgate.policy import outages
from sumgate.runtime.model_calls import Call
from sumgate.settings.all import Settings


class Outcome(NamedTuple):
    """`report` is None when no call was made; `cause` says why none ever can be."""

    report: CallReport | None = None
    delay: float = 0
    cause: Cause | None = None


def attempt(draft: Draft, call: Call, health: Health, settings: Settings) -> Outcome:
    """It needs no Redis: what it must know of the server's other calls comes in `health`."""
    probing = outages.wants_probe(draft, health)
    try:
        outcome = Outcome(CallReport(call.probe() if probing else call.make()))
    except CallFailed as failed:
        if probing and failed.failure in outages.OWN:
            outcome = Outcome(CallReport())
        else:
            outcome = _failed(draft, call, failed, health, settings)
    if probing and draft.outage:
        draft.outage.probed = True
    return outcome


def _failed(
    draft: Draft, call: Call, failed: CallFailed, health: Health, settings: Settings
) -> Outcome:
    stumble, facts = draft.outage is None, call.facts(failed.usage)
    tokens, alone = failed.usage.total_tokens if failed.usage else 0, False
    if outages.wants_comparison(draft, failed, health, clock.now(), settings):
        with suppress(CallFailed):
            tokens += call.probe()
            alone = True
    now = clock.now()
    # One bad chunk must not open the breaker for everyone, again and again.
    counts = not outages.is_strike(draft, failed, health)
    if not outages.record_failure(draft, failed, health, now, alone=alone, **facts):
        # A refusal shows that the server is up. An error for this draft alone shows nothing.
        return Outcome(CallReport(tokens, telling=alone or failed.failure in outages.OWN))
    failure, said = failed.failure, failed.detail if failed.quotable else None
    if failure in outages.NEEDS_A_PERSON and alone:
        failure = Failure.SERVER_ERROR  # the key is good, so nothing pauses
    for_all, for_draft = outages.waits(failed, alone=alone, gated=counts)
    report = CallReport(tokens, failure, for_all, stumble, counts, said)
    if outages.overdue(draft, now, settings):
        return Outcome(report, cause=Cause.OUTAGE)
    return Outcome(report, outages.backoff(draft, for_draft, random.random(), now, settings))
