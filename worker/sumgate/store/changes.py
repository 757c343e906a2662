"""Changes and states as Redis gets and gives them."""

from collections.abc import Sequence
from typing import Any
from uuid import uuid4

from sumgate import jsontext
from sumgate.models.records import Cause, ChunkStatus, Decision, DocumentRecord
from sumgate.models.state import ChunkState, DocumentState
from sumgate.models.work import Change
from sumgate.settings.worker import WorkerSettings
from sumgate.store.counting import MAX_MODEL_LABELS, OTHER_MODELS, increments
from sumgate.store.damage import decoding
from sumgate.store.database import milliseconds
from sumgate.store.keys import DOCUMENT_SLOT, document_name, run_name
from sumgate.store.packing import pack

_RUN_COUNTS = {"message_duplicate": "duplicates", "message_dead": "dead_letters"}


def commit_arguments(
    changes: Sequence[Change], settings: WorkerSettings, *, claimed: bool = False
) -> dict[str, Any]:
    """What lua/include/change.lua needs. Sending them twice commits once.

    Only a worker's changes, which come of a claim or an entry, are packed. That raises the stored
    format, and an operator's command must not stop a fleet of an older one.
    """
    version = uuid4().hex
    packs = claimed or any(change.entry for change in changes)
    encoded = [_encode(change, f"{version}-{n}", packs) for n, change in enumerate(changes)]
    lines = [line for change in encoded for line in change["events"]]
    return {
        "version": version[:16],
        "changes": encoded,
        "packed": packs and pack(b"\n".join(lines)),
        "event_count": len(lines),
        "retention": milliseconds(settings.retention_seconds),
        "document_timeout": milliseconds(settings.document_timeout_seconds),
        "producer_timeout": milliseconds(settings.producer_timeout_seconds),
        "max_models": MAX_MODEL_LABELS,
        "other_models": OTHER_MODELS,
    }


def new_fence() -> str:
    """A version that nothing else has."""
    return uuid4().hex[:16]


def chunk_state(stored: bytes) -> ChunkState:
    """Raises `Damaged`."""
    with decoding("the chunk's stored state", stored) as text:
        state = ChunkState.model_validate(jsontext.loads(text))
    # Format 2 stored a reviewer's reject as a cancellation.
    if state.cause is Cause.CANCELLED and state.attempts:
        review = state.attempts[-1].review
        if review and review.decision is Decision.REJECT:
            state.cause = Cause.REJECTED
    return state


def document_state(stored: bytes) -> DocumentState:
    """Raises `Damaged`."""
    with decoding("the document's stored state", stored) as text:
        return DocumentState.model_validate(jsontext.loads(text))


def _encode(change: Change, stamp: str, packs: bool) -> dict[str, Any]:
    """Lua never looks inside the JSON: it would round big numbers and confuse [] with {}."""
    for n, event in enumerate(change.events):
        event["event_id"] = f"{stamp}-{n}"
    fields: dict[str, Any] = {
        "records": [jsontext.dumps(record.model_dump()) for record in change.records],
        "events": [jsontext.dumps(event) for event in change.events],
        "counts": list(increments(change.events)),
        "entry": change.entry,
        "dead": change.dead,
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
            fields["record"] = fields["records"][-1]
        # Unfinished work is soon read again, and its size stands for its tokens at the gate.
        if packs and change.records:
            fields |= {name: pack(fields[name]) for name in ("state", "record") if name in fields}
            fields["in_pieces"] = change.state.chunk_count == 1
    return fields


def _state(change: Change, state: ChunkState | DocumentState) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "state": jsontext.dumps(state.model_dump(exclude_defaults=True)),
        "slot": DOCUMENT_SLOT,
        "version": change.version,
        "count": state.chunk_count,
        "language": state.language,
    }
    if change.document:
        fields |= {"assumed": change.document.assumed, "profile": change.document.profile}
    if change.queue:
        fields |= {"queue": change.queue.value, "delay": milliseconds(change.delay)}
    if change.request:
        fields["request"] = jsontext.dumps(change.request.model_dump())
    if change.records and isinstance(last := change.records[-1], DocumentRecord):
        fields |= {"closed": last.status.value, "revision": last.revision}
        fields["has_held"] = bool(last.held)
    if isinstance(state, ChunkState):
        fields["slot"] = str(state.chunk_index)
        fields["new"] = change.new
        fields["priority"] = change.priority.value
        fields["parked"] = state.status in (ChunkStatus.FAILED, ChunkStatus.HELD)
        fields["held"] = state.status is ChunkStatus.HELD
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
