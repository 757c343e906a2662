"""Real workers and the SDK's exporter, against a receiver that decodes the protobuf."""

import json
import sys
from datetime import datetime

import pytest
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes

from sumgate.errors import SettingsError
from sumgate.settings.all import Settings
from sumgate.sinks.base import EventsRefused
from sumgate.sinks.builtin import build_sinks
from support.collector import Collector, attributes
from support.events import committed_events, ids
from support.mixed_run import mixed_run
from support.monitoring import exporter_of
from support.pipeline import in_turn
from support.scripted import chat, error
from support.servers import until
from support.texts import GOOD, chunk


@pytest.fixture
def collector(pipeline):
    with Collector() as collector:
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
            "OTEL_EXPORTER_OTLP_HEADERS": "x-team=ferries",
        }
        pipeline.start(env=env, sinks="otlp", log_metadata="prompt,size")
        yield collector


def all_received(pipeline, collector):
    wanted = set(ids(committed_events(pipeline)))
    until(lambda: {attributes(r)["log.record.uid"] for r in collector.records()} == wanted)
    return collector.records()


def test_attempts_are_evaluation_results_and_every_body_is_its_event(pipeline, collector):
    _, regenerated, *_ = mixed_run(pipeline)
    records = all_received(pipeline, collector)
    events = {event["event_id"]: event for event in committed_events(pipeline)}
    for record in records:
        event = events[attributes(record)["log.record.uid"]]
        assert json.loads(record.body.string_value) == event
        time = datetime.fromisoformat(event["timestamp"]).timestamp()
        assert record.time_unix_nano / 1e9 == pytest.approx(time, abs=1e-4)
        assert record.severity_number == (13 if event["event"] == "message_dead" else 9)

    mine = [r for r in records if regenerated["document_id"] in attributes(r).values()]
    mine.sort(key=lambda record: (record.event_name, attributes(record).get("sumgate.number")))
    assert [record.event_name for record in mine] == [
        *["gen_ai.evaluation.result"] * 2,
        *("sumgate.chunk_finished", "sumgate.document_finished"),
    ]
    first, second = (
        {key: value for key, value in attributes(record).items() if key.startswith("gen_ai.")}
        for record in mine[:2]
    )
    assert first == {
        "gen_ai.evaluation.name": "sumgate.summary",
        "gen_ai.evaluation.score.label": "fail",
        "gen_ai.evaluation.score.value": 0.0,
        "gen_ai.evaluation.explanation": "notJSON: no_object",
        "gen_ai.request.model": "theirs",
        "gen_ai.usage.input_tokens": 1000,
        "gen_ai.usage.output_tokens": 100,
    }
    assert set(first) <= {v for v in vars(gen_ai_attributes).values() if isinstance(v, str)}
    assert second["gen_ai.evaluation.score.label"] == "pass"
    assert attributes(mine[0])["sumgate.metadata.prompt"] == "v1"
    headers, request = collector.requests[0]
    assert headers["x-team"] == "ferries"
    assert attributes(request.resource_logs[0].resource)["service.name"] == "sumgate"


def test_an_outage_is_an_error_and_no_evaluation(pipeline, collector):
    pipeline.model.handler = in_turn(error(503), chat(GOOD))
    pipeline.send(chunk(...))
    pipeline.wait("document")
    [outage] = [r for r in all_received(pipeline, collector) if r.severity_text == "warning"]
    assert outage.event_name == "sumgate.attempt_recorded"
    assert "error.type" in attributes(outage)
    assert "gen_ai.evaluation.name" not in attributes(outage)


def test_events_that_the_collector_refuses_are_offered_again(pipeline, collector):
    collector.status = 401
    pipeline.send(chunk())
    pipeline.wait("document")
    assert "collector" in pipeline.events("sink_failed")[0]["message"]
    assert collector.refused
    collector.status = 200
    assert len(all_received(pipeline, collector)) >= 3


def test_events_that_get_a_400_are_counted_and_hold_up_no_others(pipeline, collector):
    collector.status = 400
    pipeline.send(chunk())
    pipeline.wait("document")
    refused = set(ids(committed_events(pipeline)))
    with exporter_of(pipeline) as exporter:
        until(lambda: exporter.scrape()["events_dropped_total", "otlp"] == len(refused))
    assert "refused" in pipeline.events("sink_failed")[0]["message"]
    collector.status = 200
    pipeline.send(chunk())
    pipeline.wait("document", 2)
    later = set(ids(committed_events(pipeline))) - refused
    until(lambda: {attributes(r)["log.record.uid"] for r in collector.records()} == later)


def test_neither_odd_metadata_nor_a_large_batch_blocks_the_sink(pipeline, collector):
    odd = chunk(metadata={"prompt": "\ud800", "size": [2**70]})
    pipeline.send(odd, *(chunk() for _ in range(400)))
    pipeline.wait("document", 401)
    found = [attributes(record) for record in all_received(pipeline, collector)]
    assert {a.get("sumgate.metadata.size") for a in found} == {None, f"[{2**70}]"}
    assert {a.get("sumgate.metadata.prompt") for a in found} == {None, r"\ud800"}
    assert max(request.ByteSize() for _, request in collector.requests) < 2**20


@pytest.fixture
def emit(monkeypatch):
    """Sends five events, with no worker."""
    with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        event = {"event": "chunk_finished", "level": "info", "timestamp": "2026-03-14T10:00:00Z"}

        def send(**behaviour):
            vars(collector).update(behaviour)
            events = [event | {"event_id": str(number)} for number in range(5)]
            build_sinks(Settings(sinks="otlp"))["otlp"].emit(events)
            return [attributes(record)["log.record.uid"] for record in collector.records()]

        yield send


def test_a_request_that_is_too_large_goes_in_parts(emit):
    assert emit(most_records=2) == list("01234")


IN_PART = ExportLogsServiceResponse(partial_success={"rejected_log_records": 2}).SerializeToString()


@pytest.mark.parametrize(
    ("behaviour", "count"), [({"status": 400}, 5), ({"status": 413}, 5), ({"reply": IN_PART}, 2)]
)
def test_events_that_the_collector_will_never_take_are_reported(emit, behaviour, count):
    with pytest.raises(EventsRefused) as raised:
        emit(**behaviour)
    assert raised.value.count == count


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sumgate.sinks.otlp", None)
    with pytest.raises(SettingsError, match=r"\.\[otlp\]"):
        build_sinks(Settings(sinks="otlp"))


def test_a_malformed_header_is_reported_without_its_key(monkeypatch, caplog):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "Authorization: Bearer canary")
    build_sinks(Settings(sinks="otlp"))
    assert "not name=value" in caplog.text
    assert "canary" not in caplog.text
