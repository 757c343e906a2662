"""What Redis holds is damaged: it becomes a dead letter, and the rest goes on."""

import json
from contextlib import contextmanager

import pytest

from sumgate import Client
from sumgate.errors import DeadLettered
from sumgate.store import document_name
from sumgate.store.encoding import pack
from support.events import committed_events
from support.operating import keys_holding, refusal, rows, unpacked
from support.servers import PATIENCE, until
from support.texts import COPY, GOOD, NO_LANGUAGE, SOURCE, chunk

DAMAGES = {
    "cut off": lambda state: state[:-9],
    "packed and cut off": lambda state: pack(state)[:-9],
    "a field of another type": lambda state: state.replace(b'"chunk_count":1', b'"chunk_count":[]'),
    "noise": lambda state: b"\xff\x00" * 50,
    "empty": lambda state: b"",
}


@pytest.fixture
def client(running):
    running.redis.delete(running.key("dead"))
    with Client(running.server.url, namespace=running.settings["namespace"]) as opened:
        yield opened


@contextmanager
def paused(pipeline, queue):
    pipeline.redis.hset(pipeline.key("paused"), queue, 1)
    yield
    pipeline.redis.hdel(pipeline.key("paused"), queue)


def key_of(pipeline, name, run_id=None):
    return pipeline.key(f"doc:{document_name(run_id, name)}")


def damage(pipeline, name, slot=0, how=DAMAGES["cut off"], run_id=None):
    """Returns the bytes that are stored now."""
    key, field = key_of(pipeline, name, run_id), f"s:{slot}".encode()
    until(lambda: pipeline.redis.hexists(key, field))
    stored = how(unpacked(pipeline.redis.hgetall(key))[field])
    pipeline.redis.hset(key, field, stored)
    return stored


def pair(name, second=GOOD, **fields):
    place = {"document_id": name, "chunk_count": 2, **fields}
    return chunk(chunk_index=0, **place), chunk(second, chunk_index=1, **place)


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_jobs_state_is_a_dead_letter_and_the_chunk_can_be_sent_again(running, client, kind):
    message = chunk(COPY)
    name = message["document_id"]
    with paused(running, "regenerate"):
        running.send(message)
        stored = damage(running, name, how=DAMAGES[kind])
    with pytest.raises(DeadLettered, match="stored state does not decode"):
        client.wait(name, timeout=PATIENCE)

    [letter] = running.entries("dead")
    assert letter.get(b"stored", letter[b"data"]) == stored
    assert (SOURCE.encode() in letter[b"data"]) == (kind not in ("noise", "empty"))
    until(lambda: not running.redis.exists(*map(running.key, ("due:regenerate", "calls:model"))))
    assert not running.model.requests

    assert running.finish(message)["status"] == "accepted"
    assert client.get(name).status == "complete"


def test_its_document_and_its_run_end_without_it(running, client):
    with paused(running, "regenerate"):
        running.send(*pair("halved", COPY, run_id="r"))
        damage(running, "halved", 1, DAMAGES["noise"], "r")
    [document] = running.wait("document", 1, "halved")
    assert (document["status"], document["missing"]) == ("partial", [1])
    [run] = rows(running, "wait", "--run", "r", "--expect", 2, status=1)
    assert (run["state"], run["dead_letters"], run["chunks"]["open"]) == ("finished", 1, 0)

    # No id can be read in the letter.
    assert rows(running, "forget", "halved")[0]["dead_letters"] == 1
    assert running.entries("dead") == []


def test_finalize_counts_a_damaged_chunk_as_missing_until_it_comes_again(running, client):
    first, second = pair("sibling")
    with paused(running, "finalize"):
        running.send(first, second)
        damage(running, "sibling", 1)
    assert running.wait("document", 1, "sibling")[0]["missing"] == [1]
    assert running.events("message_dead", 1, "sibling")[0]["chunk_index"] == 1

    running.send(second)
    revised = running.wait("document", 2, "sibling")[1]
    assert (revised["revision"], revised["status"]) == (2, "complete")


