"""Ways to reach Redis: URLs as Celery spells them, sentinels, TLS, and a narrow ACL user."""

import re
import signal

import pytest
import redis

from sumgate import Client
from sumgate.errors import RedisOutage, SettingsError, StoreError, StoreUnavailable
from sumgate.settings.load import load_settings
from sumgate.store.store import Store
from support import workload
from support.docs import blocks
from support.machine import ROOT
from support.monitoring import metric
from support.operating import rows, text
from support.pipeline import Pipeline
from support.replicated import Replicated
from support.servers import Certificates, RedisServer, free_port, until
from support.texts import COPY, NO_LANGUAGE, chunk


def reach(**settings):
    return Store(load_settings(**settings)).fleet.workers()


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    certificates = Certificates(folder)
    with RedisServer(folder, tls=certificates) as server:
        yield server, certificates


@pytest.mark.parametrize(
    "level", ["CERT_REQUIRED", "required", "ssl.CERT_REQUIRED", "CERT_OPTIONAL"]
)
def test_each_spelling_checks_the_certificate(tls, level):
    server, certificates = tls
    url = f"rediss://127.0.0.1:{server.port}/0?ssl_cert_reqs={level}"
    assert reach(redis_url=f"{url}&{certificates.query}") == []
    with pytest.raises(StoreUnavailable, match="certificate verify failed"):
        reach(redis_url=url)


def test_cert_none_checks_nothing(tls):
    server, certificates = tls
    url = f"rediss://127.0.0.1:{server.port}/0?ssl_cert_reqs=CERT_NONE"
    assert reach(redis_url=f"{url}&ssl_certfile={certificates.own}") == []


def test_celerys_spelling_of_a_socket(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with RedisServer(folder, "--unixsocket", folder / "s") as server:
        with Client(f"redis+socket://{folder / 's'}?virtual_host=3") as client:
            client.submit(chunk())
        assert list(server.redis.info("keyspace")) == ["db3"]


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("rediss://:CANARY@127.0.0.1:1?ssl_cert_reqs=yes", "CERT_REQUIRED"),
        ("redis://:CANARY@127.0.0.1:1?ssl_cert_reqs=CERT_REQUIRED", "need rediss://"),
        ("sentinel://:CANARY@127.0.0.1:1/0", "SUMGATE_REDIS_MASTER"),
        ("sentinel://:CANARY@127.0.0.1:1/0;redis://127.0.0.1:2/0", "list sentinels as"),
        ("sentinel://:CANARY@127.0.0.1:1/0;127.0.0.1:2/0", "list sentinels as"),
    ],
)
def test_a_wrong_url_says_what_to_write(url, said):
    with pytest.raises(SettingsError, match=said) as refused:
        reach(redis_url=url)
    assert "CANARY" not in str(refused.value)


@pytest.fixture(scope="module")
def replicated(tmp_path_factory):
    with Replicated(tmp_path_factory.mktemp("replicated")) as redises:
        yield redises


def test_a_sentinel_that_is_down_is_passed_over(replicated):
    url = f"sentinel://127.0.0.1:{free_port()};{replicated.url}"
    assert reach(redis_url=url, **replicated.settings) == []


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"redis_master": "other"}, "SUMGATE_REDIS_MASTER; they know main"),
        ({"sentinel_password": None}, "SUMGATE_SENTINEL_PASSWORD"),
        ({"sentinel_password": "wrong"}, "SUMGATE_SENTINEL_PASSWORD"),
    ],
)
def test_a_wrong_setting_for_sentinels_is_named_and_no_outage(replicated, wrong, said):
    with pytest.raises(StoreError, match=said) as refused:
        reach(redis_url=replicated.url, **replicated.settings | wrong)
    assert not isinstance(refused.value, StoreUnavailable)


def test_the_client_does_not_wait_for_sentinels_that_are_all_down():
    with (
        Client(f"sentinel://127.0.0.1:{free_port()}", redis_master="main") as client,
        pytest.raises(StoreUnavailable, match="no sentinel answers") as refused,
    ):
        client.submit(chunk())
    assert refused.value.cause is RedisOutage.UNREACHABLE


def test_a_message_is_confirmed_only_when_the_replicas_have_it(replicated, monkeypatch):
    monkeypatch.setenv("SUMGATE_SENTINEL_PASSWORD", replicated.settings["sentinel_password"])
    with Client(replicated.url, redis_master="main") as client:
        for sent in range(1, 20):
            client.submit(chunk())
            assert replicated.replica.redis.xlen("sumgate:in") == sent
    monkeypatch.setattr("sumgate.store.database.REPLICA_WAIT_SECONDS", 0.2)
    with (
        Client(replicated.url, redis_master="main", min_replicas=2, wait=0) as client,
        pytest.raises(StoreUnavailable, match="of the 2 replicas"),
    ):
        client.submit(chunk())
    assert replicated.redis.xlen("sumgate:in") == sent


def test_sentinel_waits_for_a_replica_unless_told_not_to(replicated, monkeypatch):
    monkeypatch.setenv("SUMGATE_SENTINEL_PASSWORD", replicated.settings["sentinel_password"])
    monkeypatch.setattr("sumgate.store.database.REPLICA_WAIT_SECONDS", 0.2)
    options = {"redis_master": "main", "namespace": "unreplicated", "wait": 0}
    replicated.replica.process.send_signal(signal.SIGSTOP)
    try:
        with Client(replicated.url, min_replicas=0, **options) as client:
            client.submit(chunk())
        with (
            Client(replicated.url, **options) as client,
            pytest.raises(StoreUnavailable, match="0 of the 1 replicas"),
        ):
            client.submit(chunk())
    finally:
        replicated.replica.process.send_signal(signal.SIGCONT)


