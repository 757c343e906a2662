"""What earlier versions stored opens whole and is finished. Every later version must pass this.

Each Redis file is named after its format and the commit that wrote it, with `record_state.py`.
"""

import json
import shutil
from pathlib import Path

import pytest

from stored.record_state import FINDS_THE_VERIFIER, NEWER
from sumgate import Client
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.commands import sumgate
from support.meeting import NOTES, PROFILES, SECOND, answer_in_shape, message, said, set_up
from support.operating import rows
from support.pipeline import Pipeline, answer_well, story
from support.scripted import chat, translated
from support.servers import LEASE, RedisServer, until
from support.texts import GOOD, SOURCE, TO_ENGLISH, chunk

# As it was when the states were recorded.
NO_LANGUAGE = {"headline": "2026-03-14", "points": ["14:30 / 15:45", "+3.2%"]}

HERE = Path(__file__).parent
FORMAT_1 = ["format-1-e9f355f"]
FORMAT_2 = ["format-2-861551e", "format-2-2e15a0f"]
FORMAT_3 = ["format-3-8593ec7"]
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
# What two of those documents wait for.
REST = [
    {"document_id": "asked", "generation": 2},
    {"document_id": "half", "chunk_index": 1, "chunk_count": 2},
]


def model(request):
    if request.kind == "translation":
        return translated(request, TO_ENGLISH.get)
    return answer_well(request)


def opening(namespace, files):
    """Runs a test on each of the files, with this namespace as `stored`."""
    return pytest.mark.parametrize(
        "stored", [(file, namespace) for file in files], ids=files, indirect=True
    )


@pytest.fixture
def stored(tmp_path, request):
    file, namespace = request.param
    shutil.copy(HERE / f"{file}.rdb", tmp_path / "dump.rdb")
    settings = {"namespace": namespace, "retention_seconds": 100 * 365 * 86400}
    with RedisServer(tmp_path) as server, Pipeline(server, tmp_path, **settings) as pipeline:
        pipeline.model.handler = model
        yield pipeline


@opening("sumgate", FORMAT_1 + FORMAT_2 + FORMAT_3)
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


@opening("second", FORMAT_1 + FORMAT_2)
def test_a_half_combined_document_ends_and_operators_orders_stand(stored, monkeypatch):
    stored.start(max_document_points=5, lease_seconds=LEASE)

    [document] = stored.wait("document", 1, "combining")
    # It starts again from its chunks, and the model's stock answer is no merge of them.
    assert (document["status"], len(document["points"])) == ("complete", 80)
    assert (document["attempts"][0]["purpose"], document["attempts"][0]["reason"]) == (
        "combine",
        None,
    )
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


@opening("sumgate", FORMAT_1 + FORMAT_2[1:])
def test_its_holds_no_longer_expire_and_its_revisions_are_not_used_again(stored):
    for key in stored.redis.keys(stored.key("doc:*")):
        if stored.redis.ttl(key) > 0:
            stored.redis.expire(key, 2)
    # A worker does this first, but may take longer than that to start.
    Store(Settings(**stored.settings)).upgrade()

    with Client(stored.server.url, namespace="sumgate") as client:
        until(lambda: client.get("accepted", "old") is None)
        assert [held.document_id for held in client.held(run_id="old")] == ["held"]
        assert client.accept("held", 0, by="ana", run_id="old", revision=1) == "accepted"
        stored.start("--queues=judge")
        client.submit(chunk(document_id="accepted", run_id="old", source="Other. " + SOURCE))
        assert stored.wait("document", 2, "accepted")[1]["revision"] > 1


@opening("third", FORMAT_2 + FORMAT_3)
def test_profiles_priorities_reviews_and_verifying_go_on(stored):
    set_up(stored.folder, NEWER)
    stored.send(message("model", said("model"), document_id="shaped", chunk_index=1, chunk_count=2))
    stored.start(env=FINDS_THE_VERIFIER)

    [shaped] = stored.wait("document", 1, "shaped")
    assert (shaped["status"], shaped["summary"]["topic"]) == ("complete", NOTES["topic"])
    for name in ("urgent", "can wait"):
        assert stored.wait("chunk", 1, name)[0]["status"] == "accepted"
    assert stored.wait("chunk", 1, "unverified")[0]["reason"] == "unsupported"
    assert stored.wait("chunk", 2, "reviewed")[1]["status"] == "accepted"
    assert rows(stored, "show", "reviewed", 0)[0]["attempts"][0]["review"]["by"] == "ann"


