"""Failed and held chunks: `show`, `retry`, `release` and `export`."""

import json

import pytest

from sumgate.models.records import ChunkStatus
from sumgate.operations.parked import change_all
from sumgate.policy.news import Release, Retry
from sumgate.settings.load import load_settings
from sumgate.store import document_name
from sumgate.store.store import Store
from support.commands import json_lines
from support.operating import HOSTILE, is_inert, refusal, rows, text
from support.pipeline import answer_well, in_turn, story
from support.scripted import chat
from support.servers import until
from support.texts import COPY, GOOD, NO_LANGUAGE, SOURCE, chunk


def test_retry_by_reason_revises_the_chunk_and_its_document(running):
    running.model.handler = lambda r: answer_well(r) if r.kind == "title" else chat(COPY)
    place = {"run_id": "by-reason", "document_id": "three", "chunk_count": 3}
    answers = [GOOD, COPY, NO_LANGUAGE]
    running.send(*(chunk(a, chunk_index=n, **place) for n, a in enumerate(answers)))
    assert running.wait("document", 1, "three")[0]["missing"] == [1, 2]
    running.model.handler = answer_well
    choice = ("retry", "--run", "by-reason", "--reason", "copiedSource")

    [planned] = rows(running, *choice, "--dry-run")
    assert (planned["chunk_index"], planned["cause"]) == (1, "attempts_spent")
    assert rows(running, *choice) == [planned | {"dry_run": False}]

    document = running.wait("document", 2, "three")[-1]
    assert (document["revision"], document["missing"]) == (2, [2])
    [revised] = running.records("chunk", "three")[3:]
    assert (revised["chunk_index"], revised["revision"], revised["summary"]) == (1, 2, GOOD)
    assert [attempt["number"] for attempt in revised["attempts"]] == [1, 2, 3, 4]

    assert "released 1 chunk" in text(running, "release", "three", 2)
    assert running.wait("document", 3, "three")[-1]["status"] == "complete"
    [run] = rows(running, "wait", "--run", "by-reason")
    assert (run["chunks"]["accepted"], run["documents"]["complete"]) == (3, 1)


def test_release_accepts_a_held_chunk_once_and_never_a_failed_one(running):
    running.model.handler = in_turn(chat(COPY))
    held, failed = running.finish(chunk(NO_LANGUAGE)), running.finish(chunk(COPY))
    name = held["document_id"]
    rows(running, "release", name)
    record = running.records("chunk", name)[-1]
    assert (record["status"], record["revision"], record["summary"]) == ("accepted", 2, NO_LANGUAGE)
    assert running.records("document", name)[-1]["title"] == NO_LANGUAGE["headline"]
    assert rows(running, "release", name, status=1) == []
    assert "no held chunk" in text(running, "release", failed["document_id"], status=1)


def test_a_held_chunk_can_be_regenerated_instead(running):
    name = running.finish(chunk(NO_LANGUAGE))["document_id"]
    rows(running, "retry", name)
    record = running.wait("chunk", 2, name)[-1]
    assert story(record) == [("submitted", "languageIndeterminate"), ("generated", None)]


def test_of_many_chunks_that_fail_again_at_once_each_is_retried_once(pipeline):
    pipeline.start(model=None, model_url=None)
    pipeline.send(*(chunk(COPY, document_id=n) for n in range(450)))
    until(lambda: pipeline.redis.zcard(pipeline.key("parked")) == 450)
    # As if a worker with a longer retention had parked one, so that the rest come round again.
    [last] = pipeline.redis.zrange(pipeline.key("parked"), -1, -1)
    pipeline.redis.zincrby(pipeline.key("parked"), 10**9, last)
    retried = rows(pipeline, "retry", "--cause", "no_model")
    assert sorted(int(row["document_id"]) for row in retried) == list(range(450))
    assert {record["revision"] for record in pipeline.wait("chunk", 900)} == {1, 2}


