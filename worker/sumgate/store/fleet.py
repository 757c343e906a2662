"""The workers as a whole: who is alive and how each is set up, their queues, and pausing them."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from sumgate.models.work import Queue, Route, Server
from sumgate.policy.outages import LONG_WAIT_SECONDS
from sumgate.store.database import Database, milliseconds, pairs
from sumgate.store.overview import BreakerState, Overview, WorkerInfo, read_overview
from sumgate.store.server import RedisServer

# For how long a worker's word holds that it consumes a route, and that it calls a server.
SERVED_SECONDS = 4
LISTED_SECONDS = 10
# Longer than any outage after which a heartbeat could come before it.
SETUP_SECONDS = 3600


class WorkerSetup(NamedTuple):
    fingerprints: dict[str, str]
    clock_ahead: float
    stdout_failure: str | None


class Pending(NamedTuple):
    """`timeouts` wait for a producer."""

    input: int
    jobs: int
    timeouts: int


class Fleet:
    def __init__(self, database: Database, server: RedisServer) -> None:
        self._database = database
        self._server = server
        self._keys = database.keys

    def overview(self) -> Overview:
        """The figures are one atomic read, whose cost does not grow with the backlog."""
        figures = self._database.script("overview")
        view = read_overview(figures, self.workers(failing=True), self._server.condition())
        # Verifying is optional, and shows only where it is set up or has been used.
        in_use = self._database.settings.has_verifier or any(
            Queue.VERIFY in breaker.queues for breaker in view.breakers.values()
        )
        if not (in_use or view.queues[Queue.VERIFY].backlog):
            del view.queues[Queue.VERIFY]
        return view

    def hourly(self) -> list[dict[str, int]]:
        """How many chunks ended in each status, for each of 24 hours. The present one is last."""
        now = self._database.now() // 3_600_000
        hours = (("HGETALL", f"{self._keys.hourly}{hour}") for hour in range(now - 23, now + 1))
        return [
            {status.decode(): int(count) for status, count in pairs(counts).items()}
            for counts in self._database.call_all(hours)
        ]

    def pending(self) -> Pending:
        _, lanes, timeouts, *_ = self._database.script("overview")
        unread = sum(size for route, _, size, _ in lanes if route.decode() == Queue.JUDGE)
        return Pending(unread, sum(size for _, _, size, _ in lanes) - unread, timeouts)

    def pause(self, queue: Queue) -> bool:
        """False if it was paused already."""
        return bool(self._database.call("HSETNX", self._keys.paused, queue.value, 1))

    def resume(self, queue: Queue) -> tuple[bool, list[str]]:
        """Returns whether it was paused, and the names of the servers that are now tried again."""
        # A breaker that is merely open may be honouring a Retry-After. Only a long one is cut.
        stuck = {
            name: each.id
            for name, each in self.overview().breakers.items()
            if queue in each.queues
            and (each.state is BreakerState.PAUSED or each.next_probe_seconds > LONG_WAIT_SECONDS)
        }
        was_paused = self._database.script("resume", queue=queue, servers=list(stuck.values()))
        return bool(was_paused), list(stuck)

    def announce(self, worker: WorkerInfo, seconds: float, *, failing: bool = False) -> None:
        """Lists a pool for this long: as alive, or as one that keeps dying."""
        self._list(self._keys.failing if failing else self._keys.workers, worker, seconds)

    def workers(self, *, failing: bool = False) -> list[WorkerInfo]:
        key = self._keys.failing if failing else self._keys.workers
        listed = self._database.call("ZRANGEBYSCORE", key, f"({self._database.now()}", "+inf")
        return sorted(WorkerInfo(*json.loads(worker)) for worker in listed)

    def offer(self, routes: Mapping[Route, Server | None]) -> None:
        """Tells the other workers, and `status`, which jobs this one takes and whom it calls."""
        keys, settings, commands = self._keys, self._database.settings, list[tuple[object, ...]]()
        callers: dict[Server, set[Queue]] = {}
        for route, server in routes.items():
            lease = milliseconds(settings.lease_seconds)
            commands.append(("SET", f"{keys.able}{route}", 1, "PX", lease))
            if server:
                commands.append(("SET", f"{keys.served}{route}", server.id, "EX", SERVED_SECONDS))
                callers.setdefault(server, set()).add(route.queue)
        self._database.call_all(commands)
        for server, queues in callers.items():
            facts = {"queues": sorted(queues), "slots": settings.max_concurrent_calls}
            self._list(keys.servers, server._asdict() | facts, LISTED_SECONDS)

    def publish(self, worker: WorkerInfo, setup: WorkerSetup) -> None:
        key = self._keys.setup + worker.name
        self._database.call("SET", key, json.dumps(setup._asdict()), "EX", SETUP_SECONDS)

    def setups(self) -> dict[str, WorkerSetup]:
        """Of the live workers, by name."""
        names = [worker.name for worker in self.workers()]
        stored = self._database.call_all(("GET", self._keys.setup + name) for name in names)
        return {name: _setup(text) for name, text in zip(names, stored, strict=True) if text}

    def _list(self, key: str, member: object, seconds: float) -> None:
        """In a sorted set whose scores say until when."""
        now = self._database.now()
        add = ("ZADD", key, now + milliseconds(seconds), json.dumps(member))
        self._database.call_all([("ZREMRANGEBYSCORE", key, "-inf", now), add])


def _setup(text: bytes) -> WorkerSetup:
    # A newer worker may say more.
    fields = json.loads(text)
    return WorkerSetup(*(fields[name] for name in WorkerSetup._fields))
