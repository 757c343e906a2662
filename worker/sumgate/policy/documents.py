"""Closing a document of several chunks, a draft at a time.

1. Chunks that were accepted before the document had its target are translated into it.
2. The chunks are joined in code. Any shape but the default one is then done.
3. Points that are too many are combined, a range at a time.
4. A title is written.
"""

from collections import Counter
from collections.abc import Iterable

from sumgate.language import tags
from sumgate.language.audit import audit
from sumgate.models.records import Attempt, Cause, ChunkStatus
from sumgate.models.state import ChunkState, DocumentState, Draft
from sumgate.models.verdict import Severity, as_json
from sumgate.models.work import Claim
from sumgate.policy import citations, history, provenance
from sumgate.rules.rulebook import Rulebook
from sumgate.settings.all import Settings
from sumgate.shapes.joining import joined, requoted
from sumgate.shapes.values import Role, strings
from sumgate.text.cleaning import clean_points

# A range of points must fit a small model's context as an ordinary chunk does.
RANGE_CHARACTERS = 3000
MIN_RANGE_POINTS = 4
MAX_FAILED_CALLS = 3


def of_claim(
    claim: Claim, chunks: Iterable[ChunkState], settings: Settings, rulebook: Rulebook | None = None
) -> DocumentState | None:
    """The state of a claimed document. `chunks` is read only if it has just become due."""
    state = claim.state or gather(chunks, claim.language, settings, rulebook)
    if not isinstance(state, DocumentState):
        return None
    state.revision = claim.revision
    return state


def gather(
    chunks: Iterable[ChunkState],
    language: str | None,
    settings: Settings,
    rulebook: Rulebook | None = None,
) -> DocumentState | None:
    """`chunks` are those that came, in order. None if there are none.

    A chunk that had another target needs the `rulebook` of its shape, or it counts as missing.
    """
    state = None
    for chunk in chunks:
        state = state or _opened(chunk, language, settings.of(chunk.profile))
        _note(state, chunk)
        if chunk.status is not ChunkStatus.ACCEPTED or chunk.summary is None:
            continue
        if not state.chunks:
            state.shape = chunk.shape
        # If the shape was changed half way, the chunks in another one count as missing.
        if chunk.shape != state.shape:
            continue
        if language and not (chunk.language and tags.same(chunk.language, language)):
            if rulebook is None or rulebook.shape.kind != chunk.shape:
                continue
            chunk.untranslated = _foreign_fields(chunk, language, rulebook)
        if not chunk.untranslated:
            _count(state, chunk)
            chunk.attempts = []
        # All chunks are in memory at once, and are stored again while one is translated.
        chunk.source, chunk.context, chunk.metadata = "", None, {}
        state.chunks.append(chunk)
    if state:
        state.draft = _translation_or_join(state, settings.of(state.profile))
    return state


def go_on(state: DocumentState, settings: Settings, *, accepted: bool) -> None:
    """Takes what the draft has achieved, if anything, and begins the next if there is one."""
    draft = _retire(state)
    match draft.purpose:
        case "summary":
            _take_translation(state, draft, accepted=accepted)
            state.draft = _translation_or_join(state, settings)
        case "combine":
            if _combine(state, draft.summary.points if accepted else None):
                _count(state, draft)
            state.draft = _combining_or_title(state, settings)
        case "title" if accepted and draft.summary:
            state.title = draft.summary.headline
            _count(state, draft)


def give_up(state: DocumentState, settings: Settings) -> None:
    """Ends with what there is. A chunk that is still in another language is missing."""
    if _retire(state).purpose == "summary":
        state.chunks = [chunk for chunk in state.chunks if not chunk.untranslated]
        _join(state, settings)


def has_waited_enough(state: DocumentState) -> bool:
    """A record is worth more than its title, so only a translation waits out an outage."""
    draft = state.draft
    if draft is None or draft.outage is None or draft.purpose == "summary":
        return False
    return draft.attempts[-1].count >= MAX_FAILED_CALLS


def headline(chunk: ChunkState) -> str | None:
    if not chunk.shape:
        return str(chunk.summary.headline)
    marked = (path for path, role in _roles(chunk).items() if role == Role.HEADLINE)
    return next((strings(chunk.summary)[path] for path in marked), None)


def _note(state: DocumentState, chunk: ChunkState) -> None:
    """What a document takes from a chunk, however that has ended."""
    state.instructions = state.instructions or chunk.instructions
    state.context = state.context or chunk.context
    if chunk.status is ChunkStatus.HELD:
        state.held.append(chunk.chunk_index)
    if chunk.cause is Cause.NO_CONTENT:
        state.empty.append(chunk.chunk_index)


