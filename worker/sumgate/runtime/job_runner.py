"""The regenerate, translate, verify and finalize tasks' work: claim, call once, commit."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import structlog

from sumgate import clock
from sumgate.backends.factory import build_for_profiles
from sumgate.errors import StoreError, StoreUnavailable
from sumgate.models.records import Cause
from sumgate.models.state import ChunkState, DocumentState, Draft
from sumgate.models.verdict import as_json
from sumgate.models.work import CallReport, Change, ClaimedJob, Queue, Route
from sumgate.policy.documents import Closing
from sumgate.policy.news import News, ProducersTurn, Stopped
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.policy.transitions import advance, job_of
from sumgate.profiles import Profiles
from sumgate.runtime.calls import plan_call
from sumgate.runtime.routes import route_of, routes_of
from sumgate.shapes.shape import Shape
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

# Calls share a process, so a job's neighbours lose their leases with it: be slow to blame.
MAX_LOST_LEASES = 10
COMMIT_RETRY_SECONDS = 0.25


class Leases:
    """Keeps a process's claims alive while it works on them."""

    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs
        settings = store.settings
        slowest = max(
            each.model_timeout_seconds for each in (settings, *settings.profiles.values())
        )
        self._longest = 2 * slowest + settings.judge_timeout_seconds
        self._held: dict[str, ClaimedJob] = {}
        self._deadlines: dict[str, float] = {}

    @contextmanager
    def holding(self, claim: ClaimedJob) -> Iterator[None]:
        self._held[claim.fence] = claim
        try:
            yield
        finally:
            del self._held[claim.fence]

    @contextmanager
    def watching(self, claim: ClaimedJob) -> Iterator[None]:
        """Around work that must end, whatever a back end does."""
        self._deadlines[claim.fence] = time.monotonic() + self._longest
        try:
            yield
        finally:
            del self._deadlines[claim.fence]

    def renew(self) -> None:
        held, now = self._held.copy(), time.monotonic()
        hung = [fence for fence, deadline in self._deadlines.copy().items() if deadline < now]
        if not hung:
            self._jobs.renew(held.values())
            return
        # A thread can't be killed, and the job would hang the others one by one. So the process
        # goes and is started again, and only the hung jobs count a lost lease.
        log.error("call_hung", count=len(hung))
        with suppress(StoreError):
            self._jobs.hand_back(claim for fence, claim in held.items() if fence not in hung)
        os._exit(1)

    def hand_back(self) -> int:
        held = self._held.copy()
        self._jobs.hand_back(held.values())
        return len(held)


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
                with self._leases.watching(claim):
                    done = self._step(claim)
                if isinstance(done, Route):
                    self._store.jobs.move(claim, done)
                else:
                    self._commit(claim, done)

    def _step(self, claim: ClaimedJob) -> Change | Route:
        """A route, if the job's call is for another server than the one where it has a place."""
        if claim.route.profile != claim.profile:
            # Formats 1 and 2 queued all profiles' jobs together. Move it to its own profile's.
            return Route(claim.route.queue, claim.profile)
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
        state = claim.state
        rulebook = (
            self._profiles[claim.profile].rulebook if claim.profile in self._profiles else None
        )
        if claim.route.queue is Queue.FINALIZE:
            stored = self._store.jobs.closing(claim.job)
            return Closing.of_claim(claim, stored, self._settings, rulebook)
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
        route = route_of(queue, claim.profile, call.role)
        return call.make(claim.health) if self._routes.get(route) == claim.server else route

    def _commit(self, claim: ClaimedJob, change: Change) -> None:
        """An answer that was paid for is worth waiting for Redis. The fence makes that safe."""
        while True:
            try:
                held, breaker = self._store.jobs.commit(claim, change)
                break
            except StoreUnavailable:
                time.sleep(COMMIT_RETRY_SECONDS)
            except StoreError:
                self._store.jobs.hand_back([claim])
                raise
        if not held:
            log.info("job_overtaken", queue=claim.route.queue, document_id=change.document_id)
        if change.report and breaker and claim.server:
            _log_breaker(claim.route.queue, claim.server.name, change.report)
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
