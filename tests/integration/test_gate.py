"""`gate` and `agate` do in the caller's process what a worker does."""

import asyncio
import contextlib
import contextvars
import json
import os
import subprocess
import sys
import threading
from collections import OrderedDict
from types import SimpleNamespace

import pytest
from pydantic import BaseModel

from sumgate import Problem, agate, gate
from sumgate.errors import InvalidChunk, SettingsError
from sumgate.models.calls import CallFailed, ChatReply, Failure
from sumgate.models.chunk import Usage
from support.docs import blocks
from support.machine import ROOT
from support.pipeline import in_turn, story
from support.scripted import USAGE, Reply, ScriptedServer, chat, error
from support.servers import environment, until
from support.texts import COPY, GOOD, KOREAN, NO_LANGUAGE, SENTENCES, SOURCE, chunk

TRANSLATED = {"translations": [GOOD["headline"], *GOOD["points"]]}
UNTRANSLATED = {"translations": [KOREAN["headline"], *KOREAN["points"]]}


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("SUMGATE_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def model():
    with ScriptedServer() as server:
        server.settings = {"model_url": f"{server.url}/v1", "model": "scripted"}
        yield server


def saying(*answers):
    return in_turn(*(json.dumps(each) for each in answers))


def told(record):
    return story(record.model_dump(mode="json"))


def timeless(record):
    attempts = [each | {"time": None, "duration_ms": None} for each in record["attempts"]]
    return record | {"document_id": None, "attempts": attempts}


@pytest.mark.parametrize(
    ("first", "replies", "status"),
    [
        (GOOD, [chat(GOOD)], "accepted"),
        (..., [chat(COPY), chat('{"headline": "North', "length"), chat(GOOD)], "accepted"),
        (COPY, [chat(KOREAN), chat(UNTRANSLATED), chat(TRANSLATED)], "accepted"),
        (COPY, [chat(COPY)], "failed"),
        (COPY, [chat("", "content_filter")], "failed"),
        (NO_LANGUAGE, [chat(GOOD)], "held"),
    ],
    ids=["passes", "regenerated", "translated", "spent", "refused", "held"],
)
def test_the_same_replies_give_the_workers_record_and_requests(running, first, replies, status):
    message = chunk(first, instructions="Write for commuters.", metadata={"line": 4})
    running.model.handler = in_turn(*replies)
    workers = timeless(running.finish(message))
    asked = [request.body for request in running.model.requests]
    assert workers["status"] == status
    del message["document_id"]

    running.model.requests.clear()
    running.model.handler = in_turn(*replies)
    configured = gate(**message, model_url=running.settings["model_url"], model="scripted")
    assert timeless(configured.model_dump(mode="json")) == workers
    assert [request.body for request in running.model.requests] == asked

    seen, next_reply = [], in_turn(*replies)

    async def generate(request):
        seen.append(request.messages)
        return next_reply(request).body

    own = timeless(asyncio.run(agate(**message, generate=generate)).model_dump(mode="json"))
    if own["cause"] == "refused":
        # Of a call that failed, only the settings could name the model or the usage.
        own["attempts"][-1] |= {key: workers["attempts"][-1][key] for key in ("model", "usage")}
    assert own == workers
    assert seen == [body["messages"] for body in asked]


@pytest.mark.parametrize(
    "reply",
    [
        ChatReply(json.dumps(GOOD), "stop", "mine", Usage(**USAGE)),
        {"text": json.dumps(GOOD), "usage": USAGE, "model": "mine"},
        SimpleNamespace(text=json.dumps(GOOD), usage=SimpleNamespace(**USAGE), model="mine"),
        chat(f"<think>Piers.</think>{json.dumps(GOOD)}").body | {"model": "mine"},
        OrderedDict(chat(GOOD).body, model="mine"),
    ],
)
def test_a_reply_brings_its_model_and_usage(reply):
    record = gate(SOURCE, generate=lambda request: reply)
    [attempt] = record.attempts
    assert (record.summary.model_dump(), attempt.model) == (GOOD, "mine")
    assert attempt.usage.total_tokens == USAGE["total_tokens"]


@pytest.mark.parametrize("reply", [GOOD, 7, b"bytes", {"text": 7}])
def test_what_is_no_reply_is_a_type_error(reply):
    with pytest.raises(TypeError, match=f"generate returned a {type(reply).__name__}"):
        gate(SOURCE, generate=lambda request: reply)


def test_no_text_is_a_rejected_answer():
    record = gate(SOURCE, generate=in_turn(None, json.dumps(GOOD)), output=None)
    assert [attempt.reason for attempt in record.attempts] == ["modelFailed", "modelFailed", None]


def test_a_shape_a_check_and_a_severity_are_taken_as_by_judge():
    class Note(BaseModel):
        gist: str

    def no_rust(candidate):
        if candidate.metadata["tactful"] and "Rust" in candidate.fields["gist"]:
            yield Problem("gist", "Leave the rust out.")

    rusty, tactful = Note(gist=GOOD["points"][0]), {"gist": GOOD["points"][1]}
    asked = []
    given = {"shape": Note, "checks": [no_rust], "output": rusty, "metadata": {"tactful": True}}
    record = gate(SOURCE, **given, generate=lambda r: asked.append(r) or json.dumps(tactful))
    assert (record.shape, record.summary) == ("object", tactful)
    assert "Leave the rust out." in asked[0].messages[-1]["content"]
    assert gate(SOURCE, **given, severity={"no_rust": "hold"}).status == "held"


def test_a_profile_and_the_environment_are_read(tmp_path, monkeypatch):
    (tmp_path / "sumgate.toml").write_text('[profiles.short]\nshape = "bullets"\n')
    monkeypatch.setenv("SUMGATE_MAX_ATTEMPTS", "2")
    record = gate(SOURCE, profile="short", generate=saying(GOOD["points"]))
    assert (record.profile, record.summary) == ("short", GOOD["points"])
    assert len(gate(SOURCE, generate=saying(COPY)).attempts) == 2
    assert len(gate(SOURCE, generate=saying(COPY), max_attempts=4).attempts) == 4
    with pytest.raises(InvalidChunk, match="the profiles are short"):
        gate(SOURCE, profile="long", generate=saying(GOOD))


def test_arguments_beat_a_profile_which_beats_the_general_settings(tmp_path, monkeypatch):
    (tmp_path / "sumgate.toml").write_text(
        '[profiles.own]\nmax_attempts = 3\nmax_items = 1\nseverity = {max_items = "hold"}\n'
    )
    monkeypatch.setenv("SUMGATE_MAX_ATTEMPTS", "2")
    assert len(gate(SOURCE, profile="own", generate=saying(COPY)).attempts) == 3
    assert len(gate(SOURCE, profile="own", generate=saying(COPY), max_attempts=1).attempts) == 1
    assert gate(SOURCE, profile="own", output=GOOD).status == "held"
    assert gate(SOURCE, profile="own", output=GOOD, max_items=9).status == "accepted"
    lenient = {"max_items": "warn"}
    assert gate(SOURCE, profile="own", output=GOOD, severity=lenient).status == "accepted"


def test_a_plug_in_gets_the_settings_of_its_own_call(tmp_path):
    (tmp_path / "noting_plug_in.py").write_text(
        "def build(settings):\n"
        "    raise ValueError(f'{settings.max_attempts}, {settings.model_api_key}')\n"
        "class Verifier:\n"
        "    def __init__(self, settings):\n"
        "        self.score = float(settings.language == 'en')\n"
        "    def verify(self, source, claims):\n"
        "        return [self.score] * len(claims)\n"
    )
    (tmp_path / "sumgate.toml").write_text(
        'verifier = "noting_plug_in:Verifier"\n[profiles.a]\nlanguage = "en"\n[profiles.b]\n'
        'language = "en-GB"\n[profiles.c]\nmodel_url = "http://127.0.0.1:1/v1"\nmodel = "m"\n'
        'model_api_key = "its-own"\ngenerator = "noting_plug_in:build"\n'
    )
    statuses = [gate(SOURCE, output=GOOD, profile=name).status for name in "aba"]
    assert statuses == ["accepted", "held", "accepted"]
    # A profile's key is not for a server that an argument names.
    with pytest.raises(SettingsError, match="ValueError: 1, None"):
        gate(SOURCE, profile="c", model_url="http://127.0.0.1:2/v1", max_attempts=1)


def test_a_check_that_hangs_holds_the_answer():
    over = threading.Event()

    def stubborn(candidate):
        while not over.is_set():
            with contextlib.suppress(Exception):
                over.wait(30)

    # The checks share the time, so more of them make this test short.
    quick = [lambda candidate: None for _ in range(4)]
    for name, check in zip("abcd", quick, strict=True):
        check.__name__ = name
    record = gate(SOURCE, output=GOOD, checks=[stubborn, *quick], judge_timeout_seconds=3)
    over.set()
    assert record.status == "held"
    assert record.attempts[0].findings[0].measured == "raised TimeoutError"


def test_a_configured_translator_translates_in_place_of_generate(model):
    model.handler = in_turn(Reply(body={"translatedText": TRANSLATED["translations"]}))
    libre = {"translator": "libretranslate", "translator_url": model.url}
    record = gate(SOURCE, generate=saying(KOREAN), **libre)
    assert (record.summary.model_dump(), record.attempts[-1].model) == (GOOD, "libretranslate")


@pytest.mark.parametrize(
    ("arguments", "fault", "words"),
    [
        ({"source": " "}, InvalidChunk, "source"),
        ({"language": "elvish"}, InvalidChunk, "language"),
        ({"max_atempts": 2}, SettingsError, "did you mean 'max_attempts'"),
        ({"severity": {"retuched": "off"}}, SettingsError, "did you mean 'retouched'"),
        ({"generate": None}, SettingsError, "pass generate="),
    ],
)
def test_a_wrong_argument_is_named_before_any_call(arguments, fault, words):
    with pytest.raises(fault, match=words):
        gate(**{"source": SOURCE, "generate": pytest.fail} | arguments)


def test_a_rejected_answer_with_no_model_fails():
    record = gate(SOURCE, output=COPY)
    assert (record.status, record.reason, record.cause) == ("failed", "copiedSource", "no_model")


def test_what_generate_raises_reaches_the_caller():
    def broken(request):
        raise KeyError("mine")

    async def broken_later(request):
        broken(request)

    for generate in (broken, broken_later):
        with pytest.raises(KeyError, match="mine"):
            gate(SOURCE, generate=generate)
        with pytest.raises(KeyError, match="mine"):
            asyncio.run(agate(SOURCE, generate=generate))
    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(agate(SOURCE, generate=lambda request: next(iter([]))))


def test_a_short_outage_uses_no_attempt(model):
    model.handler = in_turn(error(503), error(503), chat(GOOD))
    record = gate(SOURCE, **model.settings, backoff_seconds=0.01, max_attempts=1)
    assert told(record) == [("outage", "modelFailed"), ("generated", None)]


def test_a_long_outage_ends_whatever_the_workers_may_wait(model, monkeypatch):
    monkeypatch.setenv("SUMGATE_OUTAGE_SECONDS", "86400")
    model.handler = in_turn(error(503))

    def down(request):
        raise CallFailed(Failure.UNREACHABLE)

    for given in (model.settings, {"generate": down}):
        record = gate(SOURCE, **given, backoff_seconds=0.01, outage_seconds=0.2)
        assert (record.cause, record.attempts[0].findings[0].rule) == ("outage", "unreachable")
        assert record.attempts[0].count > 1


@pytest.mark.parametrize(
    ("reply", "rule"),
    [(error(401), "unauthorized"), (error(429, headers={"Retry-After": 300}), "rate_limited")],
)
def test_it_does_not_wait_for_what_will_not_pass_in_time(model, reply, rule):
    model.handler = in_turn(reply)
    record = gate(SOURCE, **model.settings)
    assert (record.cause, record.attempts[0].findings[0].rule) == ("outage", rule)
    assert len(model.requests) == 1


def test_agates_run_side_by_side_on_the_callers_loop_and_in_its_context():
    user, many = contextvars.ContextVar("user"), 50

    async def main():
        together, loop = asyncio.Barrier(many), asyncio.get_running_loop()

        async def generate(request):
            assert asyncio.get_running_loop() is loop
            await together.wait()
            inner = await asyncio.to_thread(gate, SOURCE, output=GOOD)
            return {"text": inner.summary.model_dump_json(), "model": user.get()}

        async def serve(name):
            user.set(name)
            return await agate(SOURCE, generate=generate)

        return await asyncio.gather(*(serve(str(number)) for number in range(many)))

    assert [r.attempts[0].model for r in asyncio.run(main())] == list(map(str, range(many)))


def test_cancelling_agate_cancels_generate_and_ends_its_thread():
    async def main():
        called, cancelled = asyncio.Event(), asyncio.Event()

        async def generate(request):
            called.set()
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        task = asyncio.create_task(agate(SOURCE, generate=generate))
        await called.wait()
        task.cancel()
        await cancelled.wait()
        return task

    assert asyncio.run(main()).cancelled()
    until(lambda: all(thread.name != "sumgate-gate" for thread in threading.enumerate()))


def test_gate_runs_an_async_function_unless_a_loop_is_running():
    async def generate(request):
        return json.dumps(GOOD)

    async def main():
        gate(SOURCE, generate=generate)

    assert gate(SOURCE, generate=generate).status == "accepted"
    with pytest.raises(TypeError, match="agate"):
        asyncio.run(main())


def run_with(model, *arguments):
    env = environment() | {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "none"}
    env |= {"OTEL_SDK_DISABLED": "true", "PYDANTIC_AI_NO_BANNER": "1", "DO_NOT_TRACK": "1"}
    return subprocess.check_output([sys.executable, *arguments], input=SOURCE, env=env, text=True)


def completion(content):
    reply = chat(content)
    reply.body |= {"id": "1", "object": "chat.completion", "created": 1}
    return reply


def test_the_manuals_example_loads_neither_redis_nor_celery(model):
    model.handler = in_turn(completion(COPY), completion(GOOD))
    code = blocks("docs/producing.md", "python")[0]
    printed = run_with(model, "-c", f"{code}\nassert not {{'redis', 'celery'}} & set(sys.modules)")
    assert printed.startswith(f"accepted headline='{GOOD['headline']}'")
    assert "Do not copy" in model.requests[1].text


@pytest.mark.parametrize("example", ["with_instructor.py", "with_pydantic_ai.py"])
def test_the_judgment_is_a_validator_in_another_library(model, example):
    good = {"topic": GOOD["headline"], "facts": GOOD["points"]}
    untidy = good | {"facts": [f"- {point}" for point in GOOD["points"]]}
    model.handler = in_turn(completion(good | {"facts": SENTENCES}), completion(untidy))
    assert json.loads(run_with(model, ROOT / "examples" / example, "scripted")) == good
    first, second = model.requests
    assert SOURCE in first.text
    assert "copiedSource" in second.text
