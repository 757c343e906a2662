"""Reads a chat completion, evening out the differences between OpenAI-compatible servers."""

import re
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field

from sumgate.backends.failures import complaint, error_in, status_of
from sumgate.backends.http import Response
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.chunk import MAX_TOKENS, Usage
from sumgate.models.lenient import Finish, finish_of, well_formed
from sumgate.shapes.json_answers import objects_in
from sumgate.text.reasoning import without_reasoning

_SPENT = re.compile(r"(output limit was|max completion tokens) reached")
# LiteLLM passes on the message, but not the code.
_INVALID = re.compile(
    r"json_validate_failed|output_parse_failed|Failed to (generate|validate) JSON"
)


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    # A gateway's `stop` may stand for another reason: here OpenRouter keeps it, and here LiteLLM.
    native_finish_reason: Any = None
    provider_specific_fields: Any = None

    @property
    def finish(self) -> Finish | None:
        more = self.provider_specific_fields
        native = more.get("native_finish_reason") if isinstance(more, dict) else None
        finish = finish_of(self.finish_reason)
        if finish in (None, Finish.STOPPED):
            return finish_of(str(self.native_finish_reason or native)) or finish
        return finish


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    system_fingerprint: str | None = None
    usage: dict[str, Any] | None = None


def bad_sample(response: Response) -> Completion | None:
    """The answer behind an error which says that the model ran, and wrote nothing of use."""
    words = complaint(response)
    if status_of(response) != 400 or not (_SPENT.search(words) or _INVALID.search(words)):
        return None
    error = error_in(response)
    written = str(error.get("failed_generation")) if isinstance(error, dict) else ""
    message = _Message(content=written if "{" in written else "")
    finish = Finish.CUT if _SPENT.search(words + written) else Finish.STOPPED
    return Completion(choices=[_Choice(message=message, finish_reason=finish.value)])


def reply_of(
    completion: Completion, budget: int, request: ChatRequest, redact: Callable[[str], str]
) -> ChatReply:
    """Raises `CallFailed` for a reply that has status 200 but is a refusal or an error.

    `budget` is the one that was sent; 0 or less if there was none.
    """
    choice, usage = completion.choices[0], usage_of(completion)
    message, said = choice.message or _Message(), choice.finish_reason
    written = usage.completion_tokens if usage else 0
    finish = choice.finish
    if message.refusal or finish is Finish.REFUSED:
        raise CallFailed(Failure.REFUSAL, redact(message.refusal or said or Finish.REFUSED))
    if finish is Finish.ABORTED:
        raise CallFailed(Failure.SERVER_ERROR, redact(f"finish_reason is {said}"))
    # LiteLLM says `stop` for whatever it does not know.
    cut = finish is Finish.CUT or 0 < budget <= written

    content = _text(message.content)
    answer = without_reasoning(content, "\n".join(sent["content"] for sent in request.messages))
    thoughts = message.reasoning or message.reasoning_content
    reasoning: Literal["apart", "leaked"] | None = None
    if answer != content:
        reasoning = "leaked"
    elif thoughts:
        reasoning = "apart"
    if request.schema is not None and not content.strip() and isinstance(thoughts, str):
        answer = _answer_among(well_formed(thoughts), cut=cut)
    if message.content is None and not (written or reasoning or cut):
        # No model ran: this is how a gateway passes on its upstream's 429.
        raise CallFailed(Failure.SERVER_ERROR, "a reply with no content and no tokens")
    text = answer if answer.strip() else None
    return ChatReply(text, Finish.CUT.value if cut else said, completion.model, usage, reasoning)


def usage_of(completion: Completion) -> Usage | None:
    if not (reported := completion.usage):
        return None
    counts = {
        name: count if isinstance(count := reported.get(name), int) and count > 0 else 0
        for name in ("prompt_tokens", "completion_tokens", "total_tokens")
    }
    return Usage.model_validate(reported | {k: min(n, MAX_TOKENS) for k, n in counts.items()})


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        content = "".join(str(part.get("text")) for part in content if part.get("type") == "text")
    return well_formed(content or "")


def _answer_among(thoughts: str, *, cut: bool) -> str:
    """The object with which reasoning ends.

    A schema can keep a model from ever closing its reasoning, so that the server files the
    whole answer there. An object in the middle of it, or before a cut, is only a draft.
    """
    text = without_reasoning(thoughts).strip().removesuffix("```").rstrip()
    if cut:
        return text if text.startswith("{") else ""
    return next((text[it.start :] for it in objects_in(text) if it.end == len(text)), "")
