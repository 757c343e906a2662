"""The one policy: from a state and what has happened to it, the next state and what to commit.

Workers, `gate`, reviewers and operators all go through `advance`. It does no I/O.

    news                  next step
    ----                  ---------
    Judged                where `STEP_AFTER` leads its action, unless that job's cap is reached;
                          a translation that only its original can confirm is first translated back
    Failed, Probed        the same job again; as a rejected answer if the fault is the draft's
    Stopped               fails; held if it has an answer with doubted claims and no other fault
    ProducersTurn         waits for the producer
    Retry                 the job that it was waiting for, or a new answer
    Release               accepted; translated first if it is also in the wrong language
    Decided               as `Release`, `Retry` or `Stopped`; an edit as `Judged`
"""

from hashlib import sha256

from sumgate.models.calls import CallFailed
from sumgate.models.records import (
    ANSWERS,
    TRANSLATIONS,
    AttemptKind,
    Cause,
    ChunkStatus,
    Decision,
    StoredAttempt,
)
from sumgate.models.state import ChunkState, Draft
from sumgate.models.verdict import LANGUAGE_FAULTS, Action, Severity, as_answer, usual_action
from sumgate.models.work import CallReport, Change, Queue
from sumgate.policy import events, history, outages, publishing, requests
from sumgate.policy.documents import Closing
from sumgate.policy.news import (
    Decided,
    Failed,
    Judged,
    News,
    Probed,
    ProducersTurn,
    Release,
    Retry,
    Stopped,
)
from sumgate.settings.all import Settings

Step = Queue | ChunkStatus | Cause
"""The job that a draft needs, how it has ended, or why it has failed."""

STEP_AFTER: dict[Action, Step] = {
    Action.ACCEPT: ChunkStatus.ACCEPTED,
    Action.HOLD: ChunkStatus.HELD,
    Action.REGENERATE: Queue.REGENERATE,
    Action.TRANSLATE: Queue.TRANSLATE,
}
DECISIONS: dict[Decision, News] = {
    Decision.ACCEPT: Release(),
    Decision.REGENERATE: Retry(),
    Decision.REJECT: Stopped(Cause.REJECTED),
}
# After these no better answer is to be had, so the best that there has been goes to a person.
_NO_MORE_ANSWERS = (Cause.ATTEMPTS_SPENT, Cause.NO_MODEL, Cause.REFUSED, Cause.PRODUCER_SILENT)
# These end only a document's present draft. Any other cause would stop the next one too.
_THIS_DRAFT_ONLY = (Cause.ATTEMPTS_SPENT, Cause.REFUSED, Cause.NO_TRANSLATOR)


def advance(
    subject: ChunkState | Closing,
    news: News | None,
    settings: Settings,
    now: float,
    version: str | None = None,
) -> Change:
    """Changes its state in place. The change commits only while `version` is the stored one.

    Without news, a state that has just been made goes to its first step.
    """
    state = subject.state if isinstance(subject, Closing) else subject
    change = Change(state.run_id, state.document_id, state, version)
    settings = settings.of(state.profile)
    if isinstance(subject, ChunkState):
        _advance_chunk(subject, news, change, settings, now)
    else:
        _advance_document(subject, news, change, settings, now)
    return change


def next_step(draft: Draft, settings: Settings) -> Step:
    """Where the history leads."""
    tried = history.counted(draft, *ANSWERS, *TRANSLATIONS, AttemptKind.VERIFIED)
    if draft.unverified or draft.is_to_be_translated_back or not tried:
        return job_of(draft)
    step = STEP_AFTER[tried[-1].action or usual_action(tried[-1].reason)]
    if step is Queue.REGENERATE:
        if any(finding.rule == Cause.NO_CONTENT for finding in tried[-1].findings):
            return Cause.NO_CONTENT
        spent = len(history.counted(draft, *ANSWERS)) >= settings.max_attempts
        return Cause.ATTEMPTS_SPENT if spent else step
    if step is Queue.TRANSLATE:
        spent = len(history.counted(draft, AttemptKind.TRANSLATED)) >= settings.max_translations
        return Cause.ATTEMPTS_SPENT if spent else step
    if step is ChunkStatus.ACCEPTED and _is_to_be_verified(draft, tried, settings):
        return Queue.VERIFY
    return step


def job_of(draft: Draft) -> Queue:
    """The call that an open draft waits for."""
    if draft.unverified:
        return Queue.VERIFY
    return Queue.TRANSLATE if draft.untranslated else Queue.REGENERATE


