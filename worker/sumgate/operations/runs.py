"""Following a run to its end, and cancelling one."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal, NamedTuple

from sumgate.intake.attribution import named_in
from sumgate.models.records import Cause, ChunkStatus, DocumentStatus
from sumgate.models.state import DocumentState
from sumgate.models.work import Claim, Queue
from sumgate.operations.chunks import change_all, unknown_run
from sumgate.policy import documents
from sumgate.store.operations import streams
from sumgate.store.operations.chunks import members
from sumgate.store.operations.runs import CANCELLED, mark_run, run_counts, seize_documents
from sumgate.store.overview import overview
from sumgate.store.store import Store

POLL_SECONDS = 0.25
FORGOTTEN = "forgotten"


@dataclass(frozen=True)
class Progress:
    run_id: str
    state: Literal["unknown", "running", "finished"]
    expected: int | None
    # By status, and "open" and "forgotten".
    chunks: dict[str, int]
    documents: dict[str, int]
    duplicates: int
    dead_letters: int
    cancelled: bool

    @property
    def received(self) -> int:
        """What counts toward `expected`. A duplicate does not: a producer may send all twice."""
        return sum(self.chunks.values()) + self.dead_letters

    @property
    def flawless(self) -> bool:
        flaws = (
            self.chunks[ChunkStatus.FAILED],
            self.chunks[ChunkStatus.HELD],
            self.documents[DocumentStatus.PARTIAL],
            self.documents[DocumentStatus.FAILED],
        )
        return not (any(flaws) or self.dead_letters or self.cancelled)


class RunWatch:
    """It reads each message of the input, and each dead letter, once at most."""

    def __init__(self, store: Store, run_id: str, expected: int | None = None) -> None:
        self._store = store
        self._run_id = run_id
        self._expected = expected
        self._input_passed = self._dead_passed = streams.START
        self._unread: str | None = None
        self._dead = 0

    def look(self) -> Progress:
        counts = run_counts(self._store, self._run_id)
        # A message moves from the list to the input to the counts, so they are read in that order.
        busy = bool(counts.get("open_documents")) or self.has_unread()
        self._count_dead()
        counts = run_counts(self._store, self._run_id)
        chunks = {name: counts.get(name, 0) for name in (*map(str, ChunkStatus), FORGOTTEN)}
        chunks["open"] = counts.get("chunks", 0) - sum(chunks.values())
        chunks[FORGOTTEN] += counts.get("forgotten_unread", 0)
        closed = {
            s: counts.get(f"documents_{s}", 0) for s in (*map(str, DocumentStatus), FORGOTTEN)
        }
        dead = max(self._dead, counts.get("dead_letters", 0))
        cancelled = CANCELLED in counts
        short = not cancelled and sum(chunks.values()) + dead < (self._expected or 0)
        state: Literal["unknown", "running", "finished"] = "finished"
        if not (counts or busy or dead):
            state = "unknown"
        elif busy or short or counts.get("open_documents"):
            state = "running"
        return Progress(
            run_id=self._run_id,
            state=state,
            expected=self._expected,
            chunks=chunks,
            documents=closed | {"open": counts.get("open_documents", 0)},
            duplicates=counts.get("duplicates", 0),
            dead_letters=dead,
            cancelled=cancelled,
        )

    def has_unread(self) -> bool:
        """Other runs' messages do not count: they may never stop coming."""
        database, stream = self._store.database, self._store.keys.input
        if self._unread and streams.holds(database, stream, self._unread, self._unread):
            return True
        if any(self._run_id in named_in({b"data": m}).runs for m in streams.Inbox(database)):
            return True
        for name, fields in streams.walk(database, stream, self._input_passed):
            self._input_passed = name
            if self._run_id in named_in(fields).runs:
                self._unread = name
                return True
        return False

    def _count_dead(self) -> None:
        """The run's own count lacks the messages that were no valid chunk."""
        stream = self._store.keys.dead
        for name, fields in streams.walk(self._store.database, stream, self._dead_passed):
            self._dead_passed = name
            self._dead += self._run_id in named_in(fields).runs


class Cancelled(NamedTuple):
    run_id: str
    chunks: int
    documents: int
    # Some of its messages are still in the input.
    unread: bool


def cancel(store: Store, run_id: str) -> Cancelled:
    """Workers end a cancelled run's jobs too, but not while a pause or a ceiling holds them."""
    watch = RunWatch(store, run_id)
    if not (watch.has_unread() or run_counts(store, run_id)):
        raise unknown_run(run_id)
    mark_run(store, run_id, CANCELLED)
    if watch.has_unread():
        _let_judges_catch_up(store)

    keys = store.keys
    waits = (keys.due + Queue.REGENERATE, keys.timeouts, keys.due + Queue.TRANSLATE)
    ended = change_all(
        store,
        _members(store, *waits),
        run_id,
        lambda state: state.status is None,
        lambda opened, now: opened.fail(Cause.CANCELLED, now),
    )
    chunks = sum(1 for _ in ended)
    closing = _members(store, keys.timeouts, keys.due + Queue.FINALIZE)
    closed = sum(_publish(store, claim) for claim in seize_documents(store, closing, run_id))
    return Cancelled(run_id, chunks, closed, watch.has_unread())


def _members(store: Store, *sorted_sets: str) -> Iterator[str]:
    return chain.from_iterable(members(store.database, name) for name in sorted_sets)


def _let_judges_catch_up(store: Store) -> None:
    """With the input as it is now, for as long as they are reading it."""
    database, keys = store.database, store.keys
    last = streams.last_id(database, keys.input)
    while last and streams.holds(database, keys.input, "-", last):
        fleet = overview(store)
        if not fleet.serving(Queue.JUDGE) or fleet.held_up or fleet.queues[Queue.JUDGE].paused:
            return
        time.sleep(POLL_SECONDS)


def _publish(store: Store, claim: Claim) -> bool:
    """False if a worker, a late chunk or `forget` came first."""
    state = claim.state
    if not isinstance(state, DocumentState):
        state = documents.gather(store.jobs.chunks(claim.job), claim.language, store.settings)
    if state is None:
        return False
    change = documents.DocumentChange(state, claim, store.settings).publish(time.time())
    return not store.commit([change])