@opening("fourth", FORMAT_2[1:])
def test_the_work_of_profiles_goes_on_from_each_stage(stored):
    set_up(stored.folder, NEWER)

    def model(request):
        # The word "title" is in pydantic's schemas too.
        titling = request.kind == "title" and "action_items" not in request.text
        return answer_well(request) if titling else answer_in_shape(request)

    stored.model.handler = model
    stored.start(env=FINDS_THE_VERIFIER, lease_seconds=LEASE)

    documents = {d["document_id"]: d for d in stored.wait("document", 8)}
    chunks = {r["document_id"]: r for r in stored.records("chunk")}
    assert len(stored.records("chunk")) == 9
    assert {name: (r["profile"], r["status"], r["summary"]) for name, r in chunks.items()} == {
        "finished": ("bullets", "accepted", said("bullets")),
        "held": ("bullets", "held", NO_LANGUAGE["points"]),
        "in a call": ("model", "accepted", NOTES),
        "regenerate": ("schema", "accepted", NOTES),
        "generate": ("text", "accepted", said("text")),
        "translate": ("bullets", "accepted", [SECOND]),
        "verify": ("checked", "accepted", GOOD),
        "finalize": ("titled", "accepted", GOOD),
    }
    assert story(chunks["verify"]) == [*PASSED, ("verified", None)]
    assert documents["finalize"]["title"] == "Repairs at the north pier"
    assert stored.command("release", "held", 0).returncode == 0
    assert stored.wait("document", 2, "held")[1]["summary"] == NO_LANGUAGE["points"]


@opening("fourth", FORMAT_2[1:])
def test_the_jobs_of_profiles_move_to_their_own_lanes(stored):
    def lanes():
        return {key.decode(): stored.redis.zcard(key) for key in stored.redis.keys("fourth:due:*")}

    before = lanes()
    Store(Settings(**stored.settings)).upgrade()
    assert sum(lanes().values()) == sum(before.values()) > 0
    assert all("@" in name for name in lanes())


@opening("sumgate", FORMAT_1)
def test_old_work_ends_as_it_would_have_beside_new_profiles(stored):
    set_up(stored.folder, f'checks = ["own_rules:no_prices"]\n{PROFILES}')
    stored.send(*(chunk(run_id="old", **place) for place in REST))
    stored.start(lease_seconds=LEASE)

    documents = stored.wait("document", len(HISTORIES))
    assert {r["document_id"]: story(r) for r in stored.records("chunk")} == HISTORIES
    assert not any(document.get("profile") or document.get("shape") for document in documents)
    assert stored.finish(message("model", said("model")))["summary"] == said("model")


@opening("sumgate", FORMAT_1)
def test_old_work_ends_although_the_shape_has_changed(stored):
    points, titles = GOOD["points"], stored.model.handler
    stored.model.handler = lambda r: titles(r) if r.kind == "title" else chat({"bullets": points})
    stored.send(*(chunk(points, run_id="old", **place) for place in REST))
    stored.start(shape="bullets", lease_seconds=LEASE)

    documents = {d["document_id"]: d for d in stored.wait("document", len(HISTORIES))}
    for name in ("asked", "outage", "in a call", "regenerate", "translate", "unread"):
        assert (name, documents[name].get("summary")) == (name, points)
    assert (documents["closing"]["status"], documents["closing"]["points"]) == ("complete", points)
    # One document cannot be in two shapes.
    assert (documents["half"]["points"], documents["half"]["missing"]) == (points, [1])


@opening("sumgate", FORMAT_1)
def test_a_worker_raises_the_format(stored):
    stored.start()
    stored.wait("chunk", 1, "unread")
    assert int(stored.redis.hget(stored.key("meta"), "format")) > 1


def test_a_log_of_the_first_release_gives_its_report(tmp_path):
    report = json.loads(sumgate(tmp_path, "report", HERE / "worker-log.jsonl", "--json").stdout)
    assert (report["events"], report["damaged_events"]) == (32, 0)
    assert report["chunks"] == {"accepted": 6, "held": 1, "failed": 1}
    assert report["documents"] == {"complete": 5, "partial": 0, "failed": 2}
    assert [(r["answers"], r["passed"]) for r in report["pass_rates"]] == [(8, 3), (3, 2), (1, 0)]
    assert (report["spent"]["tokens"], report["rejected"]["tokens"]) == (6220, 2440)
    assert (report["outages"], report["dead_letters"], report["duplicates"]) == (1, 1, 1)
