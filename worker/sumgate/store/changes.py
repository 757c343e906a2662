"""Committing the policy's changes, in the form that lua/commit.lua takes."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from sumgate import clock, jsontext
from sumgate.models.records import ChunkStatus, DocumentRecord
from sumgate.models.state import ChunkState, DocumentState
from sumgate.models.work import Change
from sumgate.policy import events
from sumgate.store.counting import MAX_MODEL_LABELS, Count, increments, run_increments
from sumgate.store.database import Database, milliseconds
from sumgate.store.encoding import Damaged, pack, salvage
from sumgate.store.keys import DOCUMENT_SLOT, Keys, document_name, held_label, job_name, run_name


def commit(database: Database, changes: Sequence[Change], **more: object) -> tuple[list[int], bool]:
    """It is safe to repeat. lua/commit.lua lists what `more` there can be.

    Returns the places of the changes that someone else came before, which have to be decided
    again, and whether a call has opened or closed its server's breaker.
    """
    overtaken, moved = [], False
    left = {place: _encode(change) for place, change in enumerate(changes)}
    while places := list(left):
        told = [event for place in places for event in changes[place].events]
        refused, moved = database.script(
            "commit",
            changes=list(left.values()),
            version=new_fence(),
            events=_packed(told) if told else None,
            event_count=len(told),
            counts=increments(told),
            max_models=MAX_MODEL_LABELS,
            **more,
        )
        if not refused:
            break
        # Nothing was written, since Lua could not take their events out of the packed ones.
        overtaken += [places[at] for at, again in refused if again]
        for at, _ in refused:
            del left[places[at]]
    return sorted(overtaken), bool(moved)


def dead_letter_commands(keys: Keys, name: str, damage: Damaged, **about: Any) -> list[list[Any]]:
    """The commands that make a dead letter of what does not decode. The first adds the letter.

    Its `data` is as much as can be read, and no byte is dropped. `about` goes into the event.
    """
    text = salvage(damage.stored)
    original = [] if text == damage.stored else ["stored", damage.stored]
    event = events.message_dead(None, name, str(damage), clock.now()) | about
    return [
        ["XADD", keys.dead, "*", "data", text, "error", str(damage), *original],
        ["XADD", keys.events, "*", "count", 1, "lines", _packed([event])],
        ["HINCRBY", keys.counts, Count.DEAD_LETTERS, 1],
    ]


def new_fence() -> str:
    """A version that nothing else has."""
    return uuid4().hex[:16]


def _packed(told: list[dict[str, Any]]) -> bytes:
    """Gives each its id."""
    stamp = uuid4().hex
    for number, event in enumerate(told):
        event["event_id"] = f"{stamp}-{number}"
    return pack(b"\n".join(map(jsontext.dumps_own, told)))


def _encode(change: Change) -> dict[str, Any]:
    """Lua never looks inside the JSON: it would round big numbers and confuse [] with {}."""
    fields: dict[str, Any] = {"entry": change.entry, "dead": change.dead, "parts": change.parts}
    fields["records"] = [jsontext.dumps_model(record) for record in change.records]
    if change.about:
        fields["about"], fields["index"] = change.about
    if change.run_id is not None:
        fields |= {"run": run_name(change.run_id), "run_id": change.run_id}
        fields["run_counts"] = run_increments(change) or None
    if change.document_id is not None:
        fields["document"] = document_name(change.run_id, change.document_id)
    if change.state is not None:
        _add_state(fields, change, change.state)
    if isinstance(change.state, ChunkState):
        _add_chunk(fields, change, change.state)
    return fields


def _add_state(fields: dict[str, Any], change: Change, state: ChunkState | DocumentState) -> None:
    text = jsontext.dumps_model(state, exclude_defaults=True)
    slot = state.chunk_index if isinstance(state, ChunkState) else DOCUMENT_SLOT
    fields |= {"job": job_name(fields["document"], slot), "state": pack(text)}
    fields |= {"version": change.version, "count": state.chunk_count, "language": state.language}
    if known := change.document:
        fields |= {"assumed": known.assumed, "profile": known.profile, "context": known.context}
    if change.queue:
        fields |= {"queue": change.queue, "delay": milliseconds(change.delay), "size": len(text)}
    if change.added:
        fields["added"] = {name: pack(text) for name, text in change.added.items()}
    if change.request:
        fields["request"] = jsontext.dumps_model(change.request)
    if change.records and isinstance(last := change.records[-1], DocumentRecord):
        fields |= {"closed": last.status, "revision": last.revision, "has_held": bool(last.held)}
        # The record of one chunk can be made again from that chunk.
        if state.chunk_count > 1:
            fields["record"] = pack(fields["records"][-1])


def _add_chunk(fields: dict[str, Any], change: Change, state: ChunkState) -> None:
    ended = state.status is not None
    if change.new:
        # The base is the revision that it started from.
        fields |= {"new": True, "priority": change.priority, "base": state.revision - ended}
    if change.new or change.was or ended:
        was_open = not (change.new or change.was)
        fields |= {"opened": (not ended) - was_open, "chunk_revision": state.revision}
    if state.status is ChunkStatus.HELD:
        fields["held"] = held_label(state.reason, state.document_id, state.profile)
    fields["parked"] = ended and state.status is not ChunkStatus.ACCEPTED
    fields |= {"reviewed": bool(state.reviewed), "in_outage": state.outage is not None}
