"""The table of providers' replies against the back end, and how it finds out whose fault one is."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from pydantic import SecretStr

from sumgate.backends.chat import chat_address
from sumgate.backends.factory import build_backends, build_for_profiles
from sumgate.models.calls import CallFailed, Failure
from sumgate.settings.all import Settings
from support import providers
from support.answers import judge_reply, request_for
from support.commands import model_settings
from support.pipeline import in_turn
from support.providers import REQUEST, TABLE, UNSEEN, Answer, Learnt, Row, budget, has, this_text
from support.scripted import Reply, ScriptedServer, chat, error
from support.texts import GOOD, SOURCE


@pytest.fixture
def server():
    with ScriptedServer(lambda request: chat(GOOD)) as scripted:
        yield scripted


def model_on(server, **settings):
    return build_backends(Settings(**model_settings(server) | settings)).generator


def refusing(when, reply=UNSEEN):
    return Row("", when, reply, Answer())


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.name)
def test_a_reply_has_its_outcome(server, row):
    server.handler, model = row, model_on(server)
    if isinstance(row.outcome, Failure):
        with pytest.raises(CallFailed) as raised:
            model.generate(REQUEST)
        assert raised.value.failure is row.outcome
        assert sum(map(this_text, server.requests)) <= 2
    else:
        reply = model.generate(REQUEST)
        expected = row.outcome if isinstance(row.outcome, Answer) else Answer()
        assert Answer(reply.text, reply.finish_reason) == expected

    learnt = row.outcome.parts.split() if isinstance(row.outcome, Learnt) else []
    # Where a schema is refused by name, it is first tried without its limits.
    moot = {"schema_limits"} if "json_schema" in learnt else set()
    assert model.dialect.without - moot == set(learnt)
    # Finding out is nearly free: few requests pass, and only one of them has the source.
    assert len([r for r in server.requests if not row.when(r)]) <= 2 + 2 * len(learnt)
    if learnt:
        server.requests.clear()
        assert model.generate(REQUEST).text == providers.ANSWER
        assert len(server.requests) == 1


def test_the_plainest_request_is_a_model_one_user_message_and_a_budget(server):
    server.handler = refusing(providers.always)
    with pytest.raises(CallFailed) as raised:
        model_on(server).generate(REQUEST)
    _, _, plainest, renamed = (request.body for request in server.requests)
    assert plainest.keys() == {"model", "messages", "max_tokens"}
    assert renamed.keys() == {"model", "messages", "max_completion_tokens"}
    assert [message["role"] for message in plainest["messages"]] == ["user"]
    assert raised.value.quotable


def test_words_about_a_users_text_are_not_quotable(server):
    server.handler = refusing(this_text)
    with pytest.raises(CallFailed) as raised:
        model_on(server).generate(REQUEST)
    assert not raised.value.quotable


def test_a_users_own_body_field_is_never_left_out(server):
    server.handler = refusing(has("private"))
    with pytest.raises(CallFailed, match=Failure.MISCONFIGURED):
        model_on(server, model_body={"private": True}).generate(REQUEST)


def test_without_a_system_role_its_words_are_kept(server):
    server.handler = refusing(providers.role("system"))
    model_on(server).generate(REQUEST)
    assert server.requests[-1].text.split() == server.requests[0].text.split()


@pytest.mark.parametrize("rejections", [1, 2, 3])
def test_a_server_that_comes_back_during_the_inquiry_teaches_nothing(server, rejections):
    server.handler, model = in_turn(*[UNSEEN] * rejections, chat(GOOD)), model_on(server)
    assert model.generate(REQUEST).text == providers.ANSWER
    assert not model.dialect.without


def test_an_outage_during_the_inquiry_is_an_outage(server):
    server.handler = in_turn(UNSEEN, error(503))
    with pytest.raises(CallFailed, match=Failure.UNREACHABLE):
        model_on(server).generate(REQUEST)


def test_threads_that_are_refused_together_inquire_once(server):
    server.handler, model = refusing(has("temperature"), providers.DEPRECATED), model_on(server)
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(model.generate, [REQUEST] * 8))
    assert [this_text(request) for request in server.requests].count(False) == 2
    # The one that asked is charged for the trivial request that passed.
    assert sorted(reply.usage.total_tokens for reply in replies) == [120] * 7 + [240]


def test_lessons_are_kept_for_each_server_and_model(server):
    server.handler = refusing(has("seed"))
    with ScriptedServer(server.handler) as other:
        first = model_settings(server)
        profiles = {
            "same": Settings(**first, max_attempts=7),
            "model": Settings(**first | {"model": "another"}),
            "server": Settings(**model_settings(other)),
        }
        built = build_for_profiles(Settings(**first, profiles=profiles))
    built[None].generator.generate(REQUEST)
    assert {name for name in built if built[name].generator.dialect.without} == {None, "same"}


def test_what_was_learnt_is_found_out_anew_after_a_day(server, monkeypatch):
    server.handler, model = refusing(has("seed")), model_on(server)
    model.generate(REQUEST)
    tomorrow = time.time() + 86_401
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    server.handler = lambda request: chat(GOOD)
    model.generate(REQUEST)
    assert "seed" in server.requests[-1].body


def custom(**properties):
    return replace(REQUEST, schema={"type": "object", "properties": properties}, custom=True)


def guide(request):
    return request.body["response_format"].get("json_schema", {}).get("schema")


@pytest.mark.parametrize("reply", [UNSEEN, error(500, message="cannot compile the grammar")])
def test_a_users_schema_that_is_refused_falls_back_alone(server, reply):
    server.handler, model = refusing(providers.in_format("oneOf"), reply), model_on(server)
    odd, plain = custom(a={"oneOf": []}), custom(a={"type": "string"})
    model.generate(odd)
    server.requests.clear()
    for request in (odd, plain, REQUEST):
        model.generate(request)
    assert list(map(guide, server.requests)) == [None, plain.schema, REQUEST.schema]


def test_only_limits_are_taken_out_of_a_schema(server):
    server.handler = refusing(providers.in_format("maxLength"))
    names = {"pattern": {"enum": [{"minimum": 1}]}}
    model_on(server).generate(custom(**names, a={"anyOf": [{"type": "string", "maxLength": 3}]}))
    expected = custom(**names, a={"anyOf": [{"type": "string"}]})
    assert guide(server.requests[-1]) == expected.schema


@pytest.mark.parametrize(
    "reply", [providers.OVERFLOW, providers.TOO_LARGE, providers.TOO_DEAR, UNSEEN]
)
@pytest.mark.parametrize(("room", "sent"), [(1500, 1280), (1000, 896), (600, 512)])
def test_a_raised_budget_that_does_not_fit_is_lowered_by_steps(server, reply, room, sent):
    server.handler = refusing(lambda request: budget(request) > room, reply)
    model = model_on(server)
    assert model.generate(replace(REQUEST, max_tokens=2048)).text == providers.ANSWER
    assert budget(server.requests[-1]) == sent
    assert guide(server.requests[-1])
    assert not model.dialect.without


@pytest.mark.parametrize(
    ("body", "written", "finish"),
    [
        ({"max_tokens": 4096}, 600, "stop"),
        ({"max_tokens": 4096}, 4096, "length"),
        ({"max_tokens": 100}, 100, "length"),
        ({"max_tokens": None, "max_completion_tokens": 4096}, 600, "stop"),
        ({"max_tokens": None}, 600, "stop"),
    ],
)
def test_an_answer_is_cut_only_at_the_budget_that_was_sent(server, body, written, finish):
    server.handler = in_turn(chat(GOOD, usage={"completion_tokens": written}))
    reply = model_on(server, model_body=body).generate(REQUEST)
    assert reply.finish_reason == finish
    if finish == "stop":
        assert judge_reply(SOURCE, reply).summary.points == GOOD["points"]


def test_reasoning_is_never_taken_for_an_answer_in_plain_text(server):
    server.handler = in_turn(chat("", reasoning=providers.ANSWER))
    assert model_on(server).generate(replace(REQUEST, schema=None)).text is None


def test_a_balance_that_covers_only_trivial_texts_pauses_and_fails_no_more_chunks(server):
    def failures(count):
        for _ in range(count):
            with pytest.raises(CallFailed) as raised:
                model.generate(REQUEST)
            yield raised.value.failure

    server.handler, model = refusing(this_text, providers.TOO_DEAR), model_on(server)
    assert list(failures(6)) == [Failure.CONTEXT_OVERFLOW] * 4 + [Failure.QUOTA_SPENT] * 2
    model.generate(request_for("The pier is shut."))
    assert list(failures(1)) == [Failure.CONTEXT_OVERFLOW]


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (providers.CREDIT_HELD, 120),
        (providers.unpaid("Later.", {"Retry-After": "9"}), 9),
        (Reply(body={"error": {"code": 402, "metadata": {"headers": {"Retry-After": "30"}}}}), 30),
        (providers.gemini_limit("37s"), 37),
        (providers.gemini_limit("0.5s"), 0.5),
        (error(429, message=providers.gemini_limit("21s").body.decode()), 21),
    ],
)
def test_a_providers_wait_is_read_wherever_it_stands(server, reply, seconds):
    server.handler = in_turn(reply)
    with pytest.raises(CallFailed, match=Failure.RATE_LIMITED) as raised:
        model_on(server).generate(REQUEST)
    assert (raised.value.retry_after, len(server.requests)) == (seconds, 1)


AZURE = "https://acme.openai.azure.com"
DEPLOYMENT = f"{AZURE}/openai/deployments/small"


@pytest.mark.parametrize(
    ("given", "used"),
    [
        (AZURE, f"{AZURE}/openai/v1"),
        (f"{AZURE}/openai/v1/", f"{AZURE}/openai/v1/"),
        (f"{AZURE}/openai/responses?api-version=preview", f"{AZURE}/openai/v1"),
        ("https://acme.services.ai.azure.com/", "https://acme.services.ai.azure.com/openai/v1"),
        (DEPLOYMENT, f"{DEPLOYMENT}?api-version=2024-10-21"),
        (f"{DEPLOYMENT}/chat/completions?api-version=2",) * 2,
    ],
)
def test_azures_addresses_are_completed(given, used):
    url, headers = chat_address(SecretStr(given), SecretStr("k"))
    assert (url.get_secret_value(), headers["api-key"]) == (used, "k")


@pytest.mark.parametrize(("url", "key"), [(AZURE, "a.signed.token"), (f"{AZURE}.example", "k")])
def test_other_keys_go_only_as_a_bearer(url, key):
    assert chat_address(SecretStr(url), SecretStr(key))[1] == {"authorization": f"Bearer {key}"}


def test_an_azure_deployment_is_called_with_its_version_and_key(server):
    url = f"{server.url}/openai/deployments/small"
    reply = model_on(server, model_url=url, model_api_key="secret").generate(REQUEST)
    (sent,) = server.requests
    assert sent.path == "/openai/deployments/small/chat/completions?api-version=2024-10-21"
    assert (sent.headers["api-key"], json.loads(reply.text)) == ("secret", GOOD)
