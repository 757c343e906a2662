"""How one document has ended, found by its name and not by reading the output."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sumgate import jsontext
from sumgate.models.records import DocumentRecord
from sumgate.models.work import Entry
from sumgate.policy.documents import record_of_single
from sumgate.store.damage import Damaged, decoding
from sumgate.store.database import Database, milliseconds, pairs
from sumgate.store.keys import document_name, lane
from sumgate.store.lookup import fetch
from sumgate.store.store import Store
from sumgate.store.streams import Stream, pages


class Ending(NamedTuple):
    closed: bool
    # When it was last forgotten, on Redis's clock.
    forgotten: bytes | None
    # The id and the error of a dead letter that no later message has made good.
    dead: tuple[str, str] | None


def endings(database: Database, names: Iterable[str]) -> Iterator[Ending]:
    for page in pages(names):
        for closed, forgotten, letter, error in database.script("endings", documents=page):
            yield Ending(bool(closed), forgotten, letter and (letter.decode(), error.decode()))


def standing_record(database: Database, name: str) -> DocumentRecord | None:
    """None if the document is unknown or open."""
    status, count, revision, stored = database.call(
        "HMGET", database.keys.document + name, "status", "count", "revision", "record"
    )
    if status is None:
        return None if count else _late_record(database, name)
    if int(count) == 1:
        for chunk in chain.from_iterable(fetch(database, [f"{name}:0"])):
            return record_of_single(chunk.state) if chunk.state.status else None
    elif stored:
        with suppress(Damaged), decoding("the record", stored) as text:
            record = DocumentRecord.model_validate(jsontext.loads(text))
            if record.revision == int(revision):
                return record
    return _from_output(database, name)


def _late_record(database: Database, name: str) -> DocumentRecord | None:
    """Of a document that has expired before anyone read it."""
    data = database.script("late_result", document=name)
    if data and data.startswith(b'{"type":"document"'):
        record = DocumentRecord.model_validate(jsontext.loads(data))
        return None if record.forgotten else record
    return None


def _from_output(database: Database, name: str) -> DocumentRecord | None:
    """For a record that is damaged, or that a worker of 0.1.0 has left nowhere else."""
    last = None
    for _, fields in Stream(database, database.keys.output).walk():
        if fields[b"data"].startswith(b'{"type":"document"'):
            record = DocumentRecord.model_validate(jsontext.loads(fields[b"data"]))
            if document_name(record.run_id, record.document_id) == name:
                last = record
    return last


def outline(database: Database, entry: Entry) -> dict[bytes, bytes]:
    """Enough of an input entry to find its ids in, however large it is."""
    stream = lane(database.keys.input, entry.priority)
    return pairs(database.script("outline", stream=stream, id=entry.id))


def note_forgotten(store: Store, name: str) -> None:
    """For the retention, late answers for this document are dropped."""
    retention = milliseconds(store.settings.retention_seconds)
    store.database.script("note_forgotten", document=name, retention=retention)


def next_revision(store: Store, name: str, above: int) -> int:
    """For the notice that a document is forgotten. Nothing else will have it."""
    retention = milliseconds(store.settings.retention_seconds)
    arguments = {"document": name, "retention": retention, "above": above}
    return int(store.database.script("note_forgotten", **arguments))


def was_forgotten(database: Database, name: str) -> bool:
    return bool(database.call("HEXISTS", database.keys.notes + name, "forgotten"))


def announce(database: Database, record: DocumentRecord) -> None:
    database.script("announce", record=jsontext.dumps(record.model_dump()))
