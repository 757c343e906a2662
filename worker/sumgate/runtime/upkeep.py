"""What every worker does besides its tasks: joining the others, chores, and shipping events."""

import threading
import time
from importlib.metadata import version

import structlog

from sumgate import clock
from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.logs import stdout_failure
from sumgate.models.work import Queue
from sumgate.profiles import Profiles
from sumgate.runtime.background import RETRY_SECONDS, is_news, survived
from sumgate.runtime.job_runner import routes_of
from sumgate.settings.fingerprints import fingerprint, fingerprints
from sumgate.sinks.base import EventsRefused, Sink, SinkError
from sumgate.store.fleet import WorkerInfo, WorkerSetup
from sumgate.store.server import NEARLY_FULL, TRIM_EARLY
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

PAUSE_SECONDS = 2.0
HEARTBEAT_SECONDS = 10.0
# A judge that has got a verifier may be up this long before a worker that verifies follows it.
ROLLOUT_SECONDS = 600
SINK_WAIT_SECONDS = 1.0
LONGEST_SINK_PAUSE_SECONDS = 10.0


def wait_for_redis(store: Store) -> list[str]:
    """Returns its lesser risks. Raises for what waiting will not mend, such as dropping work."""
    while True:
        try:
            risks = store.server.problems()
            if fatal := [str(each) for each in risks if each.fatal]:
                raise StoreError(
                    f"Redis at {store.server.address.shown} is unfit: {'. And '.join(fatal)}"
                )
            store.server.adopt()
            return list(map(str, risks))
        except StoreUnavailable as error:
            if is_news("waiting for Redis"):
                log.warning("waiting_for_redis", error=str(error), cause=error.cause)
            time.sleep(RETRY_SECONDS)


class Upkeep:
    """Each chore is safe for several workers to do at once."""

    def __init__(self, store: Store, worker: WorkerInfo, profiles: Profiles) -> None:
        self._store, self._worker = store, worker
        self._started, self._lost_events = time.monotonic(), 0
        self._routes = routes_of(store.settings)
        self._marks = fingerprints(store.settings, [Queue(name) for name in worker.queues])
        self._marks["version"] = fingerprint(version("sumgate"))
        for profile in profiles:
            # A schema's file can change under the same name.
            shape = [profile.settings.shape, profile.rulebook.shape.schema(1, 1)]
            self._marks[f"{profile.name}.shape" if profile.name else "shape"] = fingerprint(shape)

    def introduce(self) -> None:
        """Tells `doctor` and the other workers that this one is alive, and how it is set up."""
        self._store.server.follow_clock()
        is_new = time.monotonic() - self._started < ROLLOUT_SECONDS
        queues = [*self._worker.queues, Queue.VERIFY] if is_new else self._worker.queues
        routes = {route: server for route, server in self._routes.items() if route.queue in queues}
        setup = WorkerSetup(self._marks, clock.ahead(), stdout_failure())
        self._store.fleet.introduce(self._worker, setup, routes)
        self._store.fleet.announce(self._worker, HEARTBEAT_SECONDS)

    def do_chores(self) -> None:
        self._store.server.adopt()
        self._store.upgrade()
        with survived("trimming"):
            self._trim()
        self._store.jobs.end_waits(due_only=True)

    def _trim(self) -> None:
        redis = self._store.server.condition()
        sizes = {"used_bytes": redis.used, "limit_bytes": redis.limit}
        if redis.cause is RedisOutage.FULL:
            if is_news("full"):
                log.error("redis_full", message=str(redis.refusal), **sizes)
        elif redis.share >= NEARLY_FULL and is_news("nearly full"):
            message = "give Redis more memory, or lower SUMGATE_RETENTION_SECONDS"
            log.warning("redis_nearly_full", message=message, **sizes)
        for stream in (self._store.results, self._store.requests, self._store.events):
            group, lost = stream.trim(early=redis.share >= TRIM_EARLY)
            self._lost_events += lost
            if group and is_news(f"slow group {group}"):
                message = (
                    "this reader is more than SUMGATE_MAX_UNREAD entries behind; let it read,"
                    " or give them up by removing its group"
                )
                log.error("intake_paused", stream=stream.name, group=group, message=message)
        if self._lost_events and is_news("events dropped"):
            log.warning("events_dropped", count=self._lost_events)
            self._lost_events = 0


def ship(store: Store, name: str, sink: Sink, stop: threading.Event) -> None:
    """Delivers each event to one sink at least once. Told to stop, it ships what is left."""
    while not stop.is_set():
        with survived(f"sink {name}"):
            _ship_some(store, name, sink, stop)
    with survived(f"sink {name}"):
        while _ship_some(store, name, sink, stop):
            pass


def _ship_some(store: Store, name: str, sink: Sink, stop: threading.Event) -> bool:
    """Tries again for as long as the sink fails. True if something was shipped."""
    parcel, pause = store.events.take(name, 0 if stop.is_set() else SINK_WAIT_SECONDS), 0.25
    while parcel.events:
        try:
            sink.emit(parcel.events)
        except EventsRefused as refused:
            store.events.count_dropped(name, refused.count)
            if is_news(f"sink {name} refuses"):
                log.error("sink_failed", sink=name, message=str(refused))
        except Exception as error:
            if is_news(f"sink {name}"):
                # Only a SinkError's message is sure to quote no event.
                message = str(error) if isinstance(error, SinkError) else None
                log.exception("sink_failed", sink=name, message=message)
            if stop.wait(pause):
                break
            parcel = store.events.renew(name, parcel)
            pause = min(2 * pause, LONGEST_SINK_PAUSE_SECONDS)
            continue
        store.events.done(name, parcel)
        return True
    return False
