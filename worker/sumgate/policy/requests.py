"""The next request for a draft, from its history.

All of a draft's requests are the same up to the end of its source, which a provider then need not
read again. What follows quotes little of an earlier answer, so it does not grow. The attempt
number and seed make each request new to a gateway that caches whole answers.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from string import Template

from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import ChatReply, ChatRequest, Text, is_failure
from sumgate.models.chunk import Priority
from sumgate.models.records import (
    ANSWERS,
    AttemptKind,
    Decision,
    RegenerationRequest,
    StoredAttempt,
)
from sumgate.models.state import ChunkState, Draft
from sumgate.models.verdict import Reason
from sumgate.policy import prompts, remedies
from sumgate.profiles import Profile
from sumgate.rules.case import Task
from sumgate.rules.house import count_in_words, length_in_words, names
from sumgate.rules.remedies import RESTATE
from sumgate.rules.table import REMEDIES
from sumgate.settings.all import Settings
from sumgate.shapes.shape import Shape
from sumgate.shapes.strict import strict, without_absent
from sumgate.shapes.summary import strict_object, string_list

# Providers cache prompts from about 1,000 tokens on, and some count the schema as their start.
CACHED_FROM_CHARS = 2000
MAX_ADVICE = 8
MAX_BUDGET_FACTOR = 8
MAX_QUOTE = 60
MAX_TITLE_POINTS = 30
MAX_TITLE_POINT_LENGTH = 200

# The judgment's rule for an answer that came with `finish_reason` `content_filter`.
_REFUSED = "refused"


@dataclass(frozen=True)
class _Plan:
    name: str | None
    say: str
    sampling: dict[str, float | int]
    max_tokens: int
    min_points: int
    max_points: int
    first_max_points: int


def generation_request(draft: Draft, profile: Profile) -> ChatRequest | None:
    """For a summary, a title or combined points. None when no model is left to ask."""
    settings, shape = profile.settings, profile.rulebook.shape_for(draft.purpose)
    # After an operator's retry, a model that refused before is asked again.
    earlier = [a for a in draft.attempts[: draft.counted_from] if a.reason != Reason.MODEL_FAILED]
    attempts = earlier + draft.attempts[draft.counted_from :]
    fallback = _use_fallback(attempts, settings)
    if fallback is None:
        return None
    plan = _plan(attempts, shape, draft.language, settings, own_prompt=True)
    if draft.purpose == "title":
        # A long document is shown by points from all through it.
        points = draft.source.split("\n")
        step = math.ceil(len(points) / MAX_TITLE_POINTS)
        shown = [point[:MAX_TITLE_POINT_LENGTH] for point in points[::step]]
        messages = prompts.title_messages(
            shown, language=draft.language, remedy=plan.say, template=settings.title_template
        )
    else:
        messages = prompts.summary_messages(
            draft.source,
            shape,
            settings,
            language=draft.language,
            instructions="\n".join(filter(None, [draft.instructions, *_limits(shape, settings)])),
            remedy=_with_language(plan.say, draft),
            max_points=plan.max_points,
            example_points=plan.first_max_points,
        )
    most = plan.first_max_points if len(draft.source) >= CACHED_FROM_CHARS else plan.max_points
    schema, custom = shape.schema(plan.min_points, most), shape.kind == "object"
    if custom and schema:
        schema = strict(schema)
    return ChatRequest(
        messages, schema, plan.max_tokens, plan.sampling, plan.name, fallback, custom
    )


def answer_in(reply: ChatReply, request: ChatRequest, draft: Draft, profile: Profile) -> str | None:
    """The answer in the user's shape, without the nulls that a strict schema forced on it."""
    if request.custom and (schema := profile.rulebook.shape_for(draft.purpose).schema(1, 1)):
        return without_absent(reply.text, schema)
    return reply.text


def with_prompt(task: Task, draft: Draft, profile: Profile) -> Task:
    """The task with what the worker's prompt says, so that an answer which repeats it is caught."""
    settings, shape = profile.settings, profile.rulebook.shape_for(draft.purpose)
    template = settings.title_template if draft.purpose == "title" else settings.summary_template
    example = template.text if template else prompts.EXAMPLE_ANSWER
    values = _values([], shape, draft.language, settings)
    shown = [example, *(Template(remedy.say).substitute(values) for remedy in REMEDIES)]
    told = [*shape.wording.descriptions, *_limits(shape, settings), *_advice(draft.attempts)]
    return replace(task, shown=shown, told=told, instructions=draft.instructions or "")


