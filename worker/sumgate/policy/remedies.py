"""What changes in the next request, given what was wrong with the answers so far."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from sumgate.models.calls import is_failure
from sumgate.models.records import ANSWERS, TRANSLATIONS, AttemptKind, Decision, StoredAttempt
from sumgate.models.verdict import Reason
from sumgate.policy import prompts
from sumgate.rules.house import names
from sumgate.rules.remedies import DROP_EXAMPLE, MAKE_ROOM, RESAMPLE, RESTATE, VARY, Remedy
from sumgate.rules.table import remedy_for
from sumgate.settings.all import Settings
from sumgate.shapes.shape import Shape

MAX_BUDGET_FACTOR = 8
_MOST_ADVICE = 8
_QUOTED_CHARS = 60


@dataclass(frozen=True)
class Plan:
    name: str | None
    say: str
    sampling: dict[str, float | int]
    max_tokens: int
    min_points: int
    max_points: int
    first_max_points: int
    shows_example: bool


def plan_for(
    attempts: Sequence[StoredAttempt],
    shape: Shape,
    language: str | None,
    settings: Settings,
    *,
    own_prompt: bool = False,
) -> Plan:
    answers = _answers(attempts)
    # A call that failed says nothing about how to ask.
    judged = [answer for answer in answers if not _failed(answer)]
    rounds = [_remedies_for(judged[: n + 1]) for n in range(len(judged))]
    latest, ever = rounds[-1] if rounds else [], [remedy for chosen in rounds for remedy in chosen]

    values = placeholders(judged, shape, language, settings)
    # The worker's prompt states the schema, so it restates it only to a model that has seen that.
    is_new = own_prompt and not any(answer.kind is AttemptKind.GENERATED for answer in judged)
    spoken = [r for r in latest if r.say and not (is_new and r is RESTATE)]
    said = [Template(remedy.say).substitute(values) for remedy in spoken]
    said += advice_for(judged) + _notes(attempts)
    number = 1 + max([len(answers), *(answer.generation for answer in answers)])
    if answers:
        said.append(f"This is attempt {number}.")
    sampling: dict[str, float | int] = {"temperature": 0.2, "seed": number}
    for remedy in latest:
        sampling |= remedy.sampling
    factor = min(math.prod(remedy.more_tokens for remedy in ever), MAX_BUDGET_FACTOR)
    cuts = sum(any(remedy.fewer_points for remedy in chosen) for chosen in rounds)
    most = min([settings.model_max_points, *for_points(settings.max_items, shape)])
    fewest = max([1, *for_points(settings.min_items, shape)])
    return Plan(
        name="+".join(remedy.name for remedy in latest) or None,
        say=" ".join(said),
        sampling=sampling,
        max_tokens=settings.model_max_tokens * factor,
        min_points=fewest,
        max_points=max(fewest, min(most, max(2, round(most * 0.6**cuts)))),
        first_max_points=max(fewest, most),
        shows_example=DROP_EXAMPLE not in ever,
    )


def use_fallback(attempts: Sequence[StoredAttempt], settings: Settings) -> bool | None:
    """None when every model has refused the chunk or failed on it."""
    answers = _answers(attempts)
    left = {False: settings.model}
    if settings.has_fallback_generator:
        left[True] = settings.fallback_model
    for answer in answers:
        if answer.kind is AttemptKind.GENERATED and _failed(answer):
            left.pop(answer.fallback, None)
        elif answer.model and _was_withheld(answer):
            left = {which: model for which, model in left.items() if model != answer.model}
    if len(left) < 2:
        return next(iter(left), None)
    return bool(answers) and (answers[-1].fallback or _is_a_repeat(answers))


def placeholders(
    answers: Sequence[StoredAttempt], shape: Shape, language: str | None, settings: Settings
) -> dict[str, object]:
    """For the placeholders in remedies."""
    is_json = shape.schema(1, 1) is not None
    return {
        "shape": shape.wording.form,
        "piece": shape.wording.piece,
        "answer": "JSON" if is_json else "summary",
        "extra": "other key" if is_json else "JSON",
        "language": prompts.language_name(language),
        "quote": _quote(answers),
        "width": settings.headline_width,
    }


def advice_for(attempts: Sequence[StoredAttempt]) -> list[str]:
    """The last answer's, and then that on house rules which earlier ones broke and still hold."""
    findings = [
        finding
        for age, answer in enumerate(reversed(_answers(attempts)))
        for finding in answer.findings
        if not age or finding.reason is Reason.CUSTOM_RULE
    ]
    return list(dict.fromkeys(f.advice for f in findings if f.advice))[:_MOST_ADVICE]


