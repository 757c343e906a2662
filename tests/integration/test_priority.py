"""Priority, shown by the order of records and calls. With one call at a time, order is exact."""

import json
import re
from contextlib import contextmanager

import pytest

from sumgate import Client
from sumgate.errors import BacklogFull, InvalidChunk
from sumgate.settings.load import load_settings
from sumgate.store.database import PAGE_ENTRIES
from sumgate.store.store import Store
from support.monitoring import exporter_of
from support.operating import keys_holding, rows, text
from support.pipeline import OnHold, Pipeline, answer_well, in_turn, story
from support.scripted import chat, error, translated
from support.servers import LEASE, until
from support.texts import COPY, GOOD, KOREAN, TO_ENGLISH, chunk


@pytest.fixture(scope="module")
def _single_file(redis_server, tmp_path_factory):
    with Pipeline(redis_server, tmp_path_factory.mktemp("priority")) as shared:
        shared.start("--processes", "1", max_concurrent_calls=1)
        shared.events("worker_started", 2)
        yield shared


@pytest.fixture
def single_file(_single_file):
    """One judge, and one call at a time."""
    _single_file.redis.delete(_single_file.key("out"), _single_file.key("turns"))
    _single_file.model.requests.clear()
    _single_file.model.handler = lambda r: (
        translated(r, TO_ENGLISH.get) if r.kind == "translation" else answer_well(r)
    )
    return _single_file


@contextmanager
def paused(pipeline, *queues):
    pipeline.redis.hset(pipeline.key("paused"), mapping=dict.fromkeys(queues, 1))
    try:
        yield
    finally:
        pipeline.redis.hdel(pipeline.key("paused"), *queues)


def client_of(pipeline, **options):
    return Client(pipeline.server.url, namespace=pipeline.settings["namespace"], **options)


def add(pipeline, priority, *messages):
    """As a producer without the client does. The messages state no priority."""
    pipeline.send(*messages, to="in" if priority == "normal" else f"in:{priority}")


def several(priority, count, answer=COPY):
    return [chunk(answer, document_id=f"{priority} {chunk()['document_id']}") for _ in range(count)]


def judged(pipeline):
    until(
        lambda: not any(pipeline.redis.xlen(pipeline.key(s)) for s in ("in", "in:high", "in:low"))
    )


def order(pipeline, count):
    return [record["document_id"].split()[0] for record in pipeline.wait("document", count)]


def test_judges_read_high_then_normal_then_low(single_file):
    with paused(single_file, "judge"):
        for priority in ("low", "normal", "high"):
            add(single_file, priority, *several(priority, 3, GOOD))
    assert order(single_file, 9) == ["high"] * 3 + ["normal"] * 3 + ["low"] * 3


def test_low_input_has_the_tenth_batch(pipeline):
    add(pipeline, "low", chunk())
    add(pipeline, "high", *[{}] * 10 * PAGE_ENTRIES)
    # With no worker, since a judge that is slow cuts its batch short.
    intake = Store(load_settings(**pipeline.settings)).intake
    assert [intake.take()[0].priority for _ in range(11)] == ["high"] * 9 + ["low", "high"]


def test_each_lower_priority_has_a_tenth_of_the_calls(single_file):
    with paused(single_file, "regenerate"):
        for priority, count in (("low", 6), ("normal", 6), ("high", 33)):
            add(single_file, priority, *several(priority, count))
        judged(single_file)
    calls = order(single_file, 45)
    assert calls[:9] == ["high"] * 9
    assert (calls[:33].count("low"), calls[:33].count("normal")) == (3, 3)


