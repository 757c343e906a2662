"""Documents of several chunks: one record, whenever and however their chunks come."""

import json
import re
import time
import uuid

import pytest

from support.pipeline import OnHold, answer_well, in_turn, story
from support.scripted import chat, error, translated
from support.servers import until
from support.texts import BOTH_WAYS, COPY, GOOD, KOREAN, NO_LANGUAGE, SOURCE, chunk

TITLE = "Repairs at the north pier"
LATER = "작업반이 기둥마다 녹이 슬었는지 살핀다."


def point(number):
    return f"The crew will check pile number {number} for rust."


def chunk_of(points):
    """Its source names the piles that the points do."""
    piles = re.findall(r"\d+", " ".join(points))
    source = SOURCE + "".join(f" Pile {number} is on the crew's list." for number in piles)
    return chunk(GOOD | {"points": points}, source=source)


def document(*answers, **fields):
    """A list is a chunk's points."""
    name = uuid.uuid4().hex[:8]
    return [
        (chunk_of(answer) if isinstance(answer, list) else chunk(answer))
        | {"document_id": name, "chunk_index": n, "chunk_count": len(answers)}
        | fields
        for n, answer in enumerate(answers)
    ]


def finish(pipeline, chunks):
    pipeline.send(*chunks)
    [record] = pipeline.wait("document", 1, chunks[0]["document_id"])
    return record


def test_points_come_in_order_cleaned_across_chunks_and_never_equal_the_title(running):
    chunks = document([point(1), point(2)], [point(2).upper(), f"{TITLE}."], [point(3)])
    record = finish(running, chunks[::-1])
    assert record["points"] == [point(1), point(2), point(3)]
    assert (record["status"], record["title"], record["missing"]) == ("complete", TITLE, [])
    assert [(a["kind"], a["purpose"]) for a in record["attempts"]] == [("generated", "title")]
    [event] = running.events("document_finished", 1, record["document_id"])
    assert story(event) == [("generated", None)]


def test_a_document_waits_for_a_chunk_that_is_being_regenerated(running):
    running.model.handler = lambda r: answer_well(r) if r.kind == "title" else chat(GOOD, delay=0.5)
    record = finish(running, document(COPY, [point(1)]))
    assert record["points"] == [*GOOD["points"], point(1)]


def test_chunks_that_were_not_accepted_are_missing(running):
    running.model.handler = lambda r: answer_well(r) if r.kind == "title" else chat(COPY)
    record = finish(running, document(COPY, [point(1)], NO_LANGUAGE))
    assert (record["status"], record["missing"], record["points"]) == (
        "partial",
        [0, 2],
        [point(1)],
    )


def test_a_document_with_no_accepted_chunk_fails_without_a_call(running):
    record = finish(running, document(NO_LANGUAGE, NO_LANGUAGE))
    assert (record["status"], record["missing"]) == ("failed", [0, 1])
    assert running.model.requests == []


@pytest.mark.parametrize(
    ("reply", "history"),
    [
        (chat({"title": None}), [("generated", None)]),
        (chat("A title"), [("generated", "notJSON")] * 3),
        (error(400, "context_length_exceeded"), [("generated", "modelFailed")]),
        (error(503), [("outage", "modelFailed")]),
    ],
)
def test_failing_to_get_a_title_is_no_failure(running, reply, history):
    running.model.handler = in_turn(reply)
    record = finish(running, document([point(1)], [point(2)]))
    assert (record["status"], record["title"], story(record)) == ("complete", None, history)


def test_a_title_in_the_wrong_language_is_translated(running):
    def model(request):
        if request.kind == "title":
            return chat({"title": KOREAN["headline"]})
        return translated(request, lambda _: GOOD["headline"])

    running.model.handler = model
    record = finish(running, document([point(1)], [point(2)]))
    assert record["title"] == GOOD["headline"]
    assert story(record) == [("generated", "wrongLanguage"), ("translated", None)]


def test_a_title_may_have_a_name_in_the_script_that_its_points_have(running):
    title = "Repairs begin at the Мурманск ferry terminal"
    running.model.handler = in_turn(chat({"title": title}))
    chunks = document(["Work starts at the pier in Мурманск this spring."], [point(2)])
    record = finish(running, [c | {"source": f"{c['source']} Мурманск."} for c in chunks])
    assert (record["title"], story(record)) == (title, [("generated", None)])


def test_a_title_that_cannot_be_translated_is_left_out(running):
    korean = chat({"title": KOREAN["headline"]})
    running.model.handler = lambda r: korean if r.kind == "title" else translated(r, str)
    record = finish(running, document([point(1)], [point(2)]))
    assert (record["status"], record["title"]) == ("complete", None)
    assert story(record)[1:] == [("translated", "translationFailed")] * 2


