"""How the workers are doing, and what holds them up."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from sumgate.errors import SumgateError
from sumgate.models.records import AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.work import Queue
from sumgate.operations.wording import Row, size
from sumgate.policy.outages import LONG_WAIT_SECONDS
from sumgate.rules.settings import RuleSettings
from sumgate.settings.fingerprints import fingerprints
from sumgate.settings.load import load_settings, variable
from sumgate.settings.worker import WorkerSettings
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.fleet import BreakerState, Overview, WorkerInfo
from sumgate.store.server import NEARLY_FULL
from sumgate.store.store import Store
from sumgate.store.streams import Group

# A server whose every slot has been taken for this long, with no answer, is named as a problem.
SILENT_SECONDS = 15

# What is wrong, and the `sumgate` command that helps, if one does.
_Troubles = Iterator[tuple[str, str | None]]


def open_store() -> Store:
    """The store that the settings name. Raises if a newer sumgate has written to it."""
    store = Store(load_settings())
    store.server.check_format()
    store.server.follow_clock()
    return store


def describe(
    earlier: Overview, now: Overview, settings: WorkerSettings, *, private: bool = False
) -> Row:
    """The status as of `now`, with rates measured since `earlier`."""
    seconds = max(now.time - earlier.time, 0.001)

    def rate(count: Count) -> float:
        added = totals(now.counts, count).total() - totals(earlier.counts, count).total()
        return round(max(added, 0) / seconds, 1)

    chunks, documents = totals(now.counts, Count.CHUNKS), totals(now.counts, Count.DOCUMENTS)
    reasons = Counter[str]()
    for (kind, reason), count in totals(now.counts, Count.ATTEMPTS, 2).items():
        # Outages say nothing about the summaries.
        if kind != AttemptKind.OUTAGE and reason != "none":
            reasons[reason] += count
    return {
        "namespace": settings.namespace,
        "problems": problems(now, settings, private=private),
        "backlog": sum(view.backlog for view in now.queues.values()),
        "queues": {
            queue.value: asdict(view) | {"workers": now.serving(queue)}
            for queue, view in now.queues.items()
        },
        "priorities": {
            priority.value: {"backlog": total, "oldest_seconds": oldest}
            for priority, (total, oldest) in now.priorities.items()
        },
        "rate": {
            "chunks": rate(Count.CHUNKS),
            "documents": rate(Count.DOCUMENTS),
            "over_seconds": round(seconds, 1),
        },
        "chunks": {status.value: chunks[(status,)] for status in ChunkStatus},
        "documents": {status.value: documents[(status,)] for status in DocumentStatus},
        "reasons": dict(reasons.most_common()),
        "duplicates": now.counts.get(Count.DUPLICATES, 0),
        "dead_letters": now.dead_letters,
        "retriable": now.parked,
        "held": {"count": now.held.total, "oldest_seconds": now.held.oldest_seconds},
        "overdue": now.overdue._asdict(),
        "waiting_for_producers": now.documents_waiting,
        "tokens_today": now.tokens_today,
        "breakers": {name: asdict(view) for name, view in now.breakers.items()},
        "workers": [worker._asdict() for worker in now.workers],
        "redis": {
            "outage": now.redis.cause,
            "used_bytes": now.redis.used,
            "limit_bytes": now.redis.limit,
        },
    }


def totals(counts: Mapping[str, int], count: Count, labels: int = 1) -> Counter[tuple[str, ...]]:
    """One count's totals by the values of its labels, such as the chunks by status."""
    # A model's or a sink's name comes last, and may hold the separator.
    fields = ((field.split(SEPARATOR, labels), total) for field, total in counts.items())
    return Counter({tuple(values): total for (name, *values), total in fields if name == count})


def problems(fleet: Overview, settings: WorkerSettings, *, private: bool = False) -> list[str]:
    """A sentence for each thing that stops work. No command can reach a `private` Redis."""
    found = [*_of_services(fleet), *_of_workers(fleet), *_of_readers(fleet)]
    if 0 < settings.max_tokens_per_day <= fleet.tokens_today:
        found.append(("SUMGATE_MAX_TOKENS_PER_DAY is spent; calls wait for 00:00 UTC", None))
    return [
        f"{it}; run `sumgate {command}`" if command and not private else it for it, command in found
    ]


