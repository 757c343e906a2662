"""Each server has its own breaker, pause and slots, whichever profile names it."""

import json
import threading

import pytest

from support.monitoring import exporter_of
from support.operating import rows, text
from support.pipeline import answer_well, story
from support.scripted import ScriptedServer, chat, error
from support.servers import until
from support.texts import COPY, GOOD, chunk

SLOTS = 3


@pytest.fixture
def other(pipeline):
    """The server of the profiles `own` and `twin`. The profile `plain` has the main one."""
    with ScriptedServer(answer_well) as server:
        own = {"model_url": f"{server.url}/v1", "model": "other"}
        profiles = {"own": own, "twin": own | {"max_attempts": 2}, "plain": {"max_attempts": 2}}
        pipeline.settings |= {"profiles": json.dumps(profiles), "max_concurrent_calls": SLOTS}
        yield server


@pytest.fixture
def hang():
    """A handler that answers nothing until the test calls its `release`."""
    released = threading.Event()

    def handler(request):
        released.wait()
        return chat(GOOD)

    handler.release = released.set
    yield handler
    released.set()


def breakers(pipeline):
    return rows(pipeline, "status")[0]["breakers"]


def test_a_hung_server_holds_only_its_own_slots(pipeline, other, hang):
    other.handler = hang
    pipeline.start()
    pipeline.send(*(chunk(COPY, profile=name) for name in ("own", "twin") * 10))
    until(lambda: len(other.requests) == SLOTS)

    for profile in ("plain", None):
        assert pipeline.finish(chunk(COPY, profile=profile, priority="low"))["status"] == "accepted"
    found = breakers(pipeline)
    assert {name: view["calls"] for name, view in found.items()} == {"model": 0, "own.model": SLOTS}
    assert found["own.model"]["where"] == f"other at 127.0.0.1:{other.server_port}"
    assert found["own.model"]["silent_seconds"] >= 1
    assert len(other.requests) == SLOTS

    hang.release()
    assert {record["status"] for record in pipeline.wait("chunk", 22)} == {"accepted"}


@pytest.mark.parametrize(("status", "event"), [(503, "breaker_opened"), (401, "queue_paused")])
@pytest.mark.parametrize("broken", ["model", "own.model"])
def test_an_outage_stops_only_its_own_server(pipeline, other, broken, status, event):
    sides = {"model": (pipeline.model, "plain"), "own.model": (other, "twin")}
    server, waits = sides.pop(broken)
    [(sound, (_, goes_on))] = sides.items()
    server.handler = lambda request: error(status)
    pipeline.start(backoff_seconds=0.02)
    pipeline.send(*(chunk(COPY, profile=waits) for _ in range(6)))
    assert pipeline.events(event)[0]["server"] == broken

    assert pipeline.finish(chunk(COPY, profile=goes_on))["status"] == "accepted"
    [report] = rows(pipeline, "status")
    assert report["breakers"][sound]["state"] == "closed"
    assert [f"the {broken} " in problem for problem in report["problems"]] == [True]
    assert f"the {broken} " in text(pipeline, "health")

    server.handler = answer_well
    assert {record["status"] for record in pipeline.wait("chunk", 7)} == {"accepted"}


def test_a_hung_fallback_leaves_the_first_model_its_slots(pipeline, hang):
    pipeline.model.handler = lambda request: chat(None, "content_filter")
    with ScriptedServer(hang) as fallback:
        second = {"fallback_model": "large", "fallback_model_url": f"{fallback.url}/v1"}
        pipeline.start(max_concurrent_calls=SLOTS, **second)
        pipeline.send(*(chunk(...) for _ in range(8)))
        until(lambda: len(pipeline.model.requests) == 8 and len(fallback.requests) == SLOTS)

        pipeline.model.handler = answer_well
        assert pipeline.finish(chunk(COPY))["status"] == "accepted"
        assert breakers(pipeline)["fallback_model"]["calls"] == len(fallback.requests) == SLOTS
        hang.release()
        last = pipeline.wait("chunk", 9)[-1]
    assert story(last) == [("generated", "modelFailed"), ("generated", None)]


def test_the_ceiling_on_calls_a_minute_holds_for_all_servers_together(pipeline, other):
    pipeline.send(*(chunk(COPY, profile=name) for name in ("own", "plain") * 4))
    pipeline.start(max_calls_per_minute=5)
    pipeline.wait("chunk", 5)
    assert rows(pipeline, "status")[0]["queues"]["regenerate"]["backlog"] == 3
    assert len(other.requests) + len(pipeline.model.requests) == 5


def test_metrics_are_split_by_profile_and_server(pipeline, other):
    other.handler = lambda request: error(401)
    pipeline.start()
    pipeline.send(chunk(COPY, profile="own"), chunk(COPY, profile="plain"), chunk(), chunk())
    pipeline.wait("chunk", 3)
    pipeline.events("queue_paused")
    with exporter_of(pipeline) as exporter:
        lines = set(exporter.text().splitlines())
    assert lines >= {
        'sumgate_chunks_total{status="accepted"} 2.0',
        'sumgate_chunks_total{profile="plain",status="accepted"} 1.0',
        'sumgate_chunks_total{profile="own",status="accepted"} 0.0',
        'sumgate_tokens_total{model="scripted",profile="plain",type="prompt"} 100.0',
        'sumgate_time_to_result_seconds_count{profile="plain"} 1.0',
        'sumgate_profile_backlog{profile="own"} 1.0',
        'sumgate_breaker_state{server="own.model",state="paused"} 1.0',
        'sumgate_breaker_state{server="model",state="closed"} 1.0',
    }
