"""A chunk's changes of state."""

from sumgate.errors import EditRejected
from sumgate.models.chunk import Priority
from sumgate.models.records import (
    AttemptKind,
    Cause,
    ChunkRecord,
    ChunkStatus,
    Decision,
    RegenerationRequest,
    Review,
)
from sumgate.models.state import ChunkState
from sumgate.models.verdict import Action, Reason, as_answer
from sumgate.models.work import Change, Queue
from sumgate.policy import documents, events, history, requests
from sumgate.policy.routing import Step, generations, next_step
from sumgate.profiles import Profile
from sumgate.rules.case import Task
from sumgate.rules.verdicts import Written, judge
from sumgate.settings.all import Settings

_QUEUES = {
    Step.REGENERATE: Queue.REGENERATE,
    Step.TRANSLATE: Queue.TRANSLATE,
    Step.VERIFY: Queue.VERIFY,
}
# After these no better answer is to be had, so the best that there has been goes to a person.
_NO_MORE_ANSWERS = (Cause.ATTEMPTS_SPENT, Cause.NO_MODEL, Cause.REFUSED, Cause.PRODUCER_SILENT)


class ChunkChange:
    """Opened on a chunk as it is stored; after its history has grown, closed by one method."""

    def __init__(
        self, state: ChunkState, version: str | None, settings: Settings, *, new: bool = False
    ) -> None:
        self._state = state
        self._settings = settings.of(state.profile)
        self._announced = len(state.attempts)
        self._change = Change(state.run_id, state.document_id, state, version, new, state.status)

    def route(self, now: float, delay: float = 0) -> Change:
        """Go where the history leads."""
        step = next_step(self._state, self._settings)
        if step is Step.ACCEPT:
            return self._end(ChunkStatus.ACCEPTED, now)
        if step is Step.HOLD:
            return self._end(ChunkStatus.HELD, now)
        if step is Step.FAIL:
            return self.fail(Cause.ATTEMPTS_SPENT, now)
        self._state.awaited, self._state.unverified = False, step is Step.VERIFY
        self._change.queue, self._change.delay = _QUEUES[step], delay
        return self._announce()

    def fail(self, cause: Cause, now: float) -> Change:
        if self._state.best and cause in _NO_MORE_ANSWERS:
            history.return_to_best(self._state, now)
            return self._end(ChunkStatus.HELD, now)
        return self._end(ChunkStatus.FAILED, now, cause)

    def ask_producer(self, profile: Profile, priority: Priority = Priority.NORMAL) -> Change:
        state = self._state
        state.requested, state.awaited = generations(state) + 1, True
        last = state.attempts[-1] if state.attempts else None
        instruction, parameters = requests.for_producer(state, profile)
        self._change.request = RegenerationRequest(
            run_id=state.run_id,
            document_id=state.document_id,
            chunk_index=state.chunk_index,
            chunk_count=state.chunk_count,
            generation=state.requested,
            language=state.language,
            profile=state.profile,
            priority=None if priority is Priority.NORMAL else priority,
            source=state.source,
            instructions=state.instructions,
            metadata=state.metadata,
            reason=last.reason if last else None,
            findings=last.findings if last else [],
            instruction=instruction,
            parameters=parameters,
        )
        return self._announce()

    def retry(self, now: float) -> Change:
        """An operator's: open a failed or held chunk again, with its caps anew."""
        self._reopen(now)
        return self.route(now)

    def release(self, now: float) -> Change:
        """An operator's: accept a held chunk. What is also in the wrong language is translated."""
        state = self._state
        state.arrived = now
        # If the language is what it was held for, then that is what the person has accepted.
        if state.reason is not Reason.WRONG_LANGUAGE:
            state.untranslated = history.in_another_language(state.attempts[-1].findings)
        return self.retry(now) if state.untranslated else self._end(ChunkStatus.ACCEPTED, now)

    def review(self, review: Review, now: float) -> Change:
        """A person's decision to accept, regenerate or reject a held chunk."""
        self._note(review, now)
        if review.decision is Decision.ACCEPT:
            return self.release(now)
        if review.decision is Decision.REGENERATE:
            return self.retry(now)
        return self.fail(Cause.REJECTED, now)

    def edit(self, review: Review, answer: str, profile: Profile, now: float) -> Change:
        """A person's answer in place of a held one. Raises `EditRejected`, and changes nothing."""
        state = self._state
        task = Task(
            state.source, state.language, state.metadata, instructions=state.instructions or ""
        )
        verdict = judge(task, Written(answer), profile.rulebook)
        if verdict.action is Action.REGENERATE:
            raise EditRejected(verdict)
        self._note(review, now)
        self._reopen(now)
        shape = profile.rulebook.shape
        history.record_verdict(state, AttemptKind.SUBMITTED, verdict, shape, answer, now)
        return self.route(now)

    def _note(self, review: Review, now: float) -> None:
        state, held = self._state, self._state.attempts[-1]
        held.review, state.arrived = review, now
        state.reviewed[str(held.number)] = as_answer(state.summary)
        self._change.events.append(events.chunk_reviewed(state, held, self._settings))

    def _reopen(self, now: float) -> None:
        state = self._state
        state.status = state.reason = state.cause = None
        state.counted_from = len(state.attempts)
        state.arrived = now

    def _announce(self) -> Change:
        self._change.events += [
            events.attempt_recorded(self._state, attempt, self._settings)
            for attempt in self._state.attempts[self._announced :]
        ]
        return self._change

    def _end(self, status: ChunkStatus, now: float, cause: Cause | None = None) -> Change:
        state, change = self._state, self._announce()
        state.status, state.cause = status, cause
        state.reason = None if status is ChunkStatus.ACCEPTED else _last_reason(state, cause)
        state.revision += 1
        state.awaited, state.outage = False, None
        if status is not ChunkStatus.FAILED:
            state.unverified, state.best = False, None
        change.records.append(record_of(state))
        change.events.append(events.chunk_finished(state, now, self._settings))
        if state.chunk_count == 1:
            record = documents.record_of_single(state)
            change.records.append(record)
            change.events.append(events.document_finished(record, 1, now, self._settings))
        if status is ChunkStatus.ACCEPTED and not state.reviewed:
            # It is most of the chunk's size, and only a review is worth reading beside it.
            state.source = ""
        return change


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


def _last_reason(state: ChunkState, cause: Cause | None) -> Reason | None:
    for attempt in reversed(state.attempts):
        if attempt.kind is not AttemptKind.OUTAGE or cause is Cause.OUTAGE:
            # A chunk that waited for the verifier has had no fault.
            return attempt.reason or Reason.MODEL_FAILED
    return Reason.MODEL_FAILED
