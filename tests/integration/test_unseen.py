"""Nothing ages out before someone has seen it, and a revision never stands for two contents."""

import pytest

from sumgate import Client
from sumgate.errors import NotHeld
from sumgate.store import document_name
from support.commands import json_lines
from support.monitoring import exporter_of
from support.operating import keys_holding, rows, text, unpacked
from support.pipeline import Pipeline
from support.servers import until
from support.texts import GOOD, NO_LANGUAGE, SOURCE, chunk

OTHER_SOURCE = "Sent anew. " + SOURCE


def client_of(pipeline):
    return Client(pipeline.server.url, namespace=pipeline.settings["namespace"])


def kept(pipeline):
    return {r["document_id"] for kind in ("chunk", "document") for r in pipeline.records(kind)}


def overdue(pipeline):
    return {g["name"]: g["unread"] for g in rows(pipeline, "groups", "--stream", "out")}


def has_expired(pipeline, name):
    return pipeline.command("show", name).returncode != 0


@pytest.fixture
def client(pipeline):
    with client_of(pipeline) as opened:
        yield opened


def test_only_what_was_read_goes_with_the_retention(pipeline, client):
    pipeline.start(retention_seconds=1)
    for name in ("skipped", "late"):
        pipeline.finish(chunk(document_id=name))
    last = pipeline.redis.xrevrange(pipeline.key("out"), count=1)[0][0].decode()
    pipeline.finish(chunk(document_id="passed"))
    assert len(client.read(last)) == 2
    pipeline.send(*(chunk(document_id="awaited", chunk_index=i, chunk_count=2) for i in (0, 1)))
    pipeline.send(b"unreadable", chunk(NO_LANGUAGE, document_id="held", run_id="r"))
    assert client.wait("awaited").status == "complete"

    until(lambda: overdue(pipeline) == {"unread": 6})
    until(lambda: kept(pipeline) == {"skipped", "late", "held"})
    assert [letter.data for letter in client.dead_letters()] == [b"unreadable"]
    [status] = rows(pipeline, "status")
    assert status["overdue"] == {"results": 6, "held": 1, "dead_letters": True}
    assert ["are overdue" in problem for problem in status["problems"]] == [True] * 3
    with exporter_of(pipeline) as exporter:
        assert "sumgate_results_overdue 6.0" in exporter.text()

    assert has_expired(pipeline, "late")
    assert client.get("late").points == GOOD["points"]
    until(lambda: kept(pipeline) == {"skipped", "held"})
    assert len(json_lines(pipeline.command("results").stdout)) == 4
    until(lambda: not kept(pipeline))
    assert overdue(pipeline) == {}


def test_a_revision_that_came_after_the_reader_stays(pipeline, client):
    pipeline.start(retention_seconds=1)
    client.submit(chunk(NO_LANGUAGE, document_id="d"))
    assert client.wait("d").held == [0]
    client.accept("d", 0, by="ana")
    until(lambda: overdue(pipeline) == {"unread": 2})
    assert [record["revision"] for record in pipeline.records("document")] == [2]

    # Nor is it taken for the outcome of a new message.
    rows(pipeline, "pause", "judge")
    client.submit(chunk(document_id="d", source=OTHER_SOURCE))
    assert client.get("d") is None
    rows(pipeline, "forget", "d")
    assert overdue(pipeline) == {}


def test_too_many_overdue_results_pause_intake_until_they_are_given_up(pipeline, client):
    pipeline.start(retention_seconds=1, max_unread=3)
    pipeline.send(chunk(), chunk())
    assert pipeline.events("intake_paused")[0]["group"] == "unread"
    assert "Holds up intake" in text(pipeline, "groups")
    pipeline.send(chunk(document_id="waits"))
    assert "holds up intake" in rows(pipeline, "status")[0]["problems"][0]
    assert pipeline.redis.xlen(pipeline.key("in")) == 1

    assert rows(pipeline, "groups", "--remove", "unread")[0]["unread"] == 4
    pipeline.events("document_finished", 1, "waits")
    until(lambda: not kept(pipeline))

    # Whoever reads again is looked after again.
    client.submit(chunk(document_id="read"))
    client.wait("read")
    pipeline.finish(chunk(document_id="unread"))
    until(lambda: overdue(pipeline) == {"unread": 2})
    assert kept(pipeline) == {"unread"}


def test_a_removed_group_leaves_only_what_it_had_not_acknowledged(pipeline, client):
    pipeline.start(retention_seconds=1)
    for name in ("acknowledged", "taken"):
        pipeline.finish(chunk(document_id=name))
    for result in client.consume("app", idle=0):
        if result.record.document_id == "acknowledged":
            client.ack(result)
    rows(pipeline, "groups", "--remove", "app")
    until(lambda: overdue(pipeline) == {"unread": 2})
    assert kept(pipeline) == {"taken"}


