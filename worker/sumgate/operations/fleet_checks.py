"""The doctor's checks of Redis and the workers, and whether we judge as those do."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum

from sumgate.models.work import Queue
from sumgate.operations.fleet import keeps_dying
from sumgate.operations.wording import listed, size
from sumgate.rules.settings import RuleSettings
from sumgate.settings.all import Settings
from sumgate.settings.fingerprints import fingerprints
from sumgate.settings.load import variable
from sumgate.store.fleet import WorkerSetup
from sumgate.store.server import NEARLY_FULL, Condition
from sumgate.store.store import Store

MAX_SKEW_SECONDS = 5
MAX_NAMED = 3

# Workers' names, grouped by the value that they have.
Camps = tuple[tuple[str, ...], ...]


class Status(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "fail"


@dataclass(frozen=True)
class Diagnosis:
    """One line of the doctor's report."""

    check: str
    status: Status
    found: str
    fix: str | None = None


def check_redis(settings: Settings) -> Iterator[Diagnosis]:
    with closing(Store(settings)) as store:
        redis = store.server.condition()
        if redis.refusal:
            yield Diagnosis("redis", Status.FAIL, *_found_and_fix(str(redis.refusal)))
        if redis.stops_workers:
            return
        found = store.server.problems()
        store.server.check_format()
        for problem in found:
            status = Status.FAIL if problem.fatal else Status.WARN
            yield Diagnosis("redis", status, problem.found, problem.fix)
        if not (found or redis.refusal):
            yield Diagnosis("redis", Status.OK, "version, persistence and eviction are right")
        if redis.used:
            yield _check_memory(redis)
        yield from _check_workers(store, settings)


def _check_memory(redis: Condition) -> Diagnosis:
    limit = redis.limit or redis.machine
    whose = "maxmemory" if redis.limit else "the machine's memory, with no maxmemory"
    found = f"{size(redis.used)} of {size(limit)} ({whose})" if limit else size(redis.used)
    if redis.share < NEARLY_FULL and not 0 < NEARLY_FULL * limit <= redis.used:
        return Diagnosis("memory", Status.OK, found)
    fix = "give Redis more memory, or lower SUMGATE_RETENTION_SECONDS"
    return Diagnosis("memory", Status.WARN, found, fix)


def _check_workers(store: Store, settings: Settings) -> Iterator[Diagnosis]:
    yield from _differences(store)
    workers, failing = store.fleet.workers(), store.fleet.workers(failing=True)
    served = {queue for worker in workers for queue in worker.queues}
    served |= set() if settings.has_verifier else {Queue.VERIFY}
    if failing:
        for pool in failing:
            yield Diagnosis("workers", Status.FAIL, *_found_and_fix(keeps_dying(pool)))
    elif not workers:
        found = f"none is alive in the namespace {settings.namespace}"
        yield Diagnosis("workers", Status.WARN, found, "start one with `sumgate worker`")
    elif unserved := ",".join(queue for queue in Queue if queue not in served):
        fix = f"start `sumgate worker --queues {unserved}`"
        yield Diagnosis("workers", Status.WARN, f"no worker takes {unserved}", fix)
    else:
        yield Diagnosis("workers", Status.OK, f"{len(workers)} alive, and every queue is taken")


def _found_and_fix(problem: str) -> tuple[str, str | None]:
    found, _, fix = problem.partition("; ")
    return found, fix or None


def _differences(store: Store) -> Iterator[Diagnosis]:
    """Where the live workers differ from each other, or from Redis."""
    setups = store.fleet.setups()
    for camps, names in _disputes(setups).items():
        sides = " and ".join(f"[{listed(camp, MAX_NAMED)}]" for camp in camps)
        found = f"{sides} differ in {', '.join(map(_spelt, names))}"
        fix = "finish the deploy, or give these workers the same settings"
        yield Diagnosis("workers.settings", Status.WARN, found, fix)
    skews = [
        f"{name} is {abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'} Redis"
        for name, setup in setups.items()
        if abs(ahead := setup.clock_ahead) > MAX_SKEW_SECONDS
    ]
    if skews:
        fix = "synchronise the clocks; records go by Redis's, and log lines by the worker's"
        yield Diagnosis("workers.clocks", Status.WARN, listed(skews, MAX_NAMED), fix)
    if mute := [f"{name} ({s.stdout_failure})" for name, s in setups.items() if s.stdout_failure]:
        fix = "restart it with a working one; until then its log goes to standard error"
        yield Diagnosis(
            "workers.log", Status.WARN, f"standard output fails for {listed(mute, MAX_NAMED)}", fix
        )


def rules_unlike_the_workers(store: Store, profile: str | None) -> list[str]:
    """The settings in which we judge unlike the closest live worker. Empty if none is alive."""
    ours = fingerprints(store.settings, list(Queue))
    # These two name files, which may be elsewhere on this machine.
    names = RuleSettings.model_fields.keys() - {"shape", "phrases"}
    marks = sorted(f"{profile}.{name}" if profile else name for name in names)
    unlike = (
        [_spelt(mark) for mark in marks if setup.fingerprints.get(mark, ours[mark]) != ours[mark]]
        for setup in store.fleet.setups().values()
        if setup.fingerprints.keys() & marks
    )
    return min(unlike, key=len, default=[])


def _disputes(setups: dict[str, WorkerSetup]) -> dict[Camps, list[str]]:
    """A worker has no say in a setting that its queues do not use."""
    holders: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for worker, setup in setups.items():
        for name, mark in setup.fingerprints.items():
            holders[name][mark].append(worker)
    disputed = {
        name: tuple(map(tuple, by_mark.values()))
        for name, by_mark in sorted(holders.items())
        if len(by_mark) > 1
    }
    found = defaultdict(list)
    for name, camps in disputed.items():
        profile, _, setting = name.rpartition(".")
        # Profiles inherit, so one difference outside them would be named once for each.
        if not profile or disputed.get(setting) != camps:
            found[camps].append(name)
    return found


def _spelt(name: str) -> str:
    profile, _, setting = name.rpartition(".")
    if profile:
        return f"{setting} in the profile {profile}"
    return "sumgate's version" if name == "version" else variable(name)
