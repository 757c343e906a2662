"""An outage is not a bad summary."""

import time
from itertools import pairwise

import pytest

from support.pipeline import answer_well, in_turn, story
from support.scripted import Reply, ScriptedServer, chat, error, translated
from support.servers import free_port, until
from support.texts import BOTH_WAYS, COPY, GOOD, KOREAN, SOURCE, chunk

WAITED = [("submitted", "copiedSource"), ("outage", "modelFailed"), ("generated", None)]


@pytest.mark.parametrize("fault", [error(500), error(503), error(429), Reply(hang_up=True)])
def test_failed_calls_are_one_entry_and_use_no_attempt(running, fault):
    def model(request):
        real = [r for r in running.model.requests if SOURCE in r.text]
        return fault if SOURCE in request.text and len(real) <= 3 else chat(GOOD)

    running.model.handler = model
    record = running.finish(chunk(COPY))
    assert story(record) == WAITED
    assert [(a["number"], a["generation"], a["count"]) for a in record["attempts"]] == [
        (1, 1, 1),
        (2, 2, 3),
        (3, 2, 1),
    ]
    events = running.events("attempt_recorded", 3, record["document_id"])
    assert {event["kind"]: event["level"] for event in events}["outage"] == "warning"


def test_a_call_past_its_deadline_is_an_outage(pipeline):
    pipeline.model.handler = in_turn(chat(GOOD, delay=60), chat(GOOD))
    pipeline.start(model_timeout_seconds=2)
    record = pipeline.finish(chunk(COPY))
    assert story(record) == WAITED
    assert record["attempts"][1]["findings"][0]["rule"] == "timeout"


def test_a_translator_that_is_down_uses_no_translation_and_leaves_the_model_alone(pipeline):
    port = free_port()
    pipeline.start(translator="libretranslate", translator_url=f"http://127.0.0.1:{port}")
    waiting = chunk(GOOD, language="ko")
    pipeline.send(waiting)
    assert pipeline.events("breaker_opened")[0]["server"] == "translator"
    assert pipeline.finish(chunk(COPY))["status"] == "accepted"
    with ScriptedServer(lambda request: translated(request, BOTH_WAYS.get), port=port):
        [record] = pipeline.wait("chunk", 1, waiting["document_id"])
    assert story(record)[1:3] == [("outage", "translationFailed"), ("translated", None)]
    assert record["summary"] == KOREAN


def test_a_chunk_whose_language_the_translator_lacks_does_not_keep_it_paused(pipeline):
    def lacking_german(request):
        if request.body["target"] == "de":
            return Reply(400, {"error": "de is not supported"})
        return translated(request, BOTH_WAYS.get)

    with ScriptedServer(lacking_german) as server:
        pipeline.start(translator="libretranslate", translator_url=server.url, backoff_seconds=0.01)
        pipeline.send(chunk(GOOD, language="de", priority="high"))
        assert pipeline.events("queue_paused")[0]["failure"] == "misconfigured"
        assert pipeline.finish(chunk(GOOD, language="ko"))["status"] == "accepted"


def test_retry_after_holds_back_the_whole_fleet(running):
    running.model.handler = in_turn(error(429, headers={"Retry-After": 2}), chat(GOOD))
    first = chunk(COPY)
    running.send(first)
    running.events("attempt_recorded", 2, first["document_id"])
    running.finish(chunk(COPY))
    running.wait("chunk", 1, first["document_id"])
    refused, *later = running.model.requests
    assert min(request.time for request in later) - refused.time >= 1.99


def test_a_thousand_waiting_chunks_send_a_few_probes_while_judging_goes_on(pipeline):
    pipeline.model.handler = in_turn(error(503))
    for _ in range(2):
        pipeline.start(backoff_seconds=0.2)
    pipeline.send(*(chunk(COPY) for _ in range(1000)))
    assert pipeline.finish(chunk())["status"] == "accepted"
    pipeline.idle()
    pipeline.events("breaker_opened", 5)
    probes = [request.time for request in pipeline.model.requests]
    # Those in flight when it opened, and then one at a time, ever further apart.
    # The pause stops growing at 60 back-offs, less up to half, so a longer run sees more of them.
    assert len(probes) < 8 + 5 + 20 + (probes[-1] - probes[0]) / (60 * 0.2 / 2)
    assert [b - a for a, b in pairwise(probes)][-1] >= 0.2 * 8 / 2
    pipeline.model.handler = answer_well
    pipeline.events("breaker_closed")
    assert {record["status"] for record in pipeline.wait("chunk", 100)} == {"accepted"}


