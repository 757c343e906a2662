"""One look at all workers' queues and circuit breakers, as `status` and the metrics show it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from sumgate.decoding import shown
from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.work import Queue, Route
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.store.database import pairs
from sumgate.store.server import Condition


class WorkerInfo(NamedTuple):
    name: str
    host: str
    queues: list[str]


class BreakerState(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    # Open for a wrong key, a spent quota or a wrong name: waiting will not help.
    PAUSED = "paused"


@dataclass(frozen=True)
class QueueView:
    """The backlog includes what is in work or backing off. `paused` is an operator's doing."""

    backlog: int
    oldest_seconds: float
    paused: bool


class Waiting(NamedTuple):
    """How much there is of something, and the age of the oldest."""

    total: int
    oldest_seconds: float


class Overdue(NamedTuple):
    """What is older than the retention, and stays because nobody has seen to it."""

    results: int
    held: int
    # Redis can't count a part of a stream without reading it.
    dead_letters: bool


@dataclass(frozen=True)
class BreakerView:
    id: str
    # Its model and host, and the queues whose jobs call it.
    where: str
    queues: list[str]
    slots: int
    calls: int
    # For how long none of those calls has ended.
    silent_seconds: float
    state: BreakerState = BreakerState.CLOSED
    failure: Failure | None = None
    down_seconds: float = 0
    next_probe_seconds: float = 0
    # The server's words, where they answered a trivial request and so hold no user's text.
    said: str | None = None


@dataclass(frozen=True)
class Overview:
    # Redis's clock.
    time: float
    # The running totals, named as in counting.py.
    counts: dict[str, int]
    queues: dict[Queue, QueueView]
    priorities: dict[Priority, Waiting]
    # Jobs only: the input is not read yet. Work without a profile is under "".
    profiles: dict[str, Waiting]
    # By the servers' names.
    breakers: dict[str, BreakerView]
    tokens_today: int
    # Dead letters that Redis still has; `counts` has how many there ever were.
    dead_letters: int
    # Waits for a producer: a document's for a chunk, or a chunk's for the answer it asked for.
    documents_waiting: int
    # Failed and held chunks that can still be retried.
    parked: int
    # Those of them that wait for a review.
    held: Waiting
    overdue: Overdue
    # For each stream that holds up intake, the consumer group that is to blame.
    held_up: dict[str, str]
    workers: list[WorkerInfo]
    # Pools that keep dying, as their supervisors say.
    failing: list[WorkerInfo]
    redis: Condition

    def serving(self, queue: Queue) -> int:
        """How many live Celery pools consume this queue."""
        return sum(queue in worker.queues for worker in self.workers)


def read_overview(figures: list[Any], failing: list[WorkerInfo], redis: Condition) -> Overview:
    """From the reply of lua/overview.lua."""
    now, lanes, timeouts, servers, tokens, counts, paused, held_up, workers, *aside = figures
    dead, parked, held, overdue = aside
    routes = [Route.parse(name.decode()) for name, *_ in lanes]

    def waiting_in(part: Queue | Priority) -> Waiting:
        return total(
            lane
            for route, lane in zip(routes, lanes, strict=True)
            if part in (route.queue, lane[1].decode())
        )

    def waiting_for(profile: str | None) -> Waiting:
        return total(
            lane
            for route, lane in zip(routes, lanes, strict=True)
            if route.profile == profile and route.queue is not Queue.JUDGE
        )

    def total(chosen: Iterable[list[Any]]) -> Waiting:
        found = [(size, since or now) for *_, size, since in chosen]
        return Waiting(sum(size for size, _ in found), max(_seconds(at, now) for _, at in found))

    return Overview(
        time=now / 1000,
        counts={field.decode(): int(count) for field, count in pairs(counts).items()},
        queues={queue: QueueView(*waiting_in(queue), queue.encode() in paused) for queue in Queue},
        priorities={priority: waiting_in(priority) for priority in Priority},
        profiles={name or "": waiting_for(name) for name in {route.profile for route in routes}},
        breakers=_breakers(servers, now),
        tokens_today=tokens,
        dead_letters=dead,
        documents_waiting=timeouts,
        parked=parked,
        held=Waiting(held[0], _seconds(held[1], now)),
        overdue=Overdue(overdue[0], overdue[1], bool(overdue[2])),
        # Consumers choose their groups' names, which need not be UTF-8.
        held_up={s.decode(): shown(name) for s, name in pairs(held_up).items()},
        workers=sorted(WorkerInfo(*json.loads(worker)) for worker in workers),
        failing=failing,
        redis=redis,
    )


def _breakers(servers: list[list[Any]], now: int) -> dict[str, BreakerView]:
    found: dict[str, BreakerView] = {}
    for listed, flat, calls in servers:
        facts = json.loads(listed)
        view, other = _breaker(facts, pairs(flat), calls, now), found.get(facts["name"])
        if other:
            # Two pools call it; or it has two keys during a deploy, and the one in trouble counts.
            queues = sorted({*view.queues, *other.queues})
            view = replace(other if other.failure else view, queues=queues)
        found[facts["name"]] = view
    return dict(sorted(found.items(), key=lambda item: ("." in item[0], item[0])))


def _breaker(facts: dict[str, Any], fields: dict[bytes, Any], calls: int, now: int) -> BreakerView:
    silent = _seconds(fields.get(b"silent_since", now), now) if calls else 0
    view = BreakerView(facts["id"], facts["where"], facts["queues"], facts["slots"], calls, silent)
    if b"open_until" not in fields:
        return view
    failure = Failure(fields[b"failure"].decode())
    return replace(
        view,
        state=BreakerState.PAUSED if failure in NEEDS_A_PERSON else BreakerState.OPEN,
        failure=failure,
        down_seconds=_seconds(fields[b"down_since"], now),
        next_probe_seconds=_seconds(now, fields[b"open_until"]),
        said=fields.get(b"said", b"").decode() or None,
    )


def _seconds(start: bytes | int, end: bytes | int) -> float:
    return max(float(end) - float(start), 0) / 1000
