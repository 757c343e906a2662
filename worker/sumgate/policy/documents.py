"""Closing a document of several chunks, a draft at a time.

1. Chunks that were accepted before the document had its target are translated into it.
2. The model merges the summaries, in the rounds that `rounds.py` plans. The default shape's points
   are merged only if they are too many.
3. The default shape gets a title.

What the model has not merged is joined in code. The state is small: what a draft came to is stored
beside it and outlives it, so a document that closes again pays only for what has changed.
"""

from collections import Counter
from functools import cache
from hashlib import sha256
from typing import Any, NamedTuple

from sumgate.language import tags
from sumgate.language.audit import audit
from sumgate.models.records import Attempt, ChunkStatus
from sumgate.models.state import ChunkRange, ChunkState, DocumentState, Draft, Outcome, Stretch
from sumgate.models.verdict import Action, Reason, Severity, as_json
from sumgate.models.work import ClaimedJob, DocumentStore
from sumgate.policy import history, rounds
from sumgate.policy.prompts import as_prompted
from sumgate.rules.case import Joined, Task
from sumgate.rules.items import as_lines, outdated_items
from sumgate.rules.merging import LEFT_OUT, own_words
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.verdicts import judge
from sumgate.settings.all import Settings
from sumgate.shapes.joining import joined, requoted
from sumgate.shapes.summary import packed
from sumgate.shapes.values import Role, strings
from sumgate.text.cleaning import clean_points, distinct

MAX_FAILED_CALLS = 3


class Whole(NamedTuple):
    """A document's summary as plain JSON. `fault` is why it cannot be called complete."""

    value: Any
    title: str | None
    by_model: bool = False
    conflicts: tuple[str, ...] = ()
    fault: Reason | None = None


