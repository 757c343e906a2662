"""What a chat model takes: the parts of a request that the worker can do without."""

import json
import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Literal

from sumgate.models.calls import ChatRequest

Format = Literal["json_schema", "json_object", "prompt"]

# Without it the budget is sent as `max_completion_tokens`, which Ollama would ignore.
MAX_TOKENS = "max_tokens"
SYSTEM_ROLE, TURNS = "system_role", "assistant_role"
LIMITS, JSON_SCHEMA, RESPONSE_FORMAT = "schema_limits", "json_schema", "response_format"
_FORMATS = (LIMITS, JSON_SCHEMA, RESPONSE_FORMAT)

_LIMIT = re.compile(
    r"(min|max)(Items|Length|Properties|imum)|exclusiveM(in|ax)imum|multipleOf|uniqueItems|pattern"
)
# How complaints name a part, once all but their letters is gone. A sampling field goes by its name.
_ANY_FORMAT = "responseformat|jsonschema|jsonobject|jsonmode|structuredoutput|grammar"
_NAMED_BY = {
    MAX_TOKENS: "maxcompletiontokens|(unsupported|unknown)parametermaxtokens",
    "frequency_penalty": "penalt",
    SYSTEM_ROLE: "system(role|message|prompt|instruction)|developerinstruction|rolesystem",
    TURNS: "multiturn",
    LIMITS: f"schema|{_LIMIT.pattern.lower()}",
    JSON_SCHEMA: _ANY_FORMAT,
    RESPONSE_FORMAT: _ANY_FORMAT,
}


@dataclass(frozen=True)
class Dialect:
    """`without` names the parts that a model refuses, with `@digest` for one schema's."""

    without: frozenset[str] = frozenset()

    def less(self, *parts: str) -> "Dialect":
        return Dialect(self.without | set(parts))

    def format_for(self, request: ChatRequest) -> Format:
        if request.schema is None or self.lacks(RESPONSE_FORMAT, request):
            return "prompt"
        return "json_object" if self.lacks(JSON_SCHEMA, request) else "json_schema"

    def lacks(self, part: str, request: ChatRequest) -> bool:
        return part in self.without or _scoped(part, request) in self.without

    def body(self, request: ChatRequest) -> dict[str, Any]:
        budget = "max_completion_tokens" if MAX_TOKENS in self.without else MAX_TOKENS
        body: dict[str, Any] = {"messages": self._messages(request), budget: request.max_tokens}
        guide = self.format_for(request)
        if guide == "json_schema":
            schema = _unlimited(request.schema) if self.lacks(LIMITS, request) else request.schema
            named = {"name": "answer", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        elif guide == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body | {k: v for k, v in request.sampling.items() if k not in self.without}

    def spare(self, request: ChatRequest) -> list[str]:
        """The parts that this request still has and could do without, the least missed first."""
        sampling = sorted(request.sampling, key=lambda name: name == "temperature")
        parts = [*sampling, SYSTEM_ROLE, TURNS, *(_scoped(part, request) for part in _FORMATS)]
        return [part for part in parts if self.less(part).body(request) != self.body(request)]

    def plainest(self, request: ChatRequest) -> "Dialect":
        """One user message and a budget."""
        return self.less(*self.spare(request))

    def named_in(self, complaint: str, request: ChatRequest) -> str | None:
        """The first spare part that a server's words seem to be about."""
        letters = _letters(complaint)
        parts = self.spare(request)
        if MAX_TOKENS not in self.without:
            parts.insert(0, MAX_TOKENS)
        for part in parts:
            name = part.partition("@")[0]
            if re.search(_NAMED_BY.get(name) or _letters(name), letters):
                return part
        return None

    def _messages(self, request: ChatRequest) -> list[dict[str, str]]:
        messages = request.messages
        if TURNS in self.without:
            # Told as one message, a worked example would be taken for a part of the task.
            messages = [m for m in messages[:-1] if m["role"] == "system"] + messages[-1:]
        if SYSTEM_ROLE in self.without and len(messages) > 1 and messages[0]["role"] == "system":
            system, first, *rest = messages
            messages = [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]
        return messages


def _scoped(part: str, request: ChatRequest) -> str:
    """What is learnt about a user's schema says nothing about other schemas."""
    if not request.custom:
        return part
    return f"{part}@{sha256(json.dumps(request.schema, sort_keys=True).encode()).hexdigest()[:16]}"


def _letters(text: str) -> str:
    return re.sub("[^a-z]", "", text.lower())


def _unlimited(schema: Any) -> Any:
    """Without bounds on counts, lengths and values. The judgment still holds answers to them."""
    if isinstance(schema, list):
        return [_unlimited(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        if keyword in ("properties", "$defs", "definitions"):
            kept[keyword] = {name: _unlimited(each) for name, each in value.items()}
        elif keyword in ("enum", "const", "default", "examples"):
            kept[keyword] = value
        elif not _LIMIT.fullmatch(keyword):
            kept[keyword] = _unlimited(value)
    return kept
