"""Reads a chat completion, a server's or that of the function which `sumgate.gate` is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import AliasPath, BaseModel, Field, ValidationError, field_validator

from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.chunk import MAX_TOKENS, Usage
from sumgate.models.lenient import Finish, finish_of, well_formed
from sumgate.shapes.json_answers import objects_in
from sumgate.text.reasoning import without_reasoning

# Of a server's own words, so many characters are kept.
MAX_DETAIL = 400


class _ReplyMessage(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _ReplyChoice(BaseModel):
    message: _ReplyMessage | None = None
    finish_reason: str | None = None
    # A gateway's `stop` may stand for another reason: here OpenRouter keeps it, and here LiteLLM.
    native_finish_reason: Any = None
    provider_finish_reason: Any = Field(
        None, validation_alias=AliasPath("provider_specific_fields", "native_finish_reason")
    )


class Completion(BaseModel):
    choices: list[_ReplyChoice] = Field(min_length=1)
    model: str | None = None
    system_fingerprint: str | None = None
    usage: Usage | None = None
    # No server's field: the limit on tokens that was sent, if it is known.
    budget: int = Field(0, validation_alias="sumgate_budget")

    @classmethod
    def of_text(cls, text: object, finish_reason: object, **fields: object) -> "Completion":
        choice = {"message": {"content": text or ""}, "finish_reason": finish_reason}
        return cls.model_validate({"choices": [choice], **fields})

    @field_validator("usage", mode="before")
    @classmethod
    def _with_sane_counts(cls, usage: Any) -> object:
        """A server's odd count must not cost a good answer."""
        if not (usage and isinstance(usage, dict)):
            return None
        counts = {name: usage.get(f"{name}_tokens") for name in ("prompt", "completion", "total")}
        return usage | {
            f"{name}_tokens": min(max(count, 0), MAX_TOKENS) if isinstance(count, int) else 0
            for name, count in counts.items()
        }

    def reply(self, request: ChatRequest, redact: Callable[[str], str]) -> ChatReply:
        """Raises `CallFailed` for a reply that has status 200 but is a refusal or an error."""
        choice = self.choices[0]
        message, said = choice.message or _ReplyMessage(), choice.finish_reason
        if (finish := finish_of(said)) in (None, Finish.STOPPED):
            finish = finish_of(str(choice.native_finish_reason or choice.provider_finish_reason))
        if message.refusal or finish is Finish.REFUSED:
            raise CallFailed(Failure.REFUSAL, redact(message.refusal or said or Finish.REFUSED))
        if finish is Finish.ABORTED:
            raise CallFailed(Failure.SERVER_ERROR, redact(f"finish_reason is {said}"))
        written = self.usage.completion_tokens if self.usage else 0
        # LiteLLM says `stop` for whatever it does not know.
        cut = finish is Finish.CUT or 0 < self.budget <= written

        content, thoughts = message.content, message.reasoning or message.reasoning_content
        if content is None and not (written or thoughts or cut):
            # No model ran: this is how a gateway passes on its upstream's 429.
            raise CallFailed(Failure.SERVER_ERROR, "a reply with no content and no tokens")
        if isinstance(content, list):
            content = "".join(str(it.get("text")) for it in content if it.get("type") == "text")
        content = well_formed(content or "")
        answer = without_reasoning(content, "\n".join(sent["content"] for sent in request.messages))
        reasoning: Literal["apart", "leaked"] | None = "apart" if thoughts else None
        if answer != content:
            reasoning = "leaked"
        if request.schema is not None and not content.strip() and isinstance(thoughts, str):
            answer = _answer_among(well_formed(thoughts), cut=cut)
        text = answer if answer.strip() else None
        return ChatReply(text, Finish.CUT.value if cut else said, self.model, self.usage, reasoning)


def _answer_among(thoughts: str, *, cut: bool) -> str:
    """The object with which reasoning ends.

    A schema can keep a model from ever closing its reasoning, so that the server files the
    whole answer there. An object in the middle of it, or before a cut, is only a draft.
    """
    text = without_reasoning(thoughts).strip().removesuffix("```").rstrip()
    if cut:
        return text if text.startswith("{") else ""
    return next((text[it.start :] for it in objects_in(text) if it.end == len(text)), "")


@dataclass
class FunctionGenerator:
    """What the function returns is read as a server's reply is. What it raises is not caught."""

    function: Callable[[ChatRequest], Any]

    def generate(self, request: ChatRequest) -> ChatReply:
        # The function gets its own messages, to change as it likes.
        returned = self.function(replace(request, messages=[dict(m) for m in request.messages]))
        try:
            completion = _as_completion(returned)
        except ValidationError:
            raise TypeError(
                f"generate returned a {type(returned).__name__} that is no reply; return the"
                " model's text, a chat completion, or an object or dict with `text` and, if you"
                " have them, `finish_reason`, `usage` and `model`"
            ) from None
        return completion.reply(request, lambda said: said[:MAX_DETAIL])


def _as_completion(returned: Any) -> Completion:
    if returned is None or isinstance(returned, str):
        return Completion.of_text(returned, None)
    if hasattr(returned, "text") and not hasattr(returned, "choices"):
        names = ("text", "finish_reason", "model", "usage")
        returned = {name: getattr(returned, name, None) for name in names}
    if isinstance(returned, Mapping) and "text" in returned and "choices" not in returned:
        facts = {"model": returned.get("model"), "usage": _plain(returned.get("usage"))}
        return Completion.of_text(returned["text"], returned.get("finish_reason"), **facts)
    return Completion.model_validate(_plain(returned))


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return value
    return value.model_dump() if isinstance(value, BaseModel) else getattr(value, "__dict__", value)
