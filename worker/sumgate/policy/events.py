"""Makes events, as dictionaries to which the store adds ids. Users' text stays out unless asked."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter

from sumgate.models import events
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import Attempt, AttemptKind, DocumentRecord, StoredAttempt
from sumgate.models.state import ChunkState, DocumentState
from sumgate.policy.history import timestamp
from sumgate.settings.all import Settings
from sumgate.shapes.values import INDEX

Event = dict[str, Any]

_ATTEMPT = TypeAdapter(Attempt)
_BUILT_IN_PATH = re.compile(rf"headline|title|points|((points|paragraphs)\.)?{INDEX.pattern}")


def of_attempts(
    owner: ChunkState | DocumentState, new: list[StoredAttempt], settings: Settings
) -> list[Event]:
    masks = owner.masks if isinstance(owner, ChunkState) else {}
    found = []
    for attempt in new:
        fields = _shown(attempt, masks, settings)
        fields["answer"], fields["timestamp"] = attempt.answer, attempt.time
        fields["level"] = "warning" if attempt.kind is AttemptKind.OUTAGE else "info"
        found.append(_about_work(events.AttemptRecorded, owner, fields, settings))
    return found


def chunk_finished(state: ChunkState, now: float, settings: Settings) -> Event:
    fields = {
        "timestamp": timestamp(now),
        "duration_ms": round(max(now - state.arrived, 0) * 1000, 1),
        "attempts": [_shown(attempt, state.masks, settings) for attempt in state.attempts],
    }
    return _about_work(events.ChunkFinished, state, fields, settings)


def chunk_reviewed(state: ChunkState, held: Attempt, settings: Settings) -> Event:
    assert held.review
    fields = {"timestamp": held.review.time, "number": held.number, "reason": held.reason}
    return _about_work(events.ChunkReviewed, state, fields | vars(held.review), settings)


def document_finished(record: DocumentRecord, count: int, now: float, settings: Settings) -> Event:
    fields = {
        "timestamp": timestamp(now),
        "chunk_count": count,
        "usage": record.usage and vars(record.usage),
        "attempts": [_shown(attempt, {}, settings) for attempt in record.attempts],
    }
    return _event(events.DocumentFinished, record, fields)


def message_duplicate(chunk: ChunkResult, message_id: str, now: float) -> Event:
    fields = {"timestamp": timestamp(now), "message_id": message_id}
    return _event(events.MessageDuplicate, chunk, fields)


def message_dead(chunk: ChunkResult | None, message_id: str, error: str, now: float) -> Event:
    fields = {"timestamp": timestamp(now), "level": "warning", "message_id": message_id}
    return _event(events.MessageDead, chunk, fields | {"error": error})


def message_misspelt(chunk: ChunkResult, message_id: str, now: float) -> Event:
    fields = {"timestamp": timestamp(now), "level": "warning", "message_id": message_id}
    return _event(events.MessageMisspelt, chunk, fields | {"fields": chunk.misspelt})


def _about_work(
    kind: type[BaseModel], owner: ChunkState | DocumentState, fields: Event, settings: Settings
) -> Event:
    allowed = settings.log_metadata if isinstance(owner, ChunkState) else ()
    fields["metadata"] = {key: owner.metadata[key] for key in allowed if key in owner.metadata}
    return _event(kind, owner, fields, settings.log_text)


def _event(
    kind: type[BaseModel], subject: BaseModel | None, fields: Event, log_text: bool = False
) -> Event:
    """The kind's fields: those that are given, and for the others the subject's of that name."""
    known = vars(subject) | fields if subject else fields
    return {
        name: value
        for name, default, always in _layout(kind, log_text)
        if (value := known.get(name, default)) is not None or always
    }


@cache
def _layout(kind: type[BaseModel], log_text: bool) -> list[tuple[str, Any, bool]]:
    """Each field with its default, and whether it is written when it is null."""
    return [
        (name, None if field.is_required() else field.default, field.exclude_if is None)
        for name, field in kind.model_fields.items()
        if log_text or field.description != events.TEXT
    ]


def _shown(attempt: Attempt, masks: Mapping[str, str], settings: Settings) -> Event:
    fields: Event = _ATTEMPT.serializer.to_python(attempt)
    for seen in fields["findings"] + fields["warnings"]:
        # With `log_text` too, so that `forget` need not tell one kind of path from another.
        if path := seen["field"]:
            seen["field"] = masks.get(path) or (path if _BUILT_IN_PATH.fullmatch(path) else "*")
        for key in ("claim", "passage", *(() if settings.log_text else ("evidence", "advice"))):
            seen.pop(key, None)
    if attempt.review and not settings.log_text:
        del fields["review"]["note"]
    return fields
