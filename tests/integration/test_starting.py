"""A worker's start: wrong settings, and a Redis that is late, unsafe, locked or newer."""

import pytest
import trustme

from sumgate.models.state import FORMAT
from support.pipeline import Pipeline
from support.servers import RedisServer, free_port, until
from support.texts import COPY, chunk


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"max_attempts": "three"}, "SUMGATE_MAX_ATTEMPTS"),
        ({"redis_url": "localhost:6379"}, "SUMGATE_REDIS_URL"),
        ({"redis_url": "redis://127.0.0.1:1/0?colour=red"}, "SUMGATE_REDIS_URL"),
        ({"language": "Klingon"}, "SUMGATE_LANGUAGE"),
        ({"sinks": "nowhere"}, "SUMGATE_SINKS"),
        ({"generator": "no.such:factory"}, "SUMGATE_GENERATOR"),
    ],
)
def test_a_wrong_setting_is_one_line(pipeline, settings, named):
    done = pipeline.command("worker", **settings)
    [line] = done.stderr.splitlines()
    assert (done.returncode, named in line) == (2, True)


def test_a_newer_format_is_refused_at_start(pipeline):
    pipeline.redis.hset(pipeline.key("meta"), "format", FORMAT + 1)
    done = pipeline.command("worker")
    [line] = done.stderr.splitlines()
    assert (done.returncode, f"format {FORMAT + 1}" in line) == (2, True)


def test_a_test_worker_that_is_killed_leaves_its_pools_folder_with_the_test(pipeline):
    worker = pipeline.start()
    pipeline.finish(chunk())
    worker.kill()
    assert list(pipeline.folder.glob("pymp-*"))


def test_a_running_worker_leaves_a_newer_format_alone(pipeline):
    pipeline.start()
    pipeline.finish(chunk())
    assert pipeline.redis.hget(pipeline.key("meta"), "format") == b"%d" % FORMAT
    pipeline.redis.hset(pipeline.key("meta"), "format", FORMAT + 1)
    pipeline.send(chunk())
    assert "newer" in pipeline.events("redis_unavailable")[0]["error"]
    assert len(pipeline.entries("in")) == 1


def test_a_worker_waits_for_redis_and_warns_if_it_can_lose_work(tmp_path):
    server = RedisServer(tmp_path, "--maxmemory-policy", "allkeys-lru", "--maxmemory", "1gb")
    with Pipeline(server, tmp_path) as pipeline:
        impatient, _ = pipeline.start(), pipeline.start()
        pipeline.events("waiting_for_redis", 2)
        assert impatient.stop() == 0
        with server:
            assert pipeline.finish(chunk())["status"] == "accepted"
        persistence, eviction = (line["message"] for line in pipeline.events("redis_unsafe", 2))
        assert "appendonly yes" in persistence
        assert "noeviction" in eviction


def test_a_durable_redis_gets_no_warning(fragile):
    worker = fragile.start()
    fragile.finish(chunk(COPY))
    assert worker.stop() == 0
    assert worker.lines("redis_unsafe") == []


def test_an_acl_user_needs_only_its_namespace(fragile):
    rules = [f"~{fragile.key('*')}", "resetchannels", "+@all", "-@dangerous", "+info"]
    fragile.redis.execute_command("ACL", "SETUSER", "gate", "on", ">p@ss/word", *rules)
    fragile.redis.execute_command("ACL", "SETUSER", "default", "resetpass", ">other")
    wrong = fragile.command("worker", redis_url=fragile.server.url.replace("//", "//gate:WRONG@"))
    assert (wrong.returncode, "password" in wrong.stderr) == (2, True)
    assert "WRONG" not in wrong.stderr
    worker = fragile.start(redis_url=fragile.server.url.replace("//", "//gate:p%40ss%2Fword@"))
    assert fragile.finish(chunk(COPY))["status"] == "accepted"
    assert worker.stop() == 0
    assert fragile.redis.execute_command("ACL", "LOG")[1:] == []


def test_tls_works_and_checks_the_certificate(tmp_path):
    authority, port = trustme.CA(), free_port()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
        own := tmp_path / "own.pem"
    )
    tls = ("--tls-port", str(port), "--tls-cert-file", own, "--tls-key-file", own)
    with (
        RedisServer(tmp_path, *tls, "--tls-auth-clients", "no") as server,
        Pipeline(server, tmp_path) as pipeline,
    ):
        url = f"rediss://127.0.0.1:{port}/0"
        assert "certificate" in pipeline.command("results", redis_url=url).stderr
        untrusting = pipeline.start("--queues=judge", broker_url=url)
        until(lambda: "certificate verify failed" in untrusting.log.read_text())
        untrusting.kill()
        pipeline.start(redis_url=f"{url}?ssl_ca_certs={ca}")
        assert pipeline.finish(chunk(COPY))["status"] == "accepted"


def test_a_unix_socket_and_a_broker_of_its_own(pipeline, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with RedisServer(folder, "--unixsocket", folder / "s") as broker:
        broker.redis.execute_command("ACL", "SETUSER", "default", ">a@b")
        pipeline.start(broker_url=f"unix://{folder / 's'}?password=a%40b")
        assert pipeline.finish(chunk(COPY))["status"] == "accepted"
        assert broker.redis.info("commandstats")["cmdstat_lpush"]["calls"]
