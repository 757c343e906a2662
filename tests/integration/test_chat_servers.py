"""The generator against the habits of real chat servers, played by a scripted one."""

import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from email.utils import formatdate

import pytest

from sumgate.backends.factory import build_backends
from sumgate.backends.http import MAX_REPLY_BYTES
from sumgate.models.calls import CallFailed, Failure
from sumgate.settings.all import Settings
from support.answers import judge_reply, request_for
from support.scripted import Reply, ScriptedServer, chat, error
from support.servers import PATIENCE
from support.texts import GOOD, SOURCE

REQUEST = request_for(SOURCE)
CANARY = "canary/7f3a9c51d2"


@pytest.fixture
def server():
    with ScriptedServer(lambda request: chat(GOOD)) as scripted:
        yield scripted


def backends(server, **settings):
    return build_backends(Settings(**{"model_url": f"{server.url}/v1", "model": "m"} | settings))


def ask(server, reply=None, request=REQUEST, **settings):
    if reply:
        server.handler = lambda _: reply
    return backends(server, **settings).generator.generate(request)


def failure(server, reply=None, **settings):
    with pytest.raises(CallFailed) as raised:
        ask(server, reply, **settings)
    return raised.value


def test_a_request_is_guided_by_a_strict_schema_that_the_prompt_describes_too(server):
    reply = ask(server)
    (sent,) = server.requests
    guide = sent.body["response_format"]["json_schema"]
    assert guide["strict"] is True
    assert guide["schema"]["required"] == ["headline", "points"]
    assert '"headline"' in sent.body["messages"][0]["content"]
    assert (sent.body["max_tokens"], sent.body["temperature"]) == (512, 0.2)
    assert (reply.finish_reason, reply.model, reply.usage.total_tokens) == ("stop", "scripted", 120)


def test_openai_variables_are_not_sent(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, CANARY)
    ask(server)
    assert "Authorization" not in server.requests[0].headers
    assert CANARY not in str(server.requests[0].headers)


def test_extra_headers_and_body_fields_are_sent_and_null_removes_a_field(server):
    extra = {"model_headers": '{"X-Team": "news"}', "model_body": '{"top_k": 5, "seed": null}'}
    ask(server, model_api_key="sk-1\n", **extra)
    (sent,) = server.requests
    assert (sent.headers["Authorization"], sent.headers["X-Team"]) == ("Bearer sk-1", "news")
    assert sent.body["top_k"] == 5
    assert "seed" not in sent.body


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_a_urls_query_and_password_are_used(server, path):
    ask(server, model_url=server.url.replace("//", "//me:p%40ss@") + path + "?api-version=1")
    assert server.requests[0].path == "/v1/chat/completions?api-version=1"
    assert server.requests[0].headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_a_fallback_model_shares_the_key_only_on_the_same_server(server):
    first = {"model_api_key": CANARY, "model_headers": {"X-Key": CANARY}, "fallback_model": "big"}
    backends(server, **first).fallback_generator.generate(REQUEST)
    assert server.requests[0].headers["Authorization"] == f"Bearer {CANARY}"
    with ScriptedServer(server.handler) as other:
        second = backends(server, fallback_model_url=f"{other.url}/v1", **first)
        second.fallback_generator.generate(REQUEST)
    assert other.requests[0].body["model"] == "big"
    assert CANARY not in str(other.requests[0].headers)


@pytest.mark.parametrize(
    "settings",
    [
        {"model_api_key": CANARY},
        {"model_headers": {"X-Auth": f"Token {CANARY}"}},
        {"model_body": {"api_key": CANARY}},
        {"model_url": "http://me:canary%2F7f3a9c51d2@{address}/v1"},
        {"model_url": "http://{address}/v1?key=" + CANARY},
    ],
)
@pytest.mark.parametrize(
    "reply",
    [
        error(401, message=f"bad key {CANARY}"),
        error(500, message="x" * 390 + CANARY),
        Reply(body=b'{"echo": "canary\\/7f3a9c51d2"}'),
        chat(None, refusal=f"not with {CANARY}"),
    ],
)
def test_a_secret_that_the_server_echoes_goes_no_further(server, settings, reply):
    if url := settings.get("model_url"):
        settings = {"model_url": url.format(address=server.url.removeprefix("http://"))}
    failed = failure(server, reply, **settings)
    assert "***" in failed.detail
    assert "canary" not in failed.detail + "".join(traceback.format_exception(failed))


