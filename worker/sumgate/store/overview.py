"""One look at all workers' queues and circuit breakers, as `status` and the metrics show it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.work import Queue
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
