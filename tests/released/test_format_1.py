"""State stored in format 1, by 0.1.0, is finished, whole. Every later version must pass this."""

import json
import shutil
from pathlib import Path

import pytest

from sumgate import Client
from support.pipeline import Pipeline, answer_well, story
from support.scripted import translated
from support.servers import LEASE, RedisServer, until
from support.texts import GOOD, NO_LANGUAGE, TO_ENGLISH, chunk

PASSED = [("submitted", None)]
COPIED = ("submitted", "copiedSource")
HISTORIES = {
    "accepted": PASSED,
    "held": [("submitted", "languageIndeterminate")],
    "failed": [COPIED, *[("generated", "copiedSource")] * 2],
    "asked": [COPIED, ("submitted", None)],
    "outage": [COPIED, ("outage", "modelFailed"), ("generated", None)],
    "in a call": [COPIED, ("generated", None)],
    "regenerate": [COPIED, ("generated", None)],
    "translate": [("submitted", "wrongLanguage"), ("translated", None)],
    "closing": PASSED,
    "half": PASSED,
    "being judged": PASSED,
    "unread": PASSED,
    "in the list": PASSED,
}


def model(request):
    if request.kind == "translation":
        return translated(request, TO_ENGLISH.get)
    return answer_well(request)


@pytest.fixture
def stored(tmp_path, request):
    """The namespace that the test names, as `record_state.py` left it in its module's file."""
    file = getattr(request.module, "RECORDING", "format-1.rdb")
    shutil.copy(Path(__file__).with_name(file), tmp_path / "dump.rdb")
    settings = {"namespace": request.param, "retention_seconds": 100 * 365 * 86400}
    with RedisServer(tmp_path) as server, Pipeline(server, tmp_path, **settings) as pipeline:
        pipeline.model.handler = model
        yield pipeline


@pytest.mark.parametrize("stored", ["sumgate"], indirect=True)
def test_its_unfinished_work_is_finished(stored):
    old = {"run_id": "old", "metadata": {"n": 2**70}}
    stored.send(
        chunk(document_id="accepted", **old),
        chunk(document_id="asked", generation=2, **old),
        chunk(document_id="half", chunk_index=1, chunk_count=2, **old),
    )
    stored.start(lease_seconds=LEASE)

    documents = stored.wait("document", len(HISTORIES))
    chunks = stored.records("chunk")
    assert len(chunks) == len(HISTORIES) + 2
    assert {r["document_id"]: story(r) for r in chunks} == HISTORIES
    assert all(r["metadata"] == old["metadata"] for r in chunks)
    assert {d["document_id"]: d["points"] for d in documents} == {
        name: [] if name in ("held", "failed") else GOOD["points"] for name in HISTORIES
    }
    assert stored.events("message_duplicate", 1, "accepted")
    assert stored.events("chunk_finished", 2, "half")
    assert [letter[b"data"] for letter in stored.entries("dead")] == [b"\xffdead"]
    printed = stored.command("results").stdout.splitlines()
    assert [r for r in map(json.loads, printed) if r["type"] == "chunk"] == chunks

    assert stored.command("retry", "--run", "old", "--reason", "copiedSource").returncode == 0
    assert stored.wait("chunk", 2, "failed")[1]["status"] == "accepted"


@pytest.mark.parametrize("stored", ["second"], indirect=True)
def test_combining_goes_on_and_operators_orders_stand(stored, monkeypatch):
    stored.start(max_document_points=5, lease_seconds=LEASE)

    [document] = stored.wait("document", 1, "combining")
    assert (document["status"], document["points"]) == ("complete", GOOD["points"])
    assert [a["purpose"] for a in document["attempts"]] == ["combine"] * 2 + ["title"]
    assert not any("Pier 0 closes" in request.text for request in stored.model.requests)
    assert stored.wait("chunk", 1, "cancelled")[0]["cause"] == "cancelled"

    assert stored.records("chunk", "paused") == []
    assert stored.command("resume").returncode == 0
    assert stored.wait("chunk", 1, "paused")[0]["summary"] == GOOD

    assert stored.command("show", "held", "--run", "old").returncode == 0
    until(lambda: json.loads(stored.command("status", "--json").stdout)["held"]["count"] == 1)
    assert stored.command("release", "--run", "old").returncode == 0
    assert stored.wait("chunk", 2, "held")[1]["summary"] == NO_LANGUAGE

    # A consumer took the first result and never acknowledged it.
    monkeypatch.setenv("SUMGATE_LEASE_SECONDS", "1")
    with Client(stored.server.url, namespace="second") as client:
        first = client.read()[0]
        assert first.record.summary.headline == GOOD["headline"]
        until(lambda: first.id in [result.id for result in client.consume("app", idle=0)])