def test_a_documents_own_state_is_made_again(running, client):
    with paused(running, "finalize"):
        running.send(*pair("closing"))
        running.wait("chunk", 2, "closing")
        running.redis.hset(key_of(running, "closing"), "s:doc", "{}")
    record = client.wait("closing", timeout=PATIENCE)
    assert (record.status, record.points) == ("complete", GOOD["points"])
    assert [letter[b"data"] for letter in running.entries("dead")] == [b"{}"]

    running.redis.hset(key_of(running, "closing"), mapping={"record": "x", "s:doc": "x"})
    assert client.get("closing") == record
    assert rows(running, "show", "closing")[0]["status"] == "complete"


def test_a_judge_that_meets_a_damaged_chunk_goes_on(running, client):
    message, neighbour = chunk(), chunk()
    name = message["document_id"]
    running.finish(message)
    record = client.get(name)
    running.redis.hset(key_of(running, name), 2, "one piece of several")
    assert client.get(name) == record

    running.send(message, neighbour)
    assert running.wait("chunk", 1, neighbour["document_id"])
    assert running.wait("chunk", 2, name)[1]["summary"] == GOOD
    assert len(running.entries("dead")) == 1


def test_a_judge_buries_an_emptied_state_and_its_document_closes(running, client):
    first, second = pair("emptied")
    running.finish(first)
    damage(running, "emptied", how=DAMAGES["empty"])
    running.send(first, second)
    assert running.wait("document", 1, "emptied")[0]["status"] == "complete"
    assert len(running.entries("dead")) == 1


def test_commands_pass_over_it_and_those_that_change_chunks_bury_it(running, client):
    running.send(*(chunk(NO_LANGUAGE, document_id=name, run_id="held") for name in "ab"))
    running.wait("chunk", 1, "b")
    damage(running, "a", run_id="held")

    assert [held.document_id for held in client.held()] == ["b"]
    assert "does not decode" in refusal(running, "show", "a", 0)
    exported = running.command("export", "--status", "held")
    assert json.loads(exported.stdout)["document_id"] == "b"
    assert "does not decode" in exported.stderr
    assert running.entries("dead") == []

    assert running.command("release", "--run", "held").returncode == 0
    assert [letter["document_id"] for letter in rows(running, "dead")] == ["a"]
    assert not running.redis.exists(*map(running.key, ("held", "parked")))


@pytest.mark.parametrize("lines", [b"{", b"7", b"{}", pack(b'{"document_id":"private"}')[:-2]])
def test_a_damaged_entry_of_the_events_holds_up_no_sink(running, client, lines):
    running.redis.xadd(running.key("events"), {"count": 1, "lines": lines})
    name = running.finish(chunk())["document_id"]
    assert running.events("chunk_finished", 1, name)
    [letter] = running.dead(1)
    assert letter.get(b"stored", letter[b"data"]) == lines
    assert any(
        event.get("error") == letter[b"error"].decode() for event in committed_events(running)
    )
    until(lambda: not running.redis.xpending(running.key("events"), "sink:stdout")["pending"])


def test_forget_reaches_text_in_a_damaged_entry_of_the_events(pipeline):
    lines = pack(b'{"document_id":"private","source":"a secret"}')[:-2]
    pipeline.redis.xadd(pipeline.key("events"), {"count": 1, "lines": lines})
    assert rows(pipeline, "forget", "private")[0]["dead_letters"] == 1
    assert keys_holding(pipeline, "a secret") == set()


def test_forget_says_that_damaged_events_may_hold_a_document_whose_id_is_lost(pipeline):
    lines = pack(b'{"document_id":"other"}\n{"document_id":"pr?vate","source":"a secret"}')[:-2]
    pipeline.redis.xadd(pipeline.key("events"), {"count": 2, "lines": lines})
    assert rows(pipeline, "forget", "private", status=1)[0]["unattributed"] == 1
