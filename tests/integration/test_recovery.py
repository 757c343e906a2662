"""Workers and Redis die, freeze, fill up and stop. Nothing is lost and nothing is doubled."""

import json
import signal
import time

import psutil
import pytest
from structlog.testing import capture_logs

from sumgate.errors import StoreError
from sumgate.policy import admission
from sumgate.profiles import Profiles
from sumgate.runtime.judging import Judge
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.events import committed_events
from support.pipeline import OnHold, story
from support.scripted import chat
from support.servers import LEASE, PATIENCE, until
from support.texts import COPY, GOOD, chunk

MENDED = [("submitted", "copiedSource"), ("generated", None)]


def in_a_call(pipeline, **settings):
    """A worker whose call lasts until the test releases it. Later calls are answered at once."""
    pipeline.model.handler = OnHold(chat(GOOD))
    worker = pipeline.start(model_timeout_seconds=600, **settings)
    pipeline.send(chunk(COPY))
    until(lambda: pipeline.model.requests)
    return worker


def test_a_dead_workers_call_is_made_again(pipeline):
    in_a_call(pipeline, lease_seconds=LEASE).kill()
    pipeline.start()
    assert [story(record) for record in pipeline.wait("chunk")] == [MENDED]


def test_a_dead_judges_batch_is_taken_over(pipeline):
    pipeline.send(*(chunk() for _ in range(50)))
    pipeline.redis.xgroup_create(pipeline.key("in"), "judges", "0")
    pipeline.redis.xreadgroup("judges", "judges", {pipeline.key("in"): ">"})
    pipeline.start(lease_seconds=LEASE)
    pipeline.idle()
    assert len(pipeline.records("chunk")) == 50


def test_a_call_that_outlasts_the_lease_is_not_made_twice(pipeline):
    in_a_call(pipeline, lease_seconds=LEASE)
    pipeline.start(lease_seconds=LEASE)
    pipeline.events("worker_started", 4)
    time.sleep(2 * LEASE)
    pipeline.model.handler.release()
    assert story(pipeline.wait("chunk")[0]) == MENDED
    assert len(pipeline.model.requests) == 1


def test_a_worker_that_wakes_after_its_lease_commits_nothing(pipeline):
    frozen = in_a_call(pipeline, lease_seconds=LEASE)
    frozen.signal_all(signal.SIGSTOP)
    pipeline.model.handler.release()
    pipeline.start()
    pipeline.wait("chunk")
    frozen.signal_all(signal.SIGCONT)
    until(lambda: frozen.lines("job_overtaken"))
    assert [story(record) for record in pipeline.records("chunk")] == [MENDED]


def test_a_job_that_keeps_killing_its_worker_ends(pipeline):
    (pipeline.folder / "deadly.py").write_text(
        "import os\n"
        "class Model:\n"
        "    def __init__(self, settings): pass\n"
        "    def generate(self, request): os.kill(os.getpid(), 9)\n"
    )
    celery = ("-A", "sumgate_tasks.app", "worker", "--concurrency=2")
    pipeline.start(*celery, command=["celery"], generator="deadly:Model", lease_seconds=1)
    record = pipeline.finish(chunk(COPY))
    assert (record["status"], record["cause"]) == ("failed", "crashed")


def test_a_back_end_that_hangs_does_not_keep_its_pool(pipeline):
    (pipeline.folder / "stuck.py").write_text(
        "import pathlib, time\n"
        "from sumgate.models.calls import ChatReply\n"
        "class Model:\n"
        "    def __init__(self, settings): pass\n"
        "    def generate(self, request):\n"
        "        if not (once := pathlib.Path('hung')).exists():\n"
        "            once.touch()\n"
        "            time.sleep(1000)\n"
        f"        return ChatReply({json.dumps(GOOD)!r})\n"
    )
    limits = {"model_timeout_seconds": 0.5, "judge_timeout_seconds": 4, "lease_seconds": LEASE}
    worker = pipeline.start(generator="stuck:Model", **limits)
    assert story(pipeline.finish(chunk(COPY))) == MENDED
    assert len(worker.lines("call_hung")) == len(worker.lines("pool_restarted")) == 1


