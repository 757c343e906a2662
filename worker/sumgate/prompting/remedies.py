"""The next request for a chunk, from its history.

A prompt speaks only of the last answer and never includes it, so it does not grow. Its attempt
number and seed make it differ from all earlier ones, which a gateway may have cached.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

from sumgate.models.calls import ChatRequest, Failure, Text
from sumgate.models.records import AttemptKind, StoredAttempt
from sumgate.models.verdict import Reason
from sumgate.policy.routing import ANSWERS
from sumgate.prompting import prompts
from sumgate.prompting import remedy_table as table
from sumgate.settings.all import Settings

MAX_BUDGET_FACTOR = 8
MAX_QUOTE = 60
MAX_TITLE_POINTS = 30
MAX_TITLE_POINT_LENGTH = 200

# The judgment's rule for an answer that came with `finish_reason` `content_filter`.
_REFUSED = "refused"
_FAILURES = frozenset({*Failure, _REFUSED})


@dataclass(frozen=True)
class _Plan:
    name: str | None
    say: str
    sampling: dict[str, float | int]
    max_tokens: int
    max_points: int
    example: bool


def summary_request(
    source: str,
    *,
    language: str | None,
    instructions: str | None,
    attempts: Sequence[StoredAttempt],
    settings: Settings,
) -> ChatRequest | None:
    """None when no model is left to ask."""
    fallback = _use_fallback(attempts, settings)
    if fallback is None:
        return None
    plan = _plan(attempts, prompts.SUMMARY_SHAPE, settings)
    messages = prompts.summary_messages(
        source,
        language=language,
        instructions=instructions,
        remedy=plan.say,
        max_points=plan.max_points,
        example=plan.example,
        template=settings.summary_template,
    )
    schema = prompts.summary_schema(plan.max_points)
    return ChatRequest(messages, schema, plan.max_tokens, plan.sampling, plan.name, fallback)


def advice(
    attempts: Sequence[StoredAttempt], settings: Settings
) -> tuple[str, dict[str, float | int]]:
    """An instruction and request parameters, for a producer that calls its own model."""
    plan = _plan(attempts, prompts.SUMMARY_SHAPE, settings)
    instruction = f"Give at most {plan.max_points} short points. {plan.say}".strip()
    return instruction, plan.sampling | {"max_tokens": plan.max_tokens}


def title_request(
    points: Sequence[str],
    *,
    language: str | None,
    attempts: Sequence[StoredAttempt],
    settings: Settings,
) -> ChatRequest | None:
    """A long document is shown by points from all through it."""
    fallback = _use_fallback(attempts, settings)
    if fallback is None:
        return None
    plan = _plan(attempts, prompts.TITLE_SHAPE, settings)
    step = math.ceil(len(points) / MAX_TITLE_POINTS) or 1
    shown = [point[:MAX_TITLE_POINT_LENGTH] for point in points[::step]]
    messages = prompts.title_messages(
        shown, language=language, remedy=plan.say, template=settings.title_template
    )
    schema = prompts.title_schema()
    return ChatRequest(messages, schema, plan.max_tokens, plan.sampling, plan.name, fallback)


def translation_request(
    texts: Sequence[Text], target: str, attempt: int, settings: Settings
) -> ChatRequest:
    again = f"Translate every word, and add nothing. This is attempt {attempt}."
    messages = prompts.translation_messages(
        [text.text for text in texts],
        language=target,
        remedy=again if attempt > 1 else "",
        template=settings.translation_template,
    )
    # Some scripts take a token for each byte.
    needed = settings.model_max_tokens + sum(len(text.text.encode()) for text in texts)
    budget = min(needed * attempt, settings.model_max_tokens * MAX_BUDGET_FACTOR)
    sampling = {"temperature": 0 if attempt == 1 else 0.5, "seed": attempt}
    return ChatRequest(messages, prompts.translation_schema(len(texts)), budget, sampling)


def _answers(attempts: Sequence[StoredAttempt]) -> list[StoredAttempt]:
    return [a for a in attempts if a.kind in ANSWERS]


def _plan(attempts: Sequence[StoredAttempt], shape: str, settings: Settings) -> _Plan:
    answers = _answers(attempts)
    # A call that failed says nothing about how to ask.
    judged = [answer for answer in answers if not _rules(answer) & _FAILURES]
    rounds = [table.remedies_for(judged[: n + 1]) for n in range(len(judged))]
    latest, ever = rounds[-1] if rounds else [], [remedy for chosen in rounds for remedy in chosen]

    values = {"shape": shape, "quote": _quote(judged), "width": settings.headline_width}
    said = [Template(remedy.say).substitute(values) for remedy in latest if remedy.say]
    number = 1 + max([len(answers), *(answer.generation for answer in answers)])
    if answers:
        said.append(f"This is attempt {number}.")
    sampling: dict[str, float | int] = {"temperature": 0.2, "seed": number}
    for remedy in latest:
        sampling |= remedy.sampling
    factor = min(math.prod(remedy.more_tokens for remedy in ever), MAX_BUDGET_FACTOR)
    cuts = sum(any(remedy.fewer_points for remedy in chosen) for chosen in rounds)
    most = settings.model_max_points
    return _Plan(
        name="+".join(remedy.name for remedy in latest) or None,
        say=" ".join(said),
        sampling=sampling,
        max_tokens=settings.model_max_tokens * factor,
        max_points=min(most, max(2, round(most * 0.6**cuts))),
        example=table.DROP_EXAMPLE not in ever,
    )


def _quote(answers: Sequence[StoredAttempt]) -> str:
    for finding in answers[-1].findings if answers else []:
        if finding.reason is Reason.COPIED_SOURCE and finding.evidence:
            # One line with no quotation mark of its own, so that it stays a quotation.
            start = " ".join(finding.evidence.replace('"', " ").split())[:MAX_QUOTE]
            return f' such as "{start}"'
    return ""


def _rules(attempt: StoredAttempt) -> set[str]:
    return {f.rule for f in attempt.findings if f.reason is Reason.MODEL_FAILED}


def _use_fallback(attempts: Sequence[StoredAttempt], settings: Settings) -> bool | None:
    """None when every model has refused the chunk or failed on it."""
    answers = _answers(attempts)
    left = {False: settings.model}
    if settings.has_fallback_generator:
        left[True] = settings.fallback_model
    for answer in answers:
        if answer.kind is AttemptKind.GENERATED and _rules(answer) & _FAILURES:
            left.pop(answer.fallback, None)
        elif answer.model and _REFUSED in _rules(answer):
            left = {which: model for which, model in left.items() if model != answer.model}
    if len(left) < 2:
        return next(iter(left), None)
    return bool(answers) and (answers[-1].fallback or table.is_a_repeat(answers))
