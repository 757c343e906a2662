"""Events on their way from real workers to each kind of sink."""

import json
import os
import time

import pytest

from sumgate.errors import SettingsError
from sumgate.settings.all import Settings
from sumgate.sinks.builtin import FileSink, build_sinks
from support.docs import blocks
from support.events import committed_events, ids, whole_lines
from support.machine import ROOT
from support.mixed_run import mixed_run
from support.monitoring import exporter_of
from support.servers import until
from support.texts import chunk

FAILING = "support.plugged_sinks:Failing"
HANGING = "support.plugged_sinks:Hanging"
# A chunk that passes is an attempt, a chunk and a document.
EVENTS_A_CHUNK = 3


def start(pipeline, *arguments, **settings):
    return pipeline.start(*arguments, env={"PYTHONPATH": str(ROOT / "tests")}, **settings)


def shipped(path, count):
    until(lambda: len(whole_lines(path)) >= count)
    return whole_lines(path)


def test_every_sink_gets_every_event_as_it_was_committed(pipeline, tmp_path):
    worker = start(pipeline, sinks=f"stdout,file,{FAILING}", sink_file="all.jsonl")
    mixed_run(pipeline)
    committed = sorted(committed_events(pipeline), key=lambda event: event["event_id"])
    assert len({event["event"] for event in committed}) == 5
    assert worker.stop() == 0
    for path in worker.log, tmp_path / "all.jsonl", tmp_path / "taken.jsonl":
        events = [line for line in whole_lines(path) if "event_id" in line]
        assert sorted(events, key=lambda event: event["event_id"]) == committed


def test_the_sink_in_the_manual_works(pipeline, tmp_path):
    [code] = blocks("docs/monitoring.md", "python")
    (tmp_path / "failures.py").write_text(code)
    worker = pipeline.start(sinks="failures:Failures", max_attempts=1)
    pipeline.send(chunk(), chunk("Sure!", document_id="bad"))
    pipeline.wait("document", 2)
    assert worker.stop() == 0
    written = tmp_path / f"{pipeline.settings['namespace']}-failures.txt"
    assert written.read_text() == "bad notJSON\n"


def test_events_in_a_killed_workers_hands_are_shipped_by_the_next(pipeline, tmp_path):
    (tmp_path / "down").touch()
    worker = start(pipeline, sinks=HANGING, lease_seconds=1)
    pipeline.send(*(chunk() for _ in range(50)))
    pipeline.wait("document", 50)
    until((tmp_path / "offers").exists)
    worker.kill()
    assert pipeline.redis.xpending(pipeline.key("events"), f"sink:{HANGING}")["pending"]
    (tmp_path / "down").unlink()
    start(pipeline, sinks=HANGING, lease_seconds=1)
    taken = shipped(tmp_path / "taken.jsonl", 50 * EVENTS_A_CHUNK)
    assert ids(taken) == ids(committed_events(pipeline))


@pytest.mark.parametrize("sink", [FAILING, HANGING])
def test_a_sick_sink_holds_up_nothing_and_catches_up_later(pipeline, tmp_path, sink):
    (tmp_path / "down").touch()
    worker = start(pipeline, sinks=f"{sink},stdout,file")
    for _ in range(30):
        pipeline.finish(chunk())
    pipeline.events("document_finished", 30)
    filed = shipped(tmp_path / "sumgate-events.jsonl", 30 * EVENTS_A_CHUNK)
    assert not (tmp_path / "taken.jsonl").exists()
    if sink == FAILING:
        assert pipeline.events("sink_failed")[0]["exception"] == "ConnectionError"
        assert b"canary" not in worker.log.read_bytes()
    with exporter_of(pipeline) as exporter:
        until(lambda: exporter.scrape()["sink_lag_seconds", "file"] == 0)
        assert exporter.scrape()["sink_lag_seconds", sink] > 0
        (tmp_path / "down").unlink()
        until(lambda: exporter.scrape()["sink_lag_seconds", sink] == 0)
    assert set(ids(whole_lines(tmp_path / "taken.jsonl"))) == set(ids(filed))


