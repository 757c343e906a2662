"""Fills the events of `sumgate.models.events` from states. Text stays out unless a setting asks.

They leave here as dictionaries, to which the store adds their ids.
"""

from collections.abc import Mapping
from typing import Any

from sumgate.models import events
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import AttemptKind, DocumentRecord, StoredAttempt
from sumgate.models.state import ChunkState, DocumentState
from sumgate.policy import masking
from sumgate.policy.history import timestamp
from sumgate.settings.all import Settings

Event = dict[str, Any]


def attempt_recorded(
    owner: ChunkState | DocumentState, attempt: StoredAttempt, settings: Settings
) -> Event:
    event = events.AttemptRecorded(
        **_about(owner, attempt.time),
        **_place(owner, settings),
        **vars(attempt),
        level="warning" if attempt.kind is AttemptKind.OUTAGE else "info",
    ).model_dump()
    _conceal(event, owner.masks if isinstance(owner, ChunkState) else {}, settings)
    return event


def chunk_finished(state: ChunkState, now: float, settings: Settings) -> Event:
    event = events.ChunkFinished(
        **_about(state, timestamp(now)),
        **_place(state, settings),
        revision=state.revision,
        status=state.status,
        reason=state.reason,
        cause=state.cause,
        duration_ms=round(max(now - state.arrived, 0) * 1000, 1),
        attempts=list(state.attempts),
        source=state.source,
    ).model_dump()
    for attempt in event["attempts"]:
        _conceal(attempt, state.masks, settings)
    if not settings.log_text:
        del event["source"]
    return event


def chunk_reviewed(state: ChunkState, attempt: StoredAttempt, settings: Settings) -> Event:
    review = attempt.review
    assert review
    return events.ChunkReviewed(
        **_about(state, review.time),
        **_place(state, settings),
        number=attempt.number,
        reason=attempt.reason,
        decision=review.decision,
        by=review.by,
        note=review.note,
    ).model_dump(exclude=None if settings.log_text else {"note"})


def document_finished(
    record: DocumentRecord, chunk_count: int, now: float, settings: Settings
) -> Event:
    event = events.DocumentFinished(
        **_about(record, timestamp(now)),
        language=record.language,
        revision=record.revision,
        status=record.status,
        reason=record.reason,
        merged=record.merged,
        usage=record.usage,
        chunk_count=chunk_count,
        missing=record.missing,
        held=record.held,
        attempts=record.attempts,
    ).model_dump()
    for attempt in event["attempts"]:
        _conceal(attempt, {}, settings)
    return event


def message_duplicate(chunk: ChunkResult, message_id: str, now: float) -> Event:
    return events.MessageDuplicate(
        **_about(chunk, timestamp(now)),
        message_id=message_id,
        chunk_index=chunk.chunk_index,
        generation=chunk.generation,
    ).model_dump()


def message_dead(chunk: ChunkResult | None, message_id: str, error: str, now: float) -> Event:
    return events.MessageDead(
        **(_about(chunk, timestamp(now)) if chunk else {"timestamp": timestamp(now)}),
        level="warning",
        message_id=message_id,
        chunk_index=chunk.chunk_index if chunk else None,
        error=error,
    ).model_dump()


def message_misspelt(chunk: ChunkResult, message_id: str, now: float) -> Event:
    return events.MessageMisspelt(
        **_about(chunk, timestamp(now)),
        level="warning",
        message_id=message_id,
        chunk_index=chunk.chunk_index,
        fields=chunk.misspelt,
    ).model_dump()


def _about(it: ChunkResult | ChunkState | DocumentState | DocumentRecord, time: str) -> Event:
    return {
        "timestamp": time,
        "run_id": it.run_id,
        "document_id": it.document_id,
        "profile": it.profile,
    }


def _place(owner: ChunkState | DocumentState, settings: Settings) -> Event:
    if isinstance(owner, DocumentState):
        return {"chunk_index": None, "language": owner.language, "metadata": {}}
    allowed = {key: owner.metadata[key] for key in settings.log_metadata if key in owner.metadata}
    return {"chunk_index": owner.chunk_index, "language": owner.language, "metadata": allowed}


def _conceal(attempt: Event, masks: Mapping[str, str], settings: Settings) -> None:
    """Takes users' text out of an attempt."""
    for observation in (*attempt["findings"], *attempt["warnings"]):
        # With `log_text` too, so that `forget` need not tell one kind of path from another.
        if observation["field"]:
            observation["field"] = masking.shown(observation["field"], masks)
        for key in ("claim", "passage", *(() if settings.log_text else ("evidence", "advice"))):
            observation.pop(key, None)
    if not settings.log_text:
        attempt.pop("answer", None)
        if "review" in attempt:
            del attempt["review"]["note"]
