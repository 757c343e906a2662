"""Measuring how fast finished work fills Redis: chunks a second, and the bytes that each keeps."""

from typing import Any, NamedTuple

from sumgate import jsontext
from sumgate.errors import StoreError, StoreUnavailable
from sumgate.models.records import ChunkStatus
from sumgate.models.work import seconds_of
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.database import Database, StreamEntry, entries, milliseconds
from sumgate.store.keys import document_name

# The pace is taken over one to two of these, or since the first worker started.
PACE_SECONDS = 1800
# Several of a judge's batches, unless the records are very large.
SAMPLE_RECORDS = 2000
SAMPLE_BYTES = 16 * 2**20
_PAGE = 20


class Growth(NamedTuple):
    chunks_a_second: float
    bytes_a_chunk: float
    # The age of the oldest finished work. Until it is the retention, nothing expires.
    kept_seconds: float


def mark_pace(database: Database) -> None:
    _pace(database, mark=True)


def measure(database: Database) -> Growth | None:
    """None without recent work to go by, or if MEMORY USAGE is not allowed."""
    chunks, span = _pace(database, mark=False) or (0, 0)
    if chunks <= 0 or span <= 0:
        return None
    try:
        each = _bytes_a_chunk(database)
    except StoreUnavailable:
        raise
    except StoreError:
        return None
    oldest = entries(database.call("XRANGE", database.keys.events, "-", "+", "COUNT", 1))
    if not (each and oldest):
        return None
    age = int(database.call("TIME")[0]) - seconds_of(oldest[0][0])
    return Growth(chunks / span * 1000, each, max(age, 0))


def _pace(database: Database, *, mark: bool) -> Any:
    fields = [Count.CHUNKS + SEPARATOR + status for status in ChunkStatus]
    return database.script("pace", fields=fields, window=milliseconds(PACE_SECONDS), mark=mark)


def _bytes_a_chunk(database: Database) -> float | None:
    """Of the latest results: their records, the events of the same time, and their documents."""
    keys = database.keys
    results = _latest(database, keys.output, "-", SAMPLE_RECORDS)
    records: list[Any] = [jsontext.loads(fields[b"data"]) for _, fields in results]
    chunks = [record for record in records if record.get("type") == "chunk"]
    if not chunks:
        return None
    events = _latest(database, keys.events, results[-1][0].partition("-")[0], 10 * SAMPLE_RECORDS)
    names = {document_name(c.get("run_id"), c["document_id"]) for c in chunks}
    asked = (
        command
        for name in names
        for command in (
            ("MEMORY", "USAGE", keys.document + name, "SAMPLES", 100),
            ("HGET", keys.document + name, "arrived"),
        )
    )
    replies = database.call_all(asked)
    held, arrived = (sum(int(n or 0) for n in replies[part::2]) for part in (0, 1))
    # Small entries leave much of their memory unused, so their lengths would say too little.
    usage = [("MEMORY", "USAGE", keys.output, "SAMPLES", 100), ("XLEN", keys.output)]
    output, length = (int(n or 1) for n in database.call_all(usage))
    return (len(results) * output / length + _bytes(events)) / len(chunks) + held / max(arrived, 1)


def _latest(database: Database, stream: str, since: str, most: int) -> list[StreamEntry]:
    """Newest first."""
    found: list[StreamEntry] = []
    before, size = "+", 0
    while len(found) < most and size < SAMPLE_BYTES:
        page = entries(database.call("XREVRANGE", stream, before, since, "COUNT", _PAGE))
        if not page:
            break
        found += page
        before, size = "(" + page[-1][0], size + _bytes(page)
    return found


def _bytes(found: list[StreamEntry]) -> int:
    return sum(len(value) for _, fields in found for value in fields.values())
