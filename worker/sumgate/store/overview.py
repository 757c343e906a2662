"""The state of all workers' queues and circuit breakers: reading it, pausing and resuming."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.work import Gate, Queue
from sumgate.policy.outages import LONG_WAIT_SECONDS, NEEDS_A_PERSON
from sumgate.store.database import pairs
from sumgate.store.server import Condition, condition
from sumgate.store.store import Store, WorkerInfo

_DAY_MS = 86_400_000

# The servers that each queue may call. Only the workers know which of the two translates.
_GATES = {
    Queue.JUDGE: (),
    Queue.FINALIZE: (Gate.MODEL,),
    Queue.VERIFY: (Gate.VERIFIER,),
    Queue.TRANSLATE: (Gate.MODEL, Gate.TRANSLATOR),
    Queue.REGENERATE: (Gate.MODEL,),
}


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


@dataclass(frozen=True)
class BreakerView:
    state: BreakerState
    calls: int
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
    breakers: dict[Gate, BreakerView]
    tokens_today: int
    # Dead letters that Redis still has; `counts` has how many there ever were.
    dead_letters: int
    # Waits for a producer: a document's for a chunk, or a chunk's for the answer it asked for.
    documents_waiting: int
    # Failed and held chunks that can still be retried.
    parked: int
    # Those of them that wait for a review.
    held: Waiting
    # For each stream that holds up intake, the consumer group that is to blame.
    held_up: dict[str, str]
    workers: list[WorkerInfo]
    # Pools that keep dying, as their supervisors say.
    failing: list[WorkerInfo]
    redis: Condition

    def serving(self, queue: Queue) -> int:
        """How many live Celery pools consume this queue."""
        return sum(queue in worker.queues for worker in self.workers)


def overview(store: Store) -> Overview:
    """The figures are one atomic read, whose cost does not grow with the backlog."""
    now, lanes, gates, counts, paused, held_up, workers, dead, timeouts, parked, held = (
        store.database.script("overview", gates=list(Gate))
    )
    fields = {gate: pairs(flat) for gate, (flat, _) in zip(Gate, gates, strict=True)}
    spent = fields[Gate.MODEL]

    def waiting_in(part: Queue | Priority) -> Waiting:
        found = [(size, since or now) for *names, size, since in lanes if part.encode() in names]
        return Waiting(sum(size for size, _ in found), max(_seconds(at, now) for _, at in found))

    view = Overview(
        time=now / 1000,
        counts={field.decode(): int(count) for field, count in pairs(counts).items()},
        queues={queue: QueueView(*waiting_in(queue), queue.encode() in paused) for queue in Queue},
        priorities={priority: waiting_in(priority) for priority in Priority},
        breakers={
            gate: _breaker(fields[gate], calls, now)
            for gate, (_, calls) in zip(Gate, gates, strict=True)
        },
        tokens_today=int(spent[b"tokens"]) if int(spent.get(b"day", 0)) == now // _DAY_MS else 0,
        dead_letters=dead,
        documents_waiting=timeouts,
        parked=parked,
        held=Waiting(held[0], _seconds(held[1], now)),
        # Consumers choose their groups' names, which need not be UTF-8.
        held_up={s.decode(): name.decode(errors="replace") for s, name in pairs(held_up).items()},
        workers=sorted(WorkerInfo(*json.loads(worker)) for worker in workers),
        failing=store.workers(failing=True),
        redis=condition(store.database),
    )
    # Verifying is optional, and shows only where it is set up or has been used.
    in_use = store.settings.has_verifier or fields[Gate.VERIFIER]
    if not (in_use or view.queues[Queue.VERIFY].backlog):
        del view.queues[Queue.VERIFY], view.breakers[Gate.VERIFIER]
    return view


def _breaker(gate: dict[bytes, Any], calls: int, now: int) -> BreakerView:
    if b"open_until" not in gate:
        return BreakerView(BreakerState.CLOSED, calls)
    failure = Failure(gate[b"failure"].decode())
    return BreakerView(
        BreakerState.PAUSED if failure in NEEDS_A_PERSON else BreakerState.OPEN,
        calls,
        failure,
        down_seconds=_seconds(gate[b"down_since"], now),
        next_probe_seconds=_seconds(now, gate[b"open_until"]),
        said=gate.get(b"said", b"").decode() or None,
    )


def _seconds(start: bytes | int, end: bytes | int) -> float:
    return max(float(end) - float(start), 0) / 1000


def pause_queue(store: Store, queue: Queue) -> bool:
    """False if it was paused already."""
    return bool(store.database.call("HSETNX", store.keys.paused, queue.value, 1))


def resume_queue(store: Store, queue: Queue) -> tuple[bool, list[Gate]]:
    """Returns whether it was paused, and the breakers that now try their server again."""
    breakers = overview(store).breakers
    # A breaker that is merely open may be honouring a Retry-After. Only a long one is cut short.
    gates = [
        gate
        for gate, breaker in breakers.items()
        if gate in _GATES[queue]
        and (breaker.state is BreakerState.PAUSED or breaker.next_probe_seconds > LONG_WAIT_SECONDS)
    ]
    return bool(store.database.script("resume", queue=queue, gates=gates)), gates