def _after_call(
    draft: Draft, news: News | None, change: Change, settings: Settings, now: float
) -> Step:
    """Enters the news in the history. It is the same for a chunk and for a document's drafts."""
    match news:
        case Judged():
            history.record_verdict(draft, news, now)
            change.report = None if news.tokens is None else CallReport(news.tokens)
        case Failed():
            change.report, change.delay = outages.record_failure(draft, news, settings, now)
            if outages.overdue(draft, now, settings):
                return Cause.OUTAGE
        case Probed() if draft.outage:
            change.report, draft.outage.probed = CallReport(news.tokens), True
        case Stopped():
            if news.down:
                history.record_outage(draft, CallFailed(news.down), now, {}, calls=0)
            return news.cause
    return next_step(draft, settings)


def _advance_chunk(
    state: ChunkState, news: News | None, change: Change, settings: Settings, now: float
) -> None:
    change.was, announced = state.status, len(state.attempts)
    if isinstance(news, Decided):
        held = state.attempts[-1]
        held.review, state.arrived = news.review, now
        state.reviewed[str(held.number)] = as_answer(state.summary)
        change.events.append(events.chunk_reviewed(state, held, settings))
        if news.edit:
            _reopen(state, now)
        news = news.edit or DECISIONS[news.review.decision]

    match news:
        case ProducersTurn():
            state.requested, state.awaited = history.generations(state) + 1, True
            change.request = requests.regeneration_request(state, news.profile, news.priority)
            return
        case Retry():
            if state.status is ChunkStatus.HELD:
                history.keep_held(state)
            step = _reopen(state, now)
        case Release():
            step = _release(state, now)
        case _:
            step = _after_call(state, news, change, settings, now)

    if state.best and step in _NO_MORE_ANSWERS:
        history.return_to_best(state, now)
        step = ChunkStatus.HELD
    for attempt in state.attempts[announced:]:
        change.events.append(events.attempt_recorded(state, attempt, settings))
    state.awaited = False
    if isinstance(step, Queue):
        change.queue, state.unverified = step, step is Queue.VERIFY
    else:
        publishing.end_chunk(state, step, change, settings, now)


def _advance_document(
    closing: Closing, news: News | None, change: Change, settings: Settings, now: float
) -> None:
    state, change.added = closing.state, closing.stored.added
    if draft := state.draft:
        announced = len(draft.attempts)
        step = _after_call(draft, news, change, settings, now)
        for attempt in draft.attempts[announced:]:
            change.events.append(events.attempt_recorded(state, attempt, settings))
        closing.keep_attempts()
        stopped = isinstance(step, Cause) and step not in _THIS_DRAFT_ONLY
        if stopped or closing.has_waited_enough():
            closing.give_up()
        elif not isinstance(step, Queue):
            closing.go_on(accepted=step is ChunkStatus.ACCEPTED)
    if state.draft:
        change.queue = Queue.FINALIZE
    else:
        publishing.end_document(closing, change, settings, now)


def _reopen(state: ChunkState, now: float) -> Step:
    state.status = state.reason = state.cause = None
    state.counted_from, state.arrived = len(state.attempts), now
    return job_of(state)


def _release(state: ChunkState, now: float) -> Step:
    state.arrived = now
    # If the language is what it was held for, then that is what the person has accepted.
    if state.reason not in LANGUAGE_FAULTS:
        state.untranslated = history.in_another_language(state.attempts[-1].findings)
    return _reopen(state, now) if state.untranslated else ChunkStatus.ACCEPTED


def _is_to_be_verified(draft: Draft, tried: list[StoredAttempt], settings: Settings) -> bool:
    if not settings.verifier or settings.severity.get("unsupported") is Severity.OFF:
        return False
    # A document's drafts have no source to verify against.
    if not isinstance(draft, ChunkState) or tried[-1].kind is AttemptKind.VERIFIED:
        return False
    warned = any(a.warnings for a in tried if a.generation == tried[-1].generation)
    # A chunk that has been under suspicion stays so, whatever its next answer is.
    suspect = warned or any(a.kind is AttemptKind.VERIFIED for a in draft.attempts)
    # By its source, so that another attempt, run or prompt has the same sample.
    lot = int.from_bytes(sha256(draft.source.encode()).digest()[:4]) / 2**32
    return suspect or lot < settings.verify_share
