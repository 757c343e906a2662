"""How a worker joins the others: it checks Redis, and then says how it is set up."""

import time
from importlib.metadata import version

import structlog

from sumgate import clock
from sumgate.errors import StoreError, StoreUnavailable
from sumgate.log_writer import stdout_failure
from sumgate.models.work import Queue
from sumgate.profiles import Profiles
from sumgate.runtime.background import RETRY_SECONDS, is_news
from sumgate.runtime.routes import Routes, routes_of
from sumgate.settings.fingerprints import fingerprint, fingerprints
from sumgate.store.fleet import WorkerSetup
from sumgate.store.overview import WorkerInfo
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

PAUSE_SECONDS = 1.0
# A judge that has got a verifier may be up this long before a worker that verifies follows it.
ROLLOUT_SECONDS = 600


def wait_for_redis(store: Store) -> None:
    """Raises `SumgateError` for what waiting will not mend, such as a Redis that can drop work."""
    while True:
        try:
            _require_fitness(store)
            store.server.adopt()
            return
        except StoreUnavailable as error:
            if is_news("waiting for Redis"):
                log.warning("waiting_for_redis", error=str(error), cause=error.cause)
            time.sleep(RETRY_SECONDS)


def warn_about_setup(store: Store) -> None:
    for problem in store.server.problems():
        log.warning("redis_unsafe", message=str(problem))


def _require_fitness(store: Store) -> None:
    if fatal := [str(each) for each in store.server.problems() if each.fatal]:
        raise StoreError(f"Redis at {store.server.shown} is unfit: {'. And '.join(fatal)}")


class Introduction:
    """Tells `doctor` and the other workers how this one is set up."""

    def __init__(self, store: Store, worker: WorkerInfo, profiles: Profiles) -> None:
        self._store, self._worker = store, worker
        self._started = time.monotonic()
        self._routes = routes_of(store.settings)
        self._marks = fingerprints(store.settings, [Queue(name) for name in worker.queues])
        self._marks["version"] = fingerprint(version("sumgate"))
        for profile in profiles:
            # A schema's file can change under the same name.
            shape = [profile.settings.shape, profile.rulebook.shape.schema(1, 1)]
            self._marks[f"{profile.name}.shape" if profile.name else "shape"] = fingerprint(shape)

    def publish(self) -> None:
        self._store.server.follow_clock()
        self._store.fleet.offer(self._offered())
        self._store.fleet.publish(
            self._worker, WorkerSetup(self._marks, clock.ahead(), stdout_failure())
        )

    def _offered(self) -> Routes:
        rolling_out = time.monotonic() - self._started < ROLLOUT_SECONDS
        return {
            route: server if route.queue in self._worker.queues else None
            for route, server in self._routes.items()
            if route.queue in self._worker.queues or (route.queue is Queue.VERIFY and rolling_out)
        }
