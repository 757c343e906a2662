"""From a history to the next step."""

from enum import StrEnum
from hashlib import sha256

from sumgate.models.records import ANSWERS, AttemptKind, StoredAttempt
from sumgate.models.state import Draft
from sumgate.models.verdict import Reason, Severity
from sumgate.models.work import Queue
from sumgate.settings.all import Settings


class Step(StrEnum):
    ACCEPT = "accept"
    HOLD = "hold"
    FAIL = "fail"
    REGENERATE = "regenerate"
    TRANSLATE = "translate"
    VERIFY = "verify"


ROUTES: dict[Reason | None, Step] = {
    None: Step.ACCEPT,
    Reason.NOT_JSON: Step.REGENERATE,
    Reason.WRONG_KEYS: Step.REGENERATE,
    Reason.EMPTY: Step.REGENERATE,
    Reason.INCOMPLETE: Step.REGENERATE,
    Reason.OVERLONG: Step.REGENERATE,
    Reason.COPIED_SOURCE: Step.REGENERATE,
    Reason.REPEATED: Step.REGENERATE,
    Reason.MODEL_FAILED: Step.REGENERATE,
    Reason.CUSTOM_RULE: Step.REGENERATE,
    Reason.UNSUPPORTED: Step.REGENERATE,
    # Translating a field is far cheaper than building a summary again.
    Reason.WRONG_LANGUAGE: Step.TRANSLATE,
    Reason.TRANSLATION_FAILED: Step.TRANSLATE,
    Reason.LANGUAGE_INDETERMINATE: Step.HOLD,
}
"""Where a reason leads, unless a rule's severity gave the attempt an `action` of its own."""


def next_step(draft: Draft, settings: Settings) -> Step:
    """The route of the last reason, unless that route's cap is reached."""
    if draft.unverified:
        return Step.VERIFY
    tried = counted(draft, *ANSWERS, AttemptKind.TRANSLATED, AttemptKind.VERIFIED)
    if not tried:
        return Step.TRANSLATE if draft.untranslated else Step.REGENERATE
    step = Step(tried[-1].action or ROUTES[tried[-1].reason])
    if step is Step.REGENERATE and len(counted(draft, *ANSWERS)) >= settings.max_attempts:
        return Step.FAIL
    if step is Step.TRANSLATE:
        translations = len(counted(draft, AttemptKind.TRANSLATED))
        return Step.FAIL if translations >= settings.max_translations else step
    if step is Step.ACCEPT and _is_to_be_verified(draft, tried, settings):
        return Step.VERIFY
    return step


def _is_to_be_verified(draft: Draft, tried: list[StoredAttempt], settings: Settings) -> bool:
    if not settings.verifier or settings.severity.get("unsupported") is Severity.OFF:
        return False
    if draft.purpose != "summary" or tried[-1].kind is AttemptKind.VERIFIED:
        return False
    warned = any(a.warnings for a in tried if a.generation == tried[-1].generation)
    # A chunk that has been under suspicion stays so, whatever its next answer is.
    suspect = warned or any(a.kind is AttemptKind.VERIFIED for a in draft.attempts)
    # By its source, so that another attempt, run or prompt has the same sample.
    lot = int.from_bytes(sha256(draft.source.encode()).digest()[:4]) / 2**32
    return suspect or lot < settings.verify_share


def queue_of(draft: Draft) -> Queue:
    """The kind of call that an open draft waits for."""
    if draft.unverified:
        return Queue.VERIFY
    return Queue.TRANSLATE if draft.untranslated else Queue.REGENERATE


def counted(draft: Draft, *kinds: AttemptKind) -> list[StoredAttempt]:
    """The attempts of these kinds that count toward the caps."""
    return [a for a in draft.attempts[draft.counted_from :] if a.kind in kinds]


def generations(draft: Draft) -> int:
    """How many answers the model has given, over all of an operator's retries."""
    return sum(attempt.kind in ANSWERS for attempt in draft.attempts)