def test_a_standard_output_that_nobody_reads_holds_up_nothing(pipeline, tmp_path):
    os.mkfifo(tmp_path / "worker-0.log")
    unread = os.open(tmp_path / "worker-0.log", os.O_RDONLY | os.O_NONBLOCK)
    try:
        worker = pipeline.start(sinks="stdout,file", model=None, model_url=None)
        pipeline.send(*(chunk() for _ in range(300)))
        pipeline.wait("document", 300)
        # Each of these makes the worker write a line of its own, `not_configured`.
        pipeline.send(*(chunk("Sure!") for _ in range(40)))
        pipeline.wait("document", 340)
        filed = shipped(tmp_path / "sumgate-events.jsonl", 340 * EVENTS_A_CHUNK)
        assert ids(filed) == ids(committed_events(pipeline))
        assert pipeline.redis.xpending(pipeline.key("events"), "sink:stdout")["pending"]
        assert worker.stop() == 0
    finally:
        os.close(unread)


def test_what_retention_drops_is_counted_exactly_and_for_that_sink_alone(pipeline, tmp_path):
    (tmp_path / "down").touch()
    worker = start(pipeline, sinks=f"{FAILING},file", retention_seconds=15)
    # More commits than a shipper takes, or the trimming counts, at a time.
    for _ in range(25):
        pipeline.send(chunk(), chunk())
        pipeline.idle()
    shipped(tmp_path / "sumgate-events.jsonl", 50 * EVENTS_A_CHUNK)
    until(lambda: not pipeline.redis.xlen(pipeline.key("events")))
    assert until(lambda: worker.lines("events_dropped"))[0]["level"] == "warning"
    # Longer than an offer takes, so that none from before the trimming is still under way.
    time.sleep(0.5)
    (tmp_path / "down").unlink()
    with exporter_of(pipeline) as exporter:

        def accounted():
            pipeline.send(chunk())
            until(lambda: not any(v for k, v in exporter.scrape().items() if "lag" in k[0]))
            return whole_lines(tmp_path / "taken.jsonl")

        until(accounted, pause=1)
        assert worker.stop() == 0
        counts = exporter.scrape()
    filed = whole_lines(tmp_path / "sumgate-events.jsonl")
    taken = whole_lines(tmp_path / "taken.jsonl")
    assert counts["events_dropped_total", FAILING] == len(filed) - len(taken) >= 150
    assert counts["events_dropped_total", "file"] == 0


def test_a_file_that_cannot_be_written_is_named_and_loses_nothing(pipeline, tmp_path):
    (tmp_path / "logs").mkdir()
    pipeline.start(sinks="file", sink_file="logs/events.jsonl")
    pipeline.send(chunk())
    shipped(tmp_path / "logs/events.jsonl", EVENTS_A_CHUNK)
    pipeline.events("worker_started", 2)
    (tmp_path / "logs").rename(tmp_path / "rotated")
    pipeline.send(chunk())
    assert "logs/events.jsonl: No such file" in pipeline.events("sink_failed")[0]["message"]
    (tmp_path / "logs").mkdir()
    later = shipped(tmp_path / "logs/events.jsonl", EVENTS_A_CHUNK)
    earlier = whole_lines(tmp_path / "rotated/events.jsonl")
    assert ids(earlier + later) == ids(committed_events(pipeline))


def test_an_event_is_not_glued_to_a_line_that_a_crash_cut(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"event": "chunk_fin')
    FileSink(str(path)).emit([{"event": "one"}, {"event": "two\u2028"}])
    stump, *lines = path.read_text().splitlines()
    assert stump == '{"event": "chunk_fin'
    assert [json.loads(line)["event"] for line in lines] == ["one", "two\u2028"]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"sinks": "syslog"}, "'syslog' is not stdout, file, otlp"),
        ({"sinks": "file", "sink_file": "no/such/folder"}, "SUMGATE_SINK_FILE.*No such file"),
        ({"sinks": "no_such_module:make"}, "cannot load 'no_such_module:make'"),
        ({"sinks": "builtins:id"}, r"method emit\(\)"),
        ({"sinks": "support.plugged_sinks:Asynchronous"}, r"plain method emit\(\)"),
    ],
)
def test_a_sink_that_cannot_work_is_refused_at_start(settings, said):
    with pytest.raises(SettingsError, match=said):
        build_sinks(Settings.model_validate(settings))
