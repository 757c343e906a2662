"""The records of chunks and documents that have ended."""

from sumgate.models.records import (
    AttemptKind,
    Cause,
    ChunkRecord,
    ChunkStatus,
    DocumentRecord,
    DocumentStatus,
)
from sumgate.models.state import ChunkState, DocumentState
from sumgate.models.verdict import Reason
from sumgate.models.work import Change
from sumgate.policy import citations, documents, events, provenance
from sumgate.settings.all import Settings
from sumgate.text.cleaning import clean_points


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


def end_document(state: DocumentState, change: Change, settings: Settings, now: float) -> None:
    points = clean_points(state.points, state.title, settings)
    if state.points and not points:
        # The only point is worth more than a title that repeats it.
        state.title, points = None, state.points
    support = citations.by_path(state.support, state.summary if state.shape else {"points": points})
    state.revision += 1
    record = DocumentRecord(
        run_id=state.run_id,
        document_id=state.document_id,
        revision=state.revision,
        language=state.language,
        status=_status(state),
        title=state.title,
        points=points,
        profile=state.profile,
        shape=state.shape,
        summary=state.summary,
        support=support or None,
        warned=state.warned or None,
        mended=state.mended or None,
        missing=state.missing,
        held=state.held or None,
        attempts=state.attempts,
    )
    # The record is stored beside the state, so the state need not keep these.
    state.points, state.summary, state.metadata, state.support = [], None, {}, {}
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
        support=None if summary is None else citations.of_single(chunk) or None,
        warned=warned or None,
        mended=mended or None,
        missing=[0] if summary is None and chunk.cause is not Cause.NO_CONTENT else [],
        held=[0] if chunk.status is ChunkStatus.HELD else None,
        attempts=[],
    )


def _status(state: DocumentState) -> DocumentStatus:
    if len(state.missing) + len(state.empty) == state.chunk_count:
        return DocumentStatus.FAILED
    return DocumentStatus.PARTIAL if state.missing else DocumentStatus.COMPLETE


def _last_reason(state: ChunkState) -> Reason:
    if state.cause is Cause.NO_CONTENT:
        return Reason.EMPTY
    for attempt in reversed(state.attempts):
        if attempt.kind is not AttemptKind.OUTAGE or state.cause is Cause.OUTAGE:
            # A chunk that waited for the verifier has had no fault.
            return attempt.reason or Reason.MODEL_FAILED
    return Reason.MODEL_FAILED
