"""What the log holds, and what it never does."""

import json
import os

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
