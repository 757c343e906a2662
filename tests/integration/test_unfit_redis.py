"""No worker starts on a Redis that can drop confirmed work, and `doctor` says the same."""

import re
from contextlib import contextmanager

import pytest

from support.commands import json_lines
from support.pipeline import Pipeline
from support.servers import RedisServer, until
from support.texts import chunk

DURABLE = ("--appendonly", "yes")
# As on a managed service.
NO_CONFIG = ("--rename-command", "CONFIG", "")


def evicting(policy, limit="1gb"):
    return (*DURABLE, "--maxmemory", limit, "--maxmemory-policy", policy)


@contextmanager
def on_redis(folder, *options):
    # A cluster's node also listens 10,000 ports higher.
    while (server := RedisServer(folder, *options)).port > 55535:
        pass
    with (
        server,
        Pipeline(server, folder, volatile_redis=None, model_url=None, model=None) as pipeline,
    ):
        yield pipeline


def diagnosis(pipeline, **settings):
    lines = json_lines(pipeline.command("doctor", "--json", **settings).stdout)
    [line] = (line for line in lines if line["check"] == "redis")
    return line["status"], line["found"]


def refusal(pipeline, **settings):
    done = pipeline.command("worker", **settings)
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    return line


@pytest.mark.parametrize("options", [(), evicting("allkeys-lru")], ids=["no copy", "evicts"])
def test_the_refusal_gives_the_line_that_mends_it(tmp_path, options):
    with on_redis(tmp_path, *options) as pipeline:
        line = refusal(pipeline)
        assert "SUMGATE_VOLATILE_REDIS=true" in line
        assert diagnosis(pipeline)[0] == "fail"
        assert diagnosis(pipeline, volatile_redis=True)[0] == "warn"
        pipeline.redis.execute_command(*re.search("`redis-cli (.*?)`", line)[1].split())
        assert diagnosis(pipeline)[0] == "ok"


def test_celerys_own_command_refuses_too(tmp_path):
    with on_redis(tmp_path) as pipeline:
        worker = pipeline.start("-A", "sumgate_tasks.app", "worker", command=["celery"])
        assert worker.process.wait() == 2
        assert "appendonly yes" in worker.log.read_text()


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (evicting("allkeys-lru", limit="0"), "ok"),
        (evicting("volatile-lru"), "warn"),
        ((*evicting("allkeys-random"), *NO_CONFIG), "fail"),
        ((*DURABLE, *NO_CONFIG), "ok"),
        (("--rename-command", "INFO", ""), "warn"),
    ],
)
def test_only_what_loses_unfinished_work_is_unfit(tmp_path, options, status):
    with on_redis(tmp_path, *options) as pipeline:
        assert diagnosis(pipeline)[0] == status


def test_a_worker_starts_while_the_replica_is_away(tmp_path, tmp_path_factory):
    with on_redis(tmp_path, "--repl-diskless-sync-delay", "0", *NO_CONFIG) as pipeline:
        # As under Sentinel, when the workers are up before the replica.
        assert diagnosis(pipeline, min_replicas=1)[0] == "warn"
        following = ("--replicaof", "127.0.0.1", str(pipeline.server.port))
        with RedisServer(tmp_path_factory.mktemp("replica"), *following):
            until(lambda: pipeline.redis.info()["connected_slaves"])
            assert diagnosis(pipeline)[0] == "ok"
        until(lambda: not pipeline.redis.info()["connected_slaves"])
        pipeline.start("--queues=judge")
        assert pipeline.finish(chunk())["status"] == "accepted"
        assert "replica is away" in pipeline.events("redis_unsafe")[0]["message"]


@pytest.mark.parametrize(("slots", "database"), [(0, 0), (16384, 0), (16384, 1)])
def test_a_cluster_is_named(tmp_path, slots, database):
    with on_redis(tmp_path, *DURABLE, "--cluster-enabled", "yes") as pipeline:
        if slots:
            pipeline.redis.execute_command("CLUSTER", "ADDSLOTS", *range(slots))
        pipeline.settings["redis_url"] = f"redis://127.0.0.1:{pipeline.server.port}/{database}"
        status, found = diagnosis(pipeline)
        assert (status, "cluster mode" in found) == ("fail", True)
        assert "cluster mode" in refusal(pipeline)
