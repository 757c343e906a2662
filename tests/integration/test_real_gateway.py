"""The table of providers' replies through a real LiteLLM proxy, which rewords and remaps them."""

from dataclasses import replace

import pytest

from sumgate.backends.factory import build_backends
from sumgate.models.calls import CallFailed, Failure
from sumgate.policy.outages import NEEDS_A_PERSON, OWN
from sumgate.settings.all import Settings
from support.gateway import litellm_before
from support.providers import ANSWER, REQUEST, TABLE, Answer, Learnt
from support.scripted import ScriptedServer

pytestmark = [pytest.mark.downloads, pytest.mark.timeout(1200)]

# The proxy drops an error's code and extra fields, and gives a 500 for a choice with no message.
ALTERED = {
    "openai spend limit": Failure.RATE_LIMITED,
    "anthropic spend cap by its code": Failure.RATE_LIMITED,
    "groq invalid": Answer(None),
    "gemini prohibited": Failure.SERVER_ERROR,
    "gemini budget spent": Failure.SERVER_ERROR,
    # A reply of its own that it does not pass on, and a complaint whose words it does not.
    "litellm native finish": Answer("{"),
    "fastapi response_format": Learnt("response_format"),
}


@pytest.fixture(scope="module")
def upstream():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def proxy(upstream):
    with litellm_before(f"{upstream.url}/v1") as settings:
        yield settings


def whose(failure):
    return "chunk" if failure in OWN else "account" if failure in NEEDS_A_PERSON else "server"


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.name)
def test_a_reply_has_its_outcome_through_the_proxy(upstream, proxy, row):
    row = replace(row, outcome=ALTERED.get(row.name, row.outcome))
    upstream.handler, model = row, build_backends(Settings(**proxy)).generator
    if isinstance(row.outcome, Failure):
        with pytest.raises(CallFailed) as raised:
            model.generate(REQUEST)
        assert whose(raised.value.failure) == whose(row.outcome), raised.value.detail
    else:
        reply = model.generate(REQUEST)
        assert reply.text == (row.outcome.text if isinstance(row.outcome, Answer) else ANSWER)
    learnt = set(row.outcome.parts.split()) if isinstance(row.outcome, Learnt) else set()
    assert model.dialect.without - {"schema_limits"} <= learnt <= model.dialect.without


@pytest.mark.parametrize("wrong", [{"model": "another"}, {"model_api_key": "sk-wrong"}])
def test_what_the_proxy_itself_refuses_pauses_calls(proxy, wrong):
    with pytest.raises(CallFailed) as raised:
        build_backends(Settings(**proxy | wrong)).generator.generate(REQUEST)
    assert raised.value.failure in NEEDS_A_PERSON
