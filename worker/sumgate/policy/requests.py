"""The next request for a draft, from its history.

All of a draft's requests are the same up to the end of its source, which a provider then need not
read again. What follows quotes little of an earlier answer, so it does not grow. The attempt
number and seed make each request new to a gateway that caches whole answers.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from string import Template

from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import ChatReply, ChatRequest, Text
from sumgate.models.chunk import Priority
from sumgate.models.records import (
    RegenerationRequest,
)
from sumgate.models.state import ChunkState, Draft
from sumgate.models.verdict import Reason
from sumgate.policy import prompts, remedies
from sumgate.profiles import Profile
from sumgate.rules.case import Task
from sumgate.rules.house import count_in_words, length_in_words
from sumgate.rules.table import REMEDIES
from sumgate.settings.all import Settings
from sumgate.shapes.shape import Shape
from sumgate.shapes.strict import strict, without_absent
from sumgate.shapes.summary import strict_object, string_list
from sumgate.text.captions import speech_of

# Providers cache prompts from about 1,000 tokens on, and some count the schema as their start.
CACHED_FROM_CHARS = 2000
_BYTES_A_TOKEN = 3
MAX_TITLE_POINTS = 30
MAX_TITLE_POINT_LENGTH = 200


def generation_request(draft: Draft, profile: Profile) -> ChatRequest | None:
    """For a summary, a merge or a title. None when no model is left to ask."""
    settings, shape = profile.settings, profile.rulebook.shape_for(draft.purpose)
    # After an operator's retry, a model that refused before is asked again.
    earlier = [a for a in draft.attempts[: draft.counted_from] if a.reason != Reason.MODEL_FAILED]
    attempts = earlier + draft.attempts[draft.counted_from :]
    fallback = remedies.use_fallback(attempts, settings)
    if fallback is None:
        return None
    plan = remedies.plan_for(attempts, shape, draft.language, settings, own_prompt=True)
    if draft.parts:
        return _merge_request(draft, plan, shape, settings, fallback=fallback)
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
            speech_of(draft.source),
            shape,
            settings,
            language=draft.language,
            context=draft.context,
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


def _merge_request(
    draft: Draft, plan: remedies.Plan, shape: Shape, settings: Settings, *, fallback: bool
) -> ChatRequest:
    """It may be as long as its parts together, and no remedy asks for fewer points."""
    told, most = [draft.instructions, *_limits(shape, settings)], len(draft.source.splitlines())
    if shape.kind in (None, "bullets"):
        most = min([most, *remedies.for_points(settings.max_items, shape)])
        if 0 < settings.max_document_points < most:
            most = settings.max_document_points
            told.append(f"Give at most {most} points.")
    messages = prompts.merge_messages(
        draft.parts,
        shape,
        language=draft.language,
        instructions="\n".join(filter(None, told)),
        context=draft.context,
        remedy=plan.say,
    )
    schema, custom = (
        shape.schema(plan.min_points, max(most, plan.min_points)),
        shape.kind == "object",
    )
    if custom and schema:
        schema = strict(schema)
    size = sum(len(prompts.as_prompted(part).encode(errors="replace")) for part in draft.parts)
    budget = plan.max_tokens + size // _BYTES_A_TOKEN
    return ChatRequest(messages, schema, budget, plan.sampling, plan.name, fallback, custom)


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
    values = remedies.placeholders([], shape, draft.language, settings)
    shown = [example, *(Template(remedy.say).substitute(values) for remedy in REMEDIES)]
    told = [
        *shape.wording.descriptions,
        *_limits(shape, settings),
        *remedies.advice_for(draft.attempts),
    ]
    return replace(task, shown=shown, told=told, instructions=draft.instructions or "")


def for_producer(draft: Draft, profile: Profile) -> tuple[str, dict[str, float | int]]:
    """An instruction and request parameters, for a producer that calls its own model."""
    settings, shape = profile.settings, profile.rulebook.shape
    plan = remedies.plan_for(draft.attempts, shape, draft.language, settings)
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
        context=state.context,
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
    budget = min(needed * attempt, settings.model_max_tokens * remedies.MAX_BUDGET_FACTOR)
    sampling = {"temperature": 0 if attempt == 1 else 0.5, "seed": attempt}
    schema = strict_object(translations=string_list(len(texts), len(texts)))
    return ChatRequest(messages, schema, budget, sampling)


def _with_language(say: str, draft: Draft) -> str:
    """A small model heeds the last words most, and after a remedy it forgets the language."""
    source = language_of(draft.source) if say else None
    if source and draft.language and not tags.same(source, draft.language):
        return f"{say} Write in {prompts.language_name(draft.language)}."
    return say


def _limits(shape: Shape, settings: Settings) -> list[str]:
    """The house rules that can be said beforehand, which is cheaper than asking again."""
    said = [length_in_words(limit, path) for path, limit in settings.max_chars.items()]
    if "array" in shape.paths.values():
        for bound, limits in (("at least", settings.min_items), ("at most", settings.max_items)):
            said += [count_in_words(bound, limit, path) for path, limit in limits.items()]
    return said
