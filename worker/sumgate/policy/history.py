"""A draft's history: reading it, and adding to it."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from sumgate.models.calls import CallFailed
from sumgate.models.records import ANSWERS, AttemptKind, ChunkStatus, StoredAttempt
from sumgate.models.state import BestAnswer, ChunkState, Draft, Summarised
from sumgate.models.verdict import (
    CLAIM_RULES,
    LANGUAGE_FAULTS,
    Action,
    Finding,
    Reason,
    Severity,
    usual_action,
)
from sumgate.policy.mending import CORRECTED, DROPPED
from sumgate.policy.news import Facts, Judged
from sumgate.rules.table import READING, RULES

# Enough to see what went wrong; a looping answer can run to megabytes.
KEPT_ANSWER_CHARACTERS = 20_000
_MENDING = {name for name, it in RULES.items() if it in READING or it.severity is Severity.DROP}


def timestamp(now: float) -> str:
    second, microsecond = divmod(round(now * 1_000_000), 1_000_000)
    return f"{_second(second)}.{microsecond // 1000:03}Z"


@lru_cache(maxsize=1)  # Thousands of attempts and events share a second.
def _second(second: int) -> str:
    return f"{datetime.fromtimestamp(second, UTC):%Y-%m-%dT%H:%M:%S}"


def counted(draft: Draft, *kinds: AttemptKind) -> list[StoredAttempt]:
    """The attempts of these kinds that count toward the caps."""
    return [a for a in draft.attempts[draft.counted_from :] if a.kind in kinds]


def generations(draft: Draft) -> int:
    """How many answers the model has given, over all of an operator's retries."""
    return sum(attempt.kind in ANSWERS for attempt in draft.attempts)


def in_another_language(findings: list[Finding]) -> list[str]:
    named = (f.field for f in findings if f.reason in LANGUAGE_FAULTS and f.field)
    return list(dict.fromkeys(named))


def waived(draft: Draft) -> set[tuple[str, str | None]]:
    """For a draft in translation: the rules, with their fields, for which its answer was held.

    It has come this far only because a person accepted it.
    """
    found: set[tuple[str, str | None]] = set()
    for attempt in reversed(draft.attempts):
        if attempt.action in (Action.HOLD, Action.REGENERATE):
            found |= {
                (f.rule, f.field) for f in attempt.findings if f.reason not in LANGUAGE_FAULTS
            }
        if attempt.kind in (*ANSWERS, AttemptKind.RESTORED):
            break
    return found


def remark_counts(*drafts: Draft) -> tuple[dict[str, int], dict[str, int]]:
    """What was warned of and what was mended in accepted drafts, by rule."""
    warned: dict[str, int] = {}
    mended: dict[str, int] = {}
    for draft in drafts:
        for rule, is_mend in _remarks(draft):
            tally = mended if is_mend else warned
            tally[rule] = tally.get(rule, 0) + 1
    return warned, mended


def _remarks(draft: Draft) -> Iterator[tuple[str, bool]]:
    """Only its last answer and that answer's translations count: no other was published."""
    judged = [attempt for attempt in draft.attempts if attempt.kind is not AttemptKind.OUTAGE]
    if judged and judged[-1].kind is AttemptKind.VERIFIED:
        # The answer that the verifier liked best need not be the last.
        *before, last = (a for a in judged if a.generation == judged[-1].generation)
        judged = [*(a for a in before if a.kind is not AttemptKind.VERIFIED), last]
    for attempt in reversed(judged):
        for rule in (warning.rule for warning in attempt.warnings):
            # A translation that failed in another field tells of its mends as warnings.
            partly = attempt.reason is Reason.TRANSLATION_FAILED
            yield rule, rule in (CORRECTED, DROPPED) or (partly and rule in _MENDING)
        for finding in attempt.findings:
            # What it was held for, and then released with, is only a warning now.
            held = attempt.action is Action.HOLD and finding.reason is attempt.reason
            if attempt is judged[-1] or finding.reason not in LANGUAGE_FAULTS:
                yield finding.rule, not attempt.reason or (finding.rule in _MENDING and not held)
        if attempt.kind in (*ANSWERS, AttemptKind.RESTORED):
            return


def copy_answer(origin: Summarised, to: Summarised) -> None:
    to.shape, to.summary = origin.shape, origin.summary
    to.roles, to.support = origin.roles, origin.support