def test_a_high_document_waits_for_one_call_through_all_its_steps(single_file):
    answer, first = single_file.model.handler, OnHold(chat(GOOD))
    single_file.model.handler = lambda r: first(r) if r.kind == "summary" else answer(r)
    add(single_file, "low", *several("low", 8))
    until(lambda: single_file.model.requests)
    document = {"document_id": "high", "chunk_count": 2}
    add(single_file, "high", chunk(COPY, **document), chunk(KOREAN, chunk_index=1, **document))
    judged(single_file)
    first.release()

    assert order(single_file, 9) == ["low", "high"] + ["low"] * 7
    kinds = [request.kind for request in single_file.model.requests]
    assert (sorted(kinds[1:3]), kinds[3]) == (["summary", "translation"], "title")


def test_low_work_has_its_tenth_beside_high_work_of_another_queue(single_file):
    with paused(single_file, "regenerate", "translate"):
        add(single_file, "low", *several("low", 2))
        add(single_file, "high", *several("high", 20, KOREAN))
        judged(single_file)
    assert [at for at, name in enumerate(order(single_file, 22)) if name == "low"] == [9, 19]


def test_high_work_that_nobody_may_take_holds_up_nothing(single_file):
    with paused(single_file, "translate"):
        add(single_file, "high", *several("high", 1, KOREAN))
        judged(single_file)
        add(single_file, "low", *several("low", 1))
        assert order(single_file, 1) == ["low"]
    assert order(single_file, 2) == ["low", "high"]


def test_high_work_that_no_worker_consumes_holds_up_nothing(pipeline):
    add(pipeline, "high", *several("high", 1, KOREAN))
    add(pipeline, "low", *several("low", 1))
    pipeline.start("--queues", "judge,regenerate", max_concurrent_calls=1)
    assert order(pipeline, 1) == ["low"]


def test_the_field_holds_on_any_way_in(single_file):
    with paused(single_file, "regenerate"), client_of(single_file) as client:
        add(single_file, "high", several("low", 1)[0] | {"priority": "low"})
        add(single_file, "normal", *several("normal", 1))
        sent, pushed, submitted = (m | {"priority": "high"} for m in several("high", 3))
        judged(single_file)
        with paused(single_file, "judge"):
            single_file.send(sent)
            single_file.redis.rpush(single_file.key("inbox"), json.dumps(pushed))
            client.submit(submitted)
            until(lambda: single_file.redis.xlen(single_file.key("in:high")) == 2)
        judged(single_file)
    assert order(single_file, 5) == ["high"] * 3 + ["normal", "low"]


def test_a_document_has_the_highest_priority_of_its_chunks(single_file):
    document = {"document_id": "mixed", "chunk_count": 3}
    with paused(single_file, "regenerate", "finalize"):
        add(single_file, "normal", *several("normal", 1))
        for index, priority in enumerate(("low", "high", "low")):
            add(single_file, priority, chunk(chunk_index=index, **document))
            judged(single_file)
        assert rows(single_file, "status")[0]["priorities"]["high"]["backlog"] == 1
    assert order(single_file, 2) == ["mixed", "normal"]


def test_a_wrong_priority_is_named(single_file):
    with client_of(single_file) as client, pytest.raises(InvalidChunk, match=r"priority: .*'low'"):
        client.submit(chunk(priority="urgent"))
    add(single_file, "low", chunk(priority=1))
    [letter] = single_file.dead(1)
    assert letter[b"error"].startswith(b"priority:")
    assert json.loads(letter[b"data"])["priority"] == 1


def test_a_lane_that_is_no_stream_is_named_and_stops_no_other(pipeline):
    pipeline.redis.rpush(pipeline.key("in:high"), json.dumps(chunk()))
    pipeline.start()
    assert pipeline.finish(chunk())["status"] == "accepted"
    errors = {line["error"] for line in pipeline.events("redis_unavailable")}
    assert ["in:high is a list" in error for error in errors] == [True]


def test_a_full_backlog_of_low_work_does_not_stop_the_client_sending_other_work(pipeline):
    with client_of(pipeline, max_backlog=2, wait=0) as client:
        for priority in ("low", "normal", "high"):
            client.submit_raw(json.dumps(chunk(priority=priority)).encode() for _ in range(2))
            with pytest.raises(BacklogFull):
                client.submit(chunk(priority=priority))


