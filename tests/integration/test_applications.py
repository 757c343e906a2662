"""Serving an application: one document's record, from either client."""

import asyncio
import inspect
import json
from concurrent.futures import ThreadPoolExecutor
from enum import Enum

import pytest

from sumgate import AsyncClient, ChunkResult, Client, ForgottenRecord
from sumgate.async_client import THREADS
from sumgate.errors import (
    BacklogFull,
    DeadLettered,
    DocumentForgotten,
    InvalidChunk,
    MisspeltField,
    StoreUnavailable,
    SumgateError,
    WaitTimeout,
)
from sumgate.models.events import MessageMisspelt
from sumgate.store import document_name
from support.docs import blocks, python
from support.operating import keys_holding, rows
from support.pipeline import OnHold
from support.scripted import chat
from support.servers import PATIENCE, until
from support.texts import COPY, GOOD, SOURCE, chunk


def opened(kind, pipeline, **options):
    return kind(pipeline.server.url, namespace=pipeline.settings["namespace"], **options)


class Awaiting:
    """An `AsyncClient` that is called like a `Client`, so that one test serves both."""

    def __init__(self, client):
        self._client = client

    def __getattr__(self, name):
        return lambda *args, **kwargs: asyncio.run(getattr(self._client, name)(*args, **kwargs))


@pytest.fixture(params=[Client, AsyncClient])
def client(request, running):
    made = opened(request.param, running)
    either = made if request.param is Client else Awaiting(made)
    yield either
    either.close()


def sent(client, answer=GOOD, **fields):
    message = chunk(answer, **fields)
    client.submit(message)
    return message["document_id"]


def test_both_clients_have_the_same_methods_and_arguments():
    def methods(kind):
        names = ["__init__", *(name for name in dir(kind) if not name.startswith("_"))]
        return {name: inspect.signature(getattr(kind, name)).parameters for name in names}

    assert methods(AsyncClient) == methods(Client)


@pytest.mark.parametrize("count", [1, 3])
def test_wait_and_get_give_the_published_record_without_the_output(running, client, count):
    name = sent(client, run_id=7, chunk_count=count)
    for index in range(1, count):
        sent(client, document_id=name, run_id=7, chunk_count=count, chunk_index=index)
    record = client.wait(name, 7, timeout=PATIENCE)
    assert [record.model_dump(mode="json")] == running.records("document", name)
    running.redis.delete(running.key("out"))
    assert client.get(name, "7") == client.wait(name, "7", timeout=0) == record
    assert client.get(name) is None


def test_a_record_that_an_older_worker_published_is_found(running, client):
    name = client.submit_document(f"{SOURCE}\n\n{SOURCE}", chunk_bytes=400)
    record = client.wait(name, timeout=PATIENCE)
    assert running.redis.hdel(running.key(f"doc:{document_name(None, name)}"), "record")
    assert client.get(name) == record


def test_a_time_out_leaves_the_work_going(running, client):
    running.model.handler = held = OnHold(chat(GOOD))
    name = sent(client, COPY)
    with pytest.raises(WaitTimeout, match=r"0\.1 s"):
        client.wait(name, timeout=0.1)
    assert client.get(name) is None
    held.release()
    assert client.wait(name, timeout=None).status == "complete"


@pytest.mark.parametrize(
    ("spoil", "error"),
    [
        (lambda message: message | {"profile": "absent"}, "profile"),
        (lambda message: message | {"source": None}, "source"),
        (lambda message: message | {"chunk_index": 1}, "chunk_index"),
        (lambda message: json.dumps(message).encode()[:-9], "not JSON"),
        (lambda message: message | {"source": "word " * 2**20}, "over the limit"),
    ],
    ids=["refused", "invalid", "misplaced", "cut off", "too large"],
)
def test_a_dead_letter_raises_until_the_chunk_is_sent_again(running, client, spoil, error):
    message = {"run_id": "web"} | chunk()
    name = message["document_id"]
    running.send(spoil(message))
    with pytest.raises(DeadLettered, match=error):
        client.wait(name, "web", timeout=PATIENCE)
    with pytest.raises(DeadLettered, match=error):
        client.get(name, "web")
    client.submit(message)
    assert client.wait(name, "web", timeout=PATIENCE).status == "complete"


@pytest.mark.parametrize("flat", [True, False], ids=["its fields", "JSON in another field"])
def test_an_entry_without_data_raises_for_the_document_that_it_names(running, client, flat):
    message = chunk(json.dumps(GOOD))
    running.redis.xadd(running.key("in"), message if flat else {"json": json.dumps(message)})
    with pytest.raises(DeadLettered, match="no such field"):
        client.wait(message["document_id"], timeout=PATIENCE)


def test_a_member_of_a_text_enum_is_the_same_id_in_sending_and_in_waiting(running, client):
    name = Enum("Reports", {"WEEKLY": "weekly report"}, type=str).WEEKLY
    client.submit(chunk(document_id=name))
    assert client.wait(name, timeout=PATIENCE).document_id == "weekly report"