def record_verdict(draft: Draft, judged: Judged, now: float) -> None:
    verdict, shape = judged.verdict, judged.shape
    attempt = _append(
        draft,
        judged.kind,
        now,
        reason=verdict.reason,
        action=verdict.action,
        findings=verdict.findings,
        warnings=verdict.warnings,
        answer=judged.answer and judged.answer[:KEPT_ANSWER_CHARACTERS],
        **judged.facts,
    )
    if judged.kind is AttemptKind.VERIFIED and verdict.action is Action.REGENERATE:
        _keep_if_best(draft, attempt, draft)
    elif verdict.doubted is not None:
        doubted = Summarised(shape=verdict.shape, summary=verdict.doubted, support=verdict.support)
        doubted.roles = shape.roles(verdict.doubted)
        _keep_if_best(draft, attempt, doubted)
    if paths := [seen.field for seen in (*verdict.findings, *verdict.warnings) if seen.field]:
        draft.masks.update(shape.masks(paths))
    draft.unconfirmed, draft.outage = judged.unconfirmed, None
    if draft.unconfirmed:
        return
    draft.shape, draft.summary, draft.support = verdict.shape, verdict.summary, verdict.support
    draft.roles = shape.roles(verdict.summary) if verdict.summary else {}
    foreign = verdict.findings if verdict.action is Action.TRANSLATE else None
    draft.untranslated, draft.unverified = in_another_language(foreign) if foreign else [], False


def record_refusal(draft: Draft, failed: CallFailed, now: float, facts: Facts) -> None:
    """A failed call that is this draft's own fault. It uses an attempt."""
    finding = _finding(draft, failed)
    kind = AttemptKind.TRANSLATED if draft.untranslated else AttemptKind.GENERATED
    action = usual_action(finding.reason)
    if draft.is_to_be_translated_back:
        kind, draft.unconfirmed = AttemptKind.TRANSLATED_BACK, {}
    if draft.unverified:
        # The summary is sound as far as anyone knows, so it is neither lost nor published.
        kind, action = AttemptKind.VERIFIED, Action.HOLD
    _append(draft, kind, now, reason=finding.reason, action=action, findings=[finding], **facts)
    draft.outage, draft.unverified = None, False


def record_outage(
    draft: Draft, failed: CallFailed, now: float, facts: Facts, calls: int = 1
) -> None:
    """A failed call that is the server's fault. A run of them is one entry."""
    finding = _finding(draft, failed)
    if not (draft.outage and draft.attempts[-1].kind is AttemptKind.OUTAGE):
        seen = {"reason": finding.reason, "findings": [finding], "count": calls}
        _append(draft, AttemptKind.OUTAGE, now, **seen, **facts)
        return
    entry = draft.attempts[-1]
    entry.count += calls
    entry.duration_ms = round((now - draft.outage.since) * 1000, 1)
    if calls:
        # One finding for each kind of failure, the latest last.
        entry.findings = [*(f for f in entry.findings if f.rule != finding.rule), finding]


def return_to_best(draft: Draft, now: float) -> None:
    """The history ends with its findings, so that a reviewer sees those of the text in hand."""
    assert draft.best
    rejection = _rejection_of_best(draft)
    copy_answer(draft.best, draft)
    draft.untranslated, draft.unconfirmed = [], {}
    if rejection is draft.attempts[-1]:
        return
    kind = rejection.kind if rejection.kind is AttemptKind.VERIFIED else AttemptKind.RESTORED
    seen = {name: getattr(rejection, name) for name in ("reason", "findings", "warnings")}
    _append(draft, kind, now, action=Action.HOLD, **seen).generation = rejection.generation


def keep_held(chunk: ChunkState) -> None:
    """Before a retry: an answer that is held for its claims is held again if none other comes."""
    findings = chunk.attempts[-1].findings if chunk.status is ChunkStatus.HELD else []
    if any(finding.rule in CLAIM_RULES for finding in findings):
        _keep_if_best(chunk, chunk.attempts[-1], chunk)


def _keep_if_best(draft: Draft, rejection: StoredAttempt, answer: Summarised) -> None:
    # One from before a retry has been seen, and was not wanted.
    has_rival = draft.best and draft.best.verified_in > draft.numbered_from + draft.counted_from
    if not has_rival or _doubt(rejection) <= _doubt(_rejection_of_best(draft)):
        draft.best = BestAnswer(verified_in=rejection.number)
        copy_answer(answer, draft.best)


def _rejection_of_best(draft: Draft) -> StoredAttempt:
    assert draft.best
    return draft.attempts[draft.best.verified_in - draft.numbered_from - 1]


def _doubt(rejection: StoredAttempt) -> tuple[int, int, float]:
    """Fewer doubts are better: first the rules', then the verifier's, and then its worst score."""
    if rejection.kind is not AttemptKind.VERIFIED:
        return sum(finding.rule in CLAIM_RULES for finding in rejection.findings), 0, 0
    return 0, len(rejection.findings), -min(float(f.measured or 0) for f in rejection.findings)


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
        generation=max(generations(draft) + (not draft.is_written), 1),
        kind=kind,
        time=timestamp(now),
        purpose=draft.purpose,
        **fields,
    )
    draft.attempts.append(attempt)
    return attempt
