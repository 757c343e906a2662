"""A nightly batch: `wait` and `cancel`."""

import json
import threading

from sumgate.store.keys import run_name
from support.operating import background, outcome, refusal, rows, text
from support.pipeline import Pipeline, answer_well
from support.scripted import error
from support.servers import RedisServer, until
from support.texts import COPY, GOOD, KOREAN, NO_LANGUAGE, chunk


def test_an_unknown_run_is_not_a_finished_one(pipeline):
    pipeline.send(chunk(run_id="another"))
    assert 'no run "typo"' in refusal(pipeline, "wait", "--run", "typo")
    assert 'no run "typo"' in refusal(pipeline, "cancel", "--run", "typo")
    [run] = rows(pipeline, "wait", "--run", "typo", "--expect", 1, "--timeout", 0, status=3)
    assert run["state"] == "unknown"
    assert not pipeline.redis.keys(pipeline.key("run:*"))


def test_wait_goes_on_while_its_own_messages_are_unread_and_no_longer(pipeline):
    worker = pipeline.start()
    pipeline.finish(chunk(run_id="7"))
    worker.stop()
    others = [chunk(run_id="other") for _ in range(450)]
    pipeline.send(*others)
    pipeline.redis.rpush(pipeline.key("inbox"), *map(json.dumps, others))
    now = ("wait", "--run", 7, "--timeout", 0)
    assert rows(pipeline, *now)[0]["state"] == "finished"

    pipeline.redis.lpush(pipeline.key("inbox"), json.dumps(chunk(run_id=7)))
    assert rows(pipeline, *now, status=3)[0]["state"] == "running"
    pipeline.send(chunk(COPY, run_id=7))
    with background(pipeline, "wait", "--run", 7, "--json") as waiting:
        assert "no worker is alive" in waiting.stderr.readline()
        pipeline.start()
        status, run = outcome(waiting)
    assert (status, run["chunks"]["accepted"], run["documents"]["complete"]) == (0, 3, 3)


def test_the_expected_count_takes_dead_letters_but_not_duplicates(running):
    first = chunk(run_id="counted")
    running.send(first, first, first)
    running.events("message_duplicate", 2, first["document_id"])
    with background(running, "wait", "--run", "counted", "--expect", 3, "--json") as waiting:
        assert "1 accepted; 3 expected" in waiting.stderr.readline()
        running.send(chunk(run_id="counted"), chunk(run_id="counted", source=None))
        status, run = outcome(waiting)
    assert (status, run["chunks"]["accepted"]) == (1, 2)
    assert (run["dead_letters"], run["duplicates"]) == (1, 2)


def test_a_held_chunk_sets_the_exit_status(running):
    running.send(chunk(NO_LANGUAGE, run_id="held"))
    assert "1 held" in text(running, "wait", "--run", "held", status=1)


def test_wait_outlives_a_restart_of_redis(tmp_path):
    durable = RedisServer(tmp_path, "--appendonly", "yes", "--appendfsync", "always")
    with durable as server, Pipeline(server, tmp_path) as pipeline:
        pipeline.send(chunk(run_id="r"))
        with background(pipeline, "wait", "--run", "r", "--json") as waiting:
            waiting.stderr.readline()
            server.kill()
            assert "cannot reach Redis" in waiting.stderr.readline()
            server.start()
            pipeline.start()
            assert outcome(waiting)[0] == 0


