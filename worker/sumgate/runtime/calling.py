"""One call to a model or translator on a draft's behalf, entered in its history."""

import random
import time
from typing import NamedTuple

import structlog

from sumgate.models.calls import CallFailed
from sumgate.models.records import Cause
from sumgate.models.work import CallReport, Claim, Gate, Queue
from sumgate.policy import outages
from sumgate.runtime.model_calls import Call, Work, plan_call
from sumgate.settings.all import Settings

log = structlog.get_logger(__name__)


class Outcome(NamedTuple):
    """`report` is None when no call was made; `cause` says why none ever can be."""

    report: CallReport | None = None
    delay: float = 0
    cause: Cause | None = None


_SERVER = {
    Gate.MODEL: ("generator", "model_url", "model", "model_api_key"),
    Gate.TRANSLATOR: ("translator", "translator_url", "translator_api_key", "translator_folder"),
}


def gate_of(queue: Queue, settings: Settings) -> Gate | None:
    """The breaker and ceilings that a queue's jobs pass. All profiles share them."""
    gates = (_own_gate(queue, each) for each in (settings, *settings.profiles.values()))
    return next(filter(None, gates), None)


def _own_gate(queue: Queue, settings: Settings) -> Gate | None:
    if queue is Queue.TRANSLATE and settings.translator != "model":
        return Gate.TRANSLATOR
    if queue is Queue.TRANSLATE:
        return Gate.MODEL if settings.has_translator else None
    return Gate.MODEL if queue is not Queue.JUDGE and settings.has_generator else None


class Caller:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def attempt(self, work: Work, claim: Claim) -> Outcome:
        draft, call = work.draft, plan_call(work)
        if isinstance(call, Cause):
            return Outcome(cause=call)
        gated = not call.fallback and self._breaker_stands_for(work, claim.gate)
        probing = gated and outages.wants_probe(draft, claim.health)
        try:
            tokens = call.probe() if probing else call.make()
            outcome = Outcome(CallReport(tokens, gated=gated))
        except CallFailed as failed:
            if probing and failed.failure in outages.OWN:
                outcome = Outcome(CallReport())
            else:
                outcome = self._failed(work, claim, call, failed, gated=gated)
        if probing and draft.outage:
            draft.outage.probed = True
        return outcome

    def _breaker_stands_for(self, work: Work, gate: Gate | None) -> bool:
        """Only for the first model or translator, so that no other can open it for everyone."""
        queue = Queue.TRANSLATE if work.draft.untranslated else Queue.REGENERATE
        own, fleet = work.profile.settings, self._settings
        if gate is None or _own_gate(queue, own) is not gate:
            return False
        return all(getattr(own, name) == getattr(fleet, name) for name in _SERVER[gate])

    def _failed(
        self, work: Work, claim: Claim, call: Call, failed: CallFailed, *, gated: bool
    ) -> Outcome:
        draft = work.draft
        now, stumble = time.time(), draft.outage is None
        health = claim.health if gated else None
        tokens = failed.usage.total_tokens if failed.usage else 0
        # One bad chunk must not open the breaker for everyone, again and again.
        counts = gated and not outages.is_strike(draft, failed, claim.health)
        if not outages.record_failure(draft, failed, health, now, **call.facts(failed.usage)):
            # A refusal shows that the server is up. An error for this draft alone shows nothing.
            return Outcome(CallReport(tokens, gated=gated and failed.failure in outages.OWN))
        if not gated and failed.failure in outages.NEEDS_A_PERSON:
            facts = {"failure": failed.failure, "status": failed.status}
            if work.profile.name and not call.fallback:
                log.error("profile_unusable", profile=work.profile.name, **facts)
            else:
                log.error("fallback_unusable", **facts)
        retry_after = failed.retry_after or 0
        report = CallReport(tokens, failed.failure, retry_after, stumble, counts)
        if outages.overdue(draft, now, self._settings):
            return Outcome(report, cause=Cause.OUTAGE)
        wait = outages.backoff(draft, retry_after, random.random(), now, self._settings)
        return Outcome(report, wait)