def test_a_document_has_the_target_of_the_first_source_that_can_be_told(running):
    first, second, third = document(NO_LANGUAGE, [point(1)], NO_LANGUAGE, language=None)
    digits = {"source": "12:30 14:45 16:00"}
    record = finish(running, [first | digits, second, third | digits])
    chunks = running.records("chunk", record["document_id"])
    assert [(c["language"], c["status"]) for c in chunks] == [
        (None, "accepted"),
        ("en", "accepted"),
        ("en", "held"),
    ]
    assert record["language"] == "en"


def stated_late(**fields):
    """An English chunk whose target is guessed, and then one that asks for Korean."""
    first, second = document(GOOD, KOREAN | {"points": [LATER]}, language=None, **fields)
    return [first, second | {"language": "ko"}]


def test_a_language_that_a_later_chunk_states_is_that_of_the_whole_document(running):
    title = chat({"title": KOREAN["headline"]})
    running.model.handler = lambda r: title if r.kind == "title" else translated(r, BOTH_WAYS.get)
    record = finish(running, stated_late())
    assert (record["status"], record["language"]) == ("complete", "ko")
    assert (record["title"], record["points"]) == (KOREAN["headline"], [*KOREAN["points"], LATER])
    assert story(record) == [("translated", None), ("translated_back", None), ("generated", None)]


def test_a_chunk_that_cannot_be_brought_into_the_documents_language_is_missing(running):
    title = chat({"title": KOREAN["headline"]})
    running.model.handler = lambda r: title if r.kind == "title" else translated(r, str)
    record = finish(running, stated_late())
    assert (record["status"], record["missing"], record["points"]) == ("partial", [0], [LATER])
    assert story(record)[:2] == [("translated", "translationFailed")] * 2


def test_after_the_timeout_a_record_names_what_is_missing_and_a_late_chunk_revises_it(pipeline):
    pipeline.start(document_timeout_seconds=0.5)
    first, late, last = document([point(1)], [point(2)], [point(3)])
    record = finish(pipeline, [first])
    assert (record["revision"], record["status"], record["missing"]) == (1, "partial", [1, 2])
    pipeline.send(late)
    record = pipeline.wait("document", 2)[1]
    assert (record["revision"], record["status"], record["missing"]) == (2, "partial", [2])
    pipeline.send(last)
    record = pipeline.wait("document", 3)[2]
    assert (record["revision"], record["status"]) == (3, "complete")
    assert record["points"] == [point(1), point(2), point(3)]
    assert [c["revision"] for c in pipeline.records("chunk")] == [1, 1, 1]


@pytest.mark.parametrize("way", ["in", "inbox"])
def test_a_backlog_that_is_still_unread_does_not_count_toward_the_timeout(pipeline, way):
    first, second = document([point(1)], [point(2)])
    judge = pipeline.start("--queues", "judge", document_timeout_seconds=3)
    pipeline.finish(first)
    judge.kill()
    if way == "in":
        pipeline.send(second)
    else:
        pipeline.redis.rpush(pipeline.key("inbox"), json.dumps(second))
    [(_, deadline)] = pipeline.redis.zrange(pipeline.key("timeouts"), 0, 0, withscores=True)
    pipeline.start("--queues", "finalize")
    pipeline.events("worker_started", 2)
    until(lambda: time.time() > deadline / 1000 + 2.5)
    assert pipeline.records("document") == []
    pipeline.start("--queues", "judge")
    assert pipeline.wait("document")[0]["status"] == "complete"


def test_a_late_chunk_fences_out_the_record_that_was_being_made(pipeline):
    pipeline.model.handler = OnHold(chat({"title": TITLE}))
    pipeline.start(document_timeout_seconds=0.2)
    first, late = document([point(1)], [point(2)])
    pipeline.send(first)
    until(lambda: pipeline.model.requests)
    pipeline.send(late)
    pipeline.wait("chunk", 2)
    pipeline.model.handler.release()
    [record] = pipeline.wait("document")
    assert (record["revision"], record["status"]) == (1, "complete")
    pipeline.events("job_overtaken")
    assert len(pipeline.records("document")) == 1


def many_points(chunks, each):
    return document(*([point(c * each + n) for n in range(each)] for c in range(chunks)))


def test_a_document_of_two_thousand_chunks_closes(running):
    chunks = many_points(2000, 1)
    running.send(*chunks)
    [event] = running.events("document_finished", 1, chunks[0]["document_id"])
    [record] = running.records("document", event["document_id"])
    assert record["points"] == [point(n) for n in range(2000)]
