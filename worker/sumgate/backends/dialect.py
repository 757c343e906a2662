"""What a chat server takes, learnt from what it refuses."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from sumgate.models.calls import ChatRequest, Failure

_FORMAT = re.compile(r"response.?format|json.?schema|json.?object|json mode|structured output")
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|unknown|unrecogni[sz]ed|not permitted|not allowed"
    r"|not enabled|extra_forbidden|unexpected keyword"
)
_SCHEMA = re.compile(r"schema|grammar")

Format = Literal["json_schema", "json_object", "prompt"]


@dataclass(frozen=True)
class Dialect:
    """`max_tokens` comes first: Ollama ignores the newer name, and OpenAI asks for it."""

    format: Format = "json_schema"
    token_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    refused: frozenset[str] = frozenset()
    custom_formats: Mapping[str, Format] = field(default_factory=dict)
    """For each user's schema that was refused. That says nothing about any other schema."""

    def format_for(self, request: ChatRequest) -> Format:
        if request.schema is None:
            return "prompt"
        own = self.custom_formats.get(json.dumps(request.schema)) if request.custom else None
        return own or self.format

    def body(self, request: ChatRequest) -> dict[str, Any]:
        body: dict[str, Any] = {"messages": request.messages, self.token_field: request.max_tokens}
        guide = self.format_for(request)
        if guide == "json_schema":
            schema = {"name": "answer", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif guide == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body | {k: v for k, v in request.sampling.items() if k not in self.refused}

    def after(self, failure: Failure, complaint: str, request: ChatRequest) -> Self | None:
        """The dialect to try next, or None if the complaint is about something else."""
        words = complaint.lower()
        unsupported = _UNSUPPORTED.search(words)
        # Some servers give a 500 for a field that they lack, or a schema that they cannot compile.
        hint = unsupported or "one of" in words or (request.custom and _SCHEMA.search(words))
        if failure is not Failure.BAD_REQUEST and not (failure is Failure.SERVER_ERROR and hint):
            return None
        if unsupported:
            if self.token_field == "max_tokens" and "max_tokens" in words:
                return replace(self, token_field="max_completion_tokens")
            named = {name for name in request.sampling if name in words} - self.refused
            if named:
                return replace(self, refused=self.refused | named)
        guide = self.format_for(request)
        # Providers refuse users' schemas in too many words to list, so going without is tried.
        suspect = _FORMAT.search(words) or (request.custom and guide == "json_schema")
        if guide == "prompt" or not suspect:
            return None
        plainer: Format = "json_object" if guide == "json_schema" else "prompt"
        if request.custom:
            learnt = {**self.custom_formats, json.dumps(request.schema): plainer}
            return replace(self, custom_formats=learnt)
        return replace(self, format=plainer)
