"""A run on the state that an earlier one left in its folder."""

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from sumgate.client import Result
from sumgate.errors import SumgateError
from sumgate.files.reading import Message
from sumgate.local.feed import digest
from sumgate.local.state_folder import StateFolder
from sumgate.models.records import Cause, ChunkStatus
from sumgate.models.work import JOB_QUEUES
from sumgate.operations.parked import Selection, retry
from sumgate.store import document_name, job_name
from sumgate.store.fleet import Pending
from sumgate.store.store import Store
from sumgate.store.streams import START

# Causes that lie in the servers or the settings, which the user may have mended since.
_TRIED_AGAIN = frozenset({Cause.OUTAGE, Cause.NO_MODEL, Cause.NO_TRANSLATOR, Cause.UNKNOWN_PROFILE})
# The digests of a chunk's job and of its message.
_ENTRY = struct.Struct("8s8s")


class Resumption:
    """A run on an earlier one's state. All input is sent again, and Redis knows the duplicates.

    All results are given again too, but of each chunk and document only the one that stands.
    """

    def __init__(self, store: Store) -> None:
        self._dead = store.dead
        self._earlier_until = _order(store.results.last_id() or START)
        self._unsettled: dict[tuple[str | None, str], Result] = {}
        self._ready = False

    @classmethod
    def of(cls, store: Store, warn: Callable[[str], None]) -> "Resumption | None":
        """None for a state that holds nothing yet. Call it before a worker starts."""
        if store.server.is_empty():
            return None
        store.server.check_format()
        resumption = cls(store)
        for queue in JOB_QUEUES:
            store.fleet.resume(queue)
        failed = Selection(frozenset({ChunkStatus.FAILED}), causes=_TRIED_AGAIN)
        again = sum(1 for _ in retry(store, failed, dry_run=False)[1])
        warn("resuming" + (f"; failed chunks to try again: {again:,}" if again else ""))
        return resumption

    def is_ready(self, pending: Pending) -> bool:
        """For the input: once the earlier one's is judged, and its dead letters are cleared."""
        if not (self._ready or pending.input):
            self._dead.erase(name for name, _ in self._dead.walk(ids_only=True))
            self._ready = True
        return self._ready

    def final(self, results: list[Result]) -> list[Result]:
        return [result for result in results if self._is_final(result)]

    def kept_back(self) -> list[Result]:
        return list(self._unsettled.values())

    def _is_final(self, result: Result) -> bool:
        record = result.record
        if record.type == "forgotten":
            return False
        if record.type == "chunk":
            return record.cause not in _TRIED_AGAIN or _order(result.id) > self._earlier_until
        # A chunk that is tried again, or that comes only now, would revise it.
        self._unsettled[record.run_id, record.document_id] = result
        if not record.missing:
            del self._unsettled[record.run_id, record.document_id]
        return not record.missing


def _order(entry_id: str) -> list[int]:
    return [int(part) for part in entry_id.split("-")]


class KeptInput:
    """Notices that the input was edited since. Redis would take it for duplicates."""

    def __init__(self, file: IO[bytes], is_stored: Callable[[str], bool]) -> None:
        """`file` is open for reading and appending, without a buffer."""
        file.seek(0)
        entries = file.read()
        whole = len(entries) - len(entries) % _ENTRY.size
        file.truncate(whole)
        self._file = file
        self._is_stored = is_stored
        self._earlier = dict(_ENTRY.iter_unpack(entries[:whole]))
        self._seen: set[bytes] = set()

    def check(self, message: Message) -> None:
        """Raises if its chunk was judged as another message. A dead letter may be mended."""
        job = _job_of(message)
        if job is None or (chunk := digest(job.encode())) in self._seen:
            return
        self._seen.add(chunk)
        earlier, now = self._earlier.pop(chunk, None), digest(message.data)
        if earlier == now:
            return
        if earlier and self._is_stored(job):
            changed = f"line {message.line}" if message.line else "the input or an option"
            raise SumgateError(
                f"--state: {changed} has changed since the run that the folder holds, so those"
                " results are out of date; name a new folder"
            )
        self._file.write(_ENTRY.pack(chunk, now))


@contextmanager
def kept_input(state: StateFolder, store: Store) -> Iterator[KeptInput]:
    with (state.path / "input.digests").open("a+b", buffering=0) as file:
        yield KeptInput(file, lambda job: any(store.documents.fetch([job])))


def _job_of(message: Message) -> str | None:
    """None for what will be a dead letter."""
    try:
        fields = json.loads(message.text)
        run_id = None if fields.get("run_id") is None else str(fields["run_id"])
        document = document_name(run_id, str(fields["document_id"]))
        return job_name(document, int(fields.get("chunk_index") or 0))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return None