def test_a_review_and_a_forget_wait_for_the_replicas_too(replicated, tmp_path, monkeypatch):
    monkeypatch.setenv("SUMGATE_SENTINEL_PASSWORD", replicated.settings["sentinel_password"])
    with Pipeline(replicated, tmp_path, **replicated.settings) as pipeline:
        pipeline.start("--queues=judge")
        assert pipeline.finish(chunk(NO_LANGUAGE, document_id="d"))["status"] == "held"
        options = {"redis_master": "main", "namespace": pipeline.settings["namespace"]}
        with (
            monkeypatch.context() as brief,
            Client(replicated.url, min_replicas=2, **options) as client,
        ):
            brief.setattr("sumgate.store.database.REPLICA_WAIT_SECONDS", 0.1)
            with pytest.raises(StoreUnavailable, match="could still undo"):
                client.accept("d", 0, by="me")
            with pytest.raises(StoreUnavailable, match="could still undo"):
                client.forget("other")
        with Client(replicated.url, **options) as client:
            assert client.forget("d").chunks == 1
        assert replicated.replica.redis.keys(pipeline.key("doc:*")) == []


def test_a_script_whose_reply_is_lost_is_not_run_again(pipeline, monkeypatch):
    read = redis.Connection.read_response

    def lose_once(connection, *arguments, **options):
        reply = read(connection, *arguments, **options)
        if isinstance(reply, list):
            monkeypatch.undo()
            raise redis.TimeoutError
        return reply

    url = f"{pipeline.server.url}?retry_on_timeout=true"
    with Client(url, namespace=pipeline.settings["namespace"]) as client:
        client.submit(chunk())
        monkeypatch.setattr(redis.Connection, "read_response", lose_once)
        with pytest.raises(StoreUnavailable):
            client.submit(chunk())
    assert len(pipeline.entries("in")) == 2


def test_every_script_names_a_key(fragile):
    """Proxies and managed services refuse one that does not."""
    fragile.redis.config_set("slowlog-max-len", 100_000)
    fragile.redis.config_set("slowlog-log-slower-than", 0)
    fragile.start()
    fragile.finish(chunk(COPY))
    commands = [entry["command"].split() for entry in fragile.redis.slowlog_get(100_000)]
    assert {words[2] for words in commands if words[0].startswith(b"EVAL")} == {b"1"}


def test_the_manuals_acl_user_can_do_everything_over_tls(tls, tmp_path):
    server, certificates = tls
    [grant] = (block for block in blocks("docs/deploying.md", "text") if "ACL SETUSER" in block)
    assert "+@" not in grant
    server.redis.execute_command(*re.sub(r">\S+", ">secret", grant).split())
    url = f"rediss://sumgate:secret@127.0.0.1:{server.port}/0"
    url += f"?ssl_cert_reqs=CERT_REQUIRED&{certificates.query}"
    limits = {"max_calls_per_minute": 10**6, "max_tokens_per_minute": 10**9}
    with Pipeline(server, tmp_path, redis_url=url, namespace="sumgate", **limits) as pipeline:
        work = workload.plan(100, 1)
        pipeline.model.handler = workload.model()
        worker = pipeline.start()
        pipeline.redis.rpush(pipeline.key("inbox"), *work.messages[:50])
        with Client(url) as client:
            client.submit_raw(work.messages[50:])
            pipeline.wait("document", len(work.documents))
            assert not any(workload.tally(pipeline, work).values())
            client.submit(chunk(NO_LANGUAGE, document_id="d", run_id="r", priority="high"))
            client.wait("d", "r", timeout=None)
            client.accept("d", 0, run_id="r", by="me")
            assert client.read()
            assert list(client.held())
        pipeline.send(b"{", chunk(COPY, run_id="r", chunk_count=2))
        until(lambda: metric(pipeline, "workers") == 2)
        assert len(rows(pipeline, "doctor", model_url=None, model=None)) > 3
        for command in (
            "results --group app",
            "show d",
            "retry --reason copiedSource",
            "pause judge",
            "resume judge",
            "cancel --run r",
            "forget d",
            "dead purge --all",
            "groups --remove app",
        ):
            text(pipeline, *command.split())
        server.redis.config_set("maxmemory", 1)
        text(pipeline, "pause", "judge")
        server.redis.config_set("maxmemory", 0)
        assert worker.stop() == 0
    denied = [
        dict(zip(e[::2], e[1::2], strict=True)) for e in server.redis.execute_command("ACL", "LOG")
    ]
    assert [entry[b"object"] for entry in denied] == []


def test_the_manual_grants_every_command_that_the_source_names():
    """Some are used only on a rare path."""
    [grant] = (block for block in blocks("docs/deploying.md", "text") if "ACL SETUSER" in block)
    source = "".join(
        path.read_text()
        for kind in ("py", "lua")
        for path in (ROOT / "worker/sumgate").rglob(f"*.{kind}")
        if kind == "lua" or {"store", "operations"} & set(path.parts)
    )
    named = re.findall(r"""(?:call\w*\(|[\[ ]\()\s*["']([A-Z]{3,})["']""", source)
    granted = set(re.findall(r"\+(\w+)", grant))
    options = {"block", "count", "idle", "match", "streams", "withscores"}
    # Only `run --state` asks for DBSIZE, of a Redis of its own.
    assert {name.lower() for name in named} - granted <= {*options, "dbsize"}
