"""The regenerate, translate, verify and finalize tasks' work: claim, call once, commit."""

import time
from collections.abc import Callable
from typing import Any

import structlog

from sumgate import clock
from sumgate.backends.factory import build_for_profiles
from sumgate.errors import StoreError, StoreUnavailable
from sumgate.models.calls import CallFailed
from sumgate.models.records import Cause
from sumgate.models.state import ChunkState, DocumentState, Draft
from sumgate.models.verdict import as_json
from sumgate.models.work import CallReport, Change, Claim, Queue, Route
from sumgate.policy import documents, history
from sumgate.policy.chunks import ChunkChange
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.policy.routing import queue_of
from sumgate.profiles import Profiles
from sumgate.runtime.calling import Outcome, attempt
from sumgate.runtime.leases import Leases
from sumgate.runtime.model_calls import Work, plan_call
from sumgate.runtime.routes import route_of, routes_of
from sumgate.shapes.shape import Shape
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

# Calls share a process, so a job's neighbours lose their leases with it: be slow to blame.
MAX_LOST_LEASES = 10
COMMIT_RETRY_SECONDS = 0.25

Done = tuple[Change, CallReport | None]


class _Elsewhere(Exception):
    """The job's call is for another server than the one at which it has a place."""

    def __init__(self, route: Route) -> None:
        self.route = route


class JobRunner:
    def __init__(self, store: Store, profiles: Profiles, leases: Leases) -> None:
        self._store = store
        self._settings = store.settings
        self._profiles = profiles
        self._backends = build_for_profiles(store.settings, _log_adapted)
        self._routes = routes_of(store.settings)
        self._leases = leases

    def work(self, queue: Queue, go_on: Callable[[], bool]) -> None:
        while go_on() and (claim := self._store.jobs.claim(queue, self._routes)):
            with self._leases.holding(claim):
                try:
                    with self._leases.watching(claim):
                        done = self._step(claim)
                except _Elsewhere as elsewhere:
                    self._store.jobs.move(claim, elsewhere.route)
                else:
                    self._commit(claim, *done)

    def _step(self, claim: Claim) -> Done:
        if claim.route.profile != claim.profile:
            # Stored formats 1 and 2 have all profiles' jobs in one lane.
            raise _Elsewhere(Route(claim.route.queue, claim.profile))
        if isinstance(claim.state, ChunkState):
            opened = ChunkChange(claim.state, claim.fence, self._settings)
            try:
                return self._chunk(claim, claim.state, opened)
            except _Elsewhere:
                raise
            except Exception:
                log.exception("internal_error", document_id=claim.state.document_id)
                return opened.fail(Cause.CRASHED, clock.now()), None

        if claim.route.queue is not Queue.FINALIZE:
            # It has become a dead letter. The commit gives its place at the server back.
            return Change(), None

        chunks = self._store.jobs.chunks(claim.job)
        state = claim.state or documents.gather(chunks, claim.language, self._settings)
        if state is None:
            # An operator's `forget` came just after the claim, or all its chunks were damaged.
            return Change(), None
        closing = documents.DocumentChange(state, claim, self._settings)
        try:
            return self._document(claim, state, closing)
        except _Elsewhere:
            raise
        except Exception:
            log.exception("internal_error", document_id=state.document_id)
            return closing.publish(clock.now()), None

    def _chunk(self, claim: Claim, state: ChunkState, opened: ChunkChange) -> Done:
        now = clock.now()
        # The document may have got its target since this chunk came. Half a translation stands.
        state.language = state.language if state.is_written else claim.language
        if claim.cancelled:
            return opened.fail(Cause.CANCELLED, now), None
        if claim.lost_leases >= MAX_LOST_LEASES:
            return opened.fail(Cause.CRASHED, now), None
        if claim.down:
            history.record_outage(state, CallFailed(claim.down), now, calls=0)
            return opened.fail(Cause.OUTAGE, now), None
        if state.awaited:
            return opened.fail(Cause.PRODUCER_SILENT, now), None
        if state.profile not in self._profiles:
            return opened.fail(Cause.UNKNOWN_PROFILE, now), None
        profile = self._profiles[state.profile]
        if state.is_written and not _still_has(profile.rulebook.shape, state):
            state.summary, state.untranslated, state.unverified = None, [], False
        if not state.is_written and profile.settings.generator == "producer":
            return opened.ask_producer(profile, claim.priority), None
        outcome = self._call(claim, state, state.profile, state.metadata)
        if outcome.cause:
            return opened.fail(outcome.cause, clock.now()), outcome.report
        return opened.route(clock.now(), outcome.delay), outcome.report

    def _document(
        self, claim: Claim, state: DocumentState, closing: documents.DocumentChange
    ) -> Done:
        if claim.down and state.draft:
            history.record_outage(state.draft, CallFailed(claim.down), clock.now(), calls=0)
        stopped = claim.down or claim.cancelled or claim.lost_leases >= MAX_LOST_LEASES
        if stopped or state.draft is None or state.profile not in self._profiles:
            return closing.publish(clock.now()), None
        outcome = self._call(claim, state.draft, state.profile, state.metadata)
        if outcome.cause in (Cause.NO_MODEL, Cause.OUTAGE):
            return closing.publish(clock.now()), outcome.report
        if outcome.cause:
            return closing.next_draft(clock.now()), outcome.report
        return closing.route(clock.now(), outcome.delay), outcome.report

    def _call(
        self, claim: Claim, draft: Draft, profile: str | None, metadata: dict[Any, Any]
    ) -> Outcome:
        call = plan_call(Work(draft, metadata, self._profiles[profile], self._backends[profile]))
        if isinstance(call, Cause):
            return Outcome(cause=call)
        queue = queue_of(draft) if draft is claim.state else Queue.FINALIZE
        route = route_of(queue, claim.profile, call.role)
        if self._routes.get(route) != claim.server:
            raise _Elsewhere(route)
        return attempt(draft, call, claim.health, self._settings)

    def _commit(self, claim: Claim, change: Change, report: CallReport | None) -> None:
        """An answer that was paid for is worth waiting for Redis. The fence makes that safe."""
        while True:
            try:
                held, breaker = self._store.jobs.commit(claim, change, report)
                break
            except StoreUnavailable:
                time.sleep(COMMIT_RETRY_SECONDS)
            except StoreError:
                self._store.jobs.hand_back([claim])
                raise
        if not held:
            log.info("job_overtaken", queue=claim.route.queue, document_id=change.document_id)
        if report and breaker and claim.server:
            _log_breaker(claim.route.queue, claim.server.name, report)
        if isinstance(change.state, ChunkState) and change.state.cause in _MISSING:
            log.warning(
                "not_configured",
                document_id=change.document_id,
                chunk_index=change.state.chunk_index,
                message=_MISSING[change.state.cause],
            )


