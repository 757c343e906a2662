"""What a provider's reply does to the whole fleet. The replies are in support/providers.py."""

import json
from contextlib import closing

import pytest

from sumgate.operations.metrics import FleetCollector
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support import providers
from support.commands import json_lines
from support.operating import rows, text
from support.pipeline import Pipeline, answer_well, in_turn, story
from support.providers import UNSEEN, has, said
from support.scripted import USAGE, chat, error
from support.servers import until
from support.texts import COPY, GOOD, SOURCE, chunk

A_DAY = said("Not now.", status=429, retry_after=86400)


@pytest.fixture(scope="module")
def _shared(redis_server, tmp_path_factory):
    with Pipeline(redis_server, tmp_path_factory.mktemp("fleet"), backoff_seconds=0.01) as shared:
        shared.start()
        yield shared


@pytest.fixture
def fleet(_shared):
    _shared.redis.delete(_shared.key("out"))
    _shared.model.requests.clear()
    return _shared


def lines(pipeline, event):
    return [line for worker in pipeline.workers for line in worker.lines(event)]


def statuses(pipeline, count):
    return [record["status"] for record in pipeline.wait("chunk", count)]


def large():
    return chunk(COPY, source=f"{SOURCE} The annex is long.")


def is_large(request):
    return "The annex" in request.text


def for_large(reply):
    return lambda request: reply if is_large(request) else chat(GOOD)


def test_what_a_worker_learns_is_logged_kept_and_shown(pipeline):
    def claude(request):
        if has("temperature")(request):
            return providers.DEPRECATED
        return providers.NO_MAX_ITEMS if providers.in_format("maxItems")(request) else chat(GOOD)

    pipeline.model.handler = claude
    pipeline.start()
    pipeline.send(*(chunk(COPY) for _ in range(20)))
    assert {len(record["attempts"]) for record in pipeline.wait("chunk", 20)} == {2}
    (logged,) = pipeline.events("model_adapted")
    assert (logged["model"], logged["without"]) == ("scripted", ["schema_limits", "temperature"])

    pipeline.model.requests.clear()
    assert pipeline.finish(chunk(COPY))["status"] == "accepted"
    assert len(pipeline.model.requests) == 1
    checks = {c["check"]: c for c in json_lines(pipeline.command("doctor", "--json").stdout)}
    assert "refuses schema_limits, temperature;" in checks["model.parameters"]["found"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (providers.USAGE_LIMIT, '(quota_spent): it says "You have reached your specified'),
        (UNSEEN, '(misconfigured): it says "E4711: nein."'),
        (error(402), "(quota_spent);"),
    ],
)
def test_the_accounts_fault_pauses_calls_and_loses_no_chunk(fleet, reply, cause):
    fleet.model.handler, before = in_turn(reply), len(lines(fleet, "queue_paused"))
    fleet.send(*(chunk(COPY) for _ in range(40)))
    fleet.events("queue_paused", before + 2)
    (problem,) = rows(fleet, "status")[0]["problems"]
    assert f"calls to the model are paused {cause}" in problem
    assert fleet.records("chunk") == []
    fleet.model.handler = answer_well
    assert statuses(fleet, 40) == ["accepted"] * 40


@pytest.mark.parametrize(
    ("reply", "rule"),
    [
        (providers.MENTIONS_A_KEY, "bad_request"),
        (providers.TOO_LARGE, "context_overflow"),
        (providers.PROHIBITED, "refusal"),
        (A_DAY, "rate_limited"),
        (said("Zu groß.", status=429), "rate_limited"),
        (said("Flagged.", status=403), "unauthorized"),
    ],
)
@pytest.mark.parametrize("others", [0, 10])
def test_the_chunks_fault_ends_that_chunk_and_pauses_nothing(fleet, reply, rule, others):
    fleet.model.handler, before = for_large(reply), lines(fleet, "queue_paused")
    sent = large()
    fleet.send(sent, *(chunk(COPY) for _ in range(others)))
    assert statuses(fleet, others + 1).count("accepted") == others
    (record,) = fleet.records("chunk", sent["document_id"])
    assert (record["cause"], record["attempts"][-1]["findings"][0]["rule"]) == ("refused", rule)
    assert fleet.finish(chunk(COPY))["status"] == "accepted"
    assert lines(fleet, "queue_paused") == before


def test_a_limit_that_is_nearly_used_up_ends_no_chunk(fleet):
    """A trivial request still fits, but no chunk does."""
    fleet.model.handler = lambda request: A_DAY if providers.this_text(request) else chat(GOOD)
    fleet.send(*(chunk(COPY) for _ in range(20)))
    until(lambda: sum(map(providers.this_text, fleet.model.requests)) > 30)
    fleet.model.handler = answer_well
    assert statuses(fleet, 20) == ["accepted"] * 20


def test_a_chunk_that_is_too_large_for_the_limit_goes_to_the_fallback(pipeline):
    first = for_large(A_DAY)
    pipeline.model.handler = lambda r: chat(GOOD) if r.body["model"] == "roomy" else first(r)
    pipeline.start(fallback_model="roomy")
    record = pipeline.finish(large())
    assert (record["status"], record["attempts"][-1]["fallback"]) == ("accepted", True)


def test_a_long_wait_for_everyone_is_kept_until_an_operator_resumes(fleet):
    fleet.model.handler = in_turn(A_DAY)
    fleet.send(*(chunk(COPY) for _ in range(12)))

    def settled():
        breaker = rows(fleet, "status")[0]["breakers"]["model"]
        return breaker["next_probe_seconds"] > 86000 and not breaker["calls"]

    until(settled)
    assert "has asked for a long wait" in text(fleet, "status")
    fleet.model.handler = answer_well
    assert rows(fleet, "resume", "regenerate")[0]["probing"] == ["model"]
    assert statuses(fleet, 12) == ["accepted"] * 12


@pytest.mark.parametrize("reply", [providers.SPENT, providers.groq("")])
def test_a_spent_budget_or_a_bad_sample_is_tried_again_with_more_room(fleet, reply):
    fleet.model.handler = in_turn(reply, chat(GOOD))
    record = fleet.finish(chunk(COPY))
    assert story(record)[1:] == [("generated", "modelFailed"), ("generated", None)]
    assert [request.body["max_tokens"] for request in fleet.model.requests] == [512, 2048]


def test_cached_and_reasoning_tokens_are_recorded_and_reported(fleet):
    details = {
        "prompt_tokens_details": {"cached_tokens": 64},
        "completion_tokens_details": {"reasoning_tokens": 7},
    }
    fleet.model.handler = in_turn(chat(GOOD, usage=USAGE | details))
    record = fleet.finish(chunk(COPY, usage=USAGE))
    producers, own = (attempt["usage"] for attempt in record["attempts"])
    assert producers == USAGE
    assert own == USAGE | {"cached_tokens": 64, "reasoning_tokens": 7}
    fleet.events("chunk_finished", 1, record["document_id"])
    report = json.loads(fleet.command("report", "--json", fleet.workers[0].log).stdout)
    assert (report["cached_tokens"], report["reasoning_tokens"]) == (64, 7)
    assert "7 tokens" in text(fleet, "report", fleet.workers[0].log)
    metrics = scrape(fleet)
    assert metrics["sumgate_cached_tokens_total"] == 64
    assert metrics["sumgate_reasoning_tokens_total"] == 7


def scrape(pipeline):
    with closing(Store(Settings(**pipeline.settings))) as store:
        families = list(FleetCollector(store).collect())
    return {sample.name: sample.value for family in families for sample in family.samples}
