"""What a message from a producer means: a new chunk, an answer, a duplicate or a dead letter."""

from hashlib import sha256

from sumgate.errors import InvalidChunk
from sumgate.intake.parsing import oversized, parse_chunk
from sumgate.judging.language import tags
from sumgate.judging.language.detect import language_of
from sumgate.judgment import judge_answer
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import AttemptKind
from sumgate.models.state import ChunkState
from sumgate.models.work import Change, Entry, Known
from sumgate.policy import events, history
from sumgate.policy.chunks import ChunkChange
from sumgate.settings.all import Settings

# One delivery in a batch, where a neighbour may be to blame, and three alone.
MAX_DELIVERIES = 4


def read(entry: Entry, settings: Settings) -> ChunkResult:
    """Raises `InvalidChunk`."""
    if entry.deliveries > MAX_DELIVERIES:
        raise InvalidChunk(
            f"the process that judged this message alone crashed or hung {MAX_DELIVERIES - 1} times"
        )
    if entry.size is None:
        raise InvalidChunk("data: the stream entry has no such field; use XADD ... * data <json>")
    if entry.data is None:
        raise InvalidChunk(oversized(settings))
    return parse_chunk(entry.data, settings)


def admit(
    chunk: ChunkResult,
    entry: Entry,
    known: Known,
    default_language: str | None,
    now: float,
    settings: Settings,
) -> Change:
    """Raises `InvalidChunk` for a message that contradicts what is stored."""
    fingerprint = sha256(chunk.source.encode()).hexdigest()[:32]
    _refuse_conflict(chunk, fingerprint, known)
    state = known.state
    if chunk.generation > (state.requested if state else 1):
        raise InvalidChunk(f"generation: {chunk.generation} was not asked for")
    sent_again = chunk.generation == 1 and not chunk.answered
    if state and (sent_again or not (state.awaited and chunk.generation == state.requested)):
        duplicate = events.message_duplicate(chunk, entry.id, now)
        return Change(chunk.run_id, chunk.document_id, events=[duplicate], entry=entry.id)
    if state and not chunk.answered:
        raise InvalidChunk("output: an answer to a regeneration request needs output or error")

    state = state.model_copy(deep=True) if state else _first_state(chunk, fingerprint, entry)
    state.language = (
        known.language or chunk.language or default_language or language_of(chunk.source)
    )
    opened = ChunkChange(state, known.version, settings, new=known.state is None)
    if chunk.answered:
        verdict = judge_answer(
            chunk.source,
            chunk.output,
            target=state.language,
            finish_reason=chunk.finish_reason,
            error=chunk.error,
            rules=settings,
        )
        history.record_verdict(
            state,
            AttemptKind.SUBMITTED,
            verdict,
            chunk.output,
            now,
            model=chunk.model,
            usage=chunk.usage,
            finish_reason=chunk.finish_reason,
        )
    change = opened.route(now)
    change.entry = entry.id
    return change


def dead_letter(entry: Entry, error: str, now: float, chunk: ChunkResult | None = None) -> Change:
    return Change(
        run_id=chunk.run_id if chunk else None,
        document_id=chunk.document_id if chunk else None,
        events=[events.message_dead(chunk, entry.id, error, now)],
        entry=entry.id,
        dead=error,
    )


def _refuse_conflict(chunk: ChunkResult, fingerprint: str, known: Known) -> None:
    if known.chunk_count not in (None, chunk.chunk_count):
        problem = f"chunk_count: {chunk.chunk_count}, but the document has {known.chunk_count}"
    elif chunk.language and known.language and not tags.same(chunk.language, known.language):
        problem = f"language: {chunk.language}, but the document's target is {known.language}"
    elif known.state and known.state.fingerprint != fingerprint:
        problem = "source: this chunk was sent before with another source"
    else:
        return
    raise InvalidChunk(f"{problem} (a conflict); to summarise it anew, use a new run_id")


def _first_state(chunk: ChunkResult, fingerprint: str, entry: Entry) -> ChunkState:
    return ChunkState(
        run_id=chunk.run_id,
        document_id=chunk.document_id,
        chunk_index=chunk.chunk_index,
        chunk_count=chunk.chunk_count,
        source=chunk.source,
        fingerprint=fingerprint,
        instructions=chunk.instructions,
        metadata=chunk.metadata,
        arrived=entry.arrived,
    )
