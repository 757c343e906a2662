"""The workers as a whole: who is alive and how each is set up, their queues, and pausing them."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from sumgate.decoding import shown
from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.work import Queue, Route, Server
from sumgate.policy.outages import LONG_WAIT_SECONDS, NEEDS_A_PERSON
from sumgate.store.database import StorePart, milliseconds, pairs
from sumgate.store.jobs import Routes
from sumgate.store.server import Condition, RedisServer

# For how long a worker's word holds that it consumes a route, and that it calls a server.
SERVED_SECONDS = 4
LISTED_SECONDS = 10
_HOUR = 3_600_000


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


class WorkerSetup(NamedTuple):
    fingerprints: dict[str, str]
    clock_ahead: float
    stdout_failure: str | None


class Pending(NamedTuple):
    """`timeouts` wait for a producer."""

    input: int
    jobs: int
    timeouts: int


class Fleet(StorePart):
    def overview(self) -> Overview:
        """It writes nothing, and its cost does not grow with the backlog."""
        keys, call, now = self._keys, self._call, self._database.now()
        lanes, timeouts = self._script("backlog")
        sums = defaultdict[tuple[str, str], Waiting](lambda: Waiting(0, 0))
        for name, priority, size, since in lanes:
            route, age = Route.parse(name.decode()), _seconds(since, now)
            parts = [("queue", route.queue), ("priority", priority.decode())]
            if route.queue is not Queue.JUDGE:
                parts.append(("profile", route.profile or ""))
            for part in parts:
                sums[part] = Waiting(sums[part].total + size, max(sums[part].oldest_seconds, age))
        paused, held_up = call("HKEYS", keys.paused), pairs(call("HGETALL", keys.held_up))
        queues = {it: QueueView(*sums["queue", it], it.encode() in paused) for it in Queue}
        breakers = self._breakers(now)
        # Verifying is optional, and shows only where it is set up or has been used.
        in_use = self._settings.has_verifier or queues[Queue.VERIFY].backlog
        if not (in_use or any(Queue.VERIFY in each.queues for each in breakers.values())):
            del queues[Queue.VERIFY]
        day, tokens = call("HMGET", keys.daily, "day", "tokens")
        old = max(now - int(call("HGET", keys.meta, "retention") or now), 0)
        _, held_since = call("ZRANGE", keys.held, 0, 0, "WITHSCORES") or (None, now)
        return Overview(
            time=now / 1000,
            counts=_counts(call("HGETALL", keys.counts)),
            queues=queues,
            priorities={priority: sums["priority", priority] for priority in Priority},
            profiles={name: it for (kind, name), it in sums.items() if kind == "profile"},
            breakers=breakers,
            tokens_today=int(tokens) if int(day or 0) == now // (24 * _HOUR) else 0,
            dead_letters=call("XLEN", keys.dead),
            documents_waiting=timeouts,
            parked=call("ZCARD", keys.parked),
            held=Waiting(call("ZCARD", keys.held), _seconds(held_since, now)),
            overdue=Overdue(
                results=call("ZCARD", keys.overdue),
                held=call("ZCOUNT", keys.held, "-inf", old),
                dead_letters=bool(call("XRANGE", keys.dead, "-", old, "COUNT", 1)),
            ),
            # Consumers choose their groups' names, which need not be UTF-8.
            held_up={stream.decode(): shown(group) for stream, group in held_up.items()},
            workers=self.workers(),
            failing=self.workers(failing=True),
            redis=RedisServer(self._database).condition(),
        )

    def hourly(self) -> list[dict[str, int]]:
        """How many chunks ended in each status, for each of 24 hours. The present one is last."""
        now = self._database.now() // _HOUR
        hours = (("HGETALL", f"{self._keys.hourly}{hour}") for hour in range(now - 23, now + 1))
        return list(map(_counts, self._database.call_all(hours)))

    def pending(self) -> Pending:
        lanes, timeouts = self._script("backlog")
        unread = sum(size for route, _, size, _ in lanes if route.decode() == Queue.JUDGE)
        return Pending(unread, sum(size for _, _, size, _ in lanes) - unread, timeouts)

    def pause(self, queue: Queue) -> bool:
        """False if it was paused already."""
        return bool(self._call("HSETNX", self._keys.paused, queue, 1))

    def resume(self, queue: Queue) -> tuple[bool, list[str]]:
        """Returns whether it was paused, and the names of the servers that are now tried again."""
        # A breaker that is merely open may be honouring a Retry-After. Only a long one is cut.
        stuck = {
            name: each.id
            for name, each in self._breakers(self._database.now()).items()
            if queue in each.queues
            and (each.state is BreakerState.PAUSED or each.next_probe_seconds > LONG_WAIT_SECONDS)
        }
        was_paused = self._call("HDEL", self._keys.paused, queue)
        self._script("resume", queue=queue, servers=list(stuck.values()))
        return bool(was_paused), list(stuck)

    def announce(self, worker: WorkerInfo, seconds: float, *, failing: bool = False) -> None:
        """Lists a pool for this long: as alive, or as one that keeps dying."""
        self._list(self._keys.failing if failing else self._keys.workers, worker, seconds)

    def workers(self, *, failing: bool = False) -> list[WorkerInfo]:
        key = self._keys.failing if failing else self._keys.workers
        listed = self._call("ZRANGEBYSCORE", key, f"({self._database.now()}", "+inf")
        return sorted(WorkerInfo(*json.loads(worker)) for worker in listed)

    def introduce(self, worker: WorkerInfo, setup: WorkerSetup, routes: Routes) -> None:
        """Tells the others how it is set up, which jobs it takes and whom it calls."""
        keys, lease = self._keys, milliseconds(self._settings.lease_seconds)
        # It outlasts any outage after which a heartbeat could come before it.
        commands = [("SET", keys.setup + worker.name, json.dumps(setup._asdict()), "PX", _HOUR)]
        callers = defaultdict[Server, set[Queue]](set)
        for route, server in routes.items():
            commands.append(("SET", f"{keys.able}{route}", "1", "PX", lease))
            if server and route.queue in worker.queues:
                commands.append(("SET", f"{keys.served}{route}", server.id, "EX", SERVED_SECONDS))
                callers[server].add(route.queue)
        self._database.call_all(commands)
        for it, queues in callers.items():
            facts = [it.name, it.id, it.where, sorted(queues), self._settings.max_concurrent_calls]
            self._list(keys.servers, facts, LISTED_SECONDS)

    def setups(self) -> dict[str, WorkerSetup]:
        """Of the live workers, by name."""
        names = [worker.name for worker in self.workers()]
        stored = self._database.call_all(("GET", self._keys.setup + name) for name in names)
        # A newer worker may say more.
        said = ((name, json.loads(text)) for name, text in zip(names, stored, strict=True) if text)
        return {name: WorkerSetup(*map(its.get, WorkerSetup._fields)) for name, its in said}

    def _list(self, key: str, member: object, seconds: float) -> None:
        """In a sorted set whose scores say until when."""
        now = self._database.now()
        add = ("ZADD", key, now + milliseconds(seconds), json.dumps(member))
        self._database.call_all([("ZREMRANGEBYSCORE", key, "-inf", now), add])

    def _breakers(self, now: int) -> dict[str, BreakerView]:
        found: dict[str, BreakerView] = {}
        for name, *facts in map(json.loads, self._call("ZRANGE", self._keys.servers, 0, -1)):
            view = self._breaker(facts, now)
            # Two pools call it; or it has two keys during a deploy, and the one in trouble counts.
            other = found.get(name, view)
            queues = sorted({*view.queues, *other.queues})
            found[name] = replace(other if other.failure else view, queues=queues)
        return dict(sorted(found.items(), key=lambda item: ("." in item[0], item[0])))

    def _breaker(self, facts: list[Any], now: int) -> BreakerView:
        server, where, queues, slots = facts
        fields = pairs(self._call("HGETALL", self._keys.breaker + server))
        calls = self._call("ZCOUNT", self._keys.calls + server, f"({now}", "+inf")
        silent = _seconds(fields.get(b"silent_since", now), now) if calls else 0
        view = BreakerView(server, where, queues, slots, calls, silent)
        if b"open_until" not in fields:
            return view
        failure = Failure(fields[b"failure"].decode())
        return replace(
            view,
            state=BreakerState.PAUSED if failure in NEEDS_A_PERSON else BreakerState.OPEN,
            failure=failure,
            down_seconds=_seconds(fields[b"down_since"], now),
            next_probe_seconds=_seconds(now, fields[b"open_until"]),
            said=fields[b"said"].decode() or None,
        )


def _counts(flat: list[bytes]) -> dict[str, int]:
    return {field.decode(): int(count) for field, count in pairs(flat).items()}


def _seconds(start: bytes | int, end: bytes | int) -> float:
    return max(float(end) - float(start), 0) / 1000
