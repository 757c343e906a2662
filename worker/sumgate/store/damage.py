"""What sumgate has stored and cannot decode becomes a dead letter, so that it holds up nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from sumgate import clock, jsontext
from sumgate.errors import SumgateError
from sumgate.policy import events
from sumgate.policy.attribution import place_in
from sumgate.settings.worker import WorkerSettings
from sumgate.store.counting import Count
from sumgate.store.database import Database, milliseconds
from sumgate.store.keys import DOCUMENT_SLOT, document_name
from sumgate.store.packing import salvage, unpack


class Damaged(SumgateError):
    """Its message quotes nothing of `stored`, which may hold users' text."""

    def __init__(self, what: str, stored: bytes, fault: Exception) -> None:
        super().__init__(f"{what} does not decode ({type(fault).__name__})")
        self.stored = stored


@contextmanager
def decoding(what: str, stored: bytes) -> Iterator[bytes]:
    """Gives the JSON. Raises `Damaged` if there is none, or if the block can't read it."""
    try:
        yield unpack(stored)
    except (ValueError, RecursionError) as fault:
        raise Damaged(what, stored, fault) from None


def bury_state(database: Database, settings: WorkerSettings, job: str, damage: Damaged) -> None:
    name, _, slot = job.partition(":")
    text = salvage(damage.stored)
    about: dict[str, Any] = {"chunk_index": None if slot == DOCUMENT_SLOT else int(slot)}
    place = place_in({b"data": text})
    # The ids may be what is damaged.
    if place and document_name(place.run_id, place.document_id) == name:
        about |= {"run_id": place.run_id, "document_id": place.document_id}
    database.script(
        "bury_state",
        job=job,
        stored=damage.stored,
        retention=milliseconds(settings.retention_seconds),
        **_letter(job, text, damage, about),
    )


def bury_events(database: Database, entry_id: str, damage: Damaged) -> None:
    letter = _letter(entry_id, salvage(damage.stored), damage, {})
    database.script("bury_events", id=entry_id, **letter)


def _letter(name: str, text: bytes, damage: Damaged, about: dict[str, Any]) -> dict[str, Any]:
    """What lua/include/letter.lua needs. `data` is as much as can be read; no byte is dropped."""
    fields = ["data", text, "error", str(damage)]
    if text != damage.stored:
        fields += ["stored", damage.stored]
    event = events.message_dead(None, name, str(damage), clock.now())
    event |= about | {"event_id": uuid4().hex}
    return {"fields": fields, "event": jsontext.dumps(event), "counted": Count.DEAD_LETTERS}
