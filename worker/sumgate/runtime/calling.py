"""One call to a model or translator on a draft's behalf, entered in its history."""

import random
import time
from typing import NamedTuple

import structlog

from sumgate.backends.factory import Backends
from sumgate.models.calls import CallFailed
from sumgate.models.records import Cause
from sumgate.models.state import Draft
from sumgate.models.work import CallReport, Claim, Gate, Queue
from sumgate.policy import outages
from sumgate.runtime.calls import Call, plan_call
from sumgate.settings.all import Settings

log = structlog.get_logger(__name__)


class Outcome(NamedTuple):
    """`report` is None when no call was made; `cause` says why none ever can be."""

    report: CallReport | None = None
    delay: float = 0
    cause: Cause | None = None


def gate_of(queue: Queue, settings: Settings) -> Gate | None:
    if queue is Queue.TRANSLATE and settings.translator != "model":
        return Gate.TRANSLATOR
    if queue is Queue.TRANSLATE:
        return Gate.MODEL if settings.has_translator else None
    return Gate.MODEL if queue is not Queue.JUDGE and settings.has_generator else None


class Caller:
    def __init__(self, backends: Backends, settings: Settings) -> None:
        self._backends = backends
        self._settings = settings

    def attempt(self, draft: Draft, claim: Claim) -> Outcome:
        call = plan_call(draft, self._backends, self._settings)
        if isinstance(call, Cause):
            return Outcome(cause=call)
        queue = Queue.TRANSLATE if draft.untranslated else Queue.REGENERATE
        # The breaker stands for the first model or translator only.
        gated = not call.fallback and gate_of(queue, self._settings) is claim.gate
        probing = gated and outages.wants_probe(draft, claim.health)
        try:
            tokens = call.probe() if probing else call.make()
            outcome = Outcome(CallReport(tokens, gated=gated))
        except CallFailed as failed:
            if probing and failed.failure in outages.OWN:
                outcome = Outcome(CallReport())
            else:
                outcome = self._failed(draft, claim, call, failed, gated=gated)
        if probing and draft.outage:
            draft.outage.probed = True
        return outcome

    def _failed(
        self, draft: Draft, claim: Claim, call: Call, failed: CallFailed, *, gated: bool
    ) -> Outcome:
        now, stumble = time.time(), draft.outage is None
        health = claim.health if gated else None
        tokens = failed.usage.total_tokens if failed.usage else 0
        # One bad chunk must not open the breaker for everyone, again and again.
        counts = gated and not outages.is_strike(draft, failed, claim.health)
        if not outages.record_failure(draft, failed, health, now, **call.facts(failed.usage)):
            # A refusal shows that the server is up. An error for this draft alone shows nothing.
            return Outcome(CallReport(tokens, gated=gated and failed.failure in outages.OWN))
        if not gated and failed.failure in outages.NEEDS_A_PERSON:
            log.error("fallback_unusable", failure=failed.failure, status=failed.status)
        retry_after = failed.retry_after or 0
        report = CallReport(tokens, failed.failure, retry_after, stumble, counts)
        if outages.overdue(draft, now, self._settings):
            return Outcome(report, cause=Cause.OUTAGE)
        wait = outages.backoff(draft, retry_after, random.random(), now, self._settings)
        return Outcome(report, wait)
