"""State stored in format 1 meets a worker with shapes, checks and profiles."""

import pytest

from released.test_format_1 import HISTORIES, stored  # noqa: F401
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
    assert stored_format(stored) == 2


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


def test_only_a_worker_with_new_settings_raises_the_format(pipeline):
    plain = pipeline.start()
    pipeline.finish(chunk())
    for command in ("pause", "resume"):
        assert pipeline.command(command, shape="bullets").returncode == 0
    assert stored_format(pipeline) == 1

    plain.stop()
    pipeline.start(max_items=3)
    pipeline.finish(chunk())
    assert stored_format(pipeline) == 2
