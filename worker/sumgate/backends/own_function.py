"""The generator for a function that `sumgate.gate` is given."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ValidationError

from sumgate.backends.completions import Completion, reply_of
from sumgate.backends.http import MAX_DETAIL
from sumgate.models.calls import ChatReply, ChatRequest

_REPLY = ("text", "finish_reason", "model", "usage")


class FunctionGenerator:
    """What the function returns is read as a server's reply is. What it raises is not caught."""

    def __init__(self, function: Callable[[ChatRequest], object]) -> None:
        self._function = function

    def generate(self, request: ChatRequest) -> ChatReply:
        # The function gets its own messages, to change as it likes.
        returned = self._function(replace(request, messages=[dict(m) for m in request.messages]))
        try:
            completion = Completion.model_validate(_as_completion(returned))
        except ValidationError:
            raise TypeError(
                f"generate returned a {type(returned).__name__} that is no reply; return the"
                " model's text, a chat completion, or an object or dict with `text` and, if you"
                " have them, `finish_reason`, `usage` and `model`"
            ) from None
        # The function may have sent another budget than the request's.
        return reply_of(completion, 0, request, lambda said: said[:MAX_DETAIL])


def _as_completion(returned: Any) -> object:
    if returned is None or isinstance(returned, str):
        returned = {"text": returned}
    elif hasattr(returned, "choices"):
        return _plain(returned)
    elif hasattr(returned, "text"):
        returned = {name: getattr(returned, name, None) for name in _REPLY}
    if not isinstance(returned, Mapping) or "choices" in returned or "text" not in returned:
        return returned
    choice = {
        "message": {"content": returned["text"] or ""},
        "finish_reason": returned.get("finish_reason"),
    }
    usage = _plain(returned.get("usage"))
    return {"choices": [choice], "model": returned.get("model"), "usage": usage}


def _plain(value: object) -> object:
    return value.model_dump() if isinstance(value, BaseModel) else getattr(value, "__dict__", value)
