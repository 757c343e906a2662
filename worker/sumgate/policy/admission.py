"""What a message from a producer means: a new chunk, an answer, a duplicate or a dead letter."""

from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Self

from sumgate.errors import InvalidChunk
from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import AttemptKind
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Verdict
from sumgate.models.work import Change, Entry, Known
from sumgate.policy import events, history
from sumgate.policy.chunks import ChunkChange
from sumgate.policy.parsing import oversized, parse_chunk
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Case, Task
from sumgate.rules.verdicts import Written, judge, open_case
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


@dataclass(frozen=True, slots=True)
class Submission:
    """A producer's answer, with the profile and the target that it is held to."""

    chunk: ChunkResult
    profile: Profile
    language: str | None

    @classmethod
    def of(cls, chunk: ChunkResult, known: Known, profiles: Profiles) -> Self:
        """`known` is what its document's earlier chunks have settled. Raises `InvalidChunk`.

        A language that a message states beats the default one and a guess.
        """
        profile = profiles[chunk.profile or known.profile]
        if known.chunk_count is not None and profile.name != known.profile:
            has = f"the profile {known.profile}" if known.profile else "no profile"
            raise _conflict(f"profile: {profile.name}, but the document has {has}")
        stated = None if known.assumed else known.language
        if chunk.language and not (stated and tags.same(chunk.language, stated)):
            return cls(chunk, profile, chunk.language)
        return cls(chunk, profile, known.language or profile.language or language_of(chunk.source))

    @property
    def task(self) -> Task:
        chunk, asked = self.chunk, self.chunk.instructions or ""
        return Task(chunk.source, self.language, chunk.metadata, instructions=asked)

    def verdict(self) -> Verdict:
        chunk, rulebook = self.chunk, self.profile.rulebook
        return judge(self.task, Written(chunk.output, chunk.finish_reason, chunk.error), rulebook)

    def read(self) -> Case:
        """The answer as the rules first see it."""
        chunk, rulebook = self.chunk, self.profile.rulebook
        return open_case(
            self.task, Written(chunk.output, chunk.finish_reason, chunk.error), rulebook
        )[0]

    def settles(self, known: Known) -> Known:
        """What the document's later chunks go by."""
        if known.language and not known.assumed:
            return Known(self.chunk.chunk_count, known.language, False, self.profile.name)
        assumed = self.chunk.language is None
        return Known(self.chunk.chunk_count, self.language, assumed, self.profile.name)


def admit(chunk: ChunkResult, entry: Entry, known: Known, profiles: Profiles, now: float) -> Change:
    """Raises `InvalidChunk` for a message that contradicts what is stored."""
    submission = Submission.of(chunk, known, profiles)
    fingerprint = sha256(chunk.source.encode()).hexdigest()[:32]
    _refuse_conflict(chunk, fingerprint, known)
    state = known.state
    if chunk.generation > (state.requested if state else 1):
        raise InvalidChunk(f"generation: {chunk.generation} was not asked for")
    sent_again = chunk.generation == 1 and not chunk.answered
    if state and (sent_again or not (state.awaited and chunk.generation == state.requested)):
        return duplicate(chunk, entry, now)
    if state and not chunk.answered:
        raise InvalidChunk("output: an answer to a regeneration request needs output or error")

    state = state.model_copy(deep=True) if state else _first_state(chunk, fingerprint, entry, known)
    profile, shape = submission.profile, submission.profile.rulebook.shape
    state.language, state.profile, state.shape = submission.language, profile.name, shape.kind
    opened = ChunkChange(state, known.version, profile.settings, new=known.state is None)
    if chunk.answered:
        # An answer to a regeneration request need not repeat the metadata that checks look at.
        asked = (
            replace(submission, chunk=chunk.model_copy(update={"metadata": state.metadata}))
            if known.state
            else submission
        )
        history.record_verdict(
            state,
            AttemptKind.SUBMITTED,
            asked.verdict(),
            shape,
            chunk.output,
            now,
            model=chunk.model,
            usage=chunk.usage,
            finish_reason=chunk.finish_reason,
        )
    change = opened.route(now)
    change.entry, change.document = entry.id, submission.settles(known)
    return change


def duplicate(chunk: ChunkResult, entry: Entry, now: float) -> Change:
    event = events.message_duplicate(chunk, entry.id, now)
    return Change(chunk.run_id, chunk.document_id, events=[event], entry=entry.id)


def dead_letter(entry: Entry, error: str, now: float, chunk: ChunkResult | None = None) -> Change:
    return Change(
        run_id=chunk.run_id if chunk else None,
        document_id=chunk.document_id if chunk else None,
        events=[events.message_dead(chunk, entry.id, error, now)],
        entry=entry.id,
        dead=error,
    )


def _refuse_conflict(chunk: ChunkResult, fingerprint: str, known: Known) -> None:
    stated = None if known.assumed else known.language
    if known.chunk_count not in (None, chunk.chunk_count):
        problem = f"chunk_count: {chunk.chunk_count}, but the document has {known.chunk_count}"
    elif chunk.language and stated and not tags.same(chunk.language, stated):
        problem = f"language: {chunk.language}, but the document's target is {known.language}"
    elif known.state and known.state.fingerprint != fingerprint:
        problem = "source: this chunk was sent before with another source"
    else:
        return
    raise _conflict(problem)


def _conflict(problem: str) -> InvalidChunk:
    return InvalidChunk(f"{problem} (a conflict); to summarise it anew, use a new run_id")


def _first_state(chunk: ChunkResult, fingerprint: str, entry: Entry, known: Known) -> ChunkState:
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
        revision=known.last_revision,
    )
