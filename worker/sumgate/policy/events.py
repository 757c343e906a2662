"""Builds the events of `sumgate.models.events`. Text stays out unless a setting asks.

They are plain dictionaries because every chunk makes at least three. The store adds their ids.
"""

from collections.abc import Mapping
from typing import Any

from sumgate.models.chunk import ChunkResult
from sumgate.models.records import Attempt, AttemptKind, DocumentRecord
from sumgate.models.state import ChunkState, DocumentState
from sumgate.policy import masking
from sumgate.policy.history import timestamp
from sumgate.settings.worker import SinkSettings

Event = dict[str, Any]


def attempt_recorded(
    owner: ChunkState | DocumentState, attempt: Attempt, settings: SinkSettings
) -> Event:
    level = "warning" if attempt.kind is AttemptKind.OUTAGE else "info"
    event = _event("attempt_recorded", attempt.time, owner, level) | _place(owner, settings)
    event |= _attempt(attempt, owner.masks if isinstance(owner, ChunkState) else {}, settings)
    if settings.log_text:
        event["answer"] = getattr(attempt, "answer", None)
    return event


def chunk_finished(state: ChunkState, now: float, settings: SinkSettings) -> Event:
    event = _event("chunk_finished", timestamp(now), state) | _place(state, settings)
    event |= {
        "revision": state.revision,
        "status": state.status,
        "reason": state.reason,
        "cause": state.cause,
        "duration_ms": round(max(now - state.arrived, 0) * 1000, 1),
        "attempts": [_attempt(attempt, state.masks, settings) for attempt in state.attempts],
    }
    if settings.log_text:
        event["source"] = state.source
    return event


def chunk_reviewed(state: ChunkState, attempt: Attempt, settings: SinkSettings) -> Event:
    review = attempt.review
    assert review
    event = _event("chunk_reviewed", review.time, state) | _place(state, settings)
    event |= {"number": attempt.number, "reason": attempt.reason}
    return event | review.model_dump(exclude={"time"} if settings.log_text else {"time", "note"})


def document_finished(
    record: DocumentRecord, chunk_count: int, now: float, settings: SinkSettings
) -> Event:
    return _event("document_finished", timestamp(now), record) | {
        "language": record.language,
        "revision": record.revision,
        "status": record.status,
        "chunk_count": chunk_count,
        "missing": record.missing,
        **({"held": record.held} if record.held else {}),
        "attempts": [_attempt(attempt, {}, settings) for attempt in record.attempts],
    }


def message_duplicate(chunk: ChunkResult, message_id: str, now: float) -> Event:
    return _event("message_duplicate", timestamp(now), chunk) | {
        "chunk_index": chunk.chunk_index,
        "generation": chunk.generation,
        "message_id": message_id,
    }


def message_dead(chunk: ChunkResult | None, message_id: str, error: str, now: float) -> Event:
    return _event("message_dead", timestamp(now), chunk, "warning") | {
        "chunk_index": chunk and chunk.chunk_index,
        "message_id": message_id,
        "error": error,
    }


def message_misspelt(chunk: ChunkResult, message_id: str, now: float) -> Event:
    return _event("message_misspelt", timestamp(now), chunk, "warning") | {
        "chunk_index": chunk.chunk_index,
        "message_id": message_id,
        "fields": chunk.misspelt,
    }


def _event(
    name: str,
    time: str,
    about: ChunkResult | ChunkState | DocumentState | DocumentRecord | None,
    level: str = "info",
) -> Event:
    profile = {"profile": about.profile} if about and about.profile else {}
    return {
        "event": name,
        "event_id": None,
        "timestamp": time,
        "level": level,
        "run_id": about and about.run_id,
        "document_id": about and about.document_id,
        **profile,
    }


def _place(owner: ChunkState | DocumentState, settings: SinkSettings) -> Event:
    if isinstance(owner, DocumentState):
        return {"chunk_index": None, "language": owner.language, "metadata": {}}
    allowed = {key: owner.metadata[key] for key in settings.log_metadata if key in owner.metadata}
    return {"chunk_index": owner.chunk_index, "language": owner.language, "metadata": allowed}


def _attempt(attempt: Attempt, masks: Mapping[str, str], settings: SinkSettings) -> Event:
    fields = attempt.model_dump()
    fields.pop("answer", None)
    fields.pop("finish_reason", None)
    for observation in (*fields["findings"], *fields["warnings"]):
        # With `log_text` too, so that `forget` need not tell one kind of path from another.
        if observation["field"]:
            observation["field"] = masking.shown(observation["field"], masks)
        if not settings.log_text:
            del observation["evidence"]
            observation.pop("advice", None)
    if not settings.log_text:
        (fields["review"] or {}).pop("note", None)
    return fields