def test_one_chunks_dead_letter_is_not_made_good_by_another(running, client):
    name = sent(client, chunk_count=2, profile="absent")
    sent(client, document_id=name, chunk_count=2, chunk_index=1)
    running.wait("chunk", 1, name)
    with pytest.raises(DeadLettered, match="profile"):
        client.get(name)


def test_another_text_under_a_known_id_never_gets_the_old_summary(running, client):
    name = sent(client)
    first = client.wait(name, timeout=PATIENCE)
    running.redis.hset(running.key("paused"), "judge", 1)
    try:
        sent(client, document_id=name, source=f"{SOURCE} Then the south pier follows.")
        assert client.get(name) is None
    finally:
        running.redis.hdel(running.key("paused"), "judge")
    with pytest.raises(DeadLettered, match="conflict") as raised:
        client.wait(name, timeout=PATIENCE)
    assert raised.value.record == first
    running.redis.xdel(running.key("dead"), raised.value.letter_id)
    assert client.get(name) == first


def test_a_document_is_split_and_its_fields_reach_each_chunk(running, client):
    name = client.submit_document(f"{SOURCE}\n\n" * 3, chunk_bytes=400, metadata={"user": 1})
    assert client.wait(name, timeout=PATIENCE).status == "complete"
    assert [record["metadata"] for record in running.records("chunk", name)] == [{"user": 1}] * 3
    assert client.submit_document(SOURCE, 42, run_id=name) == "42"


@pytest.mark.parametrize(
    ("text", "options", "named"),
    [
        (" \n", {}, "text"),
        (b"bytes", {}, "text"),
        (SOURCE, {"chunk_bytes": 0}, "chunk_bytes"),
        (SOURCE, {"output": "x"}, "output"),
        (SOURCE, {"document_id": ""}, "document_id"),
        (SOURCE, {"metadata": 3}, "metadata"),
    ],
)
def test_nothing_of_a_bad_document_is_sent(pipeline, text, options, named):
    with opened(Client, pipeline) as client, pytest.raises(InvalidChunk, match=f"^{named}:"):
        client.submit_document(text, **options)
    assert pipeline.entries("in") == []


def test_a_misspelt_field_is_warned_of_in_the_client_and_in_the_events(running, client):
    message = chunk(..., run_id="typos", ouput=GOOD, source_id=7, colour="red")
    name = message["document_id"]
    with pytest.warns(MisspeltField, match="'ouput' is ignored; did you mean 'output'") as warned:
        client.submit(message)
    assert len(warned) == 1
    running.send(message)
    for event in running.events("message_misspelt", 2, name):
        assert (event["level"], event["fields"]) == ("warning", {"ouput": "output"})
        MessageMisspelt.model_validate(event)
    assert client.wait(name, "typos", timeout=PATIENCE).status == "complete"
    with pytest.warns(MisspeltField, match="'language'"):
        client.wait(client.submit_document(SOURCE, langauge="en"), timeout=PATIENCE)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("Output", "output"),
        ("runId", "run_id"),
        ("instruction", "instructions"),
        ("meta_data", "metadata"),
    ],
)
def test_the_warning_points_at_the_callers_line(pipeline, name, meant):
    fields = chunk(...) | {name: "x"}
    with opened(Client, pipeline) as client, pytest.warns(MisspeltField, match=meant) as warned:
        client.submit(fields)
        client.submit(ChunkResult(**fields))
    assert [warning.filename for warning in warned] == [__file__] * 2


def test_forget_tells_consumers(running, client):
    name = sent(client, run_id="nightly")
    client.wait(name, "nightly", timeout=PATIENCE)
    assert client.forget(name).records == 2
    assert client.get(name, "nightly") is None
    assert client.forget(name, "long ago").records == client.forget(name, "nightly").records == 0
    told = running.records("forgotten", name)
    assert [record["run_id"] for record in told] == [None, "nightly", "long ago", "nightly"]
    assert running.records("document", name) == []
    assert [record["revision"] for record in told] == [2, 2, 2, 3]
    notice = ForgottenRecord(run_id="nightly", document_id=name, revision=3)
    assert client.read()[-1].record == notice


def test_a_notice_that_format_2_stored_is_read_as_one(pipeline):
    stored = (
        '{"type":"document","run_id":null,"document_id":"a","revision":2,"language":null,'
        '"status":"failed","title":null,"points":[],"missing":[],"attempts":[],"forgotten":true}'
    )
    pipeline.redis.xadd(pipeline.key("out"), {"data": stored})
    with opened(Client, pipeline) as client:
        [result] = client.read()
    assert result.record == ForgottenRecord(run_id=None, document_id="a", revision=2)