def _of_services(fleet: Overview) -> _Troubles:
    if (redis := fleet.redis).refusal:
        yield str(redis.refusal), None
    elif redis.share >= NEARLY_FULL:
        full = f"Redis is nearly full, with {size(redis.used)} of {size(redis.limit)}"
        yield f"{full}; raise maxmemory, or lower SUMGATE_RETENTION_SECONDS", None
    for name, it in fleet.breakers.items():
        if it.state is BreakerState.PAUSED:
            said = f': it says "{it.said}"' if it.said else ""
            yield f"calls to the {name} are paused ({it.failure}){said}; mend that", "resume"
        elif it.next_probe_seconds > LONG_WAIT_SECONDS:
            wait = f"{it.failure}, {it.next_probe_seconds / 60:.0f} minutes more"
            yield f"the {name} has asked for a long wait ({wait})", "resume"
        elif it.state is BreakerState.OPEN:
            yield f"the {name} is down ({it.failure}); work waits, and resumes by itself", None
        elif it.calls >= it.slots and it.silent_seconds > SILENT_SECONDS:
            silence = f"none of its {it.calls} calls for {it.silent_seconds:.0f} s"
            yield f"the {name} ({it.where}) has answered {silence}; its work waits", None


def _of_workers(fleet: Overview) -> _Troubles:
    yield from ((keeps_dying(pool), None) for pool in fleet.failing)
    # A Redis that takes no writes takes no heartbeats, so it says nothing of the workers.
    if not (fleet.workers or fleet.failing or fleet.redis.stops_workers):
        yield "no worker is alive", "worker"
    for queue, view in fleet.queues.items():
        if view.paused:
            yield f"{queue} is paused", f"resume {queue}"
        elif view.backlog and fleet.workers and not fleet.serving(queue):
            yield f"{queue} has work, but no worker consumes it", f"worker --queues {queue}"


def _of_readers(fleet: Overview) -> _Troubles:
    for stream, group in fleet.held_up.items():
        yield f'"{group}" on {stream} is too far behind, which holds up intake', "groups"
    if fleet.overdue.results:
        yield f"unread results are overdue ({fleet.overdue.results:,})", "results"
    if fleet.overdue.held:
        yield f"held chunks are overdue ({fleet.overdue.held:,})", "review"
    if fleet.overdue.dead_letters:
        yield "dead letters are overdue", "dead"


def health_of(store: Store, host: str) -> tuple[list[str], list[str]]:
    """The queues that a host's workers serve, or none if they are not healthy; and the troubles."""
    fleet = store.fleet.overview()
    queues = sorted({queue for pool in fleet.workers if pool.host == host for queue in pool.queues})
    failing = [keeps_dying(pool) for pool in fleet.failing if pool.host == host]
    # A full Redis or a server's trouble is named, but fails no worker: a restart would not help.
    troubles = [trouble for trouble, _ in _of_services(fleet)] + failing
    if fleet.redis.stops_workers or failing:
        return [], troubles
    if not queues:
        troubles.append("no worker on this host has been heard of lately")
    return queues, troubles


def keeps_dying(pool: WorkerInfo) -> str:
    return f"the {pool.name} pool on {pool.host} keeps dying; see pool_restarted in its log"


def consumer_groups(store: Store, stream: str | None) -> list[Group]:
    """While the output has no group, its readers stand first, under the name `unread`."""
    if not (among := store.published(stream)):
        raise SumgateError("--stream: choose among out, dead, regenerate, events")
    readers = store.results.readers_without_group() if store.results in among else None
    return [*filter(None, [readers]), *(group for each in among for group in each.groups())]


def remove_consumer_group(store: Store, name: str, stream: str | None) -> Group:
    named = [group for group in consumer_groups(store, stream) if group.name == name]
    if not named:
        raise SumgateError(f'there is no group "{name}"; `sumgate groups` lists them')
    if len(named) > 1:
        places = " and ".join(group.stream for group in named)
        raise SumgateError(f'group "{name}" is on {places}; choose with --stream')
    [group] = named
    [of_group] = store.published(group.stream)
    if of_group is store.results and store.results.readers_without_group():
        store.results.give_up()
    else:
        of_group.remove_group(name)
    return group


def rules_unlike_the_workers(store: Store, profile: str | None) -> list[str]:
    """The settings in which we judge unlike the closest live worker. Empty if none is alive."""
    ours = fingerprints(store.settings, list(Queue))
    # These two name files, which may be elsewhere on this machine.
    names = RuleSettings.model_fields.keys() - {"shape", "phrases"}
    marks = sorted(f"{profile}.{name}" if profile else name for name in names)
    unlike = (
        [spelt(mark) for mark in marks if setup.fingerprints.get(mark, ours[mark]) != ours[mark]]
        for setup in store.fleet.setups().values()
        if setup.fingerprints.keys() & marks
    )
    return min(unlike, key=len, default=[])


def spelt(fingerprinted: str) -> str:
    profile, _, setting = fingerprinted.rpartition(".")
    if profile:
        return f"{setting} in the profile {profile}"
    return "sumgate's version" if setting == "version" else variable(setting)