_MISSING: dict[Cause | None, str] = {
    Cause.NO_MODEL: "the chunk needs a model; set SUMGATE_MODEL_URL and SUMGATE_MODEL",
    Cause.NO_TRANSLATOR: "the chunk needs a translator; set a model or SUMGATE_TRANSLATOR",
    Cause.UNKNOWN_PROFILE: "this worker lacks the chunk's profile; add it, then `sumgate retry`",
}


def _still_has(shape: Shape, draft: Draft) -> bool:
    """False if the shape was changed while the draft waited to be translated or verified."""
    value = as_json(draft.summary)
    return (
        draft.shape == shape.kind
        and not shape.violations(value)
        and shape.fields(value).prose.keys() >= set(draft.untranslated)
    )


def _log_breaker(queue: Queue, server: str, report: CallReport) -> None:
    if report.failure is None:
        log.info("breaker_closed", server=server)
    elif report.failure in NEEDS_A_PERSON:
        log.error(
            "queue_paused",
            queue=queue,
            server=server,
            failure=report.failure,
            said=report.said,
            message=f"calls to the {server} are paused: check its key, quota and name with"
            " `sumgate doctor`. Work waits, and is tried again now and then",
        )
    else:
        log.warning("breaker_opened", server=server, failure=report.failure)


def _log_adapted(model: str, without: list[str]) -> None:
    log.warning("model_adapted", model=model, without=without)