def test_status_and_metrics_give_each_prioritys_oldest_wait(single_file):
    single_file.model.handler = call = OnHold(chat(GOOD))
    add(single_file, "low", *several("low", 3))
    until(lambda: single_file.model.requests)
    report = text(single_file, "status")
    add(single_file, "high", *several("high", 1))
    waits = rows(single_file, "status")[0]["priorities"]
    with exporter_of(single_file) as exporter:
        metrics = exporter.text()
    call.release()

    assert report.startswith("A backlog of 3") and "Nothing holds up" not in report
    assert [waits[name]["backlog"] for name in ("high", "normal", "low")] == [1, 0, 3]
    assert waits["low"]["oldest_seconds"] > waits["high"]["oldest_seconds"] > 0
    assert re.search(r'sumgate_priority_oldest_seconds{.*priority="low"', metrics)
    order(single_file, 4)
    assert text(single_file, "status").startswith("Nothing holds up")


def test_wait_cancel_and_forget_reach_every_lane(single_file):
    with paused(single_file, "regenerate"):
        add(single_file, "low", chunk(COPY, run_id="r"), chunk(COPY, document_id="secret"))
        judged(single_file)
        with paused(single_file, "judge"):
            add(single_file, "high", chunk(document_id="secret"), chunk(run_id="unread"))
            [run] = rows(single_file, "wait", "--run", "unread", "--timeout", 0, status=3)
            [forgotten] = rows(single_file, "forget", "secret")
        assert rows(single_file, "cancel", "--run", "r")[0]["chunks"] == 1
    assert (run["state"], forgotten["unread"], forgotten["chunks"]) == ("running", 1, 1)
    assert "in" not in keys_holding(single_file, "secret")
    assert single_file.redis.keys(single_file.key("due:*")) == []


def test_a_killed_workers_calls_and_batches_are_taken_up_in_their_lanes(pipeline):
    pipeline.model.handler = OnHold(chat(GOOD))
    doomed = pipeline.start(lease_seconds=LEASE)
    add(pipeline, "high", chunk(COPY, document_id="call"))
    until(lambda: pipeline.model.requests)
    doomed.kill()
    # What a judge holds when it dies. The same id is in another lane too.
    for lane in ("in:low", "in:high"):
        stream = pipeline.key(lane)
        pipeline.redis.xadd(stream, {"data": json.dumps(chunk(document_id=lane))}, id=f"{2**42}-0")
    pipeline.redis.xgroup_create(pipeline.key("in:low"), "judges", "0")
    pipeline.redis.xreadgroup("judges", "judges", {pipeline.key("in:low"): ">"})
    pipeline.start(lease_seconds=LEASE)

    assert sorted(order(pipeline, 3)) == ["call", "in:high", "in:low"]
    assert len(story(pipeline.records("chunk", "call")[0])) == 2
    judged(pipeline)


def test_an_outage_ends_the_chunks_of_every_lane(pipeline):
    pipeline.model.handler = in_turn(error(503))
    for priority in ("low", "high"):
        add(pipeline, priority, *several(priority, 4))
    pipeline.start(outage_seconds=1)
    assert {record["cause"] for record in pipeline.wait("chunk", 8)} == {"outage"}
    assert pipeline.redis.keys(pipeline.key("waiting:*")) == []


def test_a_producers_answer_returns_to_its_lane(pipeline):
    pipeline.start(generator="producer")
    add(pipeline, "high", chunk(COPY))
    with client_of(pipeline) as client:
        asked = next(client.requests())
        with paused(pipeline, "judge"):
            client.answer(asked, output=GOOD)
            assert pipeline.redis.xlen(pipeline.key("in:high")) == 1
    assert pipeline.wait("chunk")[0]["status"] == "accepted"
