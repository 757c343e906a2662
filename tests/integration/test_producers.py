"""Producers that own their model: the worker asks, and calls nothing."""

import json
import subprocess
import sys
from pathlib import Path

from sumgate import Client
from support.pipeline import in_turn, story
from support.scripted import chat
from support.servers import until
from support.texts import COPY, GOOD, SOURCE, chunk

EXAMPLE = Path(__file__).parents[2] / "examples" / "producer.py"


def asked(pipeline, count):
    until(lambda: len(pipeline.entries("regenerate")) >= count)
    return json.loads(pipeline.entries("regenerate")[count - 1][b"data"])


def test_the_producer_is_asked_and_stale_answers_are_ignored(pipeline):
    pipeline.start(generator="producer")
    first = chunk(COPY, metadata={"job": 1})
    pipeline.send(first)
    request = asked(pipeline, 1)
    assert (request["generation"], request["reason"]) == (2, "copiedSource")
    assert (request["source"], request["metadata"]) == (SOURCE, {"job": 1})
    assert request["findings"][0]["reason"] == "copiedSource"
    assert "temperature" in request["parameters"]

    pipeline.send(first | {"generation": 3}, first | {"generation": 2, "output": "no JSON"})
    again = asked(pipeline, 2)
    assert (again["generation"], again["reason"]) == (3, "notJSON")
    assert again["instruction"] != request["instruction"]
    assert b"not asked for" in pipeline.dead(1)[0][b"error"]

    good = first | {"output": GOOD}
    pipeline.send(good | {"generation": 2}, good | {"generation": 3}, good | {"generation": 3})
    [record] = pipeline.wait("chunk")
    assert [reason for _, reason in story(record)] == ["copiedSource", "notJSON", None]
    assert [(a["kind"], a["generation"]) for a in record["attempts"]][-1] == ("submitted", 3)
    assert record["metadata"] == {"job": 1}
    assert [e["generation"] for e in pipeline.events("message_duplicate", 2)] == [2, 3]
    assert pipeline.model.requests == []


def test_silence_times_out(pipeline):
    pipeline.start(generator="producer", producer_timeout_seconds=0.5)
    first = chunk(COPY)
    record = pipeline.finish(first)
    assert (record["status"], record["cause"]) == ("failed", "producer_silent")
    pipeline.send(first | {"generation": 2, "output": GOOD})
    pipeline.events("message_duplicate")
    assert len(pipeline.records("chunk")) == 1


def test_the_example_answers_requests(pipeline):
    pipeline.model.handler = in_turn(chat(COPY), chat(GOOD))
    pipeline.start(generator="producer", model=None, model_url=None)
    command = [sys.executable, EXAMPLE, f"{pipeline.model.url}/v1", "scripted"]
    with subprocess.Popen(command, env=pipeline.environment()) as producer:
        try:
            record = pipeline.finish(chunk(...))
        finally:
            producer.kill()
    assert story(record) == [("submitted", "copiedSource"), ("submitted", None)]


def test_an_answer_passes_a_full_backlog_and_a_resent_chunk_is_a_duplicate(pipeline):
    pipeline.start(generator="producer")
    unanswered = chunk(...)
    pipeline.send(unanswered)
    asked(pipeline, 1)
    pipeline.send(unanswered)
    pipeline.events("message_duplicate")
    pipeline.command("pause", "judge")
    pipeline.send(chunk())
    namespace = pipeline.settings["namespace"]
    with Client(pipeline.server.url, namespace=namespace, max_backlog=1, wait=0) as client:
        client.answer(next(client.requests()), output=GOOD)
    pipeline.command("resume", "judge")
    assert story(pipeline.wait("chunk", 1, unanswered["document_id"])[0]) == [("submitted", None)]


def test_of_two_answers_in_one_batch_the_first_stands(pipeline):
    pipeline.start(generator="producer")
    pipeline.send(message := chunk(COPY))
    until(lambda: pipeline.entries("regenerate"))
    pipeline.send(*(message | {"generation": 2, "output": answer} for answer in (GOOD, COPY)))
    assert pipeline.events("message_duplicate")[0]["generation"] == 2
    assert [story(it)[1:] for it in pipeline.records("chunk")] == [[("submitted", None)]]
