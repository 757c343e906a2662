"""The one policy: from a state and what has happened to it, the next state and what to commit.

Workers, `gate`, reviewers and operators all go through `advance`. It does no I/O. `_take` is the
table of what each kind of news does, and `next_step` says where a history then leads.
"""

from hashlib import sha256

from sumgate.models.calls import CallFailed
from sumgate.models.records import ANSWERS, TRANSLATIONS, AttemptKind, Cause, ChunkStatus, Decision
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
    if isinstance(subject, Closing):
        _advance_document(subject, news, change, settings.of(state.profile), now)
    else:
        advance_chunk(subject, news, change, settings.of(state.profile), now)
    return change


def _take(draft: Draft, news: News | None, change: Change, settings: Settings, now: float) -> Step:
    """Enters the news in the history, which then says what is next unless the news itself does."""
    match news:
        case Judged():
            history.record_verdict(draft, news, now)
            change.report = None if news.tokens is None else CallReport(news.tokens)
        case Failed():
            change.report, change.delay = outages.record_failure(draft, news, settings, now)
            if draft.outage and now - draft.outage.since >= settings.outage_seconds:
                return Cause.OUTAGE
        case Probed() if draft.outage:
            change.report, draft.outage.probed = CallReport(news.tokens), True
        case Stopped():
            if news.down:
                history.record_outage(draft, CallFailed(news.down), now, {}, calls=0)
            return news.cause
        case Retry() if isinstance(draft, ChunkState):
            history.keep_held(draft)
            _reopen(draft, now)
        case Release() if isinstance(draft, ChunkState):
            return _release(draft, now)
        case Decided() if isinstance(draft, ChunkState):
            _record_review(draft, news, change, settings, now)
            return _take(draft, news.edit or DECISIONS[news.review.decision], change, settings, now)
    return next_step(draft, settings)


def next_step(draft: Draft, settings: Settings) -> Step:
    """Where the last attempt's action leads, unless that job's cap is reached."""
    tried = history.counted(draft, *ANSWERS, *TRANSLATIONS, AttemptKind.VERIFIED)
    if not tried or draft.unverified or draft.is_to_be_translated_back:
        return job_of(draft)
    last = tried[-1]
    match step := STEP_AFTER[last.action or usual_action(last.reason)]:
        case ChunkStatus.ACCEPTED if settings.verifier and _wants_verifier(draft, settings):
            return step if last.kind is AttemptKind.VERIFIED else Queue.VERIFY
        case Queue.REGENERATE if any(finding.rule == Cause.NO_CONTENT for finding in last.findings):
            return Cause.NO_CONTENT
        case Queue.REGENERATE if len(history.counted(draft, *ANSWERS)) >= settings.max_attempts:
            return Cause.ATTEMPTS_SPENT
        case Queue.TRANSLATE:
            made = len(history.counted(draft, AttemptKind.TRANSLATED))
            return Cause.ATTEMPTS_SPENT if made >= settings.max_translations else step
    return step


def job_of(draft: Draft) -> Queue:
    """The call that an open draft waits for."""
    if draft.unverified:
        return Queue.VERIFY
    return Queue.TRANSLATE if draft.untranslated else Queue.REGENERATE


def advance_chunk(
    state: ChunkState, news: News | None, change: Change, settings: Settings, now: float
) -> None:
    change.was, announced = state.status, len(state.attempts)
    state.awaited = isinstance(news, ProducersTurn)
    if isinstance(news, ProducersTurn):
        state.requested = history.generations(state) + 1
        change.request = requests.regeneration_request(state, news.profile, news.priority)
        return
    step = _take(state, news, change, settings, now)
    if state.best and step in _NO_MORE_ANSWERS:
        history.return_to_best(state, now)
        step = ChunkStatus.HELD
    change.events += events.of_attempts(state, state.attempts[announced:], settings)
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
        step = _take(draft, news, change, settings, now)
        change.events += events.of_attempts(state, draft.attempts[announced:], settings)
        closing.keep_attempts()
        stopped = isinstance(step, Cause) and step not in _THIS_DRAFT_ONLY
        if stopped or closing.has_waited_enough():
            # It ends with what there is. A chunk that is still in another language is missing.
            state.draft = None
        elif not isinstance(step, Queue):
            closing.go_on(accepted=step is ChunkStatus.ACCEPTED)
    if state.draft:
        change.queue = Queue.FINALIZE
    else:
        publishing.end_document(closing, change, settings, now)


def _reopen(state: ChunkState, now: float) -> None:
    """With its caps anew."""
    state.status = state.reason = state.cause = None
    state.counted_from, state.arrived = len(state.attempts), now


def _release(state: ChunkState, now: float) -> Step:
    state.arrived = now
    # If the language is what it was held for, then that is what the person has accepted.
    if state.reason not in LANGUAGE_FAULTS:
        state.untranslated = history.in_another_language(state.attempts[-1].findings)
    if not state.untranslated:
        return ChunkStatus.ACCEPTED
    _reopen(state, now)
    return job_of(state)


def _record_review(
    state: ChunkState, decided: Decided, change: Change, settings: Settings, now: float
) -> None:
    held = state.attempts[-1]
    held.review, state.arrived = decided.review, now
    state.reviewed[str(held.number)] = as_answer(state.summary)
    change.events.append(events.chunk_reviewed(state, held, settings))
    if decided.edit:
        _reopen(state, now)


def _wants_verifier(draft: Draft, settings: Settings) -> bool:
    # A document's drafts have no source to verify against.
    if not isinstance(draft, ChunkState) or settings.severity.get("unsupported") is Severity.OFF:
        return False
    generation = draft.attempts[-1].generation
    warned = any(a.warnings for a in draft.attempts if a.generation == generation)
    # A chunk that has been under suspicion stays so, whatever its next answer is.
    suspect = warned or any(a.kind is AttemptKind.VERIFIED for a in draft.attempts)
    # By its source, so that another attempt, run or prompt has the same sample.
    lot = int.from_bytes(sha256(draft.source.encode()).digest()[:4]) / 2**32
    return suspect or lot < settings.verify_share
