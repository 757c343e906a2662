"""The generator against real Ollama and real llama.cpp, with the same weights."""

import os
import re
from dataclasses import replace

import pytest

from sumgate.backends.factory import build_backends
from sumgate.local.cache import cache_folder, find_or_fetch
from sumgate.local.ollama import private_model
from sumgate.local.processes import running
from sumgate.models.calls import CallFailed, Failure
from sumgate.operations.diagnosis import check_model
from sumgate.settings.all import Settings
from support.answers import judge_reply, request_for
from support.real_model import MODEL
from support.texts import SOURCE

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]


def settings_for(url, name):
    return Settings(model_url=url, model=name, model_timeout_seconds=600, model_max_tokens=100)


@pytest.fixture
def ollama(real_model):
    return settings_for(real_model.url, real_model.name)


@pytest.fixture(scope="module")
def llama_cpp(real_model):
    blobs = (cache_folder() / "models" / real_model.name / "blobs").iterdir()
    weights = max(blobs, key=lambda blob: blob.stat().st_size)
    command = [find_or_fetch("llama-server", "llama.cpp[build=cpu*]"), "--model", weights]
    command += ["--host", "127.0.0.1", "--port", "0", "--ctx-size", "1024", "--threads", "1"]
    environment = {name: value for name, value in os.environ.items() if "LLAMA" not in name}
    with running("llama.cpp", lambda _: command, environment=lambda _: environment) as server:
        ready = re.compile(r"listening on (http://127\.0\.0\.1:\d+)\s")
        yield settings_for(server.wait_for(lambda: ready.search(server.output()))[1] + "/v1", "any")


def summarise(source, settings):
    request = request_for(source, settings)
    return build_backends(settings).generator.generate(request)


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_the_schema_is_enforced_and_the_token_limit_honoured(server, request):
    settings = request.getfixturevalue(server)
    checks = list(check_model("model", build_backends(settings).generator, settings))
    assert [check.status for check in checks] == ["ok"] * 4, checks


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_a_summary_has_the_right_shape(server, request):
    settings = request.getfixturevalue(server)
    reply = summarise(SOURCE, settings)
    assert reply.usage.completion_tokens > 0
    verdict = judge_reply(SOURCE, reply, settings)
    assert verdict.reason not in ("notJSON", "wrongKeys", "modelFailed")


def test_llama_cpp_reports_an_overflow(llama_cpp):
    with pytest.raises(CallFailed, match=Failure.CONTEXT_OVERFLOW):
        summarise(SOURCE * 30, llama_cpp)


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_a_schema_that_cannot_be_compiled_falls_back_alone(server, request):
    settings = request.getfixturevalue(server).model_copy(update={"model_max_tokens": 16})
    model, usual = build_backends(settings).generator, request_for("The pier is shut.", settings)
    odd = replace(usual, schema={"type": "object", "properties": {"a": {"type": "x"}}}, custom=True)
    assert model.generate(odd).text
    assert [model.dialect.format_for(r) for r in (odd, usual)] == ["json_object", "json_schema"]


@pytest.mark.parametrize("server", ["ollama", "llama_cpp"])
def test_a_body_field_that_the_server_rejects_is_no_chunks_fault(server, request):
    settings = request.getfixturevalue(server).model_copy(
        update={"model_body": {"top_p": [1], "top_logprobs": 3}}
    )
    with pytest.raises(CallFailed, match=Failure.MISCONFIGURED):
        summarise(SOURCE, settings)


# Japanese has no spaces, so its words can't be counted against the tokens.
@pytest.mark.parametrize(
    "source", [SOURCE * 3, "北の桟橋は春に修理のため閉鎖されます。" * 20], ids=["en", "ja"]
)
def test_ollamas_silent_cut_is_noticed(monkeypatch, source):
    monkeypatch.setattr("sumgate.local.ollama._CONTEXT_TOKENS", 256)
    with private_model(MODEL) as small:
        settings = settings_for(small.url, small.name).model_copy(update={"model_max_tokens": 16})
        with pytest.raises(CallFailed, match=Failure.CONTEXT_OVERFLOW):
            summarise(source, settings)


def test_ollama_at_an_odd_context_cuts_only_what_does_not_fit(monkeypatch):
    monkeypatch.setattr("sumgate.local.ollama._CONTEXT_TOKENS", 333)
    with private_model(MODEL) as small:
        settings = settings_for(small.url, small.name).model_copy(update={"model_max_tokens": 16})
        # The second time, the prompt is in Ollama's cache.
        assert all(summarise("The pier is shut.", settings).text for _ in range(2))
        with pytest.raises(CallFailed, match=Failure.CONTEXT_OVERFLOW):
            summarise(SOURCE * 4, settings)


def test_ollama_without_the_model_is_misconfigured(real_model):
    with pytest.raises(CallFailed, match=Failure.MISCONFIGURED):
        summarise(SOURCE, settings_for(real_model.url, "not-imported"))
