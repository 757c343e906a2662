"""One call to a model, translator or verifier on a draft's behalf, entered in its history."""

import random
from contextlib import suppress
from typing import NamedTuple

import structlog

from sumgate import clock
from sumgate.models.calls import CallFailed, Failure
from sumgate.models.records import Cause
from sumgate.models.state import Health
from sumgate.models.work import CallReport, Gate, Queue
from sumgate.policy import outages
from sumgate.policy.routing import queue_of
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
    Gate.VERIFIER: ("verifier", "verifier_model", "verifier_url", "verifier_api_key", "model_url"),
}


def gate_of(queue: Queue, settings: Settings) -> Gate | None:
    """The breaker and ceilings that a queue's jobs pass. All profiles share them."""
    gates = (_own_gate(queue, each) for each in (settings, *settings.profiles.values()))
    return next(filter(None, gates), None)


def _own_gate(queue: Queue, settings: Settings) -> Gate | None:
    if queue is Queue.VERIFY:
        return Gate.VERIFIER if settings.verifier else None
    if queue is Queue.TRANSLATE and settings.translator != "model":
        return Gate.TRANSLATOR
    if queue is Queue.TRANSLATE:
        return Gate.MODEL if settings.has_translator else None
    return Gate.MODEL if queue is not Queue.JUDGE and settings.has_generator else None


class Caller:
    """It needs no Redis: what it must know of other calls comes in `health`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def attempt(self, work: Work, gate: Gate | None, health: Health) -> Outcome:
        draft, call = work.draft, plan_call(work)
        if isinstance(call, Cause):
            return Outcome(cause=call)
        gated = not call.fallback and self._breaker_stands_for(work, gate)
        probing = gated and outages.wants_probe(draft, health)
        try:
            tokens = call.probe() if probing else call.make()
            outcome = Outcome(CallReport(tokens, gated=gated))
        except CallFailed as failed:
            if probing and failed.failure in outages.OWN:
                outcome = Outcome(CallReport())
            else:
                outcome = self._failed(work, call, failed, health if gated else None)
        if probing and draft.outage:
            draft.outage.probed = True
        return outcome

    def _breaker_stands_for(self, work: Work, gate: Gate | None) -> bool:
        """Only for the first model or translator, so that no other can open it for everyone."""
        queue = queue_of(work.draft)
        own, fleet = work.profile.settings, self._settings
        if gate is None or _own_gate(queue, own) is not gate:
            return False
        return all(getattr(own, name) == getattr(fleet, name) for name in _SERVER[gate])

    def _failed(self, work: Work, call: Call, failed: CallFailed, health: Health | None) -> Outcome:
        """`health` is None for a server that has no breaker."""
        draft, gated = work.draft, health is not None
        stumble, facts = draft.outage is None, call.facts(failed.usage)
        tokens, alone = failed.usage.total_tokens if failed.usage else 0, False
        if outages.wants_comparison(draft, failed, health, clock.now(), self._settings):
            with suppress(CallFailed):
                tokens += call.probe()
                alone = True
        now = clock.now()
        # One bad chunk must not open the breaker for everyone, again and again.
        counts = health is not None and not outages.is_strike(draft, failed, health)
        if not outages.record_failure(draft, failed, health, now, alone=alone, **facts):
            # A refusal shows that the server is up. An error for this draft alone shows nothing.
            is_up = alone or failed.failure in outages.OWN
            return Outcome(CallReport(tokens, gated=gated and is_up))
        failure, said = failed.failure, failed.detail if failed.quotable else None
        if failure in outages.NEEDS_A_PERSON and alone:
            failure = Failure.SERVER_ERROR  # the key is good, so nothing pauses
        elif failure in outages.NEEDS_A_PERSON and not gated:
            _log_unusable(work, call, failure=failure, status=failed.status, said=said)
        for_all, for_draft = outages.waits(failed, alone=alone, gated=counts)
        report = CallReport(tokens, failure, for_all, stumble, counts, said)
        if outages.overdue(draft, now, self._settings):
            return Outcome(report, cause=Cause.OUTAGE)
        wait = outages.backoff(draft, for_draft, random.random(), now, self._settings)
        return Outcome(report, wait)


def _log_unusable(work: Work, call: Call, **facts: object) -> None:
    if work.profile.name and not call.fallback:
        log.error("profile_unusable", profile=work.profile.name, **facts)
    else:
        log.error("fallback_unusable", **facts)
