"""What a reviewer is shown of a held chunk, and a person's decisions about it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from sumgate import clock
from sumgate.errors import EditRejected, NotHeld, SettingsError, SumgateError
from sumgate.models.calls import NO_VERIFIER, Failure
from sumgate.models.lenient import well_formed
from sumgate.models.records import ChunkStatus, Decision, Review
from sumgate.models.state import ChunkState
from sumgate.models.verdict import (
    CLAIM_RULES,
    Action,
    AnySummary,
    Finding,
    Observation,
    Reason,
    ShapeKind,
    Support,
    Verdict,
    as_answer,
    as_json,
)
from sumgate.operations.fleet import rules_unlike_the_workers
from sumgate.operations.parked import Selection, selected
from sumgate.policy.admission import submitted
from sumgate.policy.history import timestamp
from sumgate.policy.mending import doubts_in, with_speaker
from sumgate.policy.news import Decided
from sumgate.policy.transitions import advance
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Written
from sumgate.rules.table import RULES
from sumgate.store import document_name, job_name
from sumgate.store.documents import StoredChunk, refuse
from sumgate.store.store import Store
from sumgate.text.caption_places import CaptionPlaces
from sumgate.text.captions import speech_of
from sumgate.text.passages import Passages

MAX_NAME_CHARS = 256
# A note goes into every later prompt, and into every record of the chunk.
MAX_NOTE_CHARS = 2000
_JUDGED_BY = "an edit is judged by the workers' settings"


class DoubtedClaim(BaseModel):
    """A claim beside the part of the source that it is nearest to, and where that stands."""

    field: str
    claim: str
    rules: list[str]
    passage: str | None = None
    start: int | None = None
    end: int | None = None


class HeldChunk(BaseModel):
    """What a reviewer is shown."""

    run_id: str | None
    document_id: str
    chunk_index: int
    revision: int
    # When it was held: RFC 3339, UTC.
    since: str
    language: str | None
    profile: str | None
    source: str
    context: str | None = None
    shape: ShapeKind | None
    summary: AnySummary
    support: dict[str, Support] | None
    reason: Reason | None
    findings: list[Finding]
    warnings: list[Observation]
    claims: list[DoubtedClaim] = []
    metadata: dict[Any, Any]

    @classmethod
    def of(cls, state: ChunkState) -> "HeldChunk":
        last = state.attempts[-1]
        seen = {"since": last.time, "findings": last.findings, "warnings": last.warnings}
        return cls.model_validate(dict(state) | seen | {"claims": _doubted(state)})


def _doubted(state: ChunkState) -> list[DoubtedClaim]:
    speech, found = speech_of(state.source), []
    passages = Passages(speech)
    for doubt in doubts_in(as_json(state.summary), state.attempts[-1].findings):
        rules = list(dict.fromkeys(finding.rule for finding in doubt.findings))
        claim = DoubtedClaim(field=doubt.path, claim=doubt.text, rules=rules)
        nearest = doubt.passages or [(it.start, it.end) for it in passages.nearest(doubt.text)]
        if nearest:
            span = with_speaker(speech, nearest[0])
            claim.passage = speech[slice(*span)]
            is_plain = speech is state.source
            claim.start, claim.end = span if is_plain else CaptionPlaces(state.source).span(*span)
        found.append(claim)
    return found


def held(
    store: Store,
    document_id: str | None = None,
    chunk_index: int | None = None,
    run_id: str | None = None,
) -> Iterator[HeldChunk]:
    """Oldest first, or a document's in their order."""
    selection = Selection([ChunkStatus.HELD], run_id, document_id, chunk_index)
    return map(HeldChunk.of, selected(store, selection))


class ShownChunk(NamedTuple):
    """A chunk, and if `revision` is given, only as it was when the reviewer saw it."""

    run_id: str | None
    document_id: str
    chunk_index: int
    revision: int | None = None

    @property
    def job(self) -> str:
        return job_name(document_name(self.run_id, self.document_id), self.chunk_index)


