"""Following a run to its end, and cancelling one."""

import time
from collections.abc import Callable
from functools import cache, partial

from sumgate import clock
from sumgate.errors import SettingsError
from sumgate.models.records import Cause, ChunkStatus, DocumentStatus
from sumgate.models.work import ClaimedJob, Queue
from sumgate.operations.fleet import rules_unlike_the_workers
from sumgate.operations.parked import change_all, unknown_run
from sumgate.operations.wording import Row
from sumgate.policy.documents import Closing
from sumgate.policy.news import Stopped
from sumgate.policy.parsing import named_in
from sumgate.policy.transitions import advance
from sumgate.profiles import Profiles
from sumgate.rules.rulebook import Rulebook
from sumgate.store.counting import CANCELLED, FORGOTTEN_UNREAD
from sumgate.store.store import Store
from sumgate.store.streams import START, Stream

POLL_SECONDS = 0.25
FORGOTTEN = "forgotten"


class RunWatch:
    """Polls a run's progress. It keeps its place in the streams, so no entry is read twice."""

    def __init__(self, store: Store, run_id: str, expected: int | None = None) -> None:
        self._store, self._run_id, self._expected = store, run_id, expected
        self._input_passed: dict[Stream, str] = {}
        self._dead, self._dead_passed = 0, START
        self._unread: tuple[Stream, str] | None = None

    def look(self) -> Row:
        """Its `state` is unknown, running or finished. Duplicates do not count as expected."""
        counts = self._store.runs.counts(self._run_id)
        # Messages move from inbox to input to counts. Read in that order, none is missed.
        busy = bool(counts.get("open_documents")) or self.has_unread()
        # The stored count of dead letters lacks those that could not be parsed as a chunk.
        for name, fields in self._store.dead.walk(self._dead_passed):
            self._dead_passed = name
            self._dead += self._run_id in named_in(fields).runs
        counts = self._store.runs.counts(self._run_id)
        chunks = {name: counts.get(name, 0) for name in (*ChunkStatus, FORGOTTEN)}
        chunks["open"] = counts.get("chunks", 0) - sum(chunks.values())
        chunks[FORGOTTEN] += counts.get(FORGOTTEN_UNREAD, 0)
        closed = {it: counts.get(f"documents_{it}", 0) for it in (*DocumentStatus, FORGOTTEN)}
        dead = max(self._dead, counts.get("dead_letters", 0))
        cancelled = CANCELLED in counts
        short = not cancelled and sum(chunks.values()) + dead < (self._expected or 0)
        running = busy or short or counts.get("open_documents")
        state = "running" if running else "finished"
        return {
            "run_id": self._run_id,
            "state": state if counts or busy or dead else "unknown",
            "expected": self._expected,
            "chunks": chunks,
            "documents": closed | {"open": counts.get("open_documents", 0)},
            "duplicates": counts.get("duplicates", 0),
            "dead_letters": dead,
            "cancelled": cancelled,
        }

    def has_unread(self) -> bool:
        """Whether a message of this run still waits to be judged."""
        if self._unread and self._unread[0].get(self._unread[1]):
            return True
        for stream, (name, fields) in self._store.intake.unread(self._input_passed):
            if self._run_id in named_in(fields).runs:
                self._unread = stream, name
                return True
        return False


def is_flawed(run: Row) -> bool:
    chunks, documents = run["chunks"], run["documents"]
    flaws = chunks["failed"], chunks["held"], documents["partial"], documents["failed"]
    return any((*flaws, run["dead_letters"], run["cancelled"]))


def cancel(store: Store, run_id: str) -> Row:
    """Marks the run as cancelled, fails its waiting chunks and publishes its documents.

    Workers would end these jobs too, but not while their queue is paused or rate-limited.
    """
    watch = RunWatch(store, run_id)
    if not (watch.has_unread() or store.runs.counts(run_id)):
        raise unknown_run(run_id)
    store.runs.mark(run_id, CANCELLED)
    if watch.has_unread():
        _let_judges_catch_up(store)
    jobs, news = store.jobs.waiting(), Stopped(Cause.CANCELLED)
    ended = change_all(store, jobs, run_id, lambda state: state.status is None, news)
    chunks = sum(1 for _ in ended)
    rules_of = cache(partial(_workers_rules, store))
    closed = sum(_publish(store, claim, rules_of) for claim in store.jobs.seize_documents(run_id))
    return {"run_id": run_id, "chunks": chunks, "documents": closed, "unread": watch.has_unread()}


def _let_judges_catch_up(store: Store) -> None:
    """Waits until all that is in the input now has been judged, unless nobody is judging."""
    ends = {stream: stream.last_id() for stream in store.intake.streams}
    while any(last and stream.has_any_up_to(last) for stream, last in ends.items()):
        fleet = store.fleet.overview()
        if not fleet.serving(Queue.JUDGE) or fleet.held_up or fleet.queues[Queue.JUDGE].paused:
            return
        time.sleep(POLL_SECONDS)


def _workers_rules(store: Store, profile: str | None) -> Rulebook | None:
    """None if our settings cannot be used, or are plainly not the workers'."""
    try:
        profiles = Profiles(store.settings)
    except SettingsError:
        return None
    if profile not in profiles or rules_unlike_the_workers(store, profile):
        return None
    return profiles[profile].rulebook


def _publish(
    store: Store, claim: ClaimedJob, rules_of: Callable[[str | None], Rulebook | None]
) -> bool:
    """False if a worker, a late chunk or `forget` came first."""
    closing = Closing.of_claim(claim, store.jobs.closing(claim.job), store.settings)
    if closing is None:
        return False
    # Its profile is known only now that it has been read.
    rules = rules_of(closing.state.profile)
    closing = Closing(closing.state, closing.stored, store.settings, rules)
    change = advance(closing, Stopped(Cause.CANCELLED), store.settings, clock.now(), claim.fence)
    return not store.commit([change])
