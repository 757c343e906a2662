"""The checks of `sumgate doctor`: Redis, the workers, and a call or two to each back end."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from sumgate.backends.chat import ChatGenerator
from sumgate.backends.dialect import LIMITS, Dialect, Format
from sumgate.backends.factory import Backends, build_for_profiles
from sumgate.errors import SumgateError
from sumgate.language.detect import language_of
from sumgate.language.tags import english_name, same
from sumgate.models import calls
from sumgate.models.calls import CallFailed, ChatReply, ChatRequest, Failure
from sumgate.models.lenient import Finish, finish_of
from sumgate.models.verdict import Action
from sumgate.models.work import Queue
from sumgate.operations.fleet import keeps_dying, spelt
from sumgate.operations.wording import listed, size
from sumgate.profiles import Profile, Profiles
from sumgate.rules.case import Task, Translated
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.verdicts import judge
from sumgate.settings.all import Settings
from sumgate.shapes.bullets import BULLETS
from sumgate.store.server import NEARLY_FULL
from sumgate.store.store import Store

ENGLISH = "The library will close for 14 days in the summer, because the roof must be repaired."
KOREAN = "도서관은 지붕을 수리해야 해서 여름에 14일 동안 문을 닫습니다."
SMALL_BUDGET = 16
MAX_SKEW_SECONDS = 5
_NAMED = 3

_GREET = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Say hello, in JSON."},
]
_COUNT = [{"role": "user", "content": 'Write 1 to 40 in words, as JSON: {"probe": [string]}'}]
# Every field that a remedy may set.
_SAMPLING = {"temperature": 0, "seed": 1, "top_p": 0.95, "frequency_penalty": 0.1}
_FIXES = {
    Failure.UNREACHABLE: "start the server, or correct {}_URL",
    Failure.MISCONFIGURED: "check {}_URL (a chat server's ends in /v1) and what the server names",
    Failure.UNAUTHORIZED: "set {}_API_KEY to a valid key",
    Failure.QUOTA_SPENT: "add credit, or raise the account's quota",
    Failure.RATE_LIMITED: "try again; set the ceilings on calls or tokens a minute if it goes on",
    Failure.TIMEOUT: "raise SUMGATE_MODEL_TIMEOUT_SECONDS, or use a faster model",
    Failure.CONTEXT_OVERFLOW: "raise the server's context size, or lower SUMGATE_MODEL_MAX_TOKENS",
    Failure.BAD_REQUEST: "mend what the server names, in the extra body fields or the languages",
}


class Diagnosis(NamedTuple):
    check: str
    status: Literal["ok", "warn", "fail"]
    found: str
    fix: str | None = None


Diagnoses = Iterator[Diagnosis]


def examine(settings: Settings, *, source: str | None, target: str | None) -> Diagnoses:
    """Runs every check, also after one has failed. The translator is tried on `source`."""
    parts = {"redis": _check_redis(settings), "settings": _check_profiles(settings, source, target)}
    for name, checks in parts.items():
        try:
            yield from checks
        except SumgateError as error:
            yield _failure(name, str(error))


def _failure(check: str, problem: str) -> Diagnosis:
    found, _, fix = problem.partition("; ")
    return Diagnosis(check, "fail", found, fix or None)


def _check_redis(settings: Settings) -> Diagnoses:
    with closing(Store(settings)) as store:
        redis = store.server.condition()
        if redis.refusal:
            yield _failure("redis", str(redis.refusal))
        if redis.stops_workers:
            return
        problems = store.server.problems()
        store.server.check_format()
        for it in problems:
            yield Diagnosis("redis", "fail" if it.fatal else "warn", it.found, it.fix)
        if not (problems or redis.refusal):
            yield Diagnosis("redis", "ok", "version, persistence and eviction are right")
        if redis.used and (limit := redis.limit or redis.machine):
            whose = "maxmemory" if redis.limit else "the machine's memory, with no maxmemory"
            found = f"{size(redis.used)} of {size(limit)} ({whose})"
            fix = "give Redis more memory, or lower SUMGATE_RETENTION_SECONDS"
            is_full = max(redis.share, redis.used / limit) >= NEARLY_FULL
            yield Diagnosis("memory", "warn" if is_full else "ok", found, fix if is_full else None)
        yield from _check_setups(store)
        yield from _check_workers(store)


def _check_workers(store: Store) -> Diagnoses:
    workers, failing = store.fleet.workers(), store.fleet.workers(failing=True)
    needed = (it for it in Queue if it is not Queue.VERIFY or store.settings.has_verifier)
    unserved = ",".join(it for it in needed if not any(it in pool.queues for pool in workers))
    yield from (_failure("workers", keeps_dying(pool)) for pool in failing)
    if unserved and not failing:
        fix = f"start `sumgate worker{f' --queues {unserved}' if workers else ''}`"
        yield Diagnosis("workers", "warn", f"no live worker takes {unserved}", fix)
    elif not failing:
        yield Diagnosis("workers", "ok", f"{len(workers)} alive, and every queue is taken")


def _check_setups(store: Store) -> Diagnoses:
    """Where the live workers differ from each other, or from Redis."""
    setups = store.fleet.setups().items()
    # For each setting, the workers that have each value. Only those that use it have a say.
    camps: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for worker, setup in setups:
        for name, mark in setup.fingerprints.items():
            camps[name][mark].append(worker)
    sides = {
        name: " and ".join(f"[{listed(camp, _NAMED)}]" for camp in by_value.values())
        for name, by_value in sorted(camps.items())
        if len(by_value) > 1
    }
    # Profiles inherit, so one difference outside them would be named once for each.
    own = [it for it in sides if "." not in it or sides.get(it.rpartition(".")[2]) != sides[it]]
    for who in dict.fromkeys(sides[name] for name in own):
        found = f"{who} differ in {', '.join(spelt(name) for name in own if sides[name] == who)}"
        yield Diagnosis("workers.settings", "warn", found, "give these workers the same settings")
    if skews := [
        f"{name} is {abs(ahead):.0f} s {'ahead of' if ahead > 0 else 'behind'} Redis"
        for name, setup in setups
        if abs(ahead := setup.clock_ahead) > MAX_SKEW_SECONDS
    ]:
        yield Diagnosis("workers.clocks", "warn", listed(skews, _NAMED), "synchronise the clocks")
    if mute := [f"{name} ({it.stdout_failure})" for name, it in setups if it.stdout_failure]:
        found = f"standard output fails for {listed(mute, _NAMED)}"
        yield Diagnosis("workers.log", "warn", found, "restart it with one that works")


def _check_profiles(settings: Settings, source: str | None, target: str | None) -> Diagnoses:
    """Back ends that several profiles share are tried once."""
    profiles, built, tried = Profiles(settings), build_for_profiles(settings), list[Backends]()
    for profile in profiles:
        backends, checks = built[profile.name], list[Diagnosis]()
        if backends not in tried:
            tried.append(backends)
            checks += _check_backends(backends, profile, source, target or profile.language)
        model = backends.generator
        if profile.rulebook.shape.kind == "object" and isinstance(model, ChatGenerator):
            checks.append(_check_shape(profile, model))
        prefix = f"{profile.name}." if profile.name else ""
        yield from (it._replace(check=prefix + it.check) for it in checks)


def _check_shape(profile: Profile, model: ChatGenerator) -> Diagnosis:
    schema, name = profile.rulebook.shape.schema(1, 1), profile.settings.shape
    try:
        model.generate(request := ChatRequest(_GREET, schema, SMALL_BUDGET, custom=True))
    except CallFailed as failed:
        return Diagnosis("shape", "warn", f"{name} was not checked: {failed}", "try again")
    if model.dialect.format_for(request) == "json_schema":
        but = ", without its limits" if model.dialect.lacks(LIMITS, request) else ""
        return Diagnosis("shape", "ok", f"the server takes the schema of {name}{but}")
    found = f"the server refuses the schema of {name}, so only the prompt describes it"
    return Diagnosis("shape", "warn", found, "make every key required; it may allow null")


def _check_backends(
    backends: Backends, profile: Profile, source: str | None, target: str | None
) -> Diagnoses:
    settings = profile.settings
    if backends.generator:
        yield from check_model("model", backends.generator, settings)
    elif settings.generator == "producer":
        yield Diagnosis("model", "ok", "producers answer regeneration requests themselves")
    else:
        found = "none is set, so a rejected answer fails at once"
        yield Diagnosis("model", "warn", found, "set SUMGATE_MODEL_URL and SUMGATE_MODEL")
    if backends.fallback_generator:
        yield from check_model("fallback_model", backends.fallback_generator, settings)
    if not backends.translator:
        found = "none is set, so an answer in the wrong language fails"
        yield Diagnosis("translator", "warn", found, "set a model, or SUMGATE_TRANSLATOR")
    for name in ("translator", "fallback_translator"):
        if translator := getattr(backends, name):
            try:
                yield _check_translator(name, translator, source, target)
            except CallFailed as failed:
                server = "model" if getattr(settings, name) == "model" else "translator"
                yield _failed(name, failed, server)
    if backends.verifier:
        yield _check_verifier(backends.verifier, settings)


def _failed(check: str, failed: CallFailed, server: str) -> Diagnosis:
    fix = _FIXES.get(failed.failure, "read the server's log").format(f"SUMGATE_{server.upper()}")
    found = f"{failed}: {failed.detail}" if failed.detail else str(failed)
    return Diagnosis(check, "fail", found, fix)


def check_model(name: str, model: calls.Generator, settings: Settings) -> Diagnoses:
    """Two calls: one to see that it answers within a schema, one to see that it stops in time."""

    def dialect() -> Dialect:
        return model.dialect if isinstance(model, ChatGenerator) else Dialect()

    def of(schema: dict[str, object]) -> dict[str, object]:
        closed = {"type": "object", "required": ["probe"], "additionalProperties": False}
        return closed | {"properties": {"probe": schema}}

    # The prompt does not mention this schema, so only a server that enforces it can match it.
    enforced = of({"type": "string", "enum": ["enforced"]})
    ask = ChatRequest(_GREET, enforced, settings.model_max_tokens, _SAMPLING)
    # This one forces a long answer. It has both bounds, as a summary's: a server may refuse either.
    long = of({"type": "array", "items": {"type": "string"}, "minItems": 40, "maxItems": 200})
    count = replace(ask, messages=_COUNT, schema=long, max_tokens=SMALL_BUDGET)
    server = name if settings.fallback_model_url else "model"
    try:
        reply = model.generate(ask)
    except CallFailed as failed:
        yield _failed(name, failed, server)
        return
    yield Diagnosis(name, "ok", f"{reply.model or 'the plug-in'} answers")
    yield _schema(f"{name}.schema", reply, dialect().format_for(ask))
    yield _reasoning(f"{name}.reasoning", reply)
    try:
        before, reply = dialect(), model.generate(count)
        if dialect() != before:
            reply = model.generate(count)  # the first one's usage includes what learning took
        yield _token_limit(f"{name}.token_limit", reply)
    except CallFailed as failed:
        yield _failed(f"{name}.token_limit", failed, server)._replace(status="warn")
    if refused := sorted(part for part in dialect().without if "@" not in part):
        found = f"the model refuses {', '.join(refused)}; the worker does without"
        yield Diagnosis(f"{name}.parameters", "ok", found)


def _schema(name: str, reply: ChatReply, guide: Format) -> Diagnosis:
    with suppress(ValueError, RecursionError):
        if json.loads(reply.text or "") == {"probe": "enforced"}:
            return Diagnosis(name, "ok", "enforced")
    found = {
        "json_schema": "taken but not enforced",
        "json_object": "refused, so the worker uses JSON mode",
        "prompt": "refused, as is JSON mode, so only the prompt asks for JSON",
    }[guide]
    fix = "use a server with structured outputs; until then, SUMGATE_REPAIR=true saves calls"
    return Diagnosis(name, "warn", found if reply.text else "not checked: no answer came", fix)


def _reasoning(name: str, reply: ChatReply) -> Diagnosis:
    turn_off = "turn reasoning off through SUMGATE_MODEL_BODY"
    if reply.text is None and finish_of(reply.finish_reason) is Finish.CUT:
        fix = f"raise SUMGATE_MODEL_MAX_TOKENS, or {turn_off}"
        return Diagnosis(name, "fail", "the whole budget went before any answer", fix)
    if reply.reasoning == "leaked":
        fix = f"turn on the server's reasoning parser, or {turn_off}"
        return Diagnosis(name, "warn", "leaks into the answer; the worker removes it", fix)
    return Diagnosis(name, "ok", "kept apart from the answer" if reply.reasoning else "none seen")


def _token_limit(name: str, reply: ChatReply) -> Diagnosis:
    if not reply.usage:
        found = "not checked: the server reports no token counts"
        return Diagnosis(name, "warn", found, "do not rely on SUMGATE_MAX_TOKENS_PER_DAY")
    if (written := reply.usage.completion_tokens) > SMALL_BUDGET + 2:
        fix = "set the server's own field, such as max_completion_tokens, in SUMGATE_MODEL_BODY"
        return Diagnosis(name, "warn", f"ignored: {written} tokens for {SMALL_BUDGET}", fix)
    if finish_of(reply.finish_reason) is not Finish.CUT:
        return Diagnosis(name, "warn", "not checked: the model stopped early", "try again")
    return Diagnosis(name, "ok", "honoured")


def _check_translator(
    name: str, translator: calls.Translator, source: str | None, target: str | None
) -> Diagnosis:
    text = source or (KOREAN if target and same(target, "en") else ENGLISH)
    language = language_of(text)
    if target is None or (language and same(language, target)):
        fix = "give --language, and --text in another language"
        return Diagnosis(name, "warn", "not checked: there is no pair of languages", fix)
    pair = f"{english_name(language) if language else 'your text'} to {english_name(target)}"
    (translated,) = translator.translate([calls.Text(text, language)], target, 1).texts
    # By the built-in rules only: a user's own are about summaries, not about this sentence.
    rulebook = Rulebook(RuleSettings(), BULLETS)
    verdict = judge(Task("", target), Translated([text], {"0": translated}), rulebook)
    if verdict.action is Action.ACCEPT:
        return Diagnosis(name, "ok", f"{pair}: {translated}")
    found = f"{pair} failed the re-check ({verdict.findings[0].rule}): {translated[:200]}"
    return Diagnosis(name, "fail", found, "use a translator that knows this pair")


def _check_verifier(verifier: calls.Verifier, settings: Settings) -> Diagnosis:
    source = "The council voted on Monday to close the old bridge. It will be replaced by a tunnel."
    claims = ["The council will close the old bridge.", "The council will keep the bridge open."]
    try:
        true, false = verifier.verify(source, claims).scores
    except CallFailed as failed:
        return _failed("verifier", failed, "verifier")
    found = f"a true claim scores {true:.2f}, and a false one {false:.2f}"
    if false < settings.verify_threshold <= true:
        return Diagnosis("verifier", "ok", found)
    return Diagnosis("verifier", "fail", found, "use a stronger model, or another threshold")
