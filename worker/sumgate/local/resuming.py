"""A run on the state that an earlier one may have left in its folder."""

import json
import struct
import time
from collections.abc import Callable
from hashlib import blake2b
from pathlib import Path

from sumgate.client import Result
from sumgate.errors import SumgateError
from sumgate.files.reading import Message
from sumgate.models.records import Cause, ChunkStatus
from sumgate.models.work import JOB_QUEUES
from sumgate.operations.parked import Selection, retry
from sumgate.store import document_name, job_name
from sumgate.store.store import Store

# Causes that lie in the servers or the settings, which the user may have mended since.
_TRIED_AGAIN = frozenset({Cause.OUTAGE, Cause.NO_MODEL, Cause.NO_TRANSLATOR, Cause.UNKNOWN_PROFILE})
# An entry of `input.digests`: the digests of a chunk's job and of its message.
_ENTRY = struct.Struct("8s8s")


class Resumption:
    """All input is sent again, and Redis knows the duplicates. Make it before a worker starts.

    All results are given again too, but of each chunk and document only the one that stands.
    """

    def __init__(self, folder: str, store: Store, warn: Callable[[str], None]) -> None:
        # Documents that lack chunks are given last.
        self.kept_back: dict[tuple[str | None, str], Result] = {}
        self._store = store
        self._earlier_until = _order(store.results.last_id() or "0-0")
        if not store.server.is_empty():
            store.server.check_format()
            for queue in JOB_QUEUES:
                store.fleet.resume(queue)
            failed = Selection(frozenset({ChunkStatus.FAILED}), causes=_TRIED_AGAIN)
            again = sum(1 for _ in retry(store, failed, dry_run=False)[1])
            warn("resuming" + (f"; failed chunks to try again: {again:,}" if again else ""))
        self._digests = Path(folder, "input.digests").open("a+b", buffering=0)  # noqa: SIM115
        self._digests.truncate(self._digests.tell() // _ENTRY.size * _ENTRY.size)
        self._earlier = dict(_ENTRY.iter_unpack(Path(folder, "input.digests").read_bytes()))
        self._seen: set[bytes] = set()

    def close(self) -> None:
        self._digests.close()

    def finish_earlier_input(self) -> None:
        """Its dead letters are cleared, since the same lines will make them again."""
        while self._store.fleet.pending().input:
            time.sleep(0.05)
        self._store.dead.erase(name for name, _ in self._store.dead.walk())

    def refuse_if_edited(self, message: Message) -> None:
        """Redis would take an edited line for a duplicate. A dead letter may be mended."""
        job = _job_of(message)
        if job is None or (chunk := _digest(job.encode())) in self._seen:
            return
        self._seen.add(chunk)
        if (earlier := self._earlier.pop(chunk, None)) == (now := _digest(message.data)):
            return
        if earlier and any(self._store.documents.fetch([job])):
            changed = f"line {message.line}" if message.line else "the input or an option"
            raise SumgateError(
                f"--state: {changed} has changed since the run that the folder holds, so those"
                " results are out of date; name a new folder"
            )
        self._digests.write(_ENTRY.pack(chunk, now))

    def final(self, results: list[Result]) -> list[Result]:
        return [result for result in results if self._is_final(result)]

    def _is_final(self, result: Result) -> bool:
        record = result.record
        if record.type == "chunk":
            return record.cause not in _TRIED_AGAIN or _order(result.id) > self._earlier_until
        self.kept_back.pop((record.run_id, record.document_id), None)
        if record.type == "document" and record.missing:
            # A chunk that is tried again, or that comes only now, would revise it.
            self.kept_back[record.run_id, record.document_id] = result
        return record.type == "document" and not record.missing


def _order(entry_id: str) -> list[int]:
    return [int(part) for part in entry_id.split("-")]


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()


def _job_of(message: Message) -> str | None:
    """None for what will be a dead letter."""
    try:
        fields = json.loads(message.text)
        run_id = None if fields.get("run_id") is None else str(fields["run_id"])
        document = document_name(run_id, str(fields["document_id"]))
        return job_name(document, int(fields.get("chunk_index") or 0))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        return None
