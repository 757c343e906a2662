"""What a message from a producer means: a new chunk, an answer, a duplicate or a dead letter."""

from hashlib import sha256

from sumgate.errors import InvalidChunk
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import AttemptKind, Cause
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Severity
from sumgate.models.work import Change, Entry, Known
from sumgate.policy import events
from sumgate.policy.news import Facts, Judged, Stopped
from sumgate.policy.parsing import oversized, parse_chunk
from sumgate.policy.splitting import split_message
from sumgate.policy.transitions import advance_chunk
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Task, Written
from sumgate.rules.verdicts import judge
from sumgate.settings.all import Settings
from sumgate.text.captions import speech_of
from sumgate.text.silence import has_content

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
    if entry.data is None or entry.size > settings.max_message_bytes:
        raise InvalidChunk(oversized(settings))
    return parse_chunk(entry.data, settings)


def document_with(chunk: ChunkResult, known: Known, profiles: Profiles) -> Known:
    """The document's profile, target and context, with this chunk. Raises `InvalidChunk`.

    `known` is what its earlier chunks have settled. The first language that a message states
    beats the default one and a guess.
    """
    profile = profiles[chunk.profile or known.profile]
    if known.chunk_count is not None and profile.name != known.profile:
        has = f"the profile {known.profile}" if known.profile else "no profile"
        raise _conflict(f"profile: {profile.name}, but the document has {has}")
    context = known.context or chunk.context or None
    if known.language and not known.assumed:
        return Known(chunk.chunk_count, known.language, False, profile.name, context=context)
    language = chunk.language or known.language or profile.language
    language = language or language_of(speech_of(chunk.source))
    return Known(chunk.chunk_count, language, chunk.language is None, profile.name, context=context)


def admit(chunk: ChunkResult, entry: Entry, known: Known, profiles: Profiles, now: float) -> Change:
    """The three stages, which a judge takes a whole batch through one after another."""
    change = receive(chunk, entry, known, profiles, now)
    if isinstance(state := change.state, ChunkState):
        profile = profiles[state.profile]
        advance_chunk(state, examine(chunk, state, profile), change, profile.settings, now)
    return change


def receive(
    chunk: ChunkResult, entry: Entry, known: Known, profiles: Profiles, now: float
) -> Change:
    """Raises `InvalidChunk` for a message that contradicts what is stored."""
    document, state = _agreed(chunk, known, profiles), known.state
    if chunk.generation > (state.requested if state else 1):
        raise InvalidChunk(f"generation: {chunk.generation} was not asked for")
    sent_again = chunk.generation == 1 and not chunk.answered
    if state and (sent_again or not (state.awaited and chunk.generation == state.requested)):
        return duplicate(chunk, entry, now)
    if state and not chunk.answered:
        raise InvalidChunk("output: an answer to a regeneration request needs output or error")

    state = state.model_copy(deep=True) if state else _first_state(chunk, entry, known)
    state.language, state.profile = document.language, document.profile
    state.shape = profiles[document.profile].rulebook.shape.kind
    change = Change(chunk.run_id, chunk.document_id, state, known.version, known.state is None)
    change.entry, change.document = entry.id, document
    return change


def examine(chunk: ChunkResult, state: ChunkState, profile: Profile) -> Judged | Stopped | None:
    if chunk.answered:
        news = submitted(state, as_written(chunk), profile)
        news.facts = Facts(model=chunk.model, usage=chunk.usage, finish_reason=chunk.finish_reason)
        return news
    # That rule would reject any answer to an empty source, so none is asked for.
    rejects = profile.rulebook.severity(Cause.NO_CONTENT) is Severity.REGENERATE
    return Stopped(Cause.NO_CONTENT) if rejects and not has_content(chunk.source) else None


def split(
    whole: ChunkResult, entry: Entry, known: Known, profiles: Profiles, limits: Settings
) -> Change:
    """Its chunks' messages take its place in the input. `known` is of its first chunk."""
    parts = split_message(whole, limits)
    # A conflict is one dead letter here, and would be one for each chunk later.
    _agreed(parse_chunk(parts[0], limits), known, profiles)
    return Change(whole.run_id, whole.document_id, entry=entry.id, parts=parts)


def as_written(chunk: ChunkResult) -> Written:
    return Written(chunk.output, chunk.finish_reason, chunk.error)


def submitted(state: ChunkState, written: Written, profile: Profile) -> Judged:
    """A producer's or a reviewer's answer. It is held to what the chunk's first message asked."""
    asked, context = state.instructions or "", state.context or ""
    task = Task(state.source, state.language, state.metadata, instructions=asked, context=context)
    verdict = judge(task, written, profile.rulebook)
    return Judged(AttemptKind.SUBMITTED, verdict, profile.rulebook.shape, written.output)


def duplicate(chunk: ChunkResult, entry: Entry, now: float) -> Change:
    event = events.message_duplicate(chunk, entry.id, now)
    return Change(chunk.run_id, chunk.document_id, events=[event], entry=entry.id)


def dead_letter(entry: Entry, error: str, now: float, chunk: ChunkResult | None = None) -> Change:
    run_id, document_id = (chunk.run_id, chunk.document_id) if chunk else (None, None)
    event = events.message_dead(chunk, entry.id, error, now)
    return Change(run_id, document_id, events=[event], entry=entry.id, dead=error)


def _fingerprint(chunk: ChunkResult) -> str:
    return sha256(chunk.source.encode()).hexdigest()[:32]


def _agreed(chunk: ChunkResult, known: Known, profiles: Profiles) -> Known:
    """The document with this chunk, unless they conflict."""
    document = document_with(chunk, known, profiles)
    stated, target = chunk.language, document.language
    if known.chunk_count not in (None, chunk.chunk_count):
        problem = f"chunk_count: {chunk.chunk_count}, but the document has {known.chunk_count}"
    elif stated and target and stated != target and not tags.same(stated, target):
        problem = f"language: {stated}, but the document's target is {target}"
    elif known.state and known.state.fingerprint != _fingerprint(chunk):
        problem = "source: this chunk was sent before with another source"
    else:
        return document
    raise _conflict(problem)


def _conflict(problem: str) -> InvalidChunk:
    return InvalidChunk(f"{problem} (a conflict); to summarise it anew, use a new run_id")


def _first_state(chunk: ChunkResult, entry: Entry, known: Known) -> ChunkState:
    """It takes over the message's fields of the same names."""
    further = {
        "fingerprint": _fingerprint(chunk),
        "context": chunk.context or known.context,
        "arrived": entry.arrived,
        "to_cite": not chunk.answered,
        "revision": known.last_revision,
    }
    return ChunkState.model_validate(vars(chunk) | further)