def _opened(first: ChunkState, language: str | None, settings: Settings) -> DocumentState:
    return DocumentState(
        run_id=first.run_id,
        document_id=first.document_id,
        chunk_count=first.chunk_count,
        language=language,
        profile=first.profile,
        metadata=first.metadata if settings.checks else {},
        shape=first.shape,
    )


def _foreign_fields(chunk: ChunkState, target: str, rulebook: Rulebook) -> list[str]:
    fields = rulebook.shape.fields(as_json(chunk.summary))
    found = audit(fields.prose, target, chunk.source, rulebook.settings, fields.headlines)
    passing = (Severity.OFF, Severity.WARN)
    return history.in_another_language(
        [finding for finding in found if rulebook.severity(finding.rule) not in passing]
    )


def _translation_or_join(state: DocumentState, settings: Settings) -> Draft | None:
    if not (chunk := _to_translate(state)):
        _join(state, settings)
        return _combining_or_title(state, settings)
    draft = Draft(language=state.language, numbered_from=len(state.attempts))
    history.copy_answer(chunk, draft)
    draft.untranslated, draft.instructions = chunk.untranslated, state.instructions
    return draft


def _combining_or_title(state: DocumentState, settings: Settings) -> Draft | None:
    if not state.points:
        return None
    draft = Draft(purpose="title", language=state.language, numbered_from=len(state.attempts))
    points, draft.context = state.points, state.context
    if _still_combining(state, settings):
        draft.purpose, draft.instructions = "combine", state.instructions
        points = points[state.position : _range_end(state)]
    # Cleaned points hold no line breaks.
    draft.source = "\n".join(points)
    return draft


def _retire(state: DocumentState) -> Draft:
    draft, state.draft = state.draft, None
    assert draft
    state.attempts += [Attempt(**dict(attempt)) for attempt in draft.attempts]
    return draft


def _to_translate(state: DocumentState) -> ChunkState | None:
    return next((chunk for chunk in state.chunks if chunk.untranslated), None)


def _take_translation(state: DocumentState, draft: Draft, *, accepted: bool) -> None:
    chunk = _to_translate(state)
    assert chunk
    if not accepted:
        state.chunks.remove(chunk)
        return
    _count(state, chunk)
    _count(state, draft)
    # Without a source, the translation has no spans of its own to find.
    draft.support = chunk.support and draft.support
    history.copy_answer(draft, chunk)
    chunk.untranslated, chunk.attempts = [], []


def _join(state: DocumentState, settings: Settings) -> None:
    chunks, state.chunks = state.chunks, []
    present = {*state.empty, *(chunk.chunk_index for chunk in chunks)}
    state.missing = [index for index in range(state.chunk_count) if index not in present]
    for chunk in chunks:
        citations.note(state.support, chunk)
    if not state.shape:
        points = (point for chunk in chunks for point in chunk.summary.points)
        state.points = clean_points(points, None, settings)
    elif chunks:
        state.title = headline(chunks[0])
        state.summary = joined([(chunk.summary, _roles(chunk)) for chunk in chunks])


def _roles(chunk: ChunkState) -> dict[str, str]:
    return requoted(chunk.roles, chunk.summary)


def _count(state: DocumentState, used: Draft) -> None:
    warned, mended = provenance.counts(used)
    state.warned = dict(Counter(state.warned) + warned)
    state.mended = dict(Counter(state.mended) + mended)


def _still_combining(state: DocumentState, settings: Settings) -> bool:
    """A round that has begun is finished, so that a document's end is combined like its start."""
    if state.position >= len(state.points):
        state.points = clean_points(state.points, None, settings)
        # After a round that achieved nothing, another would be the same.
        state.rounds = state.rounds + 1 if state.shrunk else settings.max_combine_rounds
        state.position, state.shrunk = 0, False
    too_many = 0 < settings.max_document_points < len(state.points)
    return state.position > 0 or (too_many and state.rounds < settings.max_combine_rounds)


def _range_end(state: DocumentState) -> int:
    end, size = state.position, 0
    while end < len(state.points) and (
        size < RANGE_CHARACTERS or end - state.position < MIN_RANGE_POINTS
    ):
        size += len(state.points[end])
        end += 1
    return len(state.points) if len(state.points) - end < MIN_RANGE_POINTS else end


def _combine(state: DocumentState, combined: list[str] | None) -> bool:
    """False if combining failed or made no fewer points. Then the range's own points stand."""
    start, end = state.position, _range_end(state)
    if combined and len(combined) < end - start:
        state.points[start:end] = combined
        state.position, state.shrunk = start + len(combined), True
        return True
    state.position = end
    return False