@pytest.mark.parametrize(
    ("fault", "failure"),
    [(error(401), "unauthorized"), (error(429, "insufficient_quota"), "quota_spent")],
)
def test_a_wrong_key_or_a_spent_quota_pauses_the_queue_loudly(pipeline, fault, failure):
    pipeline.model.handler = in_turn(fault)
    pipeline.start(backoff_seconds=0.2)
    pipeline.send(chunk(COPY))
    paused = pipeline.events("queue_paused")[0]
    assert (paused["level"], paused["failure"]) == ("error", failure)
    pipeline.model.handler = answer_well
    pipeline.send(*(chunk(COPY) for _ in range(20)))
    assert {record["status"] for record in pipeline.wait("chunk", 21)} == {"accepted"}
    first, second, *_ = pipeline.model.requests
    assert second.time - first.time >= 60 * 0.2 / 2


@pytest.mark.parametrize(("status", "others"), [(500, 0), (500, 30), (403, 30), (504, 30)])
def test_an_error_for_one_chunk_alone_ends_that_chunk(pipeline, status, others):
    pipeline.model.handler = lambda r: error(status) if "Cursed" in r.text else chat(GOOD)
    pipeline.start()
    cursed = chunk(COPY, source=f"{SOURCE} Cursed.")
    pipeline.send(cursed, *(chunk(COPY) for _ in range(others)))
    records = pipeline.wait("chunk", others + 1)
    [failed] = [record for record in records if record["status"] == "failed"]
    assert (failed["document_id"], failed["reason"]) == (cursed["document_id"], "modelFailed")
    assert failed["attempts"][-1]["findings"][0]["measured"] == status


def test_a_500_for_everyone_ends_no_chunk(pipeline):
    pipeline.model.handler = in_turn(error(500))
    pipeline.start(backoff_seconds=0.005)
    pipeline.send(chunk(COPY), chunk(COPY))
    until(lambda: len(pipeline.model.requests) > 30)
    pipeline.model.handler = answer_well
    assert [story(record) for record in pipeline.wait("chunk", 2)] == [WAITED] * 2


def test_when_the_outage_outlasts_the_setting_every_waiting_chunk_fails(pipeline):
    pipeline.model.handler = in_turn(error(503))
    pipeline.start(outage_seconds=2)
    pipeline.send(*(chunk(COPY) for _ in range(200)))
    records = pipeline.wait("chunk", 200)
    assert time.monotonic() - pipeline.model.requests[0].time >= 2
    assert {(r["status"], r["reason"], r["cause"]) for r in records} == {
        ("failed", "modelFailed", "outage")
    }
    assert all(story(record) == WAITED[:2] for record in records)
    calls = sum(record["attempts"][1]["count"] for record in records)
    assert calls == len(pipeline.model.requests) < 40


def test_time_in_which_no_worker_ran_is_no_outage(pipeline):
    pipeline.model.handler = in_turn(error(503))
    stopped = pipeline.start()
    pipeline.send(*(chunk(COPY) for _ in range(50)))
    pipeline.events("breaker_opened")
    stopped.stop()
    time.sleep(7)
    pipeline.model.handler = in_turn(chat(GOOD, delay=1), chat(GOOD))
    pipeline.start(outage_seconds=7)
    assert {record["status"] for record in pipeline.wait("chunk", 50)} == {"accepted"}


def pairs(count):
    return [chunk(document_id=n // 2, chunk_index=n % 2, chunk_count=2) for n in range(2 * count)]


def test_documents_wait_out_a_hiccup_for_their_titles(pipeline):
    busy = error(429, headers={"Retry-After": 1})
    pipeline.model.handler = in_turn(busy, chat({"title": "Pier works"}, delay=0.2))
    pipeline.start()
    pipeline.send(*pairs(20))
    assert {record["title"] for record in pipeline.wait("document", 20)} == {"Pier works"}


def test_documents_do_not_wait_out_an_outage(pipeline):
    pipeline.model.handler = in_turn(error(503))
    pipeline.start(backoff_seconds=0.5)
    pipeline.send(*pairs(60))
    records = pipeline.wait("document", 60)
    assert {(record["status"], record["title"]) for record in records} == {("complete", None)}
    assert len(pipeline.model.requests) < 30
