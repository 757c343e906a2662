"""Adding to a draft's history."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sumgate.models.calls import CallFailed
from sumgate.models.records import ANSWERS, AttemptKind, StoredAttempt
from sumgate.models.state import BestAnswer, Draft
from sumgate.models.verdict import Action, Finding, Reason, Verdict
from sumgate.policy import masking
from sumgate.policy.routing import ROUTES, generations
from sumgate.shapes.shape import Shape

# Enough to see what went wrong; a looping answer can run to megabytes.
KEPT_ANSWER_CHARACTERS = 20_000
_OF_AN_ANSWER = ("shape", "summary", "roles", "support")
_LANGUAGE_FAULTS = (Reason.WRONG_LANGUAGE, Reason.TRANSLATION_FAILED)


# A chunk's attempt and its events share one moment.
@lru_cache(maxsize=1)
def timestamp(now: float) -> str:
    return datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def record_verdict(
    draft: Draft,
    kind: AttemptKind,
    verdict: Verdict,
    shape: Shape,
    answer: str | None,
    now: float,
    **facts: Any,
) -> None:
    """`facts` are further fields of the attempt, such as its model and usage."""
    _append(
        draft,
        kind,
        now,
        reason=verdict.reason,
        action=None if ROUTES[verdict.reason].value == verdict.action.value else verdict.action,
        findings=verdict.findings,
        warnings=verdict.warnings,
        answer=answer and answer[:KEPT_ANSWER_CHARACTERS],
        **facts,
    )
    draft.outage = None
    draft.masks |= masking.masks(shape, (*verdict.findings, *verdict.warnings))
    draft.shape, draft.summary = verdict.shape, verdict.summary
    draft.support = verdict.support
    draft.roles = shape.roles(verdict.summary) if verdict.summary else {}
    draft.untranslated, draft.unverified = [], False
    if verdict.action is Action.TRANSLATE:
        draft.untranslated = in_another_language(verdict.findings)


def in_another_language(findings: list[Finding]) -> list[str]:
    named = (f.field for f in findings if f.reason in _LANGUAGE_FAULTS and f.field)
    return list(dict.fromkeys(named))


def waived(draft: Draft) -> set[tuple[str, str | None]]:
    """For a draft in translation: the rules, with their fields, for which its answer was held.

    It has come this far only because a person accepted it.
    """
    found: set[tuple[str, str | None]] = set()
    for attempt in reversed(draft.attempts):
        if attempt.action is Action.HOLD:
            found |= {
                (f.rule, f.field) for f in attempt.findings if f.reason not in _LANGUAGE_FAULTS
            }
        if attempt.kind in ANSWERS:
            break
    return found


def record_verification(
    draft: Draft, verdict: Verdict, shape: Shape, now: float, **facts: Any
) -> None:
    """An answer that is to be made again is kept, if it is the best so far."""
    kept = {name: getattr(draft, name) for name in _OF_AN_ANSWER}
    record_verdict(draft, AttemptKind.VERIFIED, verdict, shape, None, now, **facts)
    last = draft.attempts[-1]
    if verdict.action is Action.REGENERATE and (
        draft.best is None or _doubt(last) <= _doubt(_verification_of_best(draft))
    ):
        draft.best = BestAnswer(**kept, verified_in=last.number)


def record_unverifiable(draft: Draft, finding: Finding, now: float, **facts: Any) -> None:
    """The summary is sound as far as anyone knows, so it is neither lost nor published."""
    held = {"reason": finding.reason, "action": Action.HOLD, "findings": [finding]}
    _append(draft, AttemptKind.VERIFIED, now, **held, **facts)
    draft.outage, draft.unverified = None, False


def return_to_best(draft: Draft, now: float) -> None:
    """The history ends with its findings, so that a reviewer sees those of the text in hand."""
    assert draft.best
    verified = _verification_of_best(draft)
    for name in _OF_AN_ANSWER:
        setattr(draft, name, getattr(draft.best, name))
    draft.untranslated = []
    if verified is draft.attempts[-1]:
        return
    held = {"reason": verified.reason, "action": Action.HOLD, "findings": verified.findings}
    _append(draft, AttemptKind.VERIFIED, now, **held).generation = verified.generation


def _verification_of_best(draft: Draft) -> StoredAttempt:
    assert draft.best
    return draft.attempts[draft.best.verified_in - draft.numbered_from - 1]


def _doubt(verified: StoredAttempt) -> tuple[int, float]:
    """Fewer unsupported claims are better, and then a higher score of the worst."""
    return len(verified.findings), -min(float(f.measured or 0) for f in verified.findings)


def record_refusal(draft: Draft, failed: CallFailed, now: float, **facts: Any) -> None:
    """A failed call that is this draft's own fault. It uses an attempt."""
    if draft.unverified:
        record_unverifiable(draft, _finding(draft, failed), now, **facts)
        return
    kind = AttemptKind.TRANSLATED if draft.untranslated else AttemptKind.GENERATED
    finding = _finding(draft, failed)
    _append(draft, kind, now, reason=finding.reason, findings=[finding], **facts)
    draft.outage = None


def record_outage(
    draft: Draft, failed: CallFailed, now: float, calls: int = 1, **facts: Any
) -> StoredAttempt:
    """A failed call that is the server's fault. A run of them is one entry."""
    finding = _finding(draft, failed)
    if not (draft.outage and draft.attempts[-1].kind is AttemptKind.OUTAGE):
        return _append(
            draft,
            AttemptKind.OUTAGE,
            now,
            reason=finding.reason,
            findings=[finding],
            count=calls,
            **facts,
        )
    entry = draft.attempts[-1]
    entry.count += calls
    entry.duration_ms = round((now - draft.outage.since) * 1000, 1)
    if calls:
        # One finding for each kind of failure, the latest last.
        entry.findings = [*(f for f in entry.findings if f.rule != finding.rule), finding]
    return entry


def _finding(draft: Draft, failed: CallFailed) -> Finding:
    return Finding(
        reason=Reason.TRANSLATION_FAILED if draft.untranslated else Reason.MODEL_FAILED,
        rule=failed.failure.value,
        measured=failed.status,
        evidence=failed.detail or None,
    )


def _append(draft: Draft, kind: AttemptKind, now: float, **fields: Any) -> StoredAttempt:
    attempt = StoredAttempt(
        number=draft.numbered_from + len(draft.attempts) + 1,
        # A translation or a verification, or a wait for one, is still about the last answer.
        generation=generations(draft) + (not draft.is_written),
        kind=kind,
        time=timestamp(now),
        purpose=draft.purpose,
        **fields,
    )
    draft.attempts.append(attempt)
    return attempt
