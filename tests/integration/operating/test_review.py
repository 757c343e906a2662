"""Held chunks: the four decisions, at the terminal and in the clients, and their expiry."""

import asyncio
import json
import shlex
import sys

import pytest

from sumgate import AsyncClient, Client, judge
from sumgate.errors import EditRejected, NotHeld, SettingsError, SumgateError
from sumgate.models.state import FORMAT
from sumgate.operations.labels import from_reviews
from sumgate.settings.load import load_settings
from support.events import committed_events
from support.meeting import set_up
from support.monitoring import exporter_of
from support.operating import HOSTILE, is_inert, keys_holding, rows, text
from support.pipeline import Pipeline, answer_well, in_turn, story
from support.scripted import chat, error, translated
from support.servers import until
from support.texts import COPY, GOOD, KOREAN, NO_LANGUAGE, SOURCE, TO_ENGLISH, chunk

TOML = """
checks = ["own_rules:no_prices"]
severity = { no_prices = "hold" }
[profiles.text]
shape = "text"
"""
PRICE = "A free bus links the two quays, which costs the harbour board $ something."
PRICED = GOOD | {"points": [GOOD["points"][0], PRICE]}
PRICED_AND_KOREAN = GOOD | {"points": [KOREAN["points"][0], PRICE]}


def model(request):
    is_translation = request.kind == "translation"
    return translated(request, TO_ENGLISH.get) if is_translation else answer_well(request)


@pytest.fixture(scope="module")
def _desk(redis_server, tmp_path_factory):
    with Pipeline(redis_server, tmp_path_factory.mktemp("review")) as shared:
        set_up(shared.folder, TOML)
        shared.start()
        yield shared