def test_cancel_ends_a_run_whose_queues_are_held_and_leaves_the_others(pipeline):
    pipeline.start(max_tokens_per_day=1)
    pipeline.finish(chunk(COPY))

    def of(document, answers, count):
        place = {"run_id": "bad", "document_id": document, "chunk_count": count}
        return [chunk(answer, chunk_index=n, **place) for n, answer in enumerate(answers)]

    singles = [chunk(COPY, run_id="bad") for _ in range(250)]
    pipeline.send(*singles, *of("mixed", [GOOD, KOREAN], 2), *of("untitled", [GOOD, GOOD], 2))
    pipeline.send(*of("short", [GOOD], 3), chunk(COPY, run_id="good"), chunk(COPY))
    pipeline.idle()
    assert rows(pipeline, "cancel", "--run", "bad") == [
        {"run_id": "bad", "chunks": 251, "documents": 3, "unread": False}
    ]
    [run] = rows(pipeline, "wait", "--run", "bad", "--expect", 999, "--timeout", 0, status=1)
    assert (run["cancelled"], run["chunks"]["failed"], run["chunks"]["accepted"]) == (True, 251, 4)
    assert {r["cause"] for r in pipeline.records("chunk") if r["status"] == "failed"} == {
        "cancelled"
    }
    missing = {
        name: [record["missing"] for record in pipeline.records("document", name)]
        for name in ("mixed", "untitled", "short")
    }
    assert missing == {"mixed": [[1]], "untitled": [[]], "short": [[1, 2]]}
    assert pipeline.redis.zcard(pipeline.key("due:regenerate")) == 2
    assert pipeline.redis.ttl(pipeline.key(f"run:{run_name('bad')}")) > 0
    assert len(pipeline.model.requests) == 1


def test_a_run_can_be_cancelled_before_it_is_read_and_only_a_retry_by_name_takes_it_up(pipeline):
    pipeline.send(chunk(COPY, run_id="early"), chunk(run_id="early"))
    assert rows(pipeline, "cancel", "--run", "early")[0]["unread"]
    assert pipeline.redis.ttl(pipeline.key(f"run:{run_name('early')}")) > 0
    pipeline.start()
    assert {record["cause"] for record in pipeline.wait("chunk", 2)} == {None, "cancelled"}

    assert [row["skipped"] for row in rows(pipeline, "retry", "--all")] == [True]
    assert "run early, skipped" in text(pipeline, "retry", "--dry-run")
    assert "would lift" in text(pipeline, "retry", "--run", "early", "--dry-run")
    assert rows(pipeline, "wait", "--run", "early", status=1)[0]["cancelled"]
    assert pipeline.model.requests == []
    rows(pipeline, "retry", "--run", "early")
    assert rows(pipeline, "wait", "--run", "early")[0]["chunks"]["accepted"] == 2


def test_cancel_fences_out_a_call_in_flight(running):
    answer = threading.Event()
    running.model.handler = lambda request: answer.wait(60) and answer_well(request)
    sent = chunk(COPY, run_id="flying")
    running.send(sent)
    until(lambda: running.model.requests)
    rows(running, "cancel", "--run", "flying")
    answer.set()
    running.events("job_overtaken", 1, sent["document_id"])
    assert [r["cause"] for r in running.records("chunk", sent["document_id"])] == ["cancelled"]


def test_cancel_ends_the_waits_for_a_producer_and_for_a_server_that_is_down(pipeline):
    pipeline.model.handler = lambda request: error(401)
    pipeline.start(generator="producer", backoff_seconds=60)
    pipeline.send(chunk(COPY, run_id="r"), chunk(KOREAN, run_id="r"))
    pipeline.events("queue_paused")
    until(lambda: pipeline.entries("regenerate"))
    assert rows(pipeline, "cancel", "--run", "r")[0]["chunks"] == 2
    [status] = rows(pipeline, "status")
    assert (status["backlog"], status["waiting_for_producers"]) == (0, 0)
    assert not pipeline.redis.keys(pipeline.key("waiting:*"))


def test_wait_gives_no_count_before_a_chunk_has_been_read(pipeline):
    pipeline.send(chunk(run_id="early"))
    for run, options in ("early", []), ("absent", ["--expect", 5]):
        with background(pipeline, "wait", "--run", run, *options) as waiting:
            said = waiting.stderr.readline()
            waiting.kill()
        assert "chunks: none" in said
        assert ("5 expected" in said) == bool(options)
