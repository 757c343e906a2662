"""One namespace on one Redis."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from sumgate.models.chunk import Priority
from sumgate.models.state import FORMAT, PLAIN_FORMAT
from sumgate.models.work import Change
from sumgate.settings.all import Settings
from sumgate.store import server
from sumgate.store.address import Address
from sumgate.store.changes import commit_arguments
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.database import Database, milliseconds
from sumgate.store.event_stream import Events
from sumgate.store.intake import Intake
from sumgate.store.jobs import Jobs
from sumgate.store.keys import SINK_GROUP_PREFIX, lane


class Pending(NamedTuple):
    """`timeouts` wait for a producer."""

    input: int
    jobs: int
    timeouts: int


class WorkerInfo(NamedTuple):
    name: str
    host: str
    queues: list[str]


class Trimmed(NamedTuple):
    """`lost` are events that a sink had not taken."""

    slow_group: str | None
    lost: int


class Store:
    def __init__(self, settings: Settings, *, as_worker: bool = False) -> None:
        """Only a worker raises the stored format, since that stops all workers of an older one."""
        written = FORMAT if as_worker else PLAIN_FORMAT
        self.settings = settings
        self.database = Database(Address(settings), settings.namespace, written)
        self.keys = self.database.keys
        self.intake = Intake(self.database, settings)
        self.jobs = Jobs(self.database, settings)
        self.events = Events(self.database, settings.lease_seconds)

    def commit(self, changes: Sequence[Change], read_from: Priority = Priority.NORMAL) -> list[int]:
        """Returns the places of the changes that were overtaken and have to be decided again.

        `read_from` is the lane of the input that has their entries.
        """
        arguments = commit_arguments(changes, self.settings)
        stream = lane(self.keys.input, read_from)
        return list(self.database.script("commit_batch", input=stream, **arguments))

    def pending(self) -> Pending:
        return Pending(*self.database.script("pending"))

    def expire_timeouts(self, *, due_only: bool = False) -> None:
        """End waits for producers: those that have lasted too long, or all of them now."""
        while self.database.script("expire", all=not due_only, limit=500):
            pass

    def trim(self, stream: str, *, early: bool = False) -> Trimmed:
        """With `early`, what every group has acknowledged goes before it is old."""
        more, dropped = True, 0
        while more:
            more, group, count = self.database.script(
                "trim",
                stream=stream,
                retention=milliseconds(self.settings.retention_seconds),
                max_unread=self.settings.max_unread,
                early=early,
                sink_prefix=SINK_GROUP_PREFIX,
                dropped=Count.EVENTS_DROPPED + SEPARATOR,
            )
            dropped += count
        return Trimmed(group and group.decode(errors="replace"), dropped)

    def announce(self, worker: WorkerInfo, seconds: float, *, failing: bool = False) -> None:
        """List a pool for this long: as alive, or as one that keeps dying."""
        listed = {"worker": json.dumps(worker), "ttl": milliseconds(seconds)}
        self.database.script("heartbeat", list=self._pools(failing), **listed)

    def workers(self, *, failing: bool = False) -> list[WorkerInfo]:
        listed = self.database.script("heartbeat", list=self._pools(failing))
        return sorted(WorkerInfo(*json.loads(worker)) for worker in listed)

    def _pools(self, failing: bool) -> str:
        return f"{self.keys.workers}:failing" if failing else self.keys.workers

    def check_format(self) -> None:
        server.check_format(self.database)

    def close(self) -> None:
        self.database.close()