@pytest.fixture
def desk(_desk, monkeypatch):
    """A worker that holds prices. The test has its settings, and no editor."""
    _desk.model.handler = model
    _desk.model.requests.clear()
    monkeypatch.chdir(_desk.folder)
    monkeypatch.syspath_prepend(_desk.folder)
    for name in ("redis_url", "namespace"):
        monkeypatch.setenv(f"SUMGATE_{name.upper()}", _desk.settings[name])
    for name in ("VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    return _desk


@pytest.fixture
def client(desk):
    with Client() as opened:
        yield opened


def hold(pipeline, answer=PRICED, **fields):
    record = pipeline.finish(chunk(answer, **fields))
    assert record["status"] == "held"
    return record["document_id"]


def latest(pipeline, name, revision=2):
    return pipeline.wait("chunk", revision, name)[-1]


def review(pipeline, *arguments, typed):
    done = pipeline.command("review", *arguments, "--by", "ana", stdin="\n".join([*typed, ""]))
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_document_lists_its_held_chunks_until_they_are_decided(desk, client):
    answers = enumerate([GOOD, PRICED, PRICED])
    desk.send(*(chunk(a, document_id="long", chunk_index=n, chunk_count=3) for n, a in answers))
    assert client.wait("long", timeout=None).held == [1, 2]
    assert [each.chunk_index for each in client.held("long")] == [1, 2]
    assert client.accept("long", 1, by="ana") == "accepted"
    assert client.wait("long", timeout=None).held == [2]
    assert client.reject("long", 2, "Not ours to say.", by="bo") == "failed"

    last = desk.wait("document", 3, "long")[-1]
    assert (last["status"], last["missing"], last.get("held")) == ("partial", [2], None)
    assert PRICE in last["points"]
    rejected = desk.records("chunk", "long")[-1]
    assert (rejected["cause"], rejected["summary"]) == ("rejected", None)
    [attempt] = rejected["attempts"]
    assert attempt["review"].pop("time") > attempt["time"]
    assert attempt["review"] == {"decision": "reject", "by": "bo", "note": "Not ours to say."}
    assert "reject by bo at 20" in text(desk, "show", "long", 2)


@pytest.mark.parametrize("way", ["review", "release"])
def test_what_is_accepted_in_the_wrong_language_is_translated(desk, client, way):
    name = hold(desk, PRICED_AND_KOREAN)
    failing = in_turn(error(503), None)
    desk.model.handler = lambda request: failing(request) or model(request)
    assert desk.model.requests == []
    if way == "review":
        assert client.accept(name, 0, by="ana") is None
    else:
        rows(desk, "release", name)

    record = latest(desk, name)
    assert (record["status"], record["summary"]) == ("accepted", PRICED)
    assert [kind for kind, _ in story(record)] == ["submitted", "outage", "translated"]


def test_what_a_translation_brings_in_is_held_anew(desk, client):
    name = hold(desk, PRICED_AND_KOREAN)
    english = "Rusty piles force a closure of roughly two months, at a cost in $."
    desk.model.handler = lambda request: translated(request, lambda _: english)
    client.accept(name, 0, by="ana")
    record = latest(desk, name)
    fields = [finding["field"] for finding in record["attempts"][-1]["findings"]]
    assert (record["status"], fields) == ("held", ["points.0"])


def test_an_edit_is_judged(desk, client):
    name = hold(desk, run_id="edits")
    ana = {"by": "ana", "run_id": "edits"}
    with pytest.raises(EditRejected, match="copiedSource") as rejected:
        client.edit(name, 0, COPY, **ana)
    assert rejected.value.verdict.findings
    assert client.edit(name, 0, PRICED | {"headline": "North pier is to close"}, **ana) == "held"
    with pytest.raises(NotHeld, match="revision 2"):
        client.accept(name, 0, revision=1, **ana)
    assert client.edit(name, 0, KOREAN, revision=2, **ana) is None

    record = latest(desk, name, 3)
    assert (record["status"], record["summary"]) == ("accepted", GOOD)
    assert [reason for _, reason in story(record)] == ["customRule"] * 2 + ["wrongLanguage", None]
    [run] = rows(desk, "wait", "--run", "edits")
    assert {name: n for name, n in run["documents"].items() if n} == {"complete": 1}


def test_an_edit_needs_the_workers_rules(desk, monkeypatch, tmp_path):
    name = hold(desk)
    monkeypatch.chdir(tmp_path)
    with Client() as client, pytest.raises(SettingsError, match="lack the check 'no_prices'"):
        client.edit(name, 0, PRICED, by="ana")


def test_an_edit_cannot_slip_past_a_house_rule_that_the_reviewer_lacks(pipeline):
    pipeline.start(forbidden="free bus")
    name = hold(pipeline, NO_LANGUAGE)
    until(lambda: pipeline.redis.keys(pipeline.key("setup:*")))
    with (
        Client(pipeline.server.url, namespace=pipeline.settings["namespace"]) as client,
        pytest.raises(SettingsError, match=r"differ in SUMGATE_FORBIDDEN$"),
    ):
        client.edit(name, 0, PRICED, by="ana")


def test_a_note_reaches_every_later_request_but_no_log(desk, client):
    name, note = hold(desk), "Mention the $season tickets."
    desk.model.handler = in_turn(chat(COPY), chat(GOOD))
    assert client.regenerate(name, 0, note, by="ana") is None
    assert latest(desk, name)["status"] == "accepted"
    assert [note in request.text for request in desk.model.requests] == [True, True]
    [event] = desk.events("chunk_reviewed", 1, name)
    assert (event["decision"], event["by"], event["number"]) == ("regenerate", "ana", 1)
    assert note not in json.dumps(committed_events(desk))


def test_a_decision_that_cannot_be_made_changes_nothing(desk, client):
    name = hold(desk, run_id="stopped")
    rows(desk, "cancel", "--run", "stopped")
    for wrong, said in (({"by": " "}, "by:"), ({"note": "x" * 2001}, "note:"), ({}, "cancelled")):
        with pytest.raises(SumgateError, match=said):
            client.regenerate(name, 0, **{"by": "ana", "run_id": "stopped"} | wrong)
    with pytest.raises(NotHeld, match="no such chunk"):
        client.accept(name, 0, by="ana")
    assert client.accept(name, 0, by="ana", run_id="stopped", revision=1) == "accepted"
    with pytest.raises(NotHeld, match="it is accepted"):
        client.reject(name, 0, by="bo", run_id="stopped")


def test_the_async_client_has_all_four(desk):
    names = [hold(desk, run_id="async") for _ in range(4)]
    ana = {"by": "ana", "run_id": "async"}

    async def decide():
        async with AsyncClient() as client:
            assert {each.document_id async for each in client.held(run_id="async")} == set(names)
            await client.accept(names[0], 0, **ana)
            await client.edit(names[1], 0, GOOD, **ana)
            await client.regenerate(names[2], 0, "No prices.", **ana)
            await client.reject(names[3], 0, **ana)

    asyncio.run(decide())
    assert [latest(desk, name)["summary"] for name in names] == [PRICED, GOOD, GOOD, None]


def test_reviews_can_be_read_as_labels(desk, client):
    kept, edited = (hold(desk, run_id="labels") for _ in range(2))
    client.accept(kept, 0, by="ana", run_id="labels")
    client.edit(edited, 0, GOOD, by="ana", run_id="labels")
    labels = [it for it in from_reviews(load_settings(), print) if it.chunk.run_id == "labels"]
    assert {each.chunk.document_id: each.label for each in labels} == {kept: "good", edited: "bad"}
    for each in labels:
        assert each.chunk.source == SOURCE
        assert judge(each.chunk.source, each.chunk.output).summary.model_dump() == PRICED


def test_calibrate_takes_reviews_as_labels(pipeline):
    set_up(pipeline.folder, TOML)
    pipeline.start()
    names = [hold(pipeline) for _ in range(3)]
    with Client(pipeline.settings["redis_url"], namespace=pipeline.settings["namespace"]) as client:
        client.accept(names[0], 0, by="ana")
        client.reject(names[1], 0, by="ana")
    rules = rows(pipeline, "calibrate", "--reviews")[-1]["rules"]
    [rule] = [rule for rule in rules if rule["severity"] == "hold"]
    assert (rule["rule"], rule["caught"], rule["refused"]) == ("no_prices", 1, 1)


def test_a_sitting_at_the_terminal(desk, monkeypatch):
    names = [hold(desk, run_id="sitting") for _ in range(6)]
    monkeypatch.setenv("COLUMNS", "200")
    typed = ["?", "a", "e", json.dumps(COPY), ".", "e", json.dumps(GOOD), "."]
    typed += ["g", "No prices.", "r", "", "s", "q"]
    shown = review(desk, "--run", "sitting", typed=typed)

    assert f"⟦{PRICE}⟧" in shown and "no_prices in points.1" in shown
    assert any(SOURCE[:40] in line and GOOD["headline"] in line for line in shown.splitlines())
    assert "the edit is rejected as copiedSource" in shown
    assert "reviewed: 2 accepted, 1 sent to the workers, 1 rejected, 1 skipped" in shown
    records = [latest(desk, name) for name in names[:4]]
    assert [record["summary"] for record in records] == [PRICED, GOOD, GOOD, None]
    assert {record["attempts"][0]["review"]["by"] for record in records} == {"ana"}
    assert [row["document_id"] for row in rows(desk, "review", "--run", "sitting")] == names[4:]


def test_an_edit_in_an_editor(desk, monkeypatch):
    name = hold(desk, " ".join(PRICED["points"]), profile="text")
    monkeypatch.setenv("EDITOR", "false")
    assert "no edit was made" in review(desk, name, typed=["e"])
    script = "import sys, pathlib; f = pathlib.Path(sys.argv[1])"
    script += "; f.write_text(f.read_text().replace('$ something', 'dearly'))"
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", script]))
    assert "1 accepted" in review(desk, name, typed=["e"])
    assert latest(desk, name)["summary"].endswith("costs the harbour board dearly.")
    assert desk.command("review", name, stdin="").returncode == 1


def test_users_text_stays_text(desk, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    answer = PRICED | {"points": [GOOD["points"][0], f"{PRICE[:-1]} [bold] [/oops] \x9b in all."]}
    hold(desk, answer, document_id=HOSTILE, source=f"{SOURCE} {HOSTILE}")
    assert is_inert(review(desk, HOSTILE, typed=["e", ".", "r", HOSTILE]))
    assert is_inert(text(desk, "show", HOSTILE))


def test_forget_takes_a_review_and_a_hold_with_it(pipeline):
    pipeline.start(log_text=True)
    decided, waiting = (hold(pipeline, NO_LANGUAGE) for _ in range(2))
    pipeline.redis.hset(pipeline.key("meta"), "format", 1)
    review(pipeline, decided, typed=["r", "a private remark"])
    assert pipeline.redis.hget(pipeline.key("meta"), "format") == b"%d" % FORMAT
    for name in (decided, waiting):
        rows(pipeline, "forget", name)
    assert keys_holding(pipeline, "a private remark") == set()
    assert not pipeline.redis.exists(*map(pipeline.key, ("held", "reviewed")))


def test_held_chunks_are_counted(pipeline):
    pipeline.start()
    left, accepted = (hold(pipeline, NO_LANGUAGE, run_id="r") for _ in range(2))
    assert pipeline.records("document", left)[0]["held"] == [0]
    assert "count 2, oldest" in text(pipeline, "status")
    review(pipeline, accepted, typed=["a"])
    [status] = rows(pipeline, "status")
    assert (status["held"]["count"], status["held"]["oldest_seconds"] > 1) == (1, True)
    with exporter_of(pipeline) as exporter:
        assert "sumgate_chunks_held 1.0" in exporter.text()


def test_a_translation_that_is_held_for_its_meaning_is_accepted_as_it_stands(desk):
    loose = "Corroded posts mean a lengthy shutdown."
    desk.model.handler = lambda request: translated(request, lambda _: loose)
    sent = chunk(GOOD | {"points": [KOREAN["points"][0], GOOD["points"][1]]})
    held = desk.finish(sent)
    assert (held["status"], held["reason"]) == ("held", "translationFailed")
    with Client() as client:
        assert client.accept(sent["document_id"], 0, by="Ann") == "accepted"
    assert desk.records("chunk", sent["document_id"])[-1]["summary"]["points"][0] == loose