def test_a_commit_that_redis_refuses_is_not_held_against_the_message(fragile):
    store = Store(Settings(**fragile.settings | {"lease_seconds": 1}))
    fragile.send(chunk())
    for _ in range(5):
        entries = until(store.intake.take)
        fragile.redis.set(fragile.key("dead"), "no stream")
        with pytest.raises(StoreError):
            Judge(store, Profiles(store.settings)).judge_batch(entries)
        fragile.redis.delete(fragile.key("dead"))
    Judge(store, Profiles(store.settings)).judge_batch(until(store.intake.take))
    assert [record["status"] for record in fragile.records("chunk")] == ["accepted"]


def test_an_inbox_of_the_wrong_type_is_named_and_stops_nothing_else(pipeline):
    pipeline.redis.xadd(pipeline.key("inbox"), {"data": "{}"})
    pipeline.start(document_timeout_seconds=0.2)
    pipeline.send(chunk(chunk_count=2))
    assert pipeline.wait("document")[0]["missing"] == [1]
    assert pipeline.key("inbox") in pipeline.events("redis_unavailable")[0]["error"]
    assert pipeline.command("status").returncode == 0
    # It may hold the document's text, so `forget` must not claim to be done.
    assert "inbox is a stream, not a list" in pipeline.command("forget", "any").stderr


def test_flushing_celerys_queues_loses_nothing(pipeline):
    pipeline.start()
    pipeline.finish(chunk())
    pipeline.send(*(chunk(COPY) for _ in range(200)))

    def flush():
        for key in pipeline.redis.keys(pipeline.key("celery:*")):
            pipeline.redis.delete(key)
        return pipeline.redis.xlen(pipeline.key("out")) >= 2 * 201

    until(flush, pause=0.001)
    assert len({record["document_id"] for record in pipeline.records("chunk")}) == 201


def test_a_pool_that_dies_is_started_again(pipeline):
    worker = pipeline.start()
    pipeline.finish(chunk(COPY))
    for started in pipeline.events("worker_started", 2):
        psutil.Process(started["pid"]).kill()
    assert story(pipeline.finish(chunk(COPY))) == MENDED
    assert len(worker.lines("pool_restarted")) == 2


def test_an_answer_waits_for_a_redis_that_is_restarting(fragile):
    worker = in_a_call(fragile, lease_seconds=600)
    fragile.server.kill()
    fragile.model.handler.release()
    until(lambda: worker.lines("redis_unavailable"))
    time.sleep(1.5)
    fragile.server.start()
    assert story(fragile.wait("chunk")[0]) == MENDED
    assert len(fragile.model.requests) == 1
    assert story(fragile.finish(chunk(COPY))) == MENDED


def test_a_worker_goes_on_after_redis_has_lost_everything(fragile):
    fragile.start()
    fragile.finish(chunk())
    fragile.redis.flushall()
    fragile.redis.script_flush()
    record = fragile.finish(chunk(COPY))
    assert fragile.events("chunk_finished", 1, record["document_id"])


def test_a_redis_that_refuses_writes_commits_nothing_by_halves_and_work_resumes(fragile):
    worker = fragile.start(lease_seconds=2)
    fragile.finish(chunk())
    messages = [chunk(COPY if n % 10 == 0 else GOOD) for n in range(600)]
    fragile.send(*messages[:400])
    until(lambda: fragile.redis.xlen(fragile.key("out")) > 2, pause=0.001)
    # In one transaction, so that work is left however quick the worker is.
    with fragile.redis.pipeline() as together:
        for message in messages[400:]:
            together.xadd(fragile.key("in"), {"data": json.dumps(message)})
        together.config_set("min-replicas-to-write", 1).execute()
    until(lambda: any("NOREPLICAS" in line["error"] for line in worker.lines("redis_unavailable")))
    left = fragile.redis.xlen(fragile.key("in"))
    assert left > 0
    assert len(fragile.redis.keys(fragile.key("doc:*"))) == 601 - left
    assert len(fragile.records("chunk")) == len(fragile.records("document"))
    # Longer than a message may be tried for, which must not count against it.
    time.sleep(5 * 2)
    fragile.redis.config_set("min-replicas-to-write", 0)
    until(lambda: fragile.redis.xlen(fragile.key("out")) == 2 * 601)
    assert len({record["document_id"] for record in fragile.records("chunk")}) == 601
    assert fragile.entries("dead") == []


