"""Reads a chat completion, evening out the differences between OpenAI-compatible servers."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field

from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.chunk import Usage
from sumgate.models.lenient import well_formed


class _Message(BaseModel):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    system_fingerprint: str | None = None
    usage: dict[str, Any] | None = None


def reply_of(
    completion: Completion, request: ChatRequest, redact: Callable[[str], str]
) -> ChatReply:
    """Raises `CallFailed` for a reply that has status 200 but is a refusal or an error."""
    message, finish = completion.choices[0].message, completion.choices[0].finish_reason
    usage = _usage(completion.usage)
    written = usage.completion_tokens if usage else 0
    if message.refusal or finish == "content_filter":
        raise CallFailed(Failure.REFUSAL, redact(message.refusal or "content_filter"), usage=usage)
    if finish in ("abort", "error"):
        raise CallFailed(Failure.SERVER_ERROR, f"finish_reason is {finish}", usage=usage)
    # vLLM cuts a loop short, and LiteLLM says `stop` for whatever it does not know.
    if finish == "repetition" or written >= request.max_tokens:
        finish = "length"

    content = _text(message.content)
    answer = _without_reasoning(content)
    reasoning: Literal["apart", "leaked"] | None = None
    if answer != content:
        reasoning = "leaked"
    elif message.reasoning or message.reasoning_content:
        reasoning = "apart"
    if message.content is None and not (written or reasoning or finish == "length"):
        # No model ran: this is how a gateway passes on its upstream's 429.
        raise CallFailed(Failure.SERVER_ERROR, "a reply with no content and no tokens", usage=usage)
    return ChatReply(answer if answer.strip() else None, finish, completion.model, usage, reasoning)


def _text(content: str | list[dict[str, Any]] | None) -> str:
    if isinstance(content, list):
        content = "".join(str(part.get("text")) for part in content if part.get("type") == "text")
    return well_formed(content or "")


def _without_reasoning(content: str) -> str:
    """What follows a leaked <think> block. Nothing, if the block was never closed."""
    start = content.lstrip()
    if start.startswith("{"):
        return content  # any tag in it is the summary's own
    _, closed, answer = content.partition("</think>")
    if closed:
        return answer.lstrip()
    return "" if start.startswith("<think>") else content


def _usage(reported: dict[str, Any] | None) -> Usage | None:
    if not reported:
        return None
    prompt, completion, total = (
        count if isinstance(count := reported.get(name), int) and count > 0 else 0
        for name in ("prompt_tokens", "completion_tokens", "total_tokens")
    )
    return Usage(
        prompt_tokens=prompt,
        completion_tokens=completion,
        total_tokens=total or prompt + completion,
    )
