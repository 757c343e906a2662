"""Living beside workers that have other settings, as in a rolling deploy."""

import time
from importlib.metadata import version

from sumgate import clock
from sumgate.log_writer import stdout_failure
from sumgate.models.state import ChunkState
from sumgate.models.work import Claim, Queue
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.settings.fingerprints import fingerprint, fingerprints
from sumgate.store.setups import Setup, follow_clock, live_setups, publish
from sumgate.store.store import Store, WorkerInfo

PAUSE_SECONDS = 5.0
# A judge that has got a verifier may be up this long before a worker that verifies follows it.
ROLLOUT_SECONDS = 600
STEP_ASIDE_SECONDS = 0.25


class Introduction:
    """Tells `doctor` and the other workers how this one is set up."""

    def __init__(self, store: Store, worker: WorkerInfo, profiles: Profiles) -> None:
        self._database, self._worker = store.database, worker
        self._started = time.monotonic()
        self._abilities = abilities(store.settings)
        self._marks = fingerprints(store.settings, [Queue(name) for name in worker.queues])
        self._marks["version"] = fingerprint(version("sumgate"))
        for profile in profiles:
            # A schema's file can change under the same name.
            shape = [profile.settings.shape, profile.rulebook.shape.schema(1, 1)]
            self._marks[f"{profile.name}.shape" if profile.name else "shape"] = fingerprint(shape)

    def publish(self) -> None:
        follow_clock(self._database)
        started = clock.now() - (time.monotonic() - self._started)
        setup = Setup(self._marks, self._abilities, started, clock.ahead(), stdout_failure())
        publish(self._database, self._worker, setup)


def abilities(settings: Settings) -> list[str]:
    return [
        _ability(queue, profile)
        for profile, own in (("", settings), *settings.profiles.items())
        for queue, able in (
            (Queue.REGENERATE, own.has_generator or own.generator == "producer"),
            (Queue.TRANSLATE, own.has_translator),
            (Queue.VERIFY, own.verifier),
            (Queue.FINALIZE, own.has_generator),
        )
        if able
    ]


def passed_on(store: Store, claim: Claim) -> bool:
    """Gives back a job that this worker would end without its call, if another can make that."""
    awaited = isinstance(claim.state, ChunkState) and claim.state.awaited
    if awaited or claim.cancelled or claim.down:
        return False
    needed = _ability(claim.queue, claim.profile)
    if needed in abilities(store.settings) or not _someone_can(store, claim.queue, needed):
        return False
    store.jobs.hand_back([claim])
    # Or this thread would have the job again before the other worker has woken.
    time.sleep(STEP_ASIDE_SECONDS)
    return True


def _someone_can(store: Store, queue: Queue, needed: str) -> bool:
    return any(
        queue in worker.queues
        or (queue is Queue.VERIFY and clock.now() - setup.started < ROLLOUT_SECONDS)
        for worker, setup in live_setups(store)
        if setup and needed in setup.abilities
    )


def _ability(queue: Queue, profile: str | None) -> str:
    return f"{queue} {profile or ''}"
