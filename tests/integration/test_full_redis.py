"""A full Redis refuses new work, and nothing else."""

import json
import re

import pytest
import redis

from sumgate import Client
from sumgate.errors import StoreFull
from support.monitoring import metric
from support.operating import refusal, rows, text
from support.pipeline import Pipeline
from support.servers import RedisServer, until
from support.texts import COPY, GOOD, chunk

MB = 2**20


@pytest.fixture
def small(tmp_path):
    with RedisServer(tmp_path) as server, Pipeline(server, tmp_path) as pipeline:
        yield pipeline


def used(pipeline):
    return pipeline.redis.info("memory")["used_memory"]


def test_a_worker_that_starts_on_a_full_redis_finishes_everything(small):
    small.send(
        b"unreadable",
        chunk(COPY),
        *(chunk(document_id="d", chunk_index=n, chunk_count=2) for n in (0, 1)),
    )
    small.redis.rpush(small.key("inbox"), json.dumps(chunk()))
    small.redis.xgroup_create(small.key("dead"), "app", "0", mkstream=True)
    small.redis.config_set("maxmemory", 1)
    with pytest.raises(redis.OutOfMemoryError):
        small.send(chunk())
    text(small, "pause", "translate")
    worker = small.start()
    small.wait("document", 3)
    small.events("document_finished", 3)
    small.dead(1)
    assert small.redis.xreadgroup("app", "one", {small.key("dead"): ">"}, noack=True)

    assert len(text(small, "results", "--group", "app").splitlines()) == 7
    until(lambda: small.redis.xlen(small.key("out")) == 0)
    text(small, "resume", "translate")
    until(lambda: metric(small, "workers") == 2)
    [problem] = rows(small, "status")[0]["problems"]
    assert "out of memory" in problem
    assert "out of memory" in text(small, "health")
    assert "fail  redis: " in text(small, "doctor", status=1)
    assert metric(small, "redis_outage", cause="full") == 1
    (small.folder / "one.jsonl").write_text(json.dumps(chunk()))
    assert "raise maxmemory" in refusal(small, "submit", "one.jsonl")

    assert len(small.entries("dead")) == 1, "only results go early: `wait` needs dead letters"
    assert worker.stop() == 0
    assert worker.lines("redis_full")
    troubles = ("pool_restarted", "redis_unavailable", "library_log", "internal_error")
    assert [line for name in troubles for line in worker.lines(name)] == []


def test_a_producers_answer_is_not_new_work(small):
    small.start(generator="producer")
    with Client(small.server.url, namespace=small.settings["namespace"]) as client:
        client.submit(chunk(COPY))
        small.redis.config_set("maxmemory", 1)
        with pytest.raises(StoreFull):
            client.submit(chunk())
        client.answer(next(client.requests()), output=GOOD)
        assert client.wait(small.wait("chunk")[0]["document_id"]).status == "complete"


def test_there_are_warnings_before_it_is_full(small):
    small.redis.setrange("ballast", 20 * MB, "x")
    small.redis.config_set("maxmemory", int(used(small) / 0.82))
    small.start("--queues=judge")
    assert small.events("redis_nearly_full")[0]["level"] == "warning"
    assert "nearly full" in rows(small, "status")[0]["problems"][0]
    assert "nearly full" in text(small, "health")
    assert "warn  memory: " in small.command("doctor").stdout
    share = metric(small, "redis_memory_bytes") / metric(small, "redis_memory_limit_bytes")
    assert 0.8 < share < 1
    assert metric(small, "redis_outage", cause="full") == 0


def test_doctor_says_how_much_of_its_memory_redis_uses(small):
    small.redis.config_set("maxmemory", 100 * MB)
    [memory] = (row for row in rows(small, "doctor") if row["check"] == "memory")
    assert memory["status"] == "ok"
    assert re.fullmatch(r"[\d.]+ MB of 100.0 MB \(maxmemory\)", memory["found"])