def test_a_group_that_comes_late_gets_all_overdue_results_and_leaves_none_listed(pipeline, client):
    worker = pipeline.start(retention_seconds=1)
    pipeline.finish(chunk())
    until(lambda: overdue(pipeline) == {"unread": 2})
    worker.kill()

    pipeline.redis.xgroup_create(pipeline.key("out"), "app", "0")
    assert len(client.read()) == 2
    assert len([client.ack(result) for result in client.consume("app", idle=0)]) == 2
    rows(pipeline, "groups", "--remove", "app")
    assert (overdue(pipeline), kept(pipeline)) == ({}, set())


@pytest.fixture(scope="module")
def brief(redis_server, tmp_path_factory):
    """A worker with a retention of one second."""
    with Pipeline(redis_server, tmp_path_factory.mktemp("brief")) as shared:
        shared.start(retention_seconds=1)
        yield shared


def test_a_held_chunk_stays_with_its_document_and_its_run_until_it_is_decided(brief):
    for name in ("decided", "forgotten"):
        place = {"document_id": name, "run_id": "r", "chunk_count": 2}
        brief.send(chunk(**place), chunk(NO_LANGUAGE, chunk_index=1, **place))
        brief.wait("document", 1, name)
    brief.finish(chunk(document_id="later"))
    until(lambda: has_expired(brief, "later"))

    waiting = rows(brief, "review", "--run", "r")
    assert [row["document_id"] for row in waiting] == ["decided", "forgotten"]
    with client_of(brief) as client:
        assert client.forget("forgotten").chunks == 2
        client.accept("decided", 1, by="ana", run_id="r")
        assert client.wait("decided", "r").status == "complete"
    until(lambda: brief.command("wait", "--run", "r").returncode == 2)
    until(lambda: not keys_holding(brief, "decided") & {"doc"})


def forget(pipeline, name):
    rows(pipeline, "forget", name, "--tell")


def forget_long_ago(pipeline, name):
    rows(pipeline, "forget", name)
    until(lambda: not pipeline.redis.exists(pipeline.key(f"notes:{document_name(None, name)}")))


def release_and_expire(pipeline, name):
    rows(pipeline, "release", name)
    until(lambda: has_expired(pipeline, name))


def damage(pipeline, name):
    pipeline.redis.hset(pipeline.key(f"doc:{document_name(None, name)}"), "s:0", "damaged")


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("remove", [forget, forget_long_ago, release_and_expire, damage])
def test_a_revision_never_stands_for_two_contents(brief, remove, count):
    name = f"{remove.__name__}-{count}"

    def hold(source):
        place = {"document_id": name, "chunk_count": count}
        earlier = len(brief.records("document", name))
        brief.send(chunk(NO_LANGUAGE, source=source, **place))
        brief.send(*(chunk(chunk_index=index, **place) for index in range(1, count)))
        return brief.wait("document", earlier + 1, name)[-1]

    first = hold(SOURCE)
    [seen] = rows(brief, "review", name)
    remove(brief, name)
    records = (first, *brief.records("document", name), *brief.records("forgotten", name))
    used = [record["revision"] for record in records]
    assert hold(OTHER_SOURCE)["revision"] > max(used)

    with client_of(brief) as client:
        with pytest.raises(NotHeld, match="has changed"):
            client.accept(name, 0, by="ana", revision=seen["revision"])
        [now] = client.held(name)
        assert client.accept(name, 0, by="ana", revision=now.revision) == "accepted"


@pytest.mark.parametrize("stored_as", [b"rejected", b"cancelled"], ids=["format 3", "format 2"])
def test_only_a_retry_that_names_its_cause_overrules_a_reviewer(running, stored_as):
    name = running.finish(chunk(NO_LANGUAGE))["document_id"]
    with client_of(running) as client:
        client.reject(name, 0, by="ana")
    key = running.key(f"doc:{document_name(None, name)}")
    fields = unpacked(running.redis.hgetall(key))
    assert b'"cause":"rejected"' in fields[b"s:0"]
    state = fields[b"s:0"].replace(b'"cause":"rejected"', b'"cause":"%s"' % stored_as)
    running.redis.hset(key, "s:0", state)

    for selection in (["--all"], [name], ["--cause", "cancelled"]):
        running.command("retry", *selection)
    assert rows(running, "show", name, 0)[0]["cause"] == "rejected"
    rows(running, "retry", "--cause", "rejected")
    assert running.wait("chunk", 3, name)[-1]["status"] == "accepted"
