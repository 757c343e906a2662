"""The records of chunks and documents that have ended."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sumgate.models.records import (
    Attempt,
    AttemptKind,
    Cause,
    ChunkRecord,
    ChunkStatus,
    DocumentRecord,
    DocumentStatus,
)
from sumgate.models.state import ChunkState, DocumentState
from sumgate.models.verdict import Reason, as_json
from sumgate.models.work import Change
from sumgate.policy import citations, documents, events, history
from sumgate.settings.all import Settings


def end_chunk(
    state: ChunkState, ending: ChunkStatus | Cause, change: Change, settings: Settings, now: float
) -> None:
    """A document's only chunk ends its document too."""
    accepted = ending is ChunkStatus.ACCEPTED
    if isinstance(ending, Cause):
        state.status, state.cause = ChunkStatus.FAILED, ending
    else:
        state.status, state.cause, state.unverified, state.best = ending, None, False, None
    state.reason, state.outage = None if accepted else _last_reason(state), None
    state.revision += 1
    if accepted and (state.to_cite or state.support is not None):
        state.cited = citations.cite(state)
    change.records.append(record_of(state))
    change.events.append(events.chunk_finished(state, now, settings))
    if state.chunk_count == 1:
        change.records.append(record := record_of_single(state))
        change.events.append(events.document_finished(record, 1, now, settings))
    if accepted and not state.reviewed:
        # It is most of the chunk's size, and only a review is worth reading beside it.
        state.source, state.cues = "", []


def end_document(
    closing: documents.Closing, change: Change, settings: Settings, now: float
) -> None:
    state, whole, used = closing.state, closing.whole(), closing.chunks()
    warned, mended = history.remark_counts(*used)
    state.warned = dict(Counter(state.warned) + Counter(warned))
    state.mended = dict(Counter(state.mended) + Counter(mended))
    state.revision += 1
    merged = None if len(used) < 2 else "model" if whole.by_model else "code"
    record = _document_record(
        state,
        list(closing.stored.chunks()),
        used,
        whole.value,
        closing.stored.attempts(),
        title=whole.title,
        reason=whole.fault,
        merged=merged,
        conflicts=whole.conflicts if merged == "code" else None,
        left_out=state.left_out or None,
        support=citations.of_document(whole.value, used) or None,
        warned=state.warned or None,
        mended=state.mended or None,
    )
    # The record is stored beside the state, which keeps only what `show` tells.
    state.title, state.metadata, state.context, state.stretches = whole.title, {}, None, []
    change.records.append(record)
    change.events.append(events.document_finished(record, state.chunk_count, now, settings))


def record_of(state: ChunkState) -> ChunkRecord:
    """The state's fields of the same names. A rejected answer is never published."""
    withheld = {"summary": None, "support": None} if state.status is ChunkStatus.FAILED else {}
    return ChunkRecord.model_validate(vars(state) | withheld)


def record_of_single(chunk: ChunkState) -> DocumentRecord:
    """One chunk's headline is its document's title."""
    if chunk.status is not ChunkStatus.ACCEPTED or chunk.summary is None:
        return _document_record(chunk, [chunk], [], None, title=None)
    warned, mended = history.remark_counts(chunk)
    return _document_record(
        chunk,
        [chunk],
        [chunk],
        as_json(chunk.summary),
        title=documents.headline(chunk),
        support=citations.of_single(chunk) or None,
        warned=warned or None,
        mended=mended or None,
    )


def _document_record(
    state: ChunkState | DocumentState,
    came: list[ChunkState],
    used: list[ChunkState],
    summary: Any,
    own: Sequence[Attempt] = (),
    **fields: Any,
) -> DocumentRecord:
    """Of the chunks that `came`, the summary is made of those `used`, by its `own` attempts.

    It is complete only if every chunk with content is in it, and there is no `reason` against it.
    """
    settled = {chunk.chunk_index for chunk in used}
    settled |= {chunk.chunk_index for chunk in came if chunk.cause is Cause.NO_CONTENT}
    missing = [index for index in range(state.chunk_count) if index not in settled]
    status = DocumentStatus.PARTIAL if missing or fields.get("reason") else DocumentStatus.COMPLETE
    return DocumentRecord(
        run_id=state.run_id,
        document_id=state.document_id,
        revision=state.revision,
        language=state.language,
        status=status if used else DocumentStatus.FAILED,
        points=summary["points"] if used and not state.shape else [],
        profile=state.profile,
        shape=state.shape,
        summary=summary if state.shape else None,
        usage=_usage([*(attempt for chunk in came for attempt in chunk.attempts), *own]),
        missing=missing,
        held=[chunk.chunk_index for chunk in came if chunk.status is ChunkStatus.HELD] or None,
        attempts=own,
        **fields,
    )


def _usage(attempts: list[Attempt]) -> dict[str, int]:
    usage = {"calls": 0, "prompt_tokens": 0, "completion_tokens": 0}
    for attempt in attempts:
        # A call that a server could not take has cost nothing.
        called = attempt.duration_ms is not None and attempt.kind is not AttemptKind.OUTAGE
        usage["calls"] += called or attempt.usage is not None
        if attempt.usage:
            usage["prompt_tokens"] += attempt.usage.prompt_tokens
            usage["completion_tokens"] += attempt.usage.completion_tokens
    return usage


def _last_reason(state: ChunkState) -> Reason:
    if state.cause is Cause.NO_CONTENT:
        return Reason.EMPTY
    for attempt in reversed(state.attempts):
        if attempt.kind is not AttemptKind.OUTAGE or state.cause is Cause.OUTAGE:
            # A chunk that waited for the verifier has had no fault.
            return attempt.reason or Reason.MODEL_FAILED
    return Reason.MODEL_FAILED