# Providers' own replies are in support/providers.py.
ERRORS = [
    (Reply(307, headers={"Location": "/v1/chat/completions"}), Failure.MISCONFIGURED),
    (Reply(502, b"<html>Bad Gateway</html>"), Failure.UNREACHABLE),
    (error(500, message="json_schema compiler crashed"), Failure.SERVER_ERROR),
    (Reply(hang_up=True), Failure.SERVER_ERROR),
    # With status 200.
    (chat("", "error"), Failure.SERVER_ERROR),
    (Reply(body={"choices": []}), Failure.SERVER_ERROR),
    (Reply(body={"choices": [{}]}), Failure.SERVER_ERROR),
    (Reply(body=b"\xff<html>"), Failure.SERVER_ERROR),
    (Reply(body=b"[" * 100_000), Failure.SERVER_ERROR),
    (chat("x" * MAX_REPLY_BYTES), Failure.SERVER_ERROR),
]


@pytest.mark.parametrize(("reply", "expected"), ERRORS)
def test_a_failure_is_named_and_never_retried_here(server, reply, expected):
    assert failure(server, reply).failure is expected
    assert len(server.requests) == 1


def test_the_source_echoed_in_an_error_does_not_decide_its_kind(server):
    problem = {"msg": "field required", "input": "Our API key leaked: prompt is too long."}
    failed = failure(server, Reply(400, {"detail": [problem]}))
    assert (failed.failure, failed.detail) == (Failure.MISCONFIGURED, "field required")


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"retry-after-ms": "1500", "Retry-After": "2"}, 1.5),
        ({"Retry-After": formatdate(0, usegmt=True)}, 0),
        ({"Retry-After": "soon"}, None),
        ({"Retry-After": "inf"}, None),
        ({}, None),
    ],
)
def test_retry_after_is_read(server, headers, seconds):
    assert failure(server, error(429, headers=headers)).retry_after == seconds


def test_retry_after_may_be_a_date(server):
    date = formatdate(time.time() + 600, usegmt=True)
    assert 500 < failure(server, error(503, headers={"Retry-After": date})).retry_after <= 600


def test_the_deadline_holds_against_a_server_that_drips_bytes(server):
    dripping = replace(chat(GOOD), drip=0.05)
    assert failure(server, dripping, model_timeout_seconds=0.5).failure is Failure.TIMEOUT


def test_a_hundred_threads_are_all_in_flight_at_once(server):
    everyone = threading.Barrier(100, timeout=PATIENCE)
    server.handler = lambda request: chat(f"answer {everyone.wait()}")
    model = backends(server).generator
    with ThreadPoolExecutor(100) as pool:
        assert len({reply.text for reply in pool.map(model.generate, [REQUEST] * 100)}) == 100


PARTS = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "{}"}]


@pytest.mark.parametrize(
    ("reply", "text", "reasoning"),
    [
        (chat("<think>{no}</think>\n{}"), "{}", "leaked"),
        (chat("so, the answer</think>{}"), "{}", "leaked"),
        (chat("<think>and on and on", "length"), None, "leaked"),
        (chat("{}", reasoning="hm"), "{}", "apart"),
        (chat("{}", reasoning_content="hm"), "{}", "apart"),
        (chat(None, "length", reasoning="hm"), None, "apart"),
        (chat('{"headline": "On </think> tags"}'), '{"headline": "On </think> tags"}', None),
        (chat(PARTS), "{}", None),
        (chat(" \n" * 50, "length"), None, None),
        (chat(None), None, None),
        (chat("{\ud83d}", usage={"total_tokens": None}), "{\ufffd}", None),
    ],
)
def test_the_answer_is_taken_without_reasoning(server, reply, text, reasoning):
    got = ask(server, reply)
    assert (got.text, got.reasoning) == (text, reasoning)


CUT = '{"headline": "North pier closes", "points": ["Rusty piles force a closure.", "Island bo'


@pytest.mark.parametrize(
    "reply",
    [chat(CUT, "length"), chat(CUT, "repetition"), chat(CUT, usage={"completion_tokens": 512})],
    ids=["at the limit", "vLLM ends a loop", "a gateway calls it stop"],
)
def test_guided_json_that_was_cut_is_closed_and_loses_its_last_point(server, reply):
    verdict = judge_reply(SOURCE, ask(server, reply))
    assert verdict.summary.points == ["Rusty piles force a closure."]


def test_no_http_client_is_loaded_until_a_back_end_is_built():
    code = "import sys, sumgate.backends.factory; sys.exit('aiohttp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(("host", "proxied"), [("127.1", True), ("127.0.0.1", False)])
def test_a_proxy_is_used_but_not_for_localhost(server, monkeypatch, host, proxied):
    # 127.1 is the same server under a name that is not known to be local.
    url = f"http://{host}:{server.server_port}/v1"
    with ScriptedServer() as proxy, suppress(CallFailed):
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        ask(server, model_url=url)
    assert (len(proxy.requests), len(server.requests)) == ((1, 0) if proxied else (0, 1))
