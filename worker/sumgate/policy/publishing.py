"""The records of chunks and documents that have ended."""

from collections import Counter
from collections.abc import Iterable

from sumgate.models.records import (
    Attempt,
    AttemptKind,
    Cause,
    ChunkRecord,
    ChunkStatus,
    DocumentRecord,
    DocumentStatus,
    DocumentUsage,
    Merged,
)
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Reason
from sumgate.models.work import Change
from sumgate.policy import citations, documents, events, provenance
from sumgate.settings.all import Settings


def end_chunk(
    state: ChunkState, ending: ChunkStatus | Cause, change: Change, settings: Settings, now: float
) -> None:
    """A document's only chunk ends its document too."""
    if isinstance(ending, Cause):
        state.status, state.cause = ChunkStatus.FAILED, ending
    else:
        state.status, state.cause = ending, None
        state.unverified, state.best = False, None
    state.reason = None if ending is ChunkStatus.ACCEPTED else _last_reason(state)
    state.revision += 1
    state.outage = None
    if ending is ChunkStatus.ACCEPTED and (state.to_cite or state.support is not None):
        state.cited = citations.cite(state)
    change.records.append(record_of(state))
    change.events.append(events.chunk_finished(state, now, settings))
    if state.chunk_count == 1:
        record = record_of_single(state)
        change.records.append(record)
        change.events.append(events.document_finished(record, 1, now, settings))
    if ending is ChunkStatus.ACCEPTED and not state.reviewed:
        # It is most of the chunk's size, and only a review is worth reading beside it.
        state.source, state.cues = "", []


def end_document(
    closing: documents.Closing, change: Change, settings: Settings, now: float
) -> None:
    state, whole, used = closing.state, closing.whole(), closing.chunks()
    came, own = list(closing.stored.chunks()), closing.stored.attempts()
    warned, mended = Counter(state.warned), Counter(state.mended)
    for chunk_warned, chunk_mended in map(provenance.counts, used):
        warned.update(chunk_warned)
        mended.update(chunk_mended)
    settled = {chunk.chunk_index for chunk in used}
    settled |= {chunk.chunk_index for chunk in came if chunk.cause is Cause.NO_CONTENT}
    missing = [index for index in range(state.chunk_count) if index not in settled]
    status = DocumentStatus.PARTIAL if missing or whole.fault else DocumentStatus.COMPLETE
    merged: Merged | None = None if len(used) < 2 else "model" if whole.by_model else "code"
    state.revision += 1
    record = DocumentRecord(
        run_id=state.run_id,
        document_id=state.document_id,
        revision=state.revision,
        language=state.language,
        status=status if used else DocumentStatus.FAILED,
        reason=whole.fault,
        title=whole.title,
        points=whole.value["points"] if used and not state.shape else [],
        profile=state.profile,
        shape=state.shape,
        summary=whole.value if state.shape else None,
        merged=merged,
        conflicts=list(whole.conflicts) if merged == "code" else None,
        left_out=state.left_out or None,
        usage=_usage([*(attempt for chunk in came for attempt in chunk.attempts), *own]),
        support=citations.of_document(whole.value, used) or None,
        warned=warned or None,
        mended=mended or None,
        missing=missing,
        held=[chunk.chunk_index for chunk in came if chunk.status is ChunkStatus.HELD] or None,
        attempts=own,
    )
    # The record is stored beside the state, which keeps only what `show` tells.
    state.title, state.warned, state.mended = whole.title, dict(warned), dict(mended)
    state.metadata, state.context, state.stretches = {}, None, []
    change.records.append(record)
    change.events.append(events.document_finished(record, state.chunk_count, now, settings))


def record_of(state: ChunkState) -> ChunkRecord:
    assert state.status is not None
    return ChunkRecord(
        run_id=state.run_id,
        document_id=state.document_id,
        chunk_index=state.chunk_index,
        revision=state.revision,
        language=state.language,
        status=state.status,
        reason=state.reason,
        cause=state.cause,
        profile=state.profile,
        shape=state.shape,
        summary=None if state.status is ChunkStatus.FAILED else state.summary,
        support=None if state.status is ChunkStatus.FAILED else state.support,
        metadata=state.metadata,
        attempts=list(state.attempts),
    )


def record_of_single(chunk: ChunkState) -> DocumentRecord:
    """One chunk's headline is its document's title."""
    summary = chunk.summary if chunk.status is ChunkStatus.ACCEPTED else None
    warned, mended = (None, None) if summary is None else provenance.counts(chunk)
    return DocumentRecord(
        run_id=chunk.run_id,
        document_id=chunk.document_id,
        revision=chunk.revision,
        language=chunk.language,
        status=DocumentStatus.FAILED if summary is None else DocumentStatus.COMPLETE,
        title=None if summary is None else documents.headline(chunk),
        points=summary.points if summary and not chunk.shape else [],
        profile=chunk.profile,
        shape=chunk.shape,
        summary=summary if chunk.shape else None,
        usage=_usage(chunk.attempts),
        support=None if summary is None else citations.of_single(chunk) or None,
        warned=warned or None,
        mended=mended or None,
        missing=[0] if summary is None and chunk.cause is not Cause.NO_CONTENT else [],
        held=[0] if chunk.status is ChunkStatus.HELD else None,
        attempts=[],
    )


def _usage(attempts: Iterable[Attempt]) -> DocumentUsage:
    calls = prompt = completion = 0
    for attempt in attempts:
        # A call that a server could not take has cost nothing.
        called = attempt.duration_ms is not None and attempt.kind is not AttemptKind.OUTAGE
        calls += called or attempt.usage is not None
        if attempt.usage:
            prompt += attempt.usage.prompt_tokens
            completion += attempt.usage.completion_tokens
    return DocumentUsage(calls=calls, prompt_tokens=prompt, completion_tokens=completion)


def _last_reason(state: ChunkState) -> Reason:
    if state.cause is Cause.NO_CONTENT:
        return Reason.EMPTY
    for attempt in reversed(state.attempts):
        if attempt.kind is not AttemptKind.OUTAGE or state.cause is Cause.OUTAGE:
            # A chunk that waited for the verifier has had no fault.
            return attempt.reason or Reason.MODEL_FAILED
    return Reason.MODEL_FAILED
