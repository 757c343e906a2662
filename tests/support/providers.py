"""What providers reply, and what must come of it: the contract with chat servers, as one table.

A row named for a provider has that provider's words, from its documentation or its users'
reports. A row named `unseen` has invented ones, which no pattern in the code knows.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from sumgate.models.calls import Failure
from support.answers import request_for
from support.scripted import Reply, Request, chat, error
from support.texts import GOOD, SOURCE

ANSWER = json.dumps(GOOD)
# With every sampling field that a remedy can set, and for a source that servers can single out.
MARK = "Divers found rust"
REQUEST = request_for(SOURCE)
REQUEST = replace(REQUEST, sampling=REQUEST.sampling | {"top_p": 0.95, "frequency_penalty": 0.5})


@dataclass(frozen=True)
class Learnt:
    """The call succeeds, and later ones go without exactly these parts."""

    parts: str


@dataclass(frozen=True)
class Answer:
    """The call gives this to the judge, and nothing is learnt."""

    text: str | None = ANSWER
    finish: str = "stop"


@dataclass(frozen=True)
class Row:
    """The server gives `reply` to the requests that `when` picks, and a good summary to others."""

    name: str
    when: Callable[[Request], object]
    reply: Reply
    outcome: Learnt | Answer | Failure

    def __call__(self, request):
        return self.reply if self.when(request) else chat(GOOD)


def always(request):
    return True


def this_text(request):
    return MARK in request.text


def guided(request):
    return this_text(request) and "response_format" in request.body


def has(*fields):
    return lambda request: all(field in request.body for field in fields)


def role(name):
    return lambda request: any(m["role"] == name for m in request.body["messages"])


def in_format(*words):
    return lambda request: any(w in json.dumps(request.body.get("response_format")) for w in words)


def budget(request):
    return request.body.get("max_tokens") or request.body["max_completion_tokens"]


def either(*tests):
    return lambda request: any(test(request) for test in tests)


def said(message, code=None, status=400, **headers):
    return error(status, code, message, {name.replace("_", "-"): v for name, v in headers.items()})


def google(message, status="INVALID_ARGUMENT"):
    body = [{"error": {"code": 400, "message": message, "status": status}}]
    return Reply(400, json.dumps(body).encode())


def openrouter(reply):
    metadata = {"raw": json.dumps(reply.body), "provider_name": "Upstream"}
    wrapped = {"message": "Provider returned error", "code": reply.status, "metadata": metadata}
    return Reply(reply.status, {"error": wrapped})


def unpaid(message, headers=None, **metadata):
    body = {"error": {"code": 402, "message": message, "metadata": metadata}}
    return Reply(402, body, headers or {})


def gemini_limit(delay):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    words = "You exceeded your current quota, please check your plan and billing details."
    limit = {"code": 429, "message": words, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Reply(429, json.dumps([{"error": limit}]).encode())


def groq(generation):
    failed = {"message": "Failed to generate JSON.", "code": "json_validate_failed"}
    return Reply(400, {"error": failed | {"failed_generation": generation}})


def ended(**choice):
    return Reply(body={"choices": [{"index": 0, **choice}], "model": "scripted"})


UNSEEN = said("E4711: nein.")
DEPRECATED = said("`temperature` is deprecated for this model.")
NO_MAX_ITEMS = said(
    "output_config.format.schema: For 'array' type, property 'maxItems' is not supported"
)
USAGE_LIMIT = said("You have reached your specified API usage limits.")
MENTIONS_A_KEY = said("The prompt seems to contain an API key, and was not processed.")
TOO_LARGE = said(
    "Request too large for gpt-4o in organization org-1 on tokens per min (TPM): Limit 30000, "
    "Requested 30601. The input or output tokens must be reduced in order to run successfully.",
    "rate_limit_exceeded",
    429,
)
TOO_DEAR = unpaid(
    "This request requires more credits, or fewer max_tokens. "
    "You requested up to 512 tokens, but can only afford 301."
)
IN_FLIGHT = "This request would exceed your available credits given your in-flight requests."
CREDIT_HELD = unpaid(IN_FLIGHT, {"Retry-After": "120"}, reason="in_flight_budget_exhausted")
SPEND_CAP = {
    "type": "rate_limit_error",
    "message": "You have reached your API usage limits: your organization has crossed its monthly "
    "API usage threshold, set based on your organization's API tier.",
}
NO_BUDGET = said("Budget has been exceeded! Current cost: 10.2, Max budget: 10.0", status=422)
PROHIBITED = ended(finish_reason="content_filter: PROHIBITED_CONTENT")
SPENT = said(
    "Could not finish the message because max_tokens or model output limit was reached. "
    "Please try again with higher max_tokens."
)
OVERFLOW = said("Too long.", "context_length_exceeded")
NO_ROOM = "This model's maximum context length is 4096 tokens. 'max_tokens' is too large"
THOUGHT = "<|channel|>analysis<|message|>They want {a summary}."
FINAL = "<|end|><|start|>assistant<|channel|>final <|constrain|>json<|message|>"
F = Failure

# fmt: off
TABLE = [Row(*row) for row in [
    # A part of the request is refused.
    ("anthropic temperature", has("temperature"), DEPRECATED, Learnt("temperature")),
    ("anthropic top_p", has("temperature", "top_p"),
     said("`temperature` and `top_p` cannot both be specified for this model."), Learnt("top_p")),
    ("anthropic maxItems", in_format("maxItems"), NO_MAX_ITEMS, Learnt("schema_limits")),
    ("moonshot temperature", has("temperature"),
     said("invalid temperature: only 1 is allowed for this model"), Learnt("temperature")),
    ("gemini penalty", has("frequency_penalty"),
     google("Penalty is not enabled for models/gemini-2.5-flash"), Learnt("frequency_penalty")),
    ("gemini system role", role("system"),
     google("Developer instruction is not enabled for models/gemma-3-27b-it"),
     Learnt("system_role")),
    ("xai penalty", has("frequency_penalty"),
     Reply(400, {"error": "Model grok-4 does not support parameter frequencyPenalty."}),
     Learnt("frequency_penalty")),
    ("openrouter temperature", has("temperature"), openrouter(DEPRECATED), Learnt("temperature")),
    ("openai max_tokens", has("max_tokens"),
     said("'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
          "unsupported_parameter"), Learnt("max_tokens")),
    ("deepseek json_schema", in_format("json_schema"),
     said("This response_format type is unavailable now"), Learnt("json_schema")),
    ("llama.cpp json_schema", in_format("json_schema"),
     said('response_format type must be one of "text" or "json_object"', status=500),
     Learnt("json_schema")),
    ("fastapi response_format", has("response_format"),
     Reply(422, {"detail": [{"loc": ["body", "response_format"], "msg": "Input is invalid"}]}),
     Learnt("json_schema response_format")),
    ("unseen seed", has("seed"), UNSEEN, Learnt("seed")),
    ("unseen max_tokens", has("max_tokens"), UNSEEN, Learnt("max_tokens")),
    ("unseen assistant role", role("assistant"), UNSEEN, Learnt("assistant_role")),
    ("unseen limits", in_format("minItems"), UNSEEN, Learnt("schema_limits")),
    ("unseen response_format", has("response_format"), UNSEEN, Learnt("response_format")),
    ("unseen four at once",
     either(has("max_tokens"), has("temperature"), role("system"), in_format("json_schema")),
     UNSEEN, Learnt("max_tokens temperature system_role json_schema")),
    ("unseen with misleading words", has("seed"),
     said("Bad temperature, or a bad API key."), Learnt("seed")),

    # The account's or the server's.
    ("anthropic usage limit", always, USAGE_LIMIT, F.QUOTA_SPENT),
    ("openrouter model id", always, said("acme/x is not a valid model ID"), F.MISCONFIGURED),
    ("openrouter credits", always, said("Insufficient credits", 402, 402), F.QUOTA_SPENT),
    ("lm studio no model", always, said("No models loaded. Please load a model."), F.MISCONFIGURED),
    ("gemini location", always,
     google("User location is not supported for the API use.", "FAILED_PRECONDITION"),
     F.MISCONFIGURED),
    ("gemini key", always, google("API key not valid. Please pass a valid API key."),
     F.UNAUTHORIZED),
    ("openai key", always, said("Incorrect API key", "invalid_api_key", 401), F.UNAUTHORIZED),
    ("openai quota", always,
     said("You exceeded your current quota, please check your plan and billing details. See "
          "https://platform.openai.com/docs", "insufficient_quota", 429), F.QUOTA_SPENT),
    ("openai spend limit", always,
     said("Limit reached.", "project_spend_limit_exceeded", 429), F.QUOTA_SPENT),
    ("anthropic spend cap", always, Reply(429, {"error": SPEND_CAP}), F.QUOTA_SPENT),
    ("anthropic spend cap by its code", always,
     Reply(429, {"error": {"message": "No.",
                           "details": {"error_code": "enforced_spend_limit_reached"}}}),
     F.QUOTA_SPENT),
    ("litellm budget", always, NO_BUDGET, F.QUOTA_SPENT),
    ("litellm budget by its type", always,
     Reply(422, {"error": {"message": "Ask Ana.", "type": "budget_exceeded"}}), F.QUOTA_SPENT),
    ("openrouter balance too small for anything", always, TOO_DEAR, F.QUOTA_SPENT),
    ("openai limit too small for anything", always, TOO_LARGE, F.QUOTA_SPENT),
    ("ollama no model", always, said('model "m" not found', status=404), F.MISCONFIGURED),
    ("vllm budget too large for anything", always,
     Reply(400, {"object": "error", "message": NO_ROOM}), F.MISCONFIGURED),
    ("unseen account", always, UNSEEN, F.MISCONFIGURED),
    ("unseen account that blames a field", always, DEPRECATED, F.MISCONFIGURED),

    # The server's, for now.
    ("openai rate limit", always, said("Slow down.", "rate_limit_exceeded", 429), F.RATE_LIMITED),
    ("openrouter rate limit in a 200", always, said("Upstream is busy", 429, 200), F.RATE_LIMITED),
    ("openrouter credit held", always, CREDIT_HELD, F.RATE_LIMITED),
    ("gemini rate limit", always, gemini_limit("7s"), F.RATE_LIMITED),
    ("ollama busy", always, Reply(503, {"error": "server busy"}), F.UNREACHABLE),
    ("vllm abort", always, chat('{"headline": "North', "abort"), F.SERVER_ERROR),
    ("litellm native finish", always,
     ended(message={"content": "{"}, finish_reason="stop",
           provider_specific_fields={"native_finish_reason": "network_error"}), F.SERVER_ERROR),
    ("zhipu network error", always, chat("{", "network_error"), F.SERVER_ERROR),
    ("litellm no content", always, chat(None, usage={"completion_tokens": 0}), F.SERVER_ERROR),

    # The chunk's.
    ("unseen text", this_text, UNSEEN, F.BAD_REQUEST),
    ("unseen text with a key in it", this_text, MENTIONS_A_KEY, F.BAD_REQUEST),
    ("unseen text that blames a field", this_text, DEPRECATED, F.BAD_REQUEST),
    ("openai too large", this_text, TOO_LARGE, F.CONTEXT_OVERFLOW),
    ("openrouter too dear", this_text, TOO_DEAR, F.CONTEXT_OVERFLOW),
    ("openrouter over the whole budget", this_text,
     unpaid(IN_FLIGHT, {"Retry-After": "5"}, reason="weight_exceeds_budget"), F.CONTEXT_OVERFLOW),
    ("unseen text about a budget", this_text, NO_BUDGET, F.BAD_REQUEST),
    ("groq too large", this_text, replace(TOO_LARGE, status=413), F.CONTEXT_OVERFLOW),
    ("openai overflow", this_text, OVERFLOW, F.CONTEXT_OVERFLOW),
    ("openrouter overflow", this_text,
     openrouter(said("prompt is too long: 210000 tokens > 200000 maximum")), F.CONTEXT_OVERFLOW),
    ("vllm overflow", this_text, Reply(400, {"message": NO_ROOM}), F.CONTEXT_OVERFLOW),
    ("gemini overflow", this_text,
     google("The input token count exceeds the maximum number of tokens allowed."),
     F.CONTEXT_OVERFLOW),
    ("llama.cpp overflow", this_text,
     Reply(400, {"error": {"type": "exceed_context_size_error"}}), F.CONTEXT_OVERFLOW),
    ("azure filter", this_text, said("The response was filtered.", "content_filter"), F.REFUSAL),
    ("openai refusal", this_text, chat(None, refusal="I can't help with that."), F.REFUSAL),
    ("gemini prohibited", this_text, PROHIBITED, F.REFUSAL),
    *((f"finish {reason}", this_text, chat(GOOD, reason), F.REFUSAL)
      for reason in ("content_filter", "CONTENT_FILTER", "SAFETY", "RECITATION", "refusal")),
    ("openrouter native finish", this_text,
     ended(message={"content": "{"}, finish_reason="stop", native_finish_reason="SAFETY"),
     F.REFUSAL),

    # A bad sample or a spent budget, for the judge and the remedies.
    ("openai budget spent", always, SPENT, Answer(None, "length")),
    ("groq invalid", always, groq('Sure! {"a": 1}'), Answer('Sure! {"a": 1}')),
    ("groq nothing", always, groq(""), Answer(None)),
    ("groq budget spent", always,
     groq("max completion tokens reached before generating a valid document"),
     Answer(None, "length")),
    ("gemini budget spent", always, ended(finish_reason="MAX_TOKENS"), Answer(None, "length")),
    ("finish max_output_tokens", always, chat("{", "max_output_tokens"), Answer("{", "length")),
    ("unseen bad sample", guided, said("Output broke the json_schema."), Answer()),
    ("unseen budget spent", lambda r: this_text(r) and budget(r) < 1000, UNSEEN, Answer()),

    # The answer is somewhere else.
    ("in reasoning", always, chat("", reasoning=ANSWER), Answer()),
    ("in reasoning_content", always, chat(None, reasoning_content=ANSWER), Answer()),
    ("at the end of reasoning", always,
     chat("", reasoning=f"So {{this}}:\n```json\n{ANSWER}\n```"), Answer()),
    ("only a draft in reasoning", always, chat("", reasoning=f"{ANSWER} No, wait"), Answer(None)),
    ("a draft in reasoning that was cut", always,
     chat("", "length", reasoning=f"Perhaps {ANSWER}"), Answer(None, "length")),
    ("gpt-oss channels", always, chat(f"{THOUGHT}{FINAL}{ANSWER}<|return|>"), Answer()),
    ("gpt-oss without its markup", always, chat(f"analysisHm.assistantfinal{ANSWER}"), Answer()),
    ("gpt-oss still thinking", always, chat(THOUGHT, "length"), Answer(None, "length")),
    ("a summary about gpt-oss", always, chat(f'{{"a": "{FINAL}"}}'), Answer(f'{{"a": "{FINAL}"}}')),
]]
# fmt: on
