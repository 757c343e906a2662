"""What a chat model takes, and how that is found out: by asking it about a trivial text.

| The trivial text, in the same form | In the plainest form | So the fault is |
|---|---|---|
| passes | | the text's |
| is rejected | passes | a part of the form, which is then searched for |
| is rejected | is rejected | the account's or the server's |

The server's words only say what to try first, and what to call the fault.
"""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any, Literal

from sumgate.backends.failures import is_rejection, of_the_account
from sumgate.models.calls import CallFailed, ChatRequest, Failure

Format = Literal["json_schema", "json_object", "prompt"]
# How the server rejects the trivial text in a form, if it does.
Complaint = Callable[["Dialect"], CallFailed | None]

# Without it the budget is sent as `max_completion_tokens`, which Ollama would ignore.
MAX_TOKENS = "max_tokens"
SYSTEM_ROLE, TURNS = "system_role", "assistant_role"
LIMITS, JSON_SCHEMA, RESPONSE_FORMAT = "schema_limits", "json_schema", "response_format"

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
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|unknown|unrecogni[sz]ed|not permitted|not allowed"
    r"|not enabled|extra_forbidden|unexpected keyword|one of"
)
_BUDGET = re.compile(r"max_\w*tokens|in the completion|output tokens")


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
        formats = [_scoped(part, request) for part in (LIMITS, JSON_SCHEMA, RESPONSE_FORMAT)]
        parts = [*sampling, SYSTEM_ROLE, TURNS, *formats]
        return [part for part in parts if self.less(part).body(request) != self.body(request)]

    def plainest(self, request: ChatRequest) -> "Dialect":
        """One user message and a budget."""
        return self.less(*self.spare(request))

    def named_in(self, complaint: str, request: ChatRequest) -> str | None:
        """The first spare part that a server's words seem to be about."""
        letters = re.sub("[^a-z]", "", complaint.lower())
        for part in (*{MAX_TOKENS} - self.without, *self.spare(request)):
            name = part.partition("@")[0]
            if re.search(_NAMED_BY.get(name) or name.replace("_", ""), letters):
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


def needs_inquiry(failed: CallFailed, request: ChatRequest, dialect: Dialect) -> bool:
    words = failed.detail.lower()
    if failed.failure is Failure.SERVER_ERROR:
        # Some servers give a 500 for a field that they lack, or a schema that they cannot compile.
        is_lacking = _UNSUPPORTED.search(words) and dialect.named_in(words, request)
        return bool(is_lacking or (request.custom and re.search("schema|grammar", words)))
    if failed.failure is Failure.CONTEXT_OVERFLOW:
        # The budget alone may be too large, or the account's limit too small, for any text.
        return failed.status in (413, 429) or bool(_BUDGET.search(words))
    return is_rejection(failed) and failed.failure is not Failure.REFUSAL


def trivial(request: ChatRequest, budget: int) -> ChatRequest:
    """The same form with no user's text. The number keeps a gateway from using its cache."""
    text = f"Say OK in JSON, and no more. {time.time_ns()}"
    said = {"system": "Be brief.", "assistant": '{"ok": true}'}
    messages = [m | {"content": said.get(m["role"], text)} for m in request.messages]
    return replace(request, messages=messages, max_tokens=budget)


def dialect_taken(probe: ChatRequest, known: Dialect, complaint: Complaint) -> Dialect:
    """`known`, if the form is not at fault. Raises `CallFailed` if the server takes no form."""
    dialect = known
    while (said := complaint(dialect)) and (part := dialect.named_in(said.detail, probe)):
        dialect = dialect.less(part)
    if not said:
        return dialect
    dialect = known
    if said := complaint(known.plainest(probe)):
        dialect = known.less(MAX_TOKENS)
        if renamed := complaint(dialect.plainest(probe)):
            said = renamed if known.named_in(said.detail, probe) == MAX_TOKENS else said
            raise of_the_account(said) if is_rejection(said) else said
    # The server may only have come back in the meantime.
    if not complaint(known):
        return known
    # Leaves out ever more parts, since only a request that passes is paid for. The part whose
    # going lets it pass is at fault. If that is not all, the rest went before it.
    suspects = dialect.spare(probe)
    while suspects and (dialect is known or complaint(dialect)):
        passing = (n for n in range(1, len(suspects)) if not complaint(dialect.less(*suspects[:n])))
        *suspects, at_fault = suspects[: next(passing, len(suspects))]
        dialect = dialect.less(at_fault)
    return dialect


def _scoped(part: str, request: ChatRequest) -> str:
    """What is learnt about a user's schema says nothing about other schemas."""
    if not request.custom:
        return part
    return f"{part}@{sha256(json.dumps(request.schema, sort_keys=True).encode()).hexdigest()[:16]}"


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