def _remedies_for(answers: Sequence[StoredAttempt]) -> list[Remedy]:
    """For all that was wrong with the last answer, so that one retry can mend it all."""
    last = answers[-1]
    wanted = [remedy_for(f.rule, f.reason) for f in last.findings]
    if not wanted and last.reason:
        wanted.append(remedy_for(None, last.reason))
    # Not every producer sends `finish_reason`.
    if last.answer and last.answer.count("{") > last.answer.count("}"):
        wanted.append(MAKE_ROOM)
    chosen = [remedy for remedy in dict.fromkeys(wanted) if remedy]
    if RESAMPLE in chosen and MAKE_ROOM in chosen:
        chosen.remove(MAKE_ROOM)  # a loop fills any budget
    if _is_a_repeat(answers) or not chosen:
        chosen.append(VARY)
    return chosen


def _is_a_repeat(answers: Sequence[StoredAttempt]) -> bool:
    """Whether the last answer came before, white space aside."""
    *earlier, last = ("".join((attempt.answer or "").split()) for attempt in answers)
    return bool(last) and last in earlier


def _notes(attempts: Sequence[StoredAttempt]) -> list[str]:
    """Reviewers' wishes, which hold for all later attempts."""
    reviews = (attempt.review for attempt in attempts if attempt.review)
    return [r.note for r in reviews if r.note and r.decision is Decision.REGENERATE][-_MOST_ADVICE:]


def _answers(attempts: Sequence[StoredAttempt]) -> list[StoredAttempt]:
    """Each with the claims that were doubted later, as if they had been found at once."""
    answers = {a.generation: a for a in attempts if a.kind in ANSWERS}
    for later in (a for a in attempts if a.kind in (*TRANSLATIONS, AttemptKind.VERIFIED)):
        answer = answers.get(later.generation)
        if answer and later.reason is Reason.UNSUPPORTED:
            found = {"reason": later.reason, "findings": later.findings}
            answers[answer.generation] = answer.model_copy(update=found)
    return list(answers.values())


def for_points(limits: dict[str, int], shape: Shape) -> list[int]:
    """Those that apply to a built-in shape's one list."""
    lists = [path for path, kind in shape.paths.items() if kind == "array"]
    return [limit for path, limit in limits.items() if lists and names(path, lists[0])]


def _quote(answers: Sequence[StoredAttempt]) -> str:
    for finding in answers[-1].findings if answers else []:
        if finding.reason is Reason.COPIED_SOURCE and finding.evidence:
            # One line with no quotation mark of its own, so that it stays a quotation.
            start = " ".join(finding.evidence.replace('"', " ").split())[:_QUOTED_CHARS]
            return f' such as "{start}"'
    return ""


def _was_withheld(attempt: StoredAttempt) -> bool:
    """By the provider, with the `finish_reason` `content_filter`."""
    return any((f.reason, f.rule) == (Reason.MODEL_FAILED, "refused") for f in attempt.findings)


def _failed(attempt: StoredAttempt) -> bool:
    findings = (f for f in attempt.findings if f.reason is Reason.MODEL_FAILED)
    return any(map(is_failure, findings)) or _was_withheld(attempt)
