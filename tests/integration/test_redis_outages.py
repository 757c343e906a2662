"""A Redis that answers but refuses is an outage: workers wait, and the commands name it."""

import os
import signal
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import redis

from sumgate import Client
from sumgate.errors import RedisOutage, StoreUnavailable
from sumgate.operations.diagnosis import examine
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.monitoring import metric
from support.operating import text
from support.pipeline import OnHold, Pipeline
from support.scripted import chat
from support.servers import PATIENCE, RedisServer, until
from support.texts import COPY, GOOD, chunk


@contextmanager
def read_only(server):
    # A master that never answers.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server.redis.execute_command("REPLICAOF", *silent.getsockname())
        yield
        server.redis.execute_command("REPLICAOF", "NO", "ONE")


@contextmanager
def master_down(server):
    server.redis.config_set("replica-serve-stale-data", "no")
    with read_only(server):
        yield
    server.redis.config_set("replica-serve-stale-data", "yes")


@contextmanager
def busy(server):
    server.redis.config_set("lua-time-limit", 500)
    spinning = redis.Connection("127.0.0.1", server.port, protocol=2)
    spinning.send_command("EVAL", "while true do end", 0)
    yield
    server.redis.script_kill()
    with pytest.raises(redis.ResponseError, match="killed"):
        spinning.read_response()
    spinning.disconnect()


@contextmanager
def no_replicas(server):
    server.redis.config_set("min-replicas-to-write", 1)
    yield
    server.redis.config_set("min-replicas-to-write", 0)


@contextmanager
def disk(server):
    # The snapshot cannot take the place of a folder.
    obstacle = Path(server.redis.config_get("dir")["dir"], "dump.rdb")
    obstacle.mkdir()
    server.redis.config_set("save", "86400 1")
    server.redis.bgsave()
    until(lambda: server.redis.info()["rdb_last_bgsave_status"] == "err")
    yield
    obstacle.rmdir()
    server.redis.save()


@pytest.fixture(scope="module")
def refusing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("refusing")
    with RedisServer(folder) as server, Pipeline(server, folder) as pipeline:
        pipeline.start()
        pipeline.finish(chunk(COPY))
        yield pipeline


@pytest.mark.parametrize(
    ("outage", "code"),
    [
        (read_only, "READONLY"),
        (master_down, "MASTERDOWN"),
        (no_replicas, "NOREPLICAS"),
        (busy, "BUSY"),
        (disk, "MISCONF"),
    ],
)
def test_workers_wait_and_the_cause_is_named(refusing, outage, code):
    [worker], cause = refusing.workers, outage.__name__
    with outage(refusing.server):
        until(lambda: any(line["cause"] == cause for line in worker.lines("redis_unavailable")))
        first = next(examine(Settings(**refusing.settings), source=None, target=None))
        assert (first.status, code in first.found) == ("fail", True)
        if outage is read_only:
            status = text(refusing, "status")
            assert (code in status, "no worker is alive" in status) == (True, False)
            assert code in text(refusing, "health", status=1)
        assert metric(refusing, "redis_outage", cause=cause) == 1
    assert refusing.finish(chunk(COPY))["status"] == "accepted"
    assert worker.lines("pool_restarted") == worker.lines("internal_error") == []


def test_a_failing_disk_confirms_nothing_and_loses_no_answer(fragile):
    fragile.model.handler = held = OnHold(chat(GOOD))
    worker = fragile.start()
    fragile.send(chunk(COPY))
    until(lambda: fragile.model.requests)
    with disk(fragile.server), Client(fragile.server.url) as client:
        held.release()
        with pytest.raises(StoreUnavailable, match="MISCONF"):
            client.submit(chunk())
        until(lambda: any(line["cause"] == "disk" for line in worker.lines("redis_unavailable")))
    assert fragile.wait("chunk")[0]["status"] == "accepted"
    assert [request.kind for request in fragile.model.requests].count("summary") == 1


@pytest.mark.skipif("=6.2" in os.environ.get("TEST_REDIS", ""), reason="it cannot load slowly")
def test_a_worker_waits_while_redis_loads(fragile):
    worker = fragile.start()
    fragile.finish(chunk())
    with fragile.redis.pipeline() as together:
        for n in range(3000):
            together.set(f"ballast:{n}", "x" * 1024)
        together.execute()
    fragile.redis.config_set("rdbcompression", "no")
    fragile.redis.save()
    # It stays in its load, answering after every key, until the delay is taken away.
    fragile.server.kill()
    slowly = ("--key-load-delay", "100000", "--loading-process-events-interval-bytes", "1024")
    fragile.server.start("--appendonly", "no", *slowly, wait=False)
    until(lambda: any("LOADING" in line["error"] for line in worker.lines("redis_unavailable")))
    with pytest.raises(StoreUnavailable) as refused:
        Store(Settings(**fragile.settings)).fleet.workers()
    assert refused.value.cause is RedisOutage.LOADING
    fragile.server.kill()
    fragile.server.start()
    assert fragile.finish(chunk(COPY))["status"] == "accepted"
    assert worker.lines("pool_restarted") == []


def test_a_pool_that_keeps_dying_backs_off_and_fails_health(pipeline):
    (pipeline.folder / "deadly.py").write_text("import os\ndef model(settings): os._exit(9)\n")
    worker = pipeline.start(generator="deadly:model")
    assert pipeline.finish(chunk())["status"] == "accepted"
    pauses = [line["after_seconds"] for line in pipeline.events("pool_restarted", 3)]
    assert pauses[:3] == [0, 1, 3]
    until(lambda: metric(pipeline, "workers_failing") == 1)
    assert "calls pool" in text(pipeline, "health", status=1)
    assert "keeps dying" in text(pipeline, "status")
    assert worker.stop() == 0


@pytest.mark.parametrize("second", [signal.SIGINT, signal.SIGQUIT])
def test_a_second_interrupt_hands_back_the_calls_at_once(pipeline, second):
    pipeline.model.handler = OnHold(chat(GOOD))
    worker = pipeline.start(shutdown_seconds=2 * PATIENCE, model_timeout_seconds=600)
    pipeline.send(chunk(COPY))
    until(lambda: pipeline.model.requests)
    [calls] = (line for line in worker.lines("worker_started") if "judge" not in line["queues"])
    worker.signal_all(signal.SIGINT)
    pipeline.events("worker_stopping", 2)
    time.sleep(1.5)  # The second signal must come while Celery waits for the call.
    psutil.Process(calls["pid"]).send_signal(second)
    assert worker.process.wait(PATIENCE) == 0
    assert sum(line["handed_back"] for line in worker.lines("worker_stopped")) == 1
    assert worker.lines("library_log") == []
