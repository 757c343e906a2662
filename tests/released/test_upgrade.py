"""State stored in format 1 meets a worker with shapes, checks and profiles."""

import json

import pytest

from released.test_format_1 import HISTORIES, stored  # noqa: F401
from sumgate.models.state import FORMAT
from support.meeting import PROFILES, message, said, set_up
from support.pipeline import story
from support.scripted import chat
from support.servers import LEASE
from support.texts import GOOD, chunk

with_unfinished_work = pytest.mark.parametrize("stored", ["sumgate"], indirect=True)
REST = [
    {"document_id": "asked", "generation": 2},
    {"document_id": "half", "chunk_index": 1, "chunk_count": 2},
]


def stored_format(pipeline):
    return int(pipeline.redis.hget(pipeline.key("meta"), "format"))


@with_unfinished_work
def test_old_work_ends_as_it_would_have_beside_new_profiles(stored):  # noqa: F811
    set_up(stored.folder, f'checks = ["own_rules:no_prices"]\n{PROFILES}')
    stored.send(*(chunk(run_id="old", **place) for place in REST))
    stored.start(lease_seconds=LEASE)

    documents = stored.wait("document", len(HISTORIES))
    assert {r["document_id"]: story(r) for r in stored.records("chunk")} == HISTORIES
    assert not any("profile" in document or "shape" in document for document in documents)
    assert stored.finish(message("model", said("model")))["summary"] == said("model")
    assert stored_format(stored) == FORMAT


@with_unfinished_work
def test_old_work_ends_although_the_shape_has_changed(stored):  # noqa: F811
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


@with_unfinished_work
def test_a_worker_raises_the_format_and_commands_do_not(stored):  # noqa: F811
    for command in ("release", "retry"):
        assert stored.command(command, "--run", "old", shape="bullets").returncode == 0
    assert stored_format(stored) == 1
    # What the commands wrote is still what a worker of 0.1.0 reads.
    for key in stored.redis.keys(stored.key("doc:*")):
        assert json.loads(stored.redis.hget(key, "s:0"))
    assert all(entry[b"lines"].startswith(b"{") for entry in stored.entries("events"))

    stored.start()
    stored.wait("chunk", 1, "unread")
    assert stored_format(stored) == FORMAT