def test_the_command_tells_only_if_asked(running):
    for options, count in ([], 0), (["--tell", "--dry-run"], 0), (["--tell"], 1):
        name = running.finish(chunk())["document_id"]
        rows(running, "forget", name, *options)
        assert len(running.records("forgotten", name)) == count
        assert len(running.records("document", name)) == ("--dry-run" in options)


def test_a_wait_ends_when_its_document_is_forgotten_or_its_client_closed(pipeline):
    with ThreadPoolExecutor() as threads, opened(Client, pipeline) as client:
        waits = [threads.submit(client.wait, name, timeout=None) for name in ("gone", "left")]
        until(lambda: sum(bool(each.first) for each in set(client._waits._awaited)) == 2)
        client.forget("gone")
        assert isinstance(waits[0].exception(PATIENCE), DocumentForgotten)
    with pytest.raises(SumgateError, match="closed"):
        waits[1].result()


@pytest.mark.parametrize("first", [COPY, ...], ids=["a regeneration", "a first attempt"])
def test_a_late_answer_does_not_bring_forgotten_text_back(pipeline, first):
    pipeline.start(generator="producer")
    message = chunk(first)
    with opened(Client, pipeline) as client:
        client.submit(message)
        asked = next(client.requests())
        client.forget(message["document_id"])
        client.answer(asked, output=GOOD)
        # So does a producer without the client.
        pipeline.send(message | {"output": GOOD, "generation": 2})
        pipeline.events("message_duplicate")
        assert keys_holding(pipeline, "ferry terminal") == set()
        assert pipeline.entries("dead") == []

        client.submit(message | {"source": f"{SOURCE} Work starts in March."})
        anew = next(client.requests())
        client.answer(asked, output=GOOD)
        client.answer(anew, output=GOOD)
        assert client.wait(message["document_id"], timeout=PATIENCE).status == "complete"
        assert pipeline.entries("dead") == []


def test_hundreds_of_waits_share_a_few_connections(fragile):
    def connections():
        return fragile.redis.info("stats")["total_connections_received"]

    async def main():
        async with opened(AsyncClient, fragile) as client:
            before = connections()
            waits = [asyncio.create_task(client.wait(n, timeout=None)) for n in range(300)]
            await asyncio.gather(*(client.submit(chunk(document_id=n)) for n in range(300)))
            with pytest.raises(WaitTimeout):
                await client.wait("absent", timeout=0.2)
            used = connections() - before
            assert not any(wait.done() for wait in waits)
            fragile.start("--queues", "judge")
            return used, await asyncio.gather(*waits)

    used, records = asyncio.run(main())
    assert used <= THREADS + 1
    assert [record.document_id for record in records] == list(map(str, range(300)))


def test_a_wait_outlasts_a_restart_of_redis(fragile):
    with ThreadPoolExecutor() as threads, opened(Client, fragile) as client:
        waiting = threads.submit(client.wait, sent(client), timeout=None)
        fragile.server.kill()
        with pytest.raises(StoreUnavailable):
            client.wait("another", timeout=3)
        fragile.server.start()
        fragile.start("--queues", "judge")
        assert waiting.result(PATIENCE).status == "complete"


def test_tasks_that_wait_hold_up_no_others_and_can_be_cancelled(pipeline):
    async def main():
        async with opened(AsyncClient, pipeline, max_backlog=1) as client:
            await client.submit(chunk())
            stuck = [
                asyncio.ensure_future(each)
                for _ in range(THREADS + 1)
                for each in (
                    client.submit(chunk()),
                    client.wait("absent", timeout=None),
                    client.read(block=3600),
                    anext(client.consume("app")),
                )
            ]
            await asyncio.sleep(0.3)
            assert await client.get("absent") is None
            assert all(task.cancel() for task in stuck)
            await asyncio.wait(stuck)
            until(lambda: not client._client._waits._awaited)
            client._readers.shutdown()
        async with opened(AsyncClient, pipeline, max_backlog=1, wait=0) as client:
            with pytest.raises(BacklogFull):
                await client.submit(chunk())

    asyncio.run(main())
    assert len(pipeline.entries("in")) == 1


def test_an_async_producer_and_consumer(pipeline):
    pipeline.start(generator="producer")

    async def main():
        async with opened(AsyncClient, pipeline) as client:
            await client.submit_raw([b"not JSON", json.dumps(chunk(COPY, document_id=1)).encode()])
            await client.answer(await anext(client.requests()), output=GOOD)
            await client.wait(1, timeout=PATIENCE)
            kinds = []
            async for result in client.consume("app", idle=0):
                kinds.append(result.record.type)
                await client.ack(result)
            return kinds, [letter.data async for letter in client.dead_letters()]

    assert asyncio.run(main()) == (["chunk", "document"], [b"not JSON"])
    assert pipeline.redis.xpending(pipeline.key("out"), "app")["pending"] == 0


def test_the_manuals_example(running):
    code = blocks("docs/producing.md", "python")[1]
    assert python(code, running.environment()).strip() == f"complete {GOOD['headline']}"
