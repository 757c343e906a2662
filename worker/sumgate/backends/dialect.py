"""What a chat server takes, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from sumgate.models.calls import ChatRequest, Failure

_FORMAT = re.compile(r"response.?format|json.?schema|json.?object|json mode|structured output")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|unknown|unrecogni[sz]ed|not permitted|not allowed"
    r"|not enabled|extra_forbidden|unexpected keyword"
)


@dataclass(frozen=True)
class Dialect:
    """`max_tokens` comes first: Ollama ignores the newer name, and OpenAI asks for it."""

    format: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    token_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    refused: frozenset[str] = frozenset()

    def body(self, request: ChatRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"messages": request.messages, self.token_field: request.max_tokens}
        if self.format == "json_schema":
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.format == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body | {k: v for k, v in request.sampling.items() if k not in self.refused}

    def after(self, failure: Failure, complaint: str, request: ChatRequest) -> Self | None:
        """The dialect to try next, or None if the complaint is about something else."""
        words = complaint.lower()
        unsupported = _UNSUPPORTED.search(words)
        # Some servers give a 500 for a field that they lack.
        in_plain_words = failure is Failure.SERVER_ERROR and (unsupported or "one of" in words)
        if failure is not Failure.BAD_REQUEST and not in_plain_words:
            return None
        if unsupported:
            if self.token_field == "max_tokens" and "max_tokens" in words:
                return replace(self, token_field="max_completion_tokens")
            named = {name for name in request.sampling if name in words} - self.refused
            if named:
                return replace(self, refused=self.refused | named)
        if self.format != "prompt" and _FORMAT.search(words):
            return replace(self, format="json_object" if self.format == "json_schema" else "prompt")
        return None