def test_a_chunk_that_another_operator_changed_first_is_decided_again(running):
    name = running.finish(chunk(NO_LANGUAGE))["document_id"]
    store = Store(load_settings(**running.settings))
    jobs = [f"{document_name(None, name)}:0"]

    def is_held(state):
        return state.status is ChunkStatus.HELD

    def overtaken_once_read(state):
        list(change_all(store, jobs, None, is_held, Release()))
        return is_held(state)

    assert list(change_all(store, jobs, None, overtaken_once_read, Retry())) == []
    assert [record["status"] for record in running.records("chunk", name)] == ["held", "accepted"]


def test_an_export_is_judged_as_the_worker_judged_it(running):
    # Only its finish reason says that this answer was cut short.
    cut = GOOD | {"points": [GOOD["points"][0].rstrip(".")]}
    running.model.handler = lambda r: chat(cut, "length") if "Be brief" in r.text else chat(COPY)
    sent = [
        chunk("Sure!", run_id="export", metadata={"label": "bad", "big": 2**70}),
        chunk(COPY, run_id="export", instructions="Be brief."),
        chunk(NO_LANGUAGE, run_id="export"),
    ]
    failed = [running.finish(message) for message in sent][:2]
    assert [record["reason"] for record in failed] == ["copiedSource", "incomplete"]

    exported = running.command("export", "--run", "export").stdout
    first, _ = json_lines(exported)
    assert (first["source"], first["metadata"]) == (SOURCE, sent[0]["metadata"])
    judged = running.command("judge", "-", stdin=exported)
    assert judged.stderr == ""
    findings = [record["attempts"][-1]["findings"] for record in failed]
    assert [line["findings"] for line in json_lines(judged.stdout)] == findings
    assert running.command("calibrate", "-", stdin=exported).returncode == 0


def test_show_gives_the_timeline_with_answers_and_findings(running):
    name = running.finish(chunk(COPY, run_id="shown"))["document_id"]
    document, shown = rows(running, "show", name)
    assert (document["run_id"], document["status"]) == ("shown", "complete")
    assert [json.loads(attempt["answer"]) for attempt in shown["attempts"]] == [COPY, GOOD]
    assert shown["attempts"][0]["findings"][0]["reason"] == "copiedSource"
    assert "from 0 to 0" in refusal(running, "show", name, 1)


def test_a_document_in_several_runs_needs_its_run_named(running):
    running.send(*(chunk(document_id="twice", run_id=run, chunk_count=2) for run in "ab"))
    running.wait("chunk", 2, "twice")
    assert "2 runs (a, b); choose with --run" in refusal(running, "show", "twice")
    document, _ = rows(running, "show", "twice", "--run", "b")
    assert (document["run_id"], document["status"], document["arrived"]) == ("b", None, 1)
    assert "has not come" in refusal(running, "show", "twice", 1, "--run", "b")


def test_hostile_ids_and_answers_stay_text(running):
    running.model.handler = in_turn(chat(HOSTILE))
    hostile = dict.fromkeys(("document_id", "run_id", "model", "finish_reason"), HOSTILE)
    running.finish(chunk(HOSTILE, source=SOURCE + HOSTILE, **hostile))
    for arguments, status in [
        (("show", HOSTILE), 0),
        (("show", HOSTILE, 0), 0),
        (("show", HOSTILE, "--json"), 0),
        (("show", HOSTILE + "?"), 2),
        (("retry", HOSTILE, "--dry-run"), 0),
        (("export", HOSTILE), 0),
        (("wait", "--run", HOSTILE), 1),
        (("cancel", "--run", HOSTILE), 0),
        (("forget", HOSTILE), 0),
    ]:
        assert is_inert(text(running, *arguments, status=status)), arguments


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["retry"], "give --all"),
        (["retry", "--reason", "copied"], "copiedSource"),
        (["retry", "--run", "typo"], 'no run "typo"'),
        (["release", "typo"], 'no document "typo"'),
    ],
)
def test_a_choice_that_cannot_be_meant_is_refused(pipeline, arguments, said):
    assert said in refusal(pipeline, *arguments)
