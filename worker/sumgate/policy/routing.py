"""From a history to the next step."""

from enum import StrEnum

from sumgate.models.records import ANSWERS, AttemptKind, StoredAttempt
from sumgate.models.state import Draft
from sumgate.models.verdict import Reason
from sumgate.settings.worker import WorkerSettings


class Step(StrEnum):
    ACCEPT = "accept"
    HOLD = "hold"
    FAIL = "fail"
    REGENERATE = "regenerate"
    TRANSLATE = "translate"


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


def next_step(draft: Draft, settings: WorkerSettings) -> Step:
    """The route of the last reason, unless that route's cap is reached."""
    tried = counted(draft, *ANSWERS, AttemptKind.TRANSLATED)
    if not tried:
        return Step.TRANSLATE if draft.untranslated else Step.REGENERATE
    step = Step(tried[-1].action or ROUTES[tried[-1].reason])
    if step is Step.REGENERATE and len(counted(draft, *ANSWERS)) >= settings.max_attempts:
        return Step.FAIL
    if step is Step.TRANSLATE:
        translations = len(counted(draft, AttemptKind.TRANSLATED))
        return Step.FAIL if translations >= settings.max_translations else step
    return step


def counted(draft: Draft, *kinds: AttemptKind) -> list[StoredAttempt]:
    """The attempts of these kinds that count toward the caps."""
    return [a for a in draft.attempts[draft.counted_from :] if a.kind in kinds]


def generations(draft: Draft) -> int:
    """How many answers the model has given, over all of an operator's retries."""
    return sum(attempt.kind in ANSWERS for attempt in draft.attempts)