class Closing:
    """One step's view of a claimed document. It reads from `stored` only what that step needs.

    Without the `rulebook` of its shape nothing is translated or merged.
    """

    def __init__(
        self,
        state: DocumentState,
        stored: DocumentStore,
        settings: Settings,
        rules: Rulebook | None,
    ) -> None:
        self.state, self.stored = state, stored
        self._settings = settings.of(state.profile)
        self._rulebook = rules if rules and rules.shape.kind == state.shape else None
        self._usable = cache(self._read_usable)

    @classmethod
    def of_claim(
        cls,
        claim: ClaimedJob,
        stored: DocumentStore,
        settings: Settings,
        rules: Rulebook | None = None,
    ) -> "Closing | None":
        """None if no chunk is left of it."""
        state = claim.state
        if isinstance(state, DocumentState) and state.stage:
            return cls(state, stored, settings, rules)
        if (opened := _opened(claim, stored, settings)) is None:
            return None
        closing = cls(opened, stored, settings, rules)
        closing._begin_next_draft()
        return closing

    def keep_attempts(self) -> None:
        """Stores the present draft's history, which stays if a late chunk ends the draft."""
        assert self.state.draft
        for attempt in self.state.draft.attempts:
            self.stored.add_attempt(Attempt(**dict(attempt)))
            self.state.numbered = attempt.number

    def go_on(self, *, accepted: bool) -> None:
        """Takes what the draft has achieved, if anything, and begins the next if there is one."""
        state, draft = self.state, self.state.draft
        assert draft
        state.draft = None
        if draft.purpose == "title":
            if accepted and draft.summary:
                state.title = draft.summary.headline
                self._count(_outcome(draft, ""))
            return
        # The profile's shape may have been changed meanwhile.
        accepted &= draft.shape == state.shape
        if draft.purpose == "summary":
            if accepted and (chunk := self.stored.chunk(state.position)):
                outcome = _outcome(draft, self._digest(as_json(chunk.summary)))
                self.stored.add_outcome(state.position, state.position + 1, outcome)
                self._count(outcome)
            state.position += 1
        elif stretch := self._next_to_merge():
            digest = self._digest(draft.parts)
            outcome = _outcome(draft, digest) if accepted else Outcome(digest=digest)
            self.stored.add_outcome(stretch.parts[0].start, stretch.parts[-1].end, outcome)
        self._begin_next_draft()

    def has_waited_enough(self) -> bool:
        """A record is worth more than its title, which therefore waits out no outage."""
        draft = self.state.draft
        if draft is None or draft.outage is None or draft.purpose != "title":
            return False
        return draft.attempts[-1].count >= MAX_FAILED_CALLS

    def chunks(self, start: int = 0, end: int | None = None) -> list[ChunkState]:
        """Those that are in the document: accepted, in its shape and in its language."""
        indexes = range(start, self.state.chunk_count if end is None else end)
        return [chunk for chunk in map(self._usable, indexes) if chunk]

    def whole(self) -> Whole:
        """The finished merges, joined in code with whatever they do not cover."""
        state, pieces = self.state, self._pieces()
        if not pieces:
            return Whole(None, None)
        by_model = len(pieces) == 1 and isinstance(pieces[0], Outcome)
        values = [as_json(piece.summary) for piece in pieces]
        if not state.shape:
            return self._titled(values, by_model=by_model)
        title = next((it for it in map(headline, pieces) if it and own_words(it)), None)
        if len(pieces) == 1:
            return Whole(values[0], title, by_model, fault=self._fault(values[0], values))
        value, conflicts = joined([(as_json(piece.summary), _roles(piece)) for piece in pieces])
        # Code cannot take a decision back or close a question, so such notes are not finished.
        clashing = outdated_items(values, value)
        fault = self._fault(value, values) or (Reason.UNSUPPORTED if clashing else None)
        return Whole(value, title, False, (*conflicts, *clashing), fault)

    def _titled(self, values: list[Any], *, by_model: bool) -> Whole:
        """The title goes if the points are worth more: it repeats the only one, or is too long."""
        every, title = [point for value in values for point in value["points"]], self.state.title

        def under(title: str | None) -> Whole:
            points = clean_points(every, title, self._settings)
            fault = self._fault(
                {"headline": title or values[0]["headline"], "points": points}, values
            )
            return Whole({"points": points}, title, by_model, fault=fault)

        whole = under(title)
        if title and (whole.fault or not whole.value["points"]):
            bare = under(None)
            return whole if bare.fault and whole.value["points"] else bare
        return whole

    def _fault(self, value: Any, parts: list[Any]) -> Reason | None:
        """Why the value does not fit the shape or the house rules."""
        state = self.state
        rulebook = self._rulebook or (None if state.shape else Rulebook(self._settings))
        if rulebook is None:
            # Nobody here can tell whether what was joined still has the shape.
            return Reason.MODEL_FAILED if len(parts) > 1 else None
        task = Task(as_lines(parts), state.language, state.metadata, "combine", parts=parts)
        task.waived = {(rule, "*") for rule in state.waived}
        return judge(task, Joined(value), rulebook).reason

    def _begin_next_draft(self) -> None:
        state = self.state
        if state.stage == "translating" and not self._begin_translation():
            state.stage, state.position = "merging" if self._wants_merge() else "titling", 0
        if state.stage == "merging" and not self._begin_merge():
            state.stage = "titling"
        if state.stage == "titling" and not state.shape and (pieces := self._pieces()):
            texts = (text for it in pieces for text in (it.summary.headline, *it.summary.points))
            self._begin(purpose="title", source="\n".join(distinct(list(texts))), instructions=None)

    def _begin(self, **fields: Any) -> Draft:
        state = self.state
        shared = state.model_dump(include={"language", "context", "instructions"})
        state.draft = Draft(**shared | fields, numbered_from=state.numbered)
        return state.draft

    def _begin_translation(self) -> bool:
        for index in range(self.state.position, self.state.chunk_count):
            chunk, self.state.position = self._accepted(index), index
            if chunk and not self._translation_of(chunk) and (fields := self._foreign(chunk)):
                history.copy_answer(chunk, self._begin(untranslated=fields))
                return True
        return False

    def _wants_merge(self) -> bool:
        values = [as_json(chunk.summary) for chunk in self.chunks()]
        if len(values) < 2 or self._rulebook is None or not as_lines(values):
            return False
        if self.state.shape:
            return True
        whole = self._titled(values, by_model=False)
        too_many = 0 < self._settings.max_document_points < len(whole.value["points"])
        return too_many or whole.fault is not None

    def _begin_merge(self) -> bool:
        while self._rulebook and (stretch := self._next_to_merge()):
            parts = [as_json(it.summary) for part in stretch.parts for it in self._read(part)]
            start, end = stretch.parts[0].start, stretch.parts[-1].end
            outcome = self.stored.outcome(start, end)
            if outcome is None or outcome.digest != self._digest(parts):
                self._begin(purpose="combine", source=as_lines(parts), parts=parts)
                return True
            if outcome.summary is None:
                stretch.failed = True
            else:
                stretch.parts = [ChunkRange(start, end, _chars(outcome))]
                self._count(outcome)
        return False

    def _next_to_merge(self) -> Stretch | None:
        def size_of(index: int) -> int | None:
            return _chars(chunk) if (chunk := self._usable(index)) else None

        return rounds.next_to_merge(self.state, size_of, self._settings.max_merge_chars)

    def _pieces(self) -> list[Outcome | ChunkState]:
        state = self.state
        if state.stage == "translating":
            return [*self.chunks()]
        parts = (part for stretch in state.stretches for part in stretch.parts)
        return [*(it for part in parts for it in self._read(part)), *self.chunks(state.position)]

    def _read(self, part: ChunkRange) -> list[Outcome | ChunkState]:
        """Its merge; or its chunks, if it is only one or its merge is damaged."""
        merge = self.stored.outcome(part.start, part.end) if part.end - part.start > 1 else None
        if merge and merge.summary is not None:
            return [merge]
        return [*self.chunks(part.start, part.end)]

    def _accepted(self, index: int) -> ChunkState | None:
        chunk = self.stored.chunk(index)
        if chunk is None or chunk.status is not ChunkStatus.ACCEPTED or chunk.summary is None:
            return None
        # If the shape was changed half way, the chunks in another one count as missing.
        return chunk if chunk.shape == self.state.shape else None

    def _read_usable(self, index: int) -> ChunkState | None:
        chunk = self._accepted(index)
        if chunk is None or self._has_target(chunk):
            return chunk
        if translation := self._translation_of(chunk):
            translated = chunk.model_copy()
            history.copy_answer(translation, translated)
            # Without a source, the translation has no spans of its own to find.
            translated.support = chunk.support and translation.support
            return translated
        return chunk if self._rulebook and not self._foreign(chunk) else None

    def _has_target(self, chunk: ChunkState) -> bool:
        target = self.state.language
        return not target or bool(chunk.language and tags.same(chunk.language, target))

    def _translation_of(self, chunk: ChunkState) -> Outcome | None:
        if self._has_target(chunk):
            return None
        found = self.stored.outcome(chunk.chunk_index, chunk.chunk_index + 1)
        return found if found and found.digest == self._digest(as_json(chunk.summary)) else None

    def _foreign(self, chunk: ChunkState) -> list[str]:
        """The fields that are not in the document's language."""
        rulebook, target = self._rulebook, self.state.language
        if rulebook is None or target is None or self._has_target(chunk):
            return []
        fields = rulebook.shape.fields(as_json(chunk.summary))
        found = audit(fields.prose, target, chunk.source, rulebook.settings, fields.headlines)
        passing = (Severity.OFF, Severity.WARN)
        return history.in_another_language(
            [finding for finding in found if rulebook.severity(finding.rule) not in passing]
        )

    def _digest(self, given: Any) -> str:
        """Of all that a draft's answer depends on, unless the settings are changed."""
        state, limit = self.state, self._settings.max_document_points
        asked = packed([given, state.language, state.instructions, state.context, limit])
        return sha256(asked.encode(errors="replace")).hexdigest()[:16]

    def _count(self, used: Outcome) -> None:
        state = self.state
        state.warned = dict(Counter(state.warned) + Counter(used.warned))
        state.mended = dict(Counter(state.mended) + Counter(used.mended))
        state.left_out = dict(Counter(state.left_out) + Counter(used.left_out))


