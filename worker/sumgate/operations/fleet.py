"""How the workers are doing, and what holds them up."""

import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from sumgate.errors import StoreUnavailable, SumgateError
from sumgate.models.records import AttemptKind, ChunkStatus, DocumentStatus
from sumgate.operations.wording import size
from sumgate.policy.outages import LONG_WAIT_SECONDS
from sumgate.settings.load import load_settings
from sumgate.settings.worker import WorkerSettings
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.overview import BreakerState, BreakerView, Overdue, Overview, WorkerInfo
from sumgate.store.results import UNREAD
from sumgate.store.server import NEARLY_FULL, Condition
from sumgate.store.store import Store
from sumgate.store.streams import Group

# A server whose every slot has been taken for this long, with no answer, is named as a problem.
SILENT_SECONDS = 15
PAUSE_SECONDS = 1
# The rate is taken over this many looks, since a slow stream has seconds in which nothing ends.
RATE_LOOKS = 15


def open_store() -> Store:
    """The store that the settings name. Raises if a newer sumgate has written to it."""
    store = Store(load_settings())
    store.server.check_format()
    store.server.follow_clock()
    return store


def statuses(store: Store) -> Iterator[dict[str, Any]]:
    """A status every second. While Redis is away, that is all it has to say."""
    looks = deque([store.fleet.overview()], RATE_LOOKS)
    while True:
        time.sleep(PAUSE_SECONDS)
        try:
            looks.append(store.fleet.overview())
        except StoreUnavailable as error:
            yield {"namespace": store.settings.namespace, "problems": [str(error)]}
        else:
            yield describe(looks[0], looks[-1], store.settings)


def status_now(store: Store) -> dict[str, Any]:
    """Takes a second, to measure the rate."""
    earlier = store.fleet.overview()
    time.sleep(PAUSE_SECONDS)
    return describe(earlier, store.fleet.overview(), store.settings)


