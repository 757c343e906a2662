"""Finding stored chunks and documents for an operator's command, and removing a document."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from sumgate.models.records import DocumentStatus
from sumgate.models.state import ChunkState, DocumentState
from sumgate.store.changes import chunk_state, document_state
from sumgate.store.damage import Damaged
from sumgate.store.database import Database, milliseconds
from sumgate.store.keys import DOCUMENT_SLOT, document_name, run_name
from sumgate.store.store import Store
from sumgate.store.streams import PAGE_BYTES, PAGE_ENTRIES, pages

log = logging.getLogger(__name__)

_SCANNED_KEYS = 2000
_STANDINGS_AT_ONCE = 1000


class StoredChunk(NamedTuple):
    """`job` is its name in Redis, and `cancelled` says that its run is."""

    job: str
    state: ChunkState
    version: str
    cancelled: bool


class StoredDocument(NamedTuple):
    run_id: str | None
    document_id: str
    chunk_count: int
    arrived: int
    language: str | None
    # None while it is open.
    status: DocumentStatus | None
    revision: int

    @property
    def name(self) -> str:
        return document_name(self.run_id, self.document_id)

    def jobs(self, chunk_index: int | None = None) -> Iterator[str]:
        """The names under which `fetch` finds all its chunks, or one of them."""
        indexes = range(self.chunk_count) if chunk_index is None else [chunk_index]
        name = self.name
        return (f"{name}:{index}" for index in indexes)


def pass_over(job: str, damage: Damaged) -> None:
    """For those who only read. Where no logging is set up, this goes to standard error."""
    log.warning("sumgate: passed over %s: %s", job, damage)


def refuse(_job: str, damage: Damaged) -> None:
    """For those who asked for this very chunk."""
    raise damage


def fetch(
    database: Database,
    jobs: Iterable[str],
    run_id: str | None = None,
    damaged: Callable[[str, Damaged], None] = pass_over,
) -> Iterator[list[StoredChunk]]:
    """These jobs' chunks, a page at a time. Leaves out missing ones, and those of other runs."""
    run = None if run_id is None else run_name(run_id)
    for left in pages(jobs):
        while left:
            seen, found = database.script("fetch", jobs=left, run=run, max_bytes=PAGE_BYTES)
            left = left[seen:]
            page = []
            for fields in found:
                try:
                    page.append(_chunk(*fields))
                except Damaged as damage:
                    damaged(fields[0].decode(), damage)
            yield page


def standings(database: Database, document: StoredDocument) -> list[str]:
    """For each chunk its status, "open" or "missing". It is quick, since no state is read."""
    found: list[str] = []
    for first in range(0, document.chunk_count, _STANDINGS_AT_ONCE):
        last = min(first + _STANDINGS_AT_ONCE, document.chunk_count) - 1
        words = database.script("standings", document=document.name, first=first, last=last)
        found += words.decode().split()
    return found


def parked_jobs(database: Database) -> Iterator[str]:
    """The failed and held chunks."""
    return _oldest_first(database, database.keys.parked)


def held_jobs(database: Database) -> Iterator[str]:
    """The held chunks; with the failed ones, until a worker has listed those of format 1."""
    listed = database.call("HEXISTS", database.keys.meta, "upgraded")
    return _oldest_first(database, database.keys.held if listed else database.keys.parked)


def _oldest_first(database: Database, jobs: str) -> Iterator[str]:
    """Those that are added meanwhile are left out."""
    newest = database.call("ZRANGE", jobs, -1, -1, "WITHSCORES")
    start = b"-inf"
    while newest and (
        ahead := database.call(
            "ZRANGEBYSCORE", jobs, start, newest[1], "WITHSCORES", "LIMIT", 0, PAGE_ENTRIES
        )
    ):
        # One commit's chunks share a score, and a page must not end among them.
        yield from map(bytes.decode, database.call("ZRANGEBYSCORE", jobs, start, ahead[-1]))
        start = b"(" + ahead[-1]


def members(database: Database, sorted_set: str) -> Iterator[str]:
    """Gives every job that stays in the set at least once, even if its score changes."""
    for found in _scan(database, ("ZSCAN", sorted_set), ("COUNT", PAGE_ENTRIES)):
        yield from map(bytes.decode, found[::2])


def read_document(
    database: Database, run_id: str | None, document_id: str
) -> StoredDocument | None:
    key = database.keys.document + document_name(run_id, document_id)
    count, arrived, language, status, revision = database.call(
        "HMGET", key, "count", "arrived", "language", "status", "revision"
    )
    if count is None:
        return None
    return StoredDocument(
        run_id=run_id,
        document_id=document_id,
        chunk_count=int(count),
        arrived=int(arrived),
        language=language and language.decode(),
        status=status and DocumentStatus(status.decode()),
        revision=int(revision or 0),
    )


def closing_state(database: Database, job: str) -> DocumentState | None:
    """The state of a document's last steps, such as writing its title. None before they begin.

    None too if it is damaged: it can be made again from the chunks.
    """
    name = job.partition(":")[0]
    stored = database.call("HGET", database.keys.document + name, f"s:{DOCUMENT_SLOT}")
    try:
        return document_state(stored) if stored else None
    except Damaged as damage:
        pass_over(f"{name}:{DOCUMENT_SLOT}", damage)
        return None


def document_names(database: Database) -> Iterator[str]:
    """Nothing lists the documents, so it goes through Redis's keys."""
    prefix = database.keys.document
    pattern = prefix + "[0-9a-f]" * len(document_name(None, ""))
    for found in _scan(database, ("SCAN",), ("MATCH", pattern, "COUNT", _SCANNED_KEYS)):
        yield from (key.decode().removeprefix(prefix) for key in found)


def runs_with(database: Database, document_id: str) -> set[str]:
    """The runs that have this document. Nothing lists them, so it goes through Redis's keys."""
    keys = database.keys
    runs = set()
    # A namespace such as "a:run" has keys that begin like the runs of namespace "a".
    pattern = keys.run + "[0-9a-f]" * len(run_name(""))
    for found in _scan(database, ("SCAN",), ("MATCH", pattern, "COUNT", _SCANNED_KEYS)):
        ids = [raw.decode() for raw in database.call_all(("HGET", k, "id") for k in found) if raw]
        stored = database.call_all(
            ("EXISTS", keys.document + document_name(run_id, document_id)) for run_id in ids
        )
        runs |= {run_id for run_id, there in zip(ids, stored, strict=True) if there}
    return runs


def remove_document(store: Store, document: StoredDocument) -> int:
    """Deletes its state and its jobs. Returns how many chunks it had."""
    arguments = {
        "document": document.name,
        "limit": PAGE_ENTRIES,
        "retention": milliseconds(store.settings.retention_seconds),
    }
    count, arrived = store.database.script("forget", **arguments, first=0)
    for first in range(PAGE_ENTRIES, count, PAGE_ENTRIES):
        store.database.script("forget", **arguments, first=first)
    return int(arrived)


def _chunk(
    job: bytes, stored: bytes, version: bytes, language: bytes | None, cancelled: int
) -> StoredChunk:
    state = chunk_state(stored)
    if state.status is None and language and not state.is_written:
        # The document may have got its target since this chunk came.
        state.language = language.decode()
    return StoredChunk(job.decode(), state, version.decode(), bool(cancelled))


def _scan(
    database: Database, command: tuple[str, ...], options: tuple[object, ...]
) -> Iterator[list[bytes]]:
    cursor = None
    while cursor != b"0":
        cursor, found = database.call(*command, cursor or 0, *options)
        yield found
