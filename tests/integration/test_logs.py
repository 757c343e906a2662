"""What the log holds, and what it never does."""

import json
import os
import subprocess
import sys

import pytest

from sumgate.logs import MAX_WAITING_LINES
from support.events import whole_lines
from support.pipeline import Pipeline, in_turn, story
from support.scripted import chat, error
from support.servers import RedisServer, until
from support.texts import COPY, GOOD, SOURCE, chunk

SECRETS = ["CANARY-KEY", "CANARY-HEADER", "CANARY-PASSWORD"]
TEXTS = ["CANARY-SOURCE", "CANARY-ANSWER", "CANARY-BODY"]
NEVER = ["CANARY-METADATA", "CANARY-INSTRUCTIONS", "CANARY-DEAD"]


def log_of_a_troubled_run(tmp_path, **settings):
    with (
        RedisServer(tmp_path, "--requirepass", "CANARY-PASSWORD") as server,
        Pipeline(server, tmp_path) as pipeline,
    ):
        server.redis.connection_pool.connection_kwargs["password"] = "CANARY-PASSWORD"
        server.redis.connection_pool.reset()
        pipeline.model.handler = in_turn(
            error(503, message="CANARY-BODY, and your key is CANARY-KEY CANARY-HEADER"),
            chat(GOOD | {"CANARY-ANSWER": 1}),
            chat(GOOD | {"points": ["The CANARY-ANSWER pier is shut for 77 days."]}),
        )
        worker = pipeline.start(
            redis_url=server.url.replace("//", "//:CANARY-PASSWORD@"),
            model_api_key="CANARY-KEY",
            model_headers='{"X-Team": "CANARY-HEADER"}',
            log_metadata="prompt",
            **settings,
        )
        source = f"The CANARY-SOURCE ferry is late again. {SOURCE}"
        pipeline.send(
            b'{"document_id": "x", "source": "CANARY-DEAD", "chunk_index": "CANARY-DEAD"}',
            b"CANARY-DEAD",
            chunk(
                COPY | {"points": [source]},
                source=source,
                instructions="CANARY-INSTRUCTIONS",
                metadata={"prompt": "v2", "user": "CANARY-METADATA"},
            ),
        )
        [event] = pipeline.events("chunk_finished")
        assert event["metadata"] == {"prompt": "v2"}
        assert [kind for kind, _ in story(event)] == ["submitted", "outage", *["generated"] * 2]
        assert not any(secret in str(pipeline.entries("out")) for secret in SECRETS)
        pipeline.events("message_dead", 2)
        # Celery and redis-py say where they cannot connect.
        server.kill()
        until(lambda: worker.lines("library_log") and worker.lines("redis_unavailable"))
        assert worker.stop() == 0
        assert all({"timestamp", "level"} <= line.keys() for line in worker.lines())
        return worker.log.read_text().upper()


def test_logs_hold_no_text_and_no_secret(tmp_path):
    assert "CANARY" not in log_of_a_troubled_run(tmp_path)


def test_a_setting_adds_text_but_never_a_secret(tmp_path):
    log = log_of_a_troubled_run(tmp_path, log_text=True)
    assert [text for text in TEXTS if text not in log] == []
    assert [text for text in SECRETS + NEVER if text in log] == []


def test_every_attempt_is_an_event_and_the_end_has_the_whole_history(running):
    record = running.finish(chunk(COPY))
    name = record["document_id"]
    attempts = sorted(running.events("attempt_recorded", 2, name), key=lambda e: e["number"])
    [finished] = running.events("chunk_finished", 1, name)
    [closed] = running.events("document_finished", 1, name)
    assert story({"attempts": attempts}) == story(finished) == story(record)
    assert record["attempts"][0]["findings"][0]["evidence"]
    assert "evidence" not in json.dumps([attempts, finished])
    events = [*attempts, finished, closed]
    assert len({event["event_id"] for event in events}) == 4
    assert {event["level"] for event in events} == {"info"}


def test_the_warning_for_root_advises_no_option_that_does_not_exist(running):
    running.events("worker_started", 2)
    running.finish(chunk(COPY))
    [worker] = running.workers
    assert "--uid" not in json.dumps(worker.lines())
    assert len(worker.lines("running_as_root")) == (os.geteuid() == 0)


@pytest.mark.parametrize(
    ("redirection", "why"),
    [
        (">&-", "Bad file descriptor"),
        (">/dev/full", "No space left on device"),
        ("| true", "Broken pipe"),
    ],
    ids=["closed", "full", "reader gone"],
)
def test_without_standard_output_the_log_says_so_on_standard_error(pipeline, redirection, why):
    worker = pipeline.start("-Q", "judge", prefix=("sh", "-c", f'"$@" {redirection}', "sh"))
    assert pipeline.finish(chunk())["status"] == "accepted"
    assert why in pipeline.events("sink_failed")[0]["message"]
    pipeline.events("worker_started")
    assert {line["error"] for line in worker.lines("stdout_failed")} == {why}
    assert pipeline.redis.xpending(pipeline.key("events"), "sink:stdout")["pending"]
    assert not worker.lines("pool_restarted")


LOGGING = """
import os, sys, threading, structlog
from sumgate.logs import configure_logging
from sumgate.settings.all import Settings
configure_logging(Settings())
log = structlog.get_logger("sumgate")
"""


def test_one_thread_writes_every_line_also_after_a_fork(tmp_path):
    code = """
started, start = [], threading.Thread.start
threading.Thread.start = lambda thread: (started.append(thread), start(thread))
for _ in range(100):
    log.info("line")
os.fork()
log.info("threads", count=len(started))
sys.stdin.read()
"""
    path = tmp_path / "log"
    command = [sys.executable, "-W", "ignore", "-c", LOGGING + code]
    with path.open("ab") as file, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=file):
        until(lambda: len(whole_lines(path)) == 102)
    assert [line["count"] for line in whole_lines(path) if "count" in line] == [1, 1]


@pytest.mark.parametrize("blocking", [True, False])
def test_lines_that_nobody_read_in_time_are_counted_and_none_is_torn(blocking):
    total = 2 * MAX_WAITING_LINES
    code = f"""
os.set_blocking(1, {blocking})
for _ in range({total}):
    log.info("line", padding="x" * 5000)
print("all logged", file=sys.stderr, flush=True)
sys.stdin.read()
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", LOGGING + code], **pipes) as process:
        assert process.stderr.readline() == b"all logged\n"
        written = dropped = 0
        while written + dropped < total:
            line = json.loads(process.stdout.readline())
            written += line["event"] == "line"
            dropped += line["count"] if line["event"] == "log_lines_dropped" else 0
    assert written + dropped == total
    assert written >= MAX_WAITING_LINES and dropped