def headline(written: Outcome | ChunkState) -> str | None:
    if not written.shape:
        return str(written.summary.headline)
    marked = (path for path, role in _roles(written).items() if role == Role.HEADLINE)
    return next((strings(written.summary)[path] for path in marked), None)


def _opened(claim: ClaimedJob, stored: DocumentStore, settings: Settings) -> DocumentState | None:
    if not (chunks := list(stored.chunks())):
        return None
    # Formats 1 and 2 have no stage. Such a document starts again, and keeps its history.
    if isinstance(begun := claim.state, DocumentState):
        for attempt in (*begun.attempts, *(begun.draft.attempts if begun.draft else ())):
            stored.add_attempt(Attempt(**dict(attempt)))
    first = chunks[0]
    accepted = [chunk for chunk in chunks if chunk.status is ChunkStatus.ACCEPTED]
    attempts = (attempt for chunk in accepted for attempt in chunk.attempts)
    released = (found for it in attempts if it.action is Action.HOLD for found in it.findings)
    return DocumentState(
        run_id=first.run_id,
        document_id=first.document_id,
        chunk_count=first.chunk_count,
        language=claim.language,
        profile=first.profile,
        instructions=next((chunk.instructions for chunk in chunks if chunk.instructions), None),
        context=next((chunk.context for chunk in chunks if chunk.context), None),
        metadata=first.metadata if settings.of(first.profile).checks else {},
        revision=claim.revision,
        shape=(accepted or chunks)[0].shape,
        waived=sorted({it.rule for it in released if it.reason is Reason.CUSTOM_RULE}),
        stage="translating",
        numbered=len(stored.attempts()),
    )


def _outcome(draft: Draft, digest: str) -> Outcome:
    warned, mended = history.remark_counts(draft)
    warned.pop(LEFT_OUT.name, None)
    outcome = Outcome(digest=digest, warned=dict(warned), mended=dict(mended))
    history.copy_answer(draft, outcome)
    for warning in draft.attempts[-1].warnings:
        if warning.rule == LEFT_OUT.name:
            outcome.left_out[warning.field or ""] = int(warning.measured or 0)
    return outcome


def _chars(written: Outcome | ChunkState) -> int:
    return len(as_prompted(as_json(written.summary)))


def _roles(written: Outcome | ChunkState) -> dict[str, str]:
    return requoted(written.roles, written.summary)
