"""Support spans, and the counts of warnings and mends, in the records of a real worker."""

import json
import uuid

import pytest

from support.pipeline import Pipeline, answer_well, story
from support.scripted import chat, translated
from support.texts import GOOD, KOREAN, SENTENCES, SOURCE, TO_KOREAN, chunk

RUST = "Divers found rust on steel piles."
TICKETS = "Season tickets are still valid."
COST = "The pier repairs will cost 400,000 euros."
PRICED = f"{SOURCE} The repairs cost 40,000 euros."
CUT = "The harbour board expects the"


@pytest.fixture(scope="module")
def shared(redis_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("provenance")
    (folder / "sumgate.toml").write_text(
        'severity = {new_number = "warn"}\n'
        '[profiles.cited]\nsupport = true\n[profiles.prose]\nsupport = true\nshape = "text"\n'
        "[profiles.short]\nsupport = true\nmax_document_points = 2\n"
        '[profiles.strict]\nseverity = {new_number = "hold"}\n'
    )
    with Pipeline(redis_server, folder) as pipeline:
        pipeline.start()
        yield pipeline


@pytest.fixture
def worker(shared):
    shared.model.handler = answer_well
    return shared


def finish(worker, *answers, **fields):
    """A list is a chunk's points."""
    name = uuid.uuid4().hex[:8]
    fields = {"document_id": name, "chunk_count": len(answers), "source": PRICED} | fields
    outputs = (GOOD | {"points": it} if isinstance(it, list) else it for it in answers)
    worker.send(*(chunk(it, chunk_index=n, **fields) for n, it in enumerate(outputs)))
    [document] = worker.wait("document", 1, name)
    return document, sorted(worker.records("chunk", name), key=lambda it: it["chunk_index"])


def cited(document):
    return {
        path: [(span["chunk_index"], PRICED[span["start"] : span["end"]]) for span in spans]
        for path, spans in document["support"].items()
    }


def test_a_clean_answer_has_no_spans_or_counts(worker):
    document, chunks = finish(worker, [RUST], [TICKETS])
    for record in (document, *chunks):
        assert not any(map(record.get, ("support", "warned", "mended")))


@pytest.mark.parametrize("count", [1, 2])
def test_a_document_counts_what_was_warned_of_and_dropped(worker, count):
    document, chunks = finish(worker, *[[COST, CUT]] * count)
    [attempt] = chunks[0]["attempts"]
    assert (attempt["warnings"][0]["evidence"], len(attempt["findings"])) == ("400,000", 1)
    counts = {"warned": {"new_number": count}, "mended": {"open_ending": count}}
    assert counts.items() <= document.items()
    shown = " ".join(worker.command("show", document["document_id"]).stdout.split())
    assert f"warned {count} new_number" in shown
    assert f"mended {count} open_ending" in shown


def test_an_answer_that_was_replaced_does_not_count(worker):
    document, [record] = finish(worker, [*SENTENCES, CUT])
    assert story(record) == [("submitted", "copiedSource"), ("generated", None)]
    assert not {"warned", "mended"} & document.keys()


def test_a_finding_that_an_operator_let_through_counts_as_a_warning(worker):
    held, _ = finish(worker, [COST], profile="strict")
    assert "warned" not in held
    assert worker.command("release", held["document_id"]).returncode == 0
    assert worker.wait("document", 2, held["document_id"])[1]["warned"] == {"new_number": 1}


def test_translating_in_two_rounds_keeps_the_spans_and_all_counts(worker):
    korean = TO_KOREAN | {COST: "부두 보수 공사에는 &quot;많은 돈&quot;이 든다."}
    replies = {RUST: [RUST, KOREAN["points"][0].replace("약 두 달 동안 ", "")]}
    korean |= {text: original for original, text in korean.items()} | {replies[RUST][1]: RUST}
    worker.model.handler = lambda request: translated(
        request, lambda text: replies[text].pop(0) if text in replies else korean[text]
    )
    document, [record] = finish(worker, [RUST, COST], language="ko", profile="cited")
    assert [reason for _, reason in story(record)] == [
        "wrongLanguage",
        "translationFailed",
        None,
        None,
    ]
    assert document["warned"] == {"new_number": 1, "number_unsure": 1}
    assert document["mended"] == {"html_entity": 1}
    assert cited(document)["title"] == [(0, SENTENCES[0])]
    assert cited(document)["points.0"] == [(0, SENTENCES[1])]
    assert record["support"]["points.0"]["start"] == PRICED.index(SENTENCES[1])


def test_a_documents_points_name_their_chunks(worker):
    document, _ = finish(worker, [RUST], [RUST, TICKETS], profile="cited")
    assert document["points"] == [RUST, TICKETS]
    assert cited(document) == {
        "points.0": [(0, SENTENCES[1]), (1, SENTENCES[1])],
        "points.1": [(1, SENTENCES[3])],
    }


def test_so_do_its_paragraphs(worker):
    document, _ = finish(worker, RUST, TICKETS, profile="prose")
    assert cited(document) == {
        "paragraphs.0": [(0, SENTENCES[1])],
        "paragraphs.1": [(1, SENTENCES[3])],
    }


def test_a_combined_point_has_the_spans_of_the_points_that_it_came_from(worker):
    points = ["Steel piles have rust, but season tickets are valid.", "The work takes two months."]
    combined = json.dumps(GOOD | {"points": points})
    worker.model.handler = lambda r: answer_well(r) if r.kind == "title" else chat(combined)
    others = ["Island boats leave from the fishing quay.", "The work takes two months."]
    document, _ = finish(worker, [RUST], [TICKETS, *others], profile="short")
    assert cited(document)["points.0"] == [(0, SENTENCES[1]), (1, SENTENCES[3])]
