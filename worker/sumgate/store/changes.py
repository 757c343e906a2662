"""Committing the policy's changes, in the form that lua/include/change.lua takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import uuid4

from sumgate import clock, jsontext
from sumgate.models.records import ChunkStatus, DocumentRecord
from sumgate.models.state import ChunkState, DocumentState
from sumgate.models.work import Change
from sumgate.policy import events
from sumgate.store.counting import MAX_MODEL_LABELS, OTHER_MODELS, Count, increments
from sumgate.store.database import Database, milliseconds
from sumgate.store.encoding import Damaged, pack, pack_events, salvage
from sumgate.store.keys import DOCUMENT_SLOT, Keys, document_name, held_label, run_name

_RUN_COUNTS = {"message_duplicate": "duplicates", "message_dead": "dead_letters"}


class Committed(NamedTuple):
    # The places of the changes that someone else came before. They have to be decided again.
    overtaken: list[int]
    # "opened" or "closed", if a call has moved its server's breaker.
    breaker: str | None


def commit(database: Database, changes: Sequence[Change], **arguments: object) -> Committed:
    """It is safe to repeat. lua/commit.lua lists the further `arguments`."""
    stamp, settings = uuid4().hex, database.settings
    encoded = [_encode(change, f"{stamp}-{n}") for n, change in enumerate(changes)]
    lines = [line for change in encoded for line in change["events"]]
    overtaken, breaker = database.script(
        "commit",
        changes=encoded,
        version=stamp[:16],
        packed=pack_events(lines),
        event_count=len(lines),
        document_timeout=milliseconds(settings.document_timeout_seconds),
        producer_timeout=milliseconds(settings.producer_timeout_seconds),
        max_models=MAX_MODEL_LABELS,
        other_models=OTHER_MODELS,
        **arguments,
    )
    return Committed(overtaken, breaker and breaker.decode())


def count_in_run(database: Database, run_id: str, field: str) -> None:
    """Adds one to a count of the run. One that was not known expires like any other."""
    change = _encode(Change(), "") | {"run": run_name(run_id), "run_counts": {field: 1}}
    database.script("commit", changes=[change])


def dead_letter_commands(
    keys: Keys, name: str, damage: Damaged, **about: object
) -> list[list[object]]:
    """The commands that make a dead letter of what does not decode. The first adds the letter.

    Its `data` is as much as can be read, and no byte is dropped. `about` goes into the event.
    """
    text = salvage(damage.stored)
    letter: list[object] = ["XADD", keys.dead, "*", "data", text, "error", str(damage)]
    if text != damage.stored:
        letter += ["stored", damage.stored]
    event = events.message_dead(None, name, str(damage), clock.now())
    lines = pack(jsontext.dumps_own(event | about | {"event_id": uuid4().hex}))
    return [
        letter,
        ["XADD", keys.events, "*", "count", 1, "lines", lines],
        ["HINCRBY", keys.counts, Count.DEAD_LETTERS, 1],
    ]


def new_fence() -> str:
    """A version that nothing else has."""
    return uuid4().hex[:16]


def _encode(change: Change, stamp: str) -> dict[str, Any]:
    """Lua never looks inside the JSON: it would round big numbers and confuse [] with {}."""
    for n, event in enumerate(change.events):
        event["event_id"] = f"{stamp}-{n}"
    fields: dict[str, Any] = {
        "records": [jsontext.dumps_own(record.model_dump()) for record in change.records],
        "events": [jsontext.dumps_own(event) for event in change.events],
        "counts": list(increments(change.events)),
        "entry": change.entry,
        "dead": change.dead,
        "parts": change.parts,
    }
    if change.document_id is not None:
        fields["document"] = document_name(change.run_id, change.document_id)
    if change.about:
        fields["about"], fields["index"] = change.about
    if change.run_id is not None:
        fields["run"] = run_name(change.run_id)
        fields["run_id"] = change.run_id
        fields["run_counts"] = _run_counts(change)
    if change.state is not None:
        fields |= _state(change, change.state)
        # The record of one chunk can be made again from that chunk.
        if "closed" in fields and change.state.chunk_count > 1:
            fields["record"] = pack(fields["records"][-1])
    return fields


def _state(change: Change, state: ChunkState | DocumentState) -> dict[str, Any]:
    text = jsontext.dumps_own(state.model_dump(exclude_defaults=True))
    fields: dict[str, Any] = {
        "state": pack(text),
        "slot": DOCUMENT_SLOT,
        "version": change.version,
        "count": state.chunk_count,
        "language": state.language,
    }
    if change.document:
        fields |= {"assumed": change.document.assumed, "profile": change.document.profile}
        fields["context"] = change.document.context
    if change.queue:
        fields |= {
            "queue": change.queue.value,
            "delay": milliseconds(change.delay),
            "size": len(text),
        }
    if change.added:
        fields["added"] = {name: pack(text) for name, text in change.added.items()}
    if change.request:
        fields["request"] = jsontext.dumps_own(change.request.model_dump())
    if change.records and isinstance(last := change.records[-1], DocumentRecord):
        fields |= {"closed": last.status.value, "revision": last.revision}
        fields["has_held"] = bool(last.held)
    if isinstance(state, ChunkState):
        fields |= _chunk(change, state)
    return fields


def _chunk(change: Change, state: ChunkState) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    fields["slot"] = str(state.chunk_index)
    fields["new"] = change.new
    fields["priority"] = change.priority.value
    fields["parked"] = state.status in (ChunkStatus.FAILED, ChunkStatus.HELD)
    if state.status is ChunkStatus.HELD:
        fields["held"] = held_label(state.reason, state.document_id, state.profile)
    if change.new:
        # The revision that it started from.
        fields["base"] = state.revision - (state.status is not None)
    if state.status and state.chunk_count > 1:
        fields["chunk_revision"] = state.revision
    fields["reviewed"] = bool(state.reviewed)
    fields["still_waiting"] = state.outage is not None
    if change.new or change.was or state.status:
        was_open = not change.new and change.was is None
        fields["opened"] = (state.status is None) - was_open
    return fields


def _run_counts(change: Change) -> dict[str, int] | None:
    state = change.state
    if state is None:
        return {_RUN_COUNTS[e["event"]]: 1 for e in change.events if e["event"] in _RUN_COUNTS}
    if not isinstance(state, ChunkState):
        return None
    counts = {"chunks": 1} if change.new else {}
    if change.was is not state.status:
        if change.was:
            counts[change.was.value] = -1
        if state.status:
            counts[state.status.value] = 1
    return counts or None