def for_producer(draft: Draft, profile: Profile) -> tuple[str, dict[str, float | int]]:
    """An instruction and request parameters, for a producer that calls its own model."""
    settings, shape = profile.settings, profile.rulebook.shape
    plan = _plan(draft.attempts, shape, draft.language, settings)
    if "$max_points" in shape.wording.wanted:
        opening = f"Give at most {plan.max_points} short points."
    else:
        opening = f"Answer with {shape.wording.form}."
    instruction = " ".join(filter(None, [opening, *_limits(shape, settings), plan.say]))
    return instruction, plan.sampling | {"max_tokens": plan.max_tokens}


def regeneration_request(
    state: ChunkState, profile: Profile, priority: Priority
) -> RegenerationRequest:
    last = state.attempts[-1] if state.attempts else None
    instruction, parameters = for_producer(state, profile)
    return RegenerationRequest(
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


def translation_request(
    texts: Sequence[Text], target: str, attempt: int, settings: Settings
) -> ChatRequest:
    again = f"Translate every word, and add nothing. This is attempt {attempt}."
    kept = [term for term in settings.keep_terms if any(term in text.text for text in texts)]
    keep = f"Leave these exactly as they are: {json.dumps(kept, ensure_ascii=False)}."
    told = json.dumps(texts[0].instructions, ensure_ascii=False) if texts else ""
    follow = f"Follow what these instructions say about wording, but only translate: {told}"
    said = []
    if attempt > 1:
        said.append(again)
    if kept:
        said.append(keep)
    if any(text.instructions for text in texts):
        said.append(follow)
    said += dict.fromkeys(text.advice for text in texts if text.advice)
    messages = prompts.translation_messages(
        [text.text for text in texts],
        language=target,
        remedy=" ".join(said),
        template=settings.translation_template,
    )
    # Some scripts take a token for each byte.
    needed = settings.model_max_tokens + sum(len(text.text.encode()) for text in texts)
    budget = min(needed * attempt, settings.model_max_tokens * MAX_BUDGET_FACTOR)
    sampling = {"temperature": 0 if attempt == 1 else 0.5, "seed": attempt}
    schema = strict_object(translations=string_list(len(texts), len(texts)))
    return ChatRequest(messages, schema, budget, sampling)


def _with_language(say: str, draft: Draft) -> str:
    """A small model heeds the last words most, and after a remedy it forgets the language."""
    source = language_of(draft.source) if say else None
    if source and draft.language and not tags.same(source, draft.language):
        return f"{say} Write in {prompts.language_name(draft.language)}."
    return say


def _answers(attempts: Sequence[StoredAttempt]) -> list[StoredAttempt]:
    """Each with what the verifier has rejected it for, as if it had been found at once."""
    answers = {a.generation: a for a in attempts if a.kind in ANSWERS}
    for verified in (a for a in attempts if a.kind is AttemptKind.VERIFIED):
        answer = answers.get(verified.generation)
        if answer and verified.reason is Reason.UNSUPPORTED:
            found = {"reason": verified.reason, "findings": verified.findings}
            answers[answer.generation] = answer.model_copy(update=found)
    return list(answers.values())


def _plan(
    attempts: Sequence[StoredAttempt],
    shape: Shape,
    language: str | None,
    settings: Settings,
    *,
    own_prompt: bool = False,
) -> _Plan:
    answers = _answers(attempts)
    # A call that failed says nothing about how to ask.
    judged = [answer for answer in answers if not _failed(answer)]
    rounds = [remedies.remedies_for(judged[: n + 1]) for n in range(len(judged))]
    latest, ever = rounds[-1] if rounds else [], [remedy for chosen in rounds for remedy in chosen]

    values = _values(judged, shape, language, settings)
    # The worker's prompt states the schema, so it restates it only to a model that has seen that.
    is_new = own_prompt and not any(answer.kind is AttemptKind.GENERATED for answer in judged)
    spoken = [r for r in latest if r.say and not (is_new and r is RESTATE)]
    said = [Template(remedy.say).substitute(values) for remedy in spoken]
    said += _advice(judged) + _notes(attempts)
    number = 1 + max([len(answers), *(answer.generation for answer in answers)])
    if answers:
        said.append(f"This is attempt {number}.")
    sampling: dict[str, float | int] = {"temperature": 0.2, "seed": number}
    for remedy in latest:
        sampling |= remedy.sampling
    factor = min(math.prod(remedy.more_tokens for remedy in ever), MAX_BUDGET_FACTOR)
    cuts = sum(any(remedy.fewer_points for remedy in chosen) for chosen in rounds)
    most = min([settings.model_max_points, *_for_points(settings.max_items, shape)])
    fewest = max([1, *_for_points(settings.min_items, shape)])
    return _Plan(
        name="+".join(remedy.name for remedy in latest) or None,
        say=" ".join(said),
        sampling=sampling,
        max_tokens=settings.model_max_tokens * factor,
        min_points=fewest,
        max_points=max(fewest, min(most, max(2, round(most * 0.6**cuts)))),
        first_max_points=max(fewest, most),
    )


def _values(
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


def _advice(attempts: Sequence[StoredAttempt]) -> list[str]:
    """The last answer's, and then that on house rules which earlier ones broke and still hold."""
    findings = [
        finding
        for age, answer in enumerate(reversed(_answers(attempts)))
        for finding in answer.findings
        if not age or finding.reason is Reason.CUSTOM_RULE
    ]
    return list(dict.fromkeys(f.advice for f in findings if f.advice))[:MAX_ADVICE]


def _notes(attempts: Sequence[StoredAttempt]) -> list[str]:
    """Reviewers' wishes, which hold for all later attempts."""
    reviews = (attempt.review for attempt in attempts if attempt.review)
    return [r.note for r in reviews if r.note and r.decision is Decision.REGENERATE][-MAX_ADVICE:]


def _limits(shape: Shape, settings: Settings) -> list[str]:
    """The house rules that can be said beforehand, which is cheaper than asking again."""
    said = [length_in_words(limit, path) for path, limit in settings.max_chars.items()]
    if "array" in shape.paths.values():
        for bound, limits in (("at least", settings.min_items), ("at most", settings.max_items)):
            said += [count_in_words(bound, limit, path) for path, limit in limits.items()]
    return said


def _for_points(limits: dict[str, int], shape: Shape) -> list[int]:
    """Those that apply to a built-in shape's one list."""
    lists = [path for path, kind in shape.paths.items() if kind == "array"]
    return [limit for path, limit in limits.items() if lists and names(path, lists[0])]


def _quote(answers: Sequence[StoredAttempt]) -> str:
    for finding in answers[-1].findings if answers else []:
        if finding.reason is Reason.COPIED_SOURCE and finding.evidence:
            # One line with no quotation mark of its own, so that it stays a quotation.
            start = " ".join(finding.evidence.replace('"', " ").split())[:MAX_QUOTE]
            return f' such as "{start}"'
    return ""


def _rules(attempt: StoredAttempt) -> set[str]:
    return {f.rule for f in attempt.findings if f.reason is Reason.MODEL_FAILED}


def _failed(attempt: StoredAttempt) -> bool:
    """The call failed, or the provider withheld the answer."""
    findings = (f for f in attempt.findings if f.reason is Reason.MODEL_FAILED)
    return any(is_failure(finding) or finding.rule == _REFUSED for finding in findings)


def _use_fallback(attempts: Sequence[StoredAttempt], settings: Settings) -> bool | None:
    """None when every model has refused the chunk or failed on it."""
    answers = _answers(attempts)
    left = {False: settings.model}
    if settings.has_fallback_generator:
        left[True] = settings.fallback_model
    for answer in answers:
        if answer.kind is AttemptKind.GENERATED and _failed(answer):
            left.pop(answer.fallback, None)
        elif answer.model and _REFUSED in _rules(answer):
            left = {which: model for which, model in left.items() if model != answer.model}
    if len(left) < 2:
        return next(iter(left), None)
    return bool(answers) and (answers[-1].fallback or remedies.is_a_repeat(answers))
