"""The next request for a draft, from its history.

All of a draft's requests are the same up to the end of its source, which a provider then need not
read again, unless the worked example has to go. What follows quotes little of an earlier answer, so
it does not grow. The attempt number and seed make each request new to a gateway that caches whole
answers.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from string import Template

from sumgate.language import tags
from sumgate.language.detect import language_of
from sumgate.models.calls import ChatRequest, Text
from sumgate.models.chunk import Priority
from sumgate.models.records import RegenerationRequest
from sumgate.models.state import ChunkState, Draft
from sumgate.models.verdict import Reason
from sumgate.policy import prompts, remedies
from sumgate.policy.choosing import Choice
from sumgate.policy.prompts import Messages
from sumgate.policy.remedies import Plan
from sumgate.profiles import Profile
from sumgate.rules.case import Task
from sumgate.rules.example import EXAMPLE_HEADLINE, EXAMPLE_POINTS
from sumgate.rules.house import count_in_words, length_in_words
from sumgate.rules.table import REMEDIES
from sumgate.settings.all import Settings
from sumgate.shapes.shape import Shape
from sumgate.shapes.summary import strict_object, string_list
from sumgate.text.captions import speech_of

# Providers cache prompts from about 1,000 tokens on, and some count the schema as their start.
_CACHED_FROM_CHARS = 2000
_BYTES_A_TOKEN = 3
_TITLE_POINTS, _TITLE_POINT_CHARS = 30, 200


def generation_request(draft: Draft, profile: Profile) -> ChatRequest | None:
    """For a summary, a merge or a title. None when no model is left to ask."""
    settings, shape = profile.settings, profile.rulebook.shape_for(draft.purpose)
    # After an operator's retry, a model that refused before is asked again.
    earlier = [a for a in draft.attempts[: draft.counted_from] if a.reason != Reason.MODEL_FAILED]
    attempts = earlier + draft.attempts[draft.counted_from :]
    if (fallback := remedies.use_fallback(attempts, settings)) is None:
        return None
    plan = remedies.plan_for(attempts, shape, draft.language, settings, own_prompt=True)
    most = plan.first_max_points if len(draft.source) >= _CACHED_FROM_CHARS else plan.max_points
    budget, choice = plan.max_tokens, Choice.of(draft, shape, settings)
    if draft.parts:
        # It may be as long as its parts together, and no remedy asks for fewer points.
        messages, most = _merge(draft, plan, shape, settings, choice)
        size = sum(len(prompts.as_prompted(part).encode(errors="replace")) for part in draft.parts)
        budget += size // _BYTES_A_TOKEN
    elif draft.purpose == "title":
        messages = _title(draft, plan, settings)
    else:
        messages = _summary(draft, plan, shape, settings)
    schema = (
        choice.schema() if choice else shape.schema(plan.min_points, max(most, plan.min_points))
    )
    custom = shape.kind == "object"
    return ChatRequest(messages, schema, budget, plan.sampling, plan.name, fallback, custom)


def _summary(draft: Draft, plan: Plan, shape: Shape, settings: Settings) -> Messages:
    speech = speech_of(draft.source)
    values = _values(speech, draft, plan, shape, _limits(shape, settings))
    # A small model heeds the last words most, and after a remedy it forgets the language.
    source = language_of(speech) if plan.say else None
    if source and draft.language and not tags.same(source, draft.language):
        values["remedy"] += f" Write in {values['language']}."
    shown = plan.first_max_points if plan.shows_example else 0
    return prompts.summary_messages(speech, shape, settings, plan.max_points, shown, values)


def _merge(
    draft: Draft, plan: Plan, shape: Shape, settings: Settings, choice: Choice | None
) -> tuple[Messages, int]:
    """With the most points that it may have."""
    limits, most = _limits(shape, settings), len(draft.source.splitlines())
    if shape.kind in (None, "bullets"):
        most = min([most, *remedies.for_points(settings.max_items, shape)])
        if 0 < settings.max_document_points < most:
            most = settings.max_document_points
            limits.append(f"Give at most {most} points.")
    parts = choice.shown() if choice else "\n".join(map(prompts.as_prompted, draft.parts))
    prompt = prompts.CHOOSING if choice else prompts.MERGING
    return prompts.messages(prompt, **_values(parts, draft, plan, shape, limits)), most


def _values(text: str, draft: Draft, plan: Plan, shape: Shape, limits: list[str]) -> dict[str, str]:
    form, details = shape.wording.form, shape.wording.details
    return {
        "source": prompts.as_data(text, draft.context),
        "language": prompts.language_name(draft.language),
        "shape": f"Answer with {form}." + (f"\n{details}\n" if details else ""),
        "instructions": "\n".join(filter(None, [draft.instructions, *limits])),
        "remedy": plan.say,
    }


def _title(draft: Draft, plan: Plan, settings: Settings) -> Messages:
    """A long document is shown by points from all through it."""
    points = draft.source.split("\n")
    shown = points[:: math.ceil(len(points) / _TITLE_POINTS)]
    values = {
        "points": prompts.as_data("\n".join(f"- {it[:_TITLE_POINT_CHARS]}" for it in shown)),
        "language": prompts.language_name(draft.language),
        "remedy": plan.say,
    }
    prompt = prompts.own(settings.title_template, values) or prompts.TITLING
    return prompts.messages(prompt, **values)


def with_prompt(task: Task, draft: Draft, profile: Profile) -> Task:
    """The task with what the worker's prompt says, so that an answer which repeats it is caught."""
    settings, shape = profile.settings, profile.rulebook.shape_for(draft.purpose)
    template = settings.title_template if draft.purpose == "title" else settings.summary_template
    example = template.text if template else "\n".join([EXAMPLE_HEADLINE, *EXAMPLE_POINTS])
    values = remedies.placeholders([], shape, draft.language, settings)
    shown = [example, *(Template(remedy.say).substitute(values) for remedy in REMEDIES)]
    advice = remedies.advice_for(draft.attempts)
    told = [*shape.wording.descriptions, *_limits(shape, settings), *advice]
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
    said = []
    if attempt > 1:
        said.append(f"Translate every word, and add nothing. This is attempt {attempt}.")
    if kept := [term for term in settings.keep_terms if any(term in it.text for it in texts)]:
        said.append(f"Leave these exactly as they are: {json.dumps(kept, ensure_ascii=False)}.")
    if texts and texts[0].instructions:
        told = json.dumps(texts[0].instructions, ensure_ascii=False)
        said.append(f"Follow what these instructions say about wording, but only translate: {told}")
    values = {
        "texts": json.dumps({"texts": [text.text for text in texts]}, ensure_ascii=False),
        "language": prompts.language_name(target),
        "remedy": " ".join([*said, *dict.fromkeys(text.advice for text in texts if text.advice)]),
    }
    prompt = prompts.own(settings.translation_template, values) or prompts.TRANSLATING
    # Some scripts take a token for each byte.
    needed = settings.model_max_tokens + sum(len(text.text.encode()) for text in texts)
    budget = min(needed * attempt, settings.model_max_tokens * remedies.MAX_BUDGET_FACTOR)
    sampling = {"temperature": 0 if attempt == 1 else 0.5, "seed": attempt}
    schema = strict_object(translations=string_list(len(texts), len(texts)))
    return ChatRequest(prompts.messages(prompt, **values), schema, budget, sampling)


def _limits(shape: Shape, settings: Settings) -> list[str]:
    """The house rules that can be said beforehand, which is cheaper than asking again."""
    said = [length_in_words(limit, path) for path, limit in settings.max_chars.items()]
    if "array" in shape.paths.values():
        for bound, limits in (("at least", settings.min_items), ("at most", settings.max_items)):
            said += [count_in_words(bound, limit, path) for path, limit in limits.items()]
    return said
