"""Documents that the worker or the client splits."""

import asyncio
import json
from contextlib import closing
from pathlib import Path

import pytest

from sumgate import AsyncClient, Client
from sumgate.errors import InvalidChunk
from sumgate.profiles import Profiles
from sumgate.runtime.judging import Judge
from sumgate.settings.all import Settings
from sumgate.store import document_name
from sumgate.store.store import Store
from support.scripted import chat

EXAMPLE = Path(__file__).parents[2] / "examples/planning-meeting.vtt"
WAITING = "".join(
    f"\n00:00.{n:03} --> 00:01.000\nMaya Okafor: We are still waiting for caller {n} to dial in.\n"
    for n in range(45)
)
# Long enough for two chunks.
MEETING = EXAMPLE.read_text().replace("WEBVTT\n", f"WEBVTT\n{WAITING}")
FIRST = "Northpay was chosen as the payment provider."
LAST = "The launch now falls on 20 April, once the boats have the update."


def notes(request):
    if request.kind == "title":
        return chat({"title": "Northpay and the launch"})
    chunk = [FIRST] if "Quaycard" in request.text else [LAST] if "coffee" in request.text else None
    return chat({"headline": "Planning the launch", "points": chunk or [FIRST, LAST]})


def whole(name, **fields):
    return {"document_id": name, "source": MEETING, "split": True} | fields


def connected(pipeline, kind=Client):
    return kind(pipeline.server.url, namespace=pipeline.settings["namespace"])


def test_captions_sent_twice_are_split_once_and_cited(running):
    running.model.handler = notes
    running.send(*[whole("twice", context="Held in Bergen.", metadata={"n": 2**70})] * 2)
    [document] = running.wait("document", 1, "twice")
    running.idle()

    assert (document["status"], document["points"]) == ("complete", [FIRST, LAST])
    [span] = document["support"]["points.1"]
    assert span["quote"].startswith("The launch moves to 20 April")
    assert (span["speaker"], span["chunk_index"]) == ("Maya Okafor", 1)
    assert f"00:{span['time'] // 60:02.0f}:{span['time'] % 60:06.3f} -->" in MEETING
    assert [it["metadata"] for it in running.records("chunk", "twice")] == [{"n": 2**70}] * 2
    asked = [it.text for it in running.model.requests if "\nMaya Okafor: " in it.text]
    assert len(asked) == 2
    for text in asked:
        assert "Held in Bergen.\nSpeakers: Maya Okafor; Tomas" in text and "00:0" not in text
    running.events("document_finished", 1, "twice")
    assert "launch moves" not in json.dumps(running.workers[0].lines("document_finished"))


def test_what_cannot_be_split_is_one_dead_letter(running):
    running.model.handler = notes
    running.send(whole("taken"))
    running.wait("document", 1, "taken")
    running.send(
        whole("a", output=None),
        whole("b", chunk_count=1),
        whole("c", source="WEBVTT\n\n00:01.000 --> oops\nHello"),
        whole("taken", source="The pier is shut. " * 900),
    )
    causes = ["output: belongs", "chunk_count: belongs", "line 3 is in no cue", "a conflict"]
    for letter, cause in zip(running.dead(4), causes, strict=True):
        assert cause in letter[b"error"].decode()
    with connected(running) as client, pytest.raises(InvalidChunk, match="chunk_index: belongs"):
        client.submit(whole("d", chunk_index=0))


def test_a_document_that_a_killed_judge_had_taken_is_split_by_the_next(pipeline):
    pipeline.model.handler = notes
    pipeline.send(whole("left"))
    pipeline.redis.xgroup_create(pipeline.key("in"), "judges", "0")
    assert pipeline.redis.xreadgroup("judges", "judges", {pipeline.key("in"): ">"})
    # The limit is for a chunk's source, not for the whole.
    pipeline.start(lease_seconds=1, max_source_chars=7000)
    assert pipeline.wait("document")[0]["status"] == "complete"
    assert len(pipeline.records("chunk")) == 2


def test_a_document_that_is_split_while_it_is_looked_up_is_known(pipeline, monkeypatch):
    settings = Settings(**pipeline.settings)
    with connected(pipeline) as client, closing(Store(settings)) as store:
        client.submit(whole("busy"))
        [entry] = store.intake.take()
        call = store.documents._call

        def then_split(*command):
            """A judge's step falls between the look-up's first call and its second."""
            monkeypatch.undo()
            reply = call(*command)
            Judge(store, Profiles(settings)).judge_batch([entry])
            return reply

        monkeypatch.setattr(store.documents, "_call", then_split)
        assert store.documents.has(document_name(None, "busy"))
        assert len(store.intake.take()) == 2
        assert not client.has("other")


def test_clients_submit_files(running):
    running.model.handler = notes
    with connected(running) as client:
        record = client.wait(client.submit_file(EXAMPLE, run_id="r"), "r")
    assert record.support["points.0"][0].speaker == "Maya Okafor"

    async def upload():
        table = b"n,text\n7,We took Northpay over Quaycard as our payment provider today.\n"
        async with connected(running, AsyncClient) as client:
            return await client.submit_file("tickets.csv", "table", data=table)

    assert asyncio.run(upload()) == ["table#2"]
    assert running.wait("chunk", 1, "table#2")[0]["metadata"] == {"n": "7"}
