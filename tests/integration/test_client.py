"""Producers and consumers: the Python client, `submit` and `results`."""

import json
import subprocess
import sys
import threading
import time

import pytest

from sumgate import ChunkResult, Client
from sumgate.errors import BacklogFull, InvalidChunk
from support.pipeline import story
from support.servers import free_port
from support.texts import GOOD, SOURCE, chunk


def client_of(pipeline, **options):
    return Client(pipeline.server.url, namespace=pipeline.settings["namespace"], **options)


def test_submit_and_consume_through_a_group(pipeline, monkeypatch):
    monkeypatch.setenv("SUMGATE_LEASE_SECONDS", "1")
    pipeline.start()
    with client_of(pipeline) as client:
        client.submit(
            {"document_id": 7, "source": SOURCE, "output": GOOD, "metadata": {"n": 2**70}}
        )
        results = client.consume("app")
        first, second = next(results), next(results)
        assert (first.record.summary.headline, first.record.metadata) == (
            GOOD["headline"],
            {"n": 2**70},
        )
        assert (second.record.type, second.record.document_id) == ("document", "7")
        client.ack(first)
        # The consumer dies before it has acknowledged the second.
        time.sleep(1.1)
        assert [result.id for result in client.consume("app", idle=0)] == [second.id]
        assert len(list(client.consume("another", idle=0))) == 2


def test_a_null_answer_is_not_an_absent_one(running):
    with client_of(running) as client:
        client.submit(ChunkResult(document_id="null", source=SOURCE, output=None))
        client.submit(ChunkResult(document_id="absent", source=SOURCE))
    assert story(running.wait("chunk", 1, "null")[0])[0] == ("submitted", "modelFailed")
    assert story(running.wait("chunk", 1, "absent")[0]) == [("generated", None)]


@pytest.mark.parametrize(
    ("fields", "named"), [({"source": None}, "source"), ({"metadata": {"a": object()}}, "JSON")]
)
def test_a_bad_chunk_is_refused_before_it_is_sent(pipeline, fields, named):
    with client_of(pipeline) as client, pytest.raises(InvalidChunk, match=named):
        client.submit(chunk(**fields))
    assert pipeline.entries("in") == []


def test_a_full_backlog_raises_or_waits(pipeline):
    with client_of(pipeline, max_backlog=3, wait=0) as client, pytest.raises(BacklogFull):
        client.submit_raw(json.dumps(chunk()).encode() for _ in range(5))
    assert len(pipeline.entries("in")) == 3
    with client_of(pipeline, max_backlog=3) as client:
        waiting = threading.Thread(target=client.submit, args=[chunk()], daemon=True)
        waiting.start()
        waiting.join(0.5)
        assert waiting.is_alive()
        pipeline.start()
        pipeline.wait("chunk", 4)


def test_the_commands_and_no_group_unless_asked(pipeline):
    lines = [json.dumps(chunk()), "{broken", json.dumps(chunk(source=None)), json.dumps(chunk())]
    (pipeline.folder / "chunks.jsonl").write_text("\n".join(lines))
    sent = pipeline.command("submit", "chunks.jsonl")
    assert (sent.returncode, sent.stdout) == (1, "submitted 2, refused 2\n")
    assert "line 3: source" in sent.stderr
    assert pipeline.command("submit", "-", stdin=json.dumps(chunk())).returncode == 0
    pipeline.start()
    pipeline.wait("document", 3)

    def printed(*options):
        return [
            json.loads(line) for line in pipeline.command("results", *options).stdout.splitlines()
        ]

    assert [record["type"] for record in printed()] == ["chunk", "document"] * 3
    assert pipeline.redis.xinfo_groups(pipeline.key("out")) == []
    assert len(printed("--after", pipeline.redis.xrange(pipeline.key("out"))[1][0].decode())) == 4
    assert printed("--group", "app") == printed()
    assert printed("--group", "app") == []


@pytest.mark.parametrize("command", [["results"], ["submit", "-"]])
def test_an_unreachable_redis_is_one_line(pipeline, command):
    url = f"redis://:CANARY@127.0.0.1:{free_port()}/0"
    done = pipeline.command(*command, stdin=json.dumps(chunk()), redis_url=url)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "cannot reach Redis" in line, "CANARY" in line) == (2, True, False)


def test_a_url_that_is_shared_with_an_application_works(running):
    running.finish(chunk())
    done = running.command(
        "results", redis_url=f"{running.server.url}?decode_responses=True&protocol=3"
    )
    assert (done.returncode, len(done.stdout.splitlines())) == (0, len(running.entries("out")))


def test_judging_loads_neither_celery_nor_redis():
    program = (
        "import sys; from sumgate import judge; judge('Some text.', '{}', language='en');"
        "print(sorted({'celery', 'redis', 'kombu'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
