"""Waiting for documents' records. One thread looks for all that a client waits for."""

import threading
import time
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager
from dataclasses import dataclass, field

from sumgate.errors import DeadLettered, DocumentForgotten, StoreUnavailable, SumgateError
from sumgate.models.records import DocumentRecord
from sumgate.store import document_name
from sumgate.store.results import DocumentEnd, Results

POLL_SECONDS = 0.02
# However many documents are awaited, Redis spends at most about a tenth of its time on them.
_REST_PER_LOOK = 9
_MAX_REST_SECONDS = 1


def record_at(results: Results, name: str, ending: DocumentEnd) -> DocumentRecord | None:
    """Raises `DeadLettered`."""
    record = results.record(name) if ending.closed else None
    if ending.dead:
        raise DeadLettered(*ending.dead, record)
    return record


@dataclass(eq=False)
class Awaited:
    """One caller's wait. The futures only signal; what was found is in the other fields."""

    name: str
    looked: futures.Future[None] = field(default_factory=futures.Future)
    ended: futures.Future[None] = field(default_factory=futures.Future)
    first: DocumentEnd | None = None
    record: DocumentRecord | None = None
    # Why it ended without a record; while it goes on, why the last look failed.
    error: Exception | None = None


class Waits:
    """The thread takes one connection, and ends with the last wait."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._lock = threading.Lock()
        self._awaited: set[Awaited] = set()
        self._thread: threading.Thread | None = None
        self._closing = False

    @contextmanager
    def watching(self, run_id: str | None, document_id: str) -> Iterator[Awaited]:
        awaited = Awaited(document_name(run_id, document_id))
        with self._lock:
            self._awaited.add(awaited)
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="sumgate-waits", daemon=True)
                self._thread.start()
        try:
            yield awaited
        finally:
            with self._lock:
                self._awaited.discard(awaited)

    def close(self) -> None:
        """Ends the waits that are under way, with an error."""
        self._closing = True
        if thread := self._thread:
            thread.join()
        self._closing = False

    def _run(self) -> None:
        while batch := self._unfinished():
            rest = POLL_SECONDS
            try:
                rest = min(max(rest, self._look(batch) * _REST_PER_LOOK), _MAX_REST_SECONDS)
            except Exception as error:
                for awaited in (each for each in batch if not each.ended.done()):
                    awaited.error = error
                    if not isinstance(error, StoreUnavailable):
                        awaited.ended.set_result(None)
            for awaited in (each for each in batch if not each.looked.done()):
                awaited.looked.set_result(None)
            time.sleep(rest)

    def _unfinished(self) -> list[Awaited]:
        with self._lock:
            batch = [awaited for awaited in self._awaited if not awaited.ended.done()]
            if not batch:
                self._thread = None
            return batch

    def _look(self, batch: list[Awaited]) -> float:
        """Returns how long it took to ask Redis about them."""
        if self._closing:
            raise SumgateError("the client was closed during the wait")
        started = time.monotonic()
        found = list(self._results.endings(awaited.name for awaited in batch))
        seconds = time.monotonic() - started
        for awaited, ending in zip(batch, found, strict=True):
            awaited.first, awaited.error = awaited.first or ending, None
            try:
                awaited.record = record_at(self._results, awaited.name, ending)
            except DeadLettered as error:
                awaited.error = error
            if ending.forgotten not in (None, awaited.first.forgotten):
                awaited.error = DocumentForgotten("the document was forgotten during the wait")
            if awaited.record or awaited.error:
                awaited.ended.set_result(None)
        return seconds
