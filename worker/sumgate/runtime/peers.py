"""Living beside workers that have other settings, as in a rolling deploy."""

import time
from importlib.metadata import version

from sumgate import clock
from sumgate.log_writer import stdout_failure
from sumgate.models.work import Queue
from sumgate.profiles import Profiles
from sumgate.runtime.routes import Routes, routes_of
from sumgate.settings.fingerprints import fingerprint, fingerprints
from sumgate.store.fleet import WorkerSetup
from sumgate.store.overview import WorkerInfo
from sumgate.store.store import Store

PAUSE_SECONDS = 1.0
# A judge that has got a verifier may be up this long before a worker that verifies follows it.
ROLLOUT_SECONDS = 600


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