def test_an_output_key_of_the_wrong_type_stops_intake_and_is_named(pipeline):
    pipeline.redis.set(pipeline.key("out"), "mine")
    pipeline.start()
    pipeline.send(chunk())
    assert pipeline.key("out") in pipeline.events("redis_unavailable")[0]["error"]
    pipeline.redis.delete(pipeline.key("out"))
    assert pipeline.wait("chunk")[0]["status"] == "accepted"


def test_sigterm_lets_a_call_finish_and_ships_its_events(pipeline):
    worker = in_a_call(pipeline, shutdown_seconds=PATIENCE)
    family = worker.family()
    worker.process.terminate()
    pipeline.events("worker_stopping", 2)
    pipeline.model.handler.release()
    assert worker.process.wait(PATIENCE) == 0
    assert [story(record) for record in pipeline.records("chunk")] == [MENDED]
    assert worker.lines("chunk_finished")
    assert [process for process in family if process.is_running()] == []


def test_sigterm_hands_back_a_call_that_takes_too_long(pipeline):
    worker = in_a_call(pipeline, shutdown_seconds=1, lease_seconds=600)
    assert worker.stop() == 0
    assert sum(line["handed_back"] for line in worker.lines("worker_stopped")) == 1
    pipeline.start(max_concurrent_calls=1)
    assert story(pipeline.wait("chunk")[0]) == MENDED


def test_the_pools_end_when_the_supervisor_is_killed(pipeline):
    worker = pipeline.start()
    pipeline.finish(chunk(COPY))
    worker.process.kill()
    assert len(pipeline.events("worker_stopped", 2)) == 2


def test_a_batch_of_which_a_part_is_settled_commits_the_rest_with_only_their_events(pipeline):
    store = Store(Settings(**pipeline.settings))
    judge = Judge(store, Profiles(store.settings))
    pipeline.send(*(chunk(document_id=name) for name in "abc"))
    entries = store.intake.take()
    judge.judge_batch(entries[1:2])
    judge.judge_batch(entries)
    assert [record["document_id"] for record in pipeline.records("chunk")] == ["b", "a", "c"]
    assert [event["document_id"] for event in committed_events(pipeline)] == list("bbbaaaccc")
    assert pipeline.redis.hget(pipeline.key("counts"), "chunks|accepted") == b"3"


def test_a_message_that_meets_a_bug_does_not_make_its_successor_a_duplicate(pipeline, monkeypatch):
    examine = admission.examine
    monkeypatch.setattr(
        admission, "examine", lambda it, *more: 1 / 0 if it.model else examine(it, *more)
    )
    store, message = Store(Settings(**pipeline.settings)), chunk()
    pipeline.send(message | {"model": "fatal"}, message)
    with capture_logs() as lines:
        Judge(store, Profiles(store.settings)).judge_batch(store.intake.take())
    assert [line["event"] for line in lines] == ["internal_error"]
    assert [b"ZeroDivisionError" in it[b"error"] for it in pipeline.entries("dead")] == [True]
    assert [record["status"] for record in pipeline.records("chunk")] == ["accepted"]


def test_a_normal_lane_that_is_no_stream_stops_no_other(pipeline):
    pipeline.redis.rpush(pipeline.key("in"), "misplaced")
    pipeline.send(chunk(), to="in:high")
    assert [it.priority for it in Store(Settings(**pipeline.settings)).intake.take()] == ["high"]