def describe(earlier: Overview, now: Overview, settings: WorkerSettings) -> dict[str, Any]:
    """The status as of `now`, with rates measured since `earlier`."""
    seconds = max(now.time - earlier.time, 0.001)

    def rate(count: Count) -> float:
        added = totals(now.counts, count).total() - totals(earlier.counts, count).total()
        return round(max(added, 0) / seconds, 1)

    chunks, documents = totals(now.counts, Count.CHUNKS), totals(now.counts, Count.DOCUMENTS)
    return {
        "namespace": settings.namespace,
        "problems": [*problems(now, settings), *_overdue(now.overdue)],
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
        "reasons": dict(_rejections(now).most_common()),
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


def problems(fleet: Overview, settings: WorkerSettings) -> Iterator[str]:
    """A sentence for each thing that stops work, with what to do about it."""
    yield from _redis_troubles(fleet.redis)
    yield from map(keeps_dying, fleet.failing)
    # A Redis that takes no writes takes no heartbeats, so it says nothing of the workers.
    if not (fleet.workers or fleet.failing or fleet.redis.stops_workers):
        yield "no worker is alive; start one with `sumgate worker`"
    for queue, view in fleet.queues.items():
        if view.paused:
            yield f"{queue} is paused; `sumgate resume {queue}` lets it go on"
        elif view.backlog and fleet.workers and not fleet.serving(queue):
            yield f"{queue} has work, but no worker consumes it"
    for stream, group in fleet.held_up.items():
        if group == UNREAD:
            yield "more than SUMGATE_MAX_UNREAD results are overdue, which holds up intake"
        else:
            yield f'group "{group}" of {stream} is behind and holds up intake; see `sumgate groups`'
    yield from _server_troubles(fleet)
    if 0 < settings.max_tokens_per_day <= fleet.tokens_today:
        yield "SUMGATE_MAX_TOKENS_PER_DAY is spent; calls to the model wait for 00:00 UTC"


def health_of(store: Store, host: str) -> tuple[list[str], list[str]]:
    """The queues that a host's workers serve, or none if they are not healthy; and the troubles."""
    fleet = store.fleet.overview()
    queues = sorted({queue for pool in fleet.workers if pool.host == host for queue in pool.queues})
    failing = [keeps_dying(pool) for pool in fleet.failing if pool.host == host]
    # A full Redis or a server's trouble is named, but fails no worker: a restart would not help.
    troubles = [*_redis_troubles(fleet.redis), *failing, *_server_troubles(fleet)]
    if fleet.redis.stops_workers or failing:
        return [], troubles
    if not queues:
        troubles.append("no worker on this host has been heard of lately")
    return queues, troubles


def _server_troubles(fleet: Overview) -> Iterator[str]:
    for name, breaker in fleet.breakers.items():
        if breaker.state is not BreakerState.CLOSED:
            yield _why_no_calls(name, breaker)
        elif breaker.calls >= breaker.slots and breaker.silent_seconds > SILENT_SECONDS:
            yield (
                f"the {name} ({breaker.where}) has answered none of its {breaker.calls} calls for"
                f" {breaker.silent_seconds:.0f} s; its work waits"
            )


def _overdue(overdue: Overdue) -> Iterator[str]:
    if overdue.results:
        yield (
            f"unread results are overdue ({overdue.results:,}); read them with `sumgate results`,"
            f" or give them up with `sumgate groups --remove {UNREAD}`"
        )
    if overdue.held:
        yield f"held chunks are overdue ({overdue.held:,}); decide with `sumgate review`"
    if overdue.dead_letters:
        yield "dead letters are overdue; see `sumgate dead`, and then purge them"


def _redis_troubles(redis: Condition) -> Iterator[str]:
    """Why Redis takes no new work, or soon will not."""
    if redis.refusal:
        yield str(redis.refusal)
    elif redis.share >= NEARLY_FULL:
        yield (
            f"Redis is nearly full, with {size(redis.used)} of {size(redis.limit)}, and will then"
            " refuse new work; raise maxmemory, or lower SUMGATE_RETENTION_SECONDS"
        )


def keeps_dying(pool: WorkerInfo) -> str:
    return f"the {pool.name} pool on {pool.host} keeps dying; see pool_restarted in its log"


def consumer_groups(store: Store, stream: str | None = None) -> list[Group]:
    """Results that are overdue while there is no group stand first, under the name `unread`."""
    groups, readers = _groups(store, stream)
    return [readers, *groups] if readers and readers.unread else groups


def remove_consumer_group(store: Store, name: str, stream: str | None = None) -> Group:
    groups, readers = _groups(store, stream)
    named = [group for group in groups if group.name == name]
    # It can be removed before anything is overdue, but never in place of a group of its name.
    if readers and readers.name == name and (readers.unread or not named):
        named.insert(0, readers)
    if not named:
        raise SumgateError(f'there is no group "{name}"; `sumgate groups` lists them')
    if len(named) > 1:
        places = " and ".join(group.stream for group in named)
        raise SumgateError(f'group "{name}" is on {places}; choose with --stream')
    if named[0] is readers:
        store.results.give_up()
    else:
        store.published(named[0].stream)[0].remove_group(named[0].name)
    return named[0]


def _groups(store: Store, stream: str | None) -> tuple[list[Group], Group | None]:
    """The consumer groups, and the output's readers that have none."""
    among = store.published(stream)
    if not among:
        raise SumgateError("--stream: choose among out, dead, regenerate, events")
    readers = store.results.readers_without_group() if store.results in among else None
    return [group for each in among for group in each.groups()], readers


def _why_no_calls(name: str, breaker: BreakerView) -> str:
    if breaker.state is BreakerState.PAUSED:
        said = f': it says "{breaker.said}"' if breaker.said else ""
        return (
            f"calls to the {name} are paused ({breaker.failure}){said};"
            " run `sumgate doctor`, then `sumgate resume`"
        )
    if breaker.next_probe_seconds > LONG_WAIT_SECONDS:
        return (
            f"the {name} has asked for a long wait ({breaker.failure}); work resumes by itself"
            f" in {breaker.next_probe_seconds / 60:.0f} minutes, or at `sumgate resume`"
        )
    return f"the {name} is down ({breaker.failure}); work waits, and resumes by itself"


def totals(counts: Mapping[str, int], count: Count, labels: int = 1) -> Counter[tuple[str, ...]]:
    """One count's totals by the values of its labels, such as the chunks by status."""
    # A model's or a sink's name comes last, and may hold the separator.
    fields = ((field.split(SEPARATOR, labels), total) for field, total in counts.items())
    return Counter({tuple(values): total for (name, *values), total in fields if name == count})


def _rejections(fleet: Overview) -> Counter[str]:
    """Attempts by the reason for their rejection. Outages say nothing about the summaries."""
    reasons: Counter[str] = Counter()
    for (kind, reason), count in totals(fleet.counts, Count.ATTEMPTS, 2).items():
        if kind != AttemptKind.OUTAGE and reason != "none":
            reasons[reason] += count
    return reasons
