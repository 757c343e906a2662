"""The regenerate, translate, verify and finalize tasks' work: claim, call once, commit."""

import time
from collections.abc import Callable

import structlog

from sumgate import clock
from sumgate.backends.factory import build_for_profiles
from sumgate.errors import StoreError, StoreUnavailable
from sumgate.models.records import Cause
from sumgate.models.state import ChunkState, DocumentState, Draft
from sumgate.models.verdict import as_json
from sumgate.models.work import ROLES, Change, ClaimedJob, Queue, Route, Server, ServerRole
from sumgate.policy.documents import Closing
from sumgate.policy.news import News, ProducersTurn, Stopped
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.policy.transitions import advance, job_of
from sumgate.profiles import Profiles
from sumgate.runtime.calls import plan_call
from sumgate.runtime.leases import Leases
from sumgate.settings.all import Settings
from sumgate.shapes.shape import Shape
from sumgate.store.jobs import Routes
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

# Calls share a process, so a job's neighbours lose their leases with it: be slow to blame.
MAX_LOST_LEASES = 10
COMMIT_RETRY_SECONDS = 0.25
_MISSING: dict[Cause | None, str] = {
    Cause.NO_MODEL: "the chunk needs a model; set SUMGATE_MODEL_URL and SUMGATE_MODEL",
    Cause.NO_TRANSLATOR: "the chunk needs a translator; set a model or SUMGATE_TRANSLATOR",
    Cause.UNKNOWN_PROFILE: "this worker lacks the chunk's profile; add it, then retry the chunk",
}


class JobRunner:
    def __init__(self, store: Store, profiles: Profiles, leases: Leases) -> None:
        self._jobs, self._settings = store.jobs, store.settings
        self._profiles, self._leases = profiles, leases
        self._backends = build_for_profiles(store.settings, _log_adapted)
        self._routes = routes_of(store.settings)

    def work(self, queue: Queue, go_on: Callable[[], bool]) -> None:
        while go_on() and (claim := self._jobs.claim(queue, self._routes)):
            with self._leases.holding(claim):
                done = self._step(claim)
                self._leases.answered(claim)
                if isinstance(done, Route):
                    self._jobs.hand_back([claim], to=done)
                else:
                    self._commit(claim, done)

    def _step(self, claim: ClaimedJob) -> Change | Route:
        """A route, if the job's call is for another server than the one where it has a place."""
        if (subject := self._subject_of(claim)) is None:
            # It was forgotten, or is damaged. The commit gives its place at the server back.
            return Change()
        state = subject.state if isinstance(subject, Closing) else subject
        try:
            news = self._obstacle(claim, state) or self._call(claim, state)
        except Exception:
            log.exception("internal_error", document_id=state.document_id)
            news = Stopped(Cause.CRASHED)
        if isinstance(news, Route):
            return news
        return advance(subject, news, self._settings, clock.now(), claim.fence)

    def _subject_of(self, claim: ClaimedJob) -> ChunkState | Closing | None:
        """The stored state, brought up to date with its document and with the settings."""
        state, known = claim.state, claim.profile in self._profiles
        rulebook = self._profiles[claim.profile].rulebook if known else None
        if claim.route.queue is Queue.FINALIZE:
            return Closing.of_claim(claim, self._jobs.closing(claim.job), self._settings, rulebook)
        if not isinstance(state, ChunkState):
            return None
        if state.is_written and rulebook and not _still_has(rulebook.shape, state):
            state.summary, state.untranslated, state.unverified = None, [], False
        # Half a translation stands. Its document sets that right when it closes.
        state.language = state.language if state.is_written else claim.language
        return state

    def _obstacle(self, claim: ClaimedJob, state: ChunkState | DocumentState) -> Stopped | None:
        if claim.cancelled:
            return Stopped(Cause.CANCELLED)
        if claim.lost_leases >= MAX_LOST_LEASES:
            return Stopped(Cause.CRASHED)
        if claim.down:
            return Stopped(Cause.OUTAGE, claim.down)
        if isinstance(state, ChunkState) and state.awaited:
            return Stopped(Cause.PRODUCER_SILENT)
        return None if state.profile in self._profiles else Stopped(Cause.UNKNOWN_PROFILE)

    def _call(self, claim: ClaimedJob, state: ChunkState | DocumentState) -> News | Route | None:
        if state.draft is None:
            return None
        profile = self._profiles[state.profile]
        queue = job_of(state) if isinstance(state, ChunkState) else Queue.FINALIZE
        if queue is Queue.REGENERATE and profile.settings.generator == "producer":
            return ProducersTurn(profile, claim.priority)
        call = plan_call(state, profile, self._backends[state.profile])
        if isinstance(call, Stopped):
            return call
        route = _route(queue, claim.profile, call.role)
        return call.make(claim.health) if self._routes.get(route) == claim.server else route

    def _commit(self, claim: ClaimedJob, change: Change) -> None:
        """An answer that was paid for is worth waiting for Redis. The fence makes that safe."""
        while True:
            try:
                held, breaker_moved = self._jobs.commit(claim, change)
                break
            except StoreUnavailable:
                time.sleep(COMMIT_RETRY_SECONDS)
            except StoreError:
                self._jobs.hand_back([claim])
                raise
        if not held:
            log.info("job_overtaken", queue=claim.route.queue, document_id=change.document_id)
        if breaker_moved:
            _log_breaker(claim, change)
        if isinstance(state := change.state, ChunkState) and state.cause in _MISSING:
            place = {"document_id": state.document_id, "chunk_index": state.chunk_index}
            log.warning("not_configured", **place, message=_MISSING[state.cause])


def routes_of(settings: Settings) -> Routes:
    """Which jobs go to each of the servers that the settings name."""
    routes: dict[Route, Server | None] = {}
    # A server has the name of the first place that names it.
    named: dict[str, Server] = {}
    for profile in (None, *sorted(settings.profiles)):
        own = settings.of(profile)
        if own.generator == "producer":
            routes[Route(Queue.REGENERATE, profile)] = None
        for role in ServerRole:
            if spec := own.spec_of(role):
                name = f"{profile}.{role}" if profile else role.value
                server = Server(spec.server_id, name, spec.where, metered=spec.is_chat)
                for queue in (queue for queue, roles in ROLES.items() if role in roles):
                    routes[_route(queue, profile, role)] = named.setdefault(server.id, server)
    return routes


def _route(queue: Queue, profile: str | None, role: ServerRole) -> Route:
    return Route(queue, profile, None if role is ROLES[queue][0] else role)


def _still_has(shape: Shape, draft: Draft) -> bool:
    """False if the shape was changed while the draft waited to be translated or verified."""
    value = as_json(draft.summary)
    return (
        draft.shape == shape.kind
        and not shape.violations(value)
        and shape.fields(value).prose.keys() >= set(draft.untranslated)
    )


def _log_breaker(claim: ClaimedJob, change: Change) -> None:
    assert claim.server and change.report
    server, failure = claim.server.name, change.report.failure
    if failure is None:
        log.info("breaker_closed", server=server)
    elif failure in NEEDS_A_PERSON:
        message = f"calls to the {server} wait: check its key, quota and name"
        about = {"queue": claim.route.queue, "said": change.report.said, "message": message}
        log.error("queue_paused", server=server, failure=failure, **about)
    else:
        log.warning("breaker_opened", server=server, failure=failure)


def _log_adapted(model: str, without: list[str]) -> None:
    log.warning("model_adapted", model=model, without=without)