class Reviews:
    """Each decision returns the chunk's new status, or None if a worker now has it."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def decide(
        self, place: ShownChunk, decision: Decision, by: str, note: str | None = None
    ) -> ChunkStatus | None:
        """Any decision but an edit."""
        news = Decided(_review(decision, by, note))
        return self._commit(self.find(place), news)

    def edit(
        self, place: ShownChunk, answer: AnySummary, by: str, note: str | None = None
    ) -> ChunkStatus | None:
        """Raises `EditRejected`."""
        review = _review(Decision.EDIT, by, note)
        try:
            value = answer.model_dump(mode="json") if isinstance(answer, BaseModel) else answer
            text = well_formed(as_answer(value))
        except (TypeError, ValueError, RecursionError) as error:
            raise SumgateError(f"answer: it cannot be written as JSON: {error}") from None
        found = self.find(place)
        edit = submitted(found.state, Written(text), self._rules(found.state))
        if edit.verdict.action is Action.REGENERATE:
            # Whoever mends one claim and stands by another must still be able to accept it.
            before = found.state.attempts[-1].findings
            if edit.verdict.doubted is None or not _doubts(edit.verdict.findings) < _doubts(before):
                raise EditRejected(edit.verdict)
            kept = {"action": Action.HOLD, "summary": edit.verdict.doubted}
            edit.verdict = Verdict(**edit.verdict.model_dump() | kept)
        return self._commit(found, Decided(review, edit))

    def find(self, place: ShownChunk) -> StoredChunk:
        """Raises `NotHeld`."""
        [found] = self._store.documents.fetch([place.job], damaged=refuse)
        if not found:
            raise NotHeld("no such chunk is stored: check its ids and its run; it may have expired")
        state = found[0].state
        if state.status is not ChunkStatus.HELD:
            raise NotHeld(f"the chunk is not held: it is {state.status or 'in work'}")
        if place.revision not in (None, state.revision):
            raise NotHeld(f"the chunk has changed: it is now held as revision {state.revision}")
        return found[0]

    def last(self, place: ShownChunk) -> Review | None:
        """The newest decision about a chunk, for a reviewer who came too late."""
        [found] = self._store.documents.fetch([place.job])
        reviews = [attempt.review for chunk in found for attempt in chunk.state.attempts]
        return next(filter(None, reversed(reviews)), None)

    def _commit(self, found: StoredChunk, news: Decided) -> ChunkStatus | None:
        _, state, version, cancelled = found
        change = advance(state, news, self._store.settings, clock.now(), version)
        if change.queue and cancelled:
            raise SumgateError("this needs a call, but its run is cancelled; a retry lifts that")
        if self._store.commit([change]):
            raise NotHeld("the chunk has just been changed by someone else")
        self._store.server.replicate()
        return state.status

    @cached_property
    def _profiles(self) -> Profiles:
        return Profiles(self._store.settings)

    def _rules(self, state: ChunkState) -> Profile:
        """Refuses settings that are plainly not the workers', which would let anything through."""
        if state.profile not in self._profiles:
            raise SettingsError(f"{_JUDGED_BY}, but these lack the profile {state.profile!r}")
        profile = self._profiles[state.profile]
        known = {*RULES, *Failure, NO_VERIFIER, *profile.rulebook.user_checks}
        if unknown := [it.rule for it in state.attempts[-1].findings if it.rule not in known]:
            raise SettingsError(f"{_JUDGED_BY}, but these lack the check {unknown[0]!r}")
        other_shape = [] if profile.rulebook.shape.kind == state.shape else ["the shape"]
        if unlike := other_shape or rules_unlike_the_workers(self._store, state.profile):
            raise SettingsError(f"{_JUDGED_BY}, but these differ in {', '.join(unlike)}")
        return profile


def _doubts(findings: list[Finding]) -> set[tuple[str, str | None]]:
    return {(it.rule, it.evidence) for it in findings if it.rule in CLAIM_RULES}


def _review(decision: Decision, by: str, note: str | None) -> Review:
    if not isinstance(by, str) or not 0 < len(by.strip()) <= MAX_NAME_CHARS:
        raise SumgateError(f"by: give the reviewer's name, in at most {MAX_NAME_CHARS} characters")
    if not isinstance(note, str | None) or len(note or "") > MAX_NOTE_CHARS:
        raise SumgateError(f"note: give text of at most {MAX_NOTE_CHARS:,} characters")
    said = well_formed(note or "").strip() or None
    name = well_formed(by).strip()
    return Review(decision=decision, by=name, time=timestamp(clock.now()), note=said)
