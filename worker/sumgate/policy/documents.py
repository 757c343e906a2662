"""Closing a document: gather its points, combine them if they are too many, find a title.

A document of any other shape needs no model: its chunks' summaries are merged.
"""

from collections import Counter
from collections.abc import Iterable

from sumgate.models.records import Attempt, ChunkStatus, DocumentRecord, DocumentStatus
from sumgate.models.state import ChunkState, DocumentState, Draft
from sumgate.models.verdict import AnySummary
from sumgate.models.work import Change, Claim, Queue
from sumgate.policy import events, provenance
from sumgate.policy.routing import Step, next_step
from sumgate.settings.all import Settings
from sumgate.shapes.joining import joined, requoted
from sumgate.shapes.values import Role, strings
from sumgate.text.cleaning import clean_points

# A range of points must fit a small model's context as an ordinary chunk does.
RANGE_CHARACTERS = 3000
MIN_RANGE_POINTS = 4
# A record is worth more than its title: it does not wait out an outage.
MAX_FAILED_CALLS = 3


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
        title=None if summary is None else _headline(chunk),
        points=summary.points if summary and not chunk.shape else [],
        profile=chunk.profile,
        shape=chunk.shape,
        summary=summary if chunk.shape else None,
        support=None if summary is None else provenance.of_single(chunk) or None,
        warned=warned or None,
        mended=mended or None,
        missing=[0] if summary is None else [],
        held=[0] if chunk.status is ChunkStatus.HELD else None,
        attempts=[],
    )


def _roles(chunk: ChunkState) -> dict[str, str]:
    return requoted(chunk.roles, chunk.summary)


def _headline(chunk: ChunkState) -> str | None:
    if not chunk.shape:
        return str(chunk.summary.headline)
    marked = (path for path, role in _roles(chunk).items() if role == Role.HEADLINE)
    return next((strings(chunk.summary)[path] for path in marked), None)


def gather(
    chunks: Iterable[ChunkState], language: str | None, settings: Settings
) -> DocumentState | None:
    """`chunks` are those that came, in order. None if there are none."""
    state = None
    accepted: dict[int, AnySummary] = {}
    shaped: list[tuple[AnySummary, dict[str, str]]] = []
    for chunk in chunks:
        state = state or _opened(chunk, language, settings.of(chunk.profile))
        state.instructions = state.instructions or chunk.instructions
        if chunk.status is ChunkStatus.HELD:
            state.held.append(chunk.chunk_index)
        if chunk.status is not ChunkStatus.ACCEPTED or chunk.summary is None:
            continue
        if not accepted:
            state.shape, state.title = chunk.shape, chunk.shape and _headline(chunk)
        # If the shape was changed half way, the chunks in another one count as missing.
        if chunk.shape == state.shape:
            accepted[chunk.chunk_index] = chunk.summary
            shaped += [(chunk.summary, _roles(chunk))] if chunk.shape else []
            provenance.note(state.support, chunk)
            _count(state, chunk)
    if state is None:
        return None
    state.missing = [index for index in range(state.chunk_count) if index not in accepted]
    if state.shape:
        state.summary = joined(shaped) if accepted else None
    else:
        settings = settings.of(state.profile)
        points = (point for summary in accepted.values() for point in summary.points)
        state.points = clean_points(points, None, settings)
        state.draft = _next_draft(state, settings)
    return state


def _count(state: DocumentState, used: Draft) -> None:
    warned, mended = provenance.counts(used)
    state.warned = dict(Counter(state.warned) + warned)
    state.mended = dict(Counter(state.mended) + mended)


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


class DocumentChange:
    """Opened on a claimed document; after its draft's history has grown, closed by one method."""

    def __init__(self, state: DocumentState, claim: Claim, settings: Settings) -> None:
        self._state = state
        self._claim = claim
        self._settings = settings.of(state.profile)
        self._announced = len(state.draft.attempts) if state.draft else 0
        self._change = Change(state.run_id, state.document_id, state, claim.fence)

    def route(self, now: float, delay: float = 0) -> Change:
        draft = self._state.draft
        if draft is None or (draft.outage and draft.attempts[-1].count >= MAX_FAILED_CALLS):
            return self.publish(now)
        if next_step(draft, self._settings) not in (Step.REGENERATE, Step.TRANSLATE):
            return self.next_draft(now)
        self._announce()
        self._change.queue, self._change.delay = Queue.FINALIZE, delay
        return self._change

    def next_draft(self, now: float) -> Change:
        """Take what the draft has achieved, if anything, and go on."""
        state, draft = self._state, self._retire()
        if draft is None:
            return self.publish(now)
        summary = draft.summary if next_step(draft, self._settings) is Step.ACCEPT else None
        if draft.purpose == "title":
            state.title = summary.headline if summary else None
            if summary:
                _count(state, draft)
            return self.publish(now)
        if _combine(state, summary.points if summary else None):
            provenance.note_combined(state.support, draft)
            _count(state, draft)
        state.draft = _next_draft(state, self._settings)
        return self.route(now)

    def publish(self, now: float) -> Change:
        """End with what there is."""
        state = self._state
        self._retire()
        points = clean_points(state.points, state.title, self._settings)
        if state.points and not points:
            # The only point is worth more than a title that repeats it.
            state.title, points = None, state.points
        support = provenance.by_path(
            state.support, state.summary if state.shape else {"points": points}
        )
        record = DocumentRecord(
            run_id=state.run_id,
            document_id=state.document_id,
            revision=self._claim.revision + 1,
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
        state.points, state.summary, state.metadata, state.support = [], None, {}, {}
        self._change.records.append(record)
        finished = events.document_finished(record, state.chunk_count, now, self._settings)
        self._change.events.append(finished)
        return self._change

    def _announce(self) -> None:
        attempts = self._state.draft.attempts if self._state.draft else []
        self._change.events += [
            events.attempt_recorded(self._state, attempt, self._settings)
            for attempt in attempts[self._announced :]
        ]

    def _retire(self) -> Draft | None:
        self._announce()
        draft, self._state.draft, self._announced = self._state.draft, None, 0
        if draft:
            self._state.attempts += [Attempt(**dict(attempt)) for attempt in draft.attempts]
        return draft


def _status(state: DocumentState) -> DocumentStatus:
    if len(state.missing) == state.chunk_count:
        return DocumentStatus.FAILED
    return DocumentStatus.PARTIAL if state.missing else DocumentStatus.COMPLETE


def _next_draft(state: DocumentState, settings: Settings) -> Draft | None:
    if not state.points:
        return None
    draft = Draft(purpose="title", language=state.language, numbered_from=len(state.attempts))
    points = state.points
    if _still_combining(state, settings):
        draft.purpose, draft.instructions = "combine", state.instructions
        points = points[state.position : _range_end(state)]
    # Cleaned points hold no line breaks.
    draft.source = "\n".join(points)
    return draft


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
