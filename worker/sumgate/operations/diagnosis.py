"""The checks of `sumgate doctor`: it tries the models, the translators and the verifier."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from sumgate.backends.chat import ChatGenerator
from sumgate.backends.dialect import LIMITS, Dialect, Format
from sumgate.backends.factory import Backends, build_for_profiles
from sumgate.errors import SumgateError
from sumgate.language.detect import language_of
from sumgate.language.tags import english_name, same
from sumgate.models.calls import (
    CallFailed,
    ChatReply,
    ChatRequest,
    Failure,
    Generator,
    Text,
    Translator,
    Verifier,
)
from sumgate.models.lenient import Finish, finish_of
from sumgate.models.verdict import Action
from sumgate.operations.fleet_checks import Diagnosis, Status, check_redis
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Task, Translated
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.verdicts import judge
from sumgate.settings.all import Settings
from sumgate.shapes.bullets import BULLETS

ENGLISH = "The library will close for 14 days in the summer, because the roof must be repaired."
KOREAN = "도서관은 지붕을 수리해야 해서 여름에 14일 동안 문을 닫습니다."
SMALL_BUDGET = 16

# The prompt does not mention the schema, so only a server that enforces it can match it.
_ONLY_ANSWER = {"probe": "enforced"}
_SCHEMA = {
    "type": "object",
    "properties": {"probe": {"type": "string", "enum": ["enforced"]}},
    "required": ["probe"],
    "additionalProperties": False,
}
# Every field that a remedy may set.
_SAMPLING = {"temperature": 0, "seed": 1, "top_p": 0.95, "frequency_penalty": 0.1}
_GREET = "Say hello, in JSON."
# The schema forces a long answer from a model too weak to follow the prompt.
_COUNT = 'Write the numbers from 1 to 40 in words, as JSON: {"words": [string]}'
_LONG_SCHEMA = {
    "type": "object",
    # Both bounds, as in a summary's schema: a server may refuse either.
    "properties": {
        "words": {"type": "array", "items": {"type": "string"}, "minItems": 40, "maxItems": 200}
    },
    "required": ["words"],
    "additionalProperties": False,
}

_FIXES = {
    Failure.UNREACHABLE: "start the server, or correct {url}",
    Failure.MISCONFIGURED: "check {url} (a chat server's ends in /v1) and the model's name",
    Failure.UNAUTHORIZED: "set {key} to a valid key",
    Failure.QUOTA_SPENT: "add credit, or raise the account's quota",
    Failure.RATE_LIMITED: "try again; set the ceilings on calls or tokens a minute if it goes on",
    Failure.TIMEOUT: "raise SUMGATE_MODEL_TIMEOUT_SECONDS, or use a faster model",
    Failure.CONTEXT_OVERFLOW: "raise the server's context size, or lower SUMGATE_MODEL_MAX_TOKENS",
    Failure.BAD_REQUEST: "mend what the server names, in the extra body fields or the languages",
}


def examine(settings: Settings, *, source: str | None, target: str | None) -> Iterator[Diagnosis]:
    """Runs every check, also after one has failed. The translator is tried on `source`."""
    try:
        yield from check_redis(settings)
    except SumgateError as error:
        yield Diagnosis("redis", Status.FAIL, str(error))
    try:
        yield from _check_profiles(settings, source, target)
    except SumgateError as error:
        yield Diagnosis("settings", Status.FAIL, str(error))


def _check_profiles(
    settings: Settings, source: str | None, target: str | None
) -> Iterator[Diagnosis]:
    """Back ends that several profiles share are tried once."""
    profiles, built = Profiles(settings), build_for_profiles(settings)
    tried: list[Backends] = []
    for profile in profiles:
        backends, checks = built[profile.name], list[Iterator[Diagnosis]]()
        if backends not in tried:
            tried.append(backends)
            checks.append(
                _check_backends(backends, profile.settings, source, target or profile.language)
            )
        if profile.rulebook.shape.kind == "object" and isinstance(
            backends.generator, ChatGenerator
        ):
            checks.append(_check_shape(profile, backends.generator))
        for check in chain(*checks):
            yield replace(check, check=".".join(filter(None, [profile.name, check.check])))


def _check_shape(profile: Profile, model: ChatGenerator) -> Iterator[Diagnosis]:
    schema, name = profile.rulebook.shape.schema(1, 1), profile.settings.shape
    request = ChatRequest(_user(_GREET), schema, SMALL_BUDGET, custom=True)
    try:
        model.generate(request)
    except CallFailed as failed:
        yield Diagnosis("shape", Status.WARN, f"{name} was not checked: {failed}", "try again")
        return
    if model.dialect.format_for(request) == "json_schema":
        but = ", without its limits" if model.dialect.lacks(LIMITS, request) else ""
        yield Diagnosis("shape", Status.OK, f"the server takes the schema of {name}{but}")
    else:
        found = f"the server refuses the schema of {name}, so only the prompt describes it"
        yield Diagnosis("shape", Status.WARN, found, "make every key required; it may allow null")


def _check_backends(
    backends: Backends, settings: Settings, source: str | None, target: str | None
) -> Iterator[Diagnosis]:
    if backends.generator:
        yield from check_model("model", backends.generator, settings)
    elif settings.generator == "producer":
        yield Diagnosis("model", Status.OK, "producers answer regeneration requests themselves")
    else:
        found = "none is set, so a rejected answer fails at once"
        yield Diagnosis("model", Status.WARN, found, "set SUMGATE_MODEL_URL and SUMGATE_MODEL")
    if backends.fallback_generator:
        yield from check_model("fallback_model", backends.fallback_generator, settings)
    if not backends.translator:
        found = "none is set, so an answer in the wrong language fails"
        yield Diagnosis("translator", Status.WARN, found, "set a model, or SUMGATE_TRANSLATOR")
    for name in ("translator", "fallback_translator"):
        if translator := getattr(backends, name):
            yield _check_translator(name, translator, source, target, settings)
    if backends.verifier:
        yield _check_verifier(backends.verifier, settings)


def _check_verifier(verifier: Verifier, settings: Settings) -> Diagnosis:
    source = "The council voted on Monday to close the old bridge. It will be replaced by a tunnel."
    claims = ["The council will close the old bridge.", "The council will keep the bridge open."]
    try:
        true, false = verifier.verify(source, claims).scores
    except CallFailed as failed:
        fix = "check SUMGATE_VERIFIER_MODEL, SUMGATE_VERIFIER_URL and SUMGATE_VERIFIER_API_KEY"
        return Diagnosis("verifier", Status.FAIL, f"{failed}: {failed.detail}", fix)
    found = f"a true claim scores {true:.2f}, and a false one {false:.2f}"
    if false < settings.verify_threshold <= true:
        return Diagnosis("verifier", Status.OK, found)
    return Diagnosis("verifier", Status.FAIL, found, "use a stronger model, or another threshold")


def check_model(name: str, model: Generator, settings: Settings) -> Iterator[Diagnosis]:
    """Two calls: one to see that it answers within a schema, one to see that it stops in time."""
    messages = [{"role": "system", "content": "Be brief."}, *_user(_GREET)]
    ask = ChatRequest(messages, _SCHEMA, settings.model_max_tokens, _SAMPLING)
    try:
        reply = model.generate(ask)
    except CallFailed as failed:
        yield _failed(name, failed, name, settings)
        return
    yield Diagnosis(name, Status.OK, f"{reply.model or 'the plug-in'} answers")
    yield _schema(f"{name}.schema", reply, _dialect(model).format_for(ask))
    yield _reasoning(f"{name}.reasoning", reply)
    short = replace(ask, messages=_user(_COUNT), schema=_LONG_SCHEMA, max_tokens=SMALL_BUDGET)
    try:
        before, reply = _dialect(model), model.generate(short)
        if _dialect(model) != before:
            reply = model.generate(short)  # that one's count includes what learning took
        yield _token_limit(f"{name}.token_limit", reply)
    except CallFailed as failed:
        yield replace(_failed(f"{name}.token_limit", failed, name, settings), status=Status.WARN)
    if refused := sorted(part for part in _dialect(model).without if "@" not in part):
        found = f"the model refuses {', '.join(refused)}; the worker does without"
        yield Diagnosis(f"{name}.parameters", Status.OK, found)


def _dialect(model: Generator) -> Dialect:
    return model.dialect if isinstance(model, ChatGenerator) else Dialect()


def _schema(name: str, reply: ChatReply, guide: Format) -> Diagnosis:
    if reply.text is None:
        return Diagnosis(name, Status.WARN, "not checked: the answer was empty", "try again")
    try:
        if json.loads(reply.text) == _ONLY_ANSWER:
            return Diagnosis(name, Status.OK, "enforced")
    except (ValueError, RecursionError):
        pass
    found = {
        "json_schema": "taken but not enforced",
        "json_object": "refused, so the worker uses JSON mode",
        "prompt": "refused, as is JSON mode, so only the prompt asks for JSON",
    }[guide]
    fix = "use a server with structured outputs; until then, SUMGATE_REPAIR=true saves calls"
    return Diagnosis(name, Status.WARN, found, fix)


def _reasoning(name: str, reply: ChatReply) -> Diagnosis:
    turn_off = "turn reasoning off through SUMGATE_MODEL_BODY"
    if reply.text is None and finish_of(reply.finish_reason) is Finish.CUT:
        fix = f"raise SUMGATE_MODEL_MAX_TOKENS, or {turn_off}"
        return Diagnosis(name, Status.FAIL, "the whole budget went before any answer", fix)
    if reply.reasoning == "leaked":
        fix = f"turn on the server's reasoning parser, or {turn_off}"
        return Diagnosis(name, Status.WARN, "leaks into the answer; the worker removes it", fix)
    return Diagnosis(
        name, Status.OK, "kept apart from the answer" if reply.reasoning else "none seen"
    )


def _token_limit(name: str, reply: ChatReply) -> Diagnosis:
    # Without a count from the server, a token is taken for four characters, roughly.
    written = (reply.usage and reply.usage.completion_tokens) or len(reply.text or "") // 4
    if written > (SMALL_BUDGET + 2 if reply.usage else 2 * SMALL_BUDGET):
        fix = "set the server's own field, such as max_completion_tokens, in SUMGATE_MODEL_BODY"
        return Diagnosis(name, Status.WARN, f"ignored: {written} tokens for {SMALL_BUDGET}", fix)
    if finish_of(reply.finish_reason) is not Finish.CUT:
        return Diagnosis(name, Status.WARN, "not checked: the model stopped early", "try again")
    if not reply.usage:
        found = "honoured, but the server reports no token counts"
        return Diagnosis(name, Status.WARN, found, "do not rely on SUMGATE_MAX_TOKENS_PER_DAY")
    return Diagnosis(name, Status.OK, "honoured")


def _check_translator(
    name: str, translator: Translator, source: str | None, target: str | None, settings: Settings
) -> Diagnosis:
    if target is None:
        fix = "set SUMGATE_LANGUAGE, or give --language"
        return Diagnosis(name, Status.WARN, "not checked: there is no target language", fix)
    text = source or (KOREAN if same(target, "en") else ENGLISH)
    language = language_of(text)
    pair = f"{english_name(language) if language else 'your text'} to {english_name(target)}"
    if language and same(language, target):
        return Diagnosis(
            name, Status.WARN, f"not checked: {pair}", "give --text in another language"
        )
    try:
        (translated,) = translator.translate([Text(text, language)], target, 1).texts
    except CallFailed as failed:
        kind = getattr(settings, name)
        return _failed(name, failed, "model" if kind == "model" else "translator", settings)
    # By the built-in rules only: a user's own are about summaries, not about this sentence.
    rulebook = Rulebook(RuleSettings(), BULLETS)
    verdict = judge(Task("", target), Translated([text], {"0": translated}), rulebook)
    if verdict.action is Action.ACCEPT:
        return Diagnosis(name, Status.OK, f"{pair}: {translated}")
    found = f"{pair} failed the re-check ({verdict.findings[0].rule}): {translated[:200]}"
    return Diagnosis(name, Status.FAIL, found, "use a translator that knows this pair")


def _failed(name: str, failed: CallFailed, prefix: str, settings: Settings) -> Diagnosis:
    shared = prefix == "fallback_model" and not settings.fallback_model_url
    variable = f"SUMGATE_{'model' if shared else prefix}".upper()
    fix = _FIXES.get(failed.failure, "read the server's log")
    if failed.quotable and failed.failure is Failure.MISCONFIGURED:
        fix = "even the plainest request fails: mend what the server names"
    found = f"{failed}: {failed.detail}" if failed.detail else str(failed)
    return Diagnosis(
        name, Status.FAIL, found, fix.format(url=f"{variable}_URL", key=f"{variable}_API_KEY")
    )


def _user(content: str) -> list[dict[str, str]]:
    return [{"role": "user", "content": content}]
