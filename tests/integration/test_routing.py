"""Each kind of answer, through real workers to its record."""

import json

import pytest

from support.pipeline import in_turn, story
from support.scripted import chat, error, translated
from support.texts import (
    BOTH_WAYS,
    COPY,
    GOOD,
    KOREAN,
    NO_LANGUAGE,
    SOURCE,
    TO_ENGLISH,
    chunk,
)


def test_a_good_answer_is_accepted_without_a_call(running):
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "total_tokens": 10}
    sent = chunk(model="theirs", usage=usage, run_id="nightly")
    record = running.finish(sent)
    assert (record["status"], record["reason"], record["summary"]) == ("accepted", None, GOOD)
    assert (record["run_id"], record["revision"], record["language"]) == ("nightly", 1, "en")
    [attempt] = record["attempts"]
    assert (attempt["number"], attempt["generation"], attempt["kind"]) == (1, 1, "submitted")
    assert (attempt["model"], attempt["usage"]) == (
        "theirs",
        usage,
    )
    [document] = running.wait("document", 1, sent["document_id"])
    assert (document["status"], document["missing"]) == ("complete", [])
    assert (document["title"], document["points"]) == (GOOD["headline"], GOOD["points"])
    assert running.model.requests == []


def test_the_list_is_an_input_too(running):
    sent = chunk()
    running.redis.rpush(running.key("inbox"), json.dumps(sent))
    assert running.wait("chunk", 1, sent["document_id"])[0]["status"] == "accepted"
    assert running.redis.llen(running.key("inbox")) == 0


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"answer": COPY}, "copiedSource"),
        ({"answer": "Sure! Here it is."}, "notJSON"),
        ({"answer": GOOD | {"confidence": 1}}, "wrongKeys"),
        ({"answer": GOOD | {"points": []}}, "empty"),
        ({"answer": GOOD | {"points": ["Work goes to the"]}}, "incomplete"),
        ({"answer": GOOD | {"points": ["All done. All done. All done."]}}, "repeated"),
        ({"answer": GOOD | {"headline": " ".join(GOOD["points"]) + " And more"}}, "overlong"),
        ({"answer": None}, "modelFailed"),
        ({"answer": ..., "error": "upstream timed out"}, "modelFailed"),
    ],
)
def test_a_rejected_answer_is_regenerated(running, fields, reason):
    record = running.finish(chunk(**fields, instructions="Mention the bus."))
    assert story(record) == [("submitted", reason), ("generated", None)]
    assert [attempt["generation"] for attempt in record["attempts"]] == [1, 2]
    assert record["summary"] == GOOD
    assert record["attempts"][1]["usage"]["total_tokens"] == 120
    [request] = running.model.requests
    assert SOURCE in request.text
    assert "Mention the bus." in request.text
    assert request.body["response_format"]["type"] == "json_schema"


def test_without_an_answer_the_worker_makes_the_first(running):
    record = running.finish(chunk(...))
    assert story(record) == [("generated", None)]
    assert record["attempts"][0]["generation"] == 1


def test_at_the_cap_a_chunk_fails_and_its_answer_is_not_published(running):
    running.model.handler = in_turn(chat("no JSON"), chat(COPY))
    sent = chunk(COPY)
    record = running.finish(sent)
    assert [reason for _, reason in story(record)] == ["copiedSource", "notJSON", "copiedSource"]
    assert (record["status"], record["reason"]) == ("failed", "copiedSource")
    assert (record["summary"], record["cause"]) == (None, "attempts_spent")
    assert not any("answer" in attempt for attempt in record["attempts"])
    assert len(running.model.requests) == 2
    [document] = running.wait("document", 1, sent["document_id"])
    assert (document["status"], document["title"], document["missing"]) == ("failed", None, [0])


def test_an_answer_with_no_language_is_held(running):
    record = running.finish(chunk(NO_LANGUAGE))
    assert (record["status"], record["reason"]) == ("held", "languageIndeterminate")
    assert record["summary"] == NO_LANGUAGE
    assert running.records("document", record["document_id"])[0]["points"] == []


@pytest.mark.parametrize(
    ("answer", "language", "back", "wanted"),
    [(GOOD, "ko", [("translated_back", None)], KOREAN), (KOREAN, "en", [], GOOD)],
)
def test_a_wrong_language_is_translated(running, answer, language, back, wanted):
    running.model.handler = lambda request: translated(request, BOTH_WAYS.get)
    record = running.finish(chunk(answer, language=language))
    assert story(record) == [("submitted", "wrongLanguage"), ("translated", None), *back]
    assert {attempt["generation"] for attempt in record["attempts"]} == {1}
    assert record["summary"] == wanted


@pytest.mark.parametrize(
    ("answer", "language", "calls", "wanted"), [(GOOD, "ko", 2, KOREAN), (KOREAN, "en", 1, GOOD)]
)
def test_libretranslate_gets_only_the_mismatched_field(pipeline, answer, language, calls, wanted):
    pipeline.model.handler = lambda request: translated(request, BOTH_WAYS.get)
    pipeline.start(translator="libretranslate", translator_url=pipeline.model.url)
    mixed = wanted | {"points": [wanted["points"][0], answer["points"][1]]}
    assert pipeline.finish(chunk(mixed, language=language))["summary"] == wanted
    there_and_back = [("libre", answer["points"][1:]), ("libre", wanted["points"][1:])]
    assert [(r.kind, r.texts) for r in pipeline.model.requests] == there_and_back[:calls]


def test_a_field_that_fails_the_recheck_is_tried_again_alone(running):
    stubborn = GOOD["points"][0]

    def translator(request):
        first = len(running.model.requests) == 1
        return translated(request, lambda t: t if first and t == stubborn else BOTH_WAYS[t])

    running.model.handler = translator
    record = running.finish(chunk(GOOD, language="ko"))
    assert story(record)[1:3] == [("translated", "translationFailed"), ("translated", None)]
    assert running.model.requests[1].texts == [stubborn]
    assert record["summary"] == KOREAN


def test_a_second_translator_gets_what_the_first_could_not_do(pipeline):
    pipeline.model.handler = lambda r: translated(r, str if r.kind == "libre" else BOTH_WAYS.get)
    pipeline.start(
        translator="libretranslate", translator_url=pipeline.model.url, fallback_translator="model"
    )
    record = pipeline.finish(chunk(GOOD, language="ko"))
    assert record["summary"] == KOREAN
    assert [attempt["fallback"] for attempt in record["attempts"]] == [False, False, True, True]


def test_a_wrong_language_never_causes_a_regeneration(running):
    running.model.handler = lambda request: translated(request, str)
    record = running.finish(chunk(GOOD, language="ko"))
    assert (record["status"], record["reason"]) == ("failed", "translationFailed")
    assert record["summary"] is None
    assert [request.kind for request in running.model.requests] == ["translation"] * 2


def test_the_last_generation_may_still_be_translated(running):
    def model(request):
        if request.kind == "translation":
            return translated(request, BOTH_WAYS.get)
        return chat(COPY if len(running.model.requests) == 1 else GOOD)

    running.model.handler = model
    record = running.finish(chunk(COPY, language="ko"))
    assert story(record)[2:4] == [("generated", "wrongLanguage"), ("translated", None)]


def test_without_a_target_the_source_gives_it(running):
    running.model.handler = lambda request: translated(request, TO_ENGLISH.get)
    record = running.finish(chunk(KOREAN, language=None))
    assert (record["language"], record["summary"]) == ("en", GOOD)


@pytest.mark.parametrize(
    "reply", [error(400, "context_length_exceeded"), chat(None, refusal="I will not.")]
)
def test_an_overflow_or_a_refusal_is_not_put_to_the_model_again(running, reply):
    running.model.handler = in_turn(reply)
    record = running.finish(chunk(COPY))
    assert (record["reason"], record["cause"]) == ("modelFailed", "refused")
    assert len(running.model.requests) == 1


def test_a_fallback_model_takes_what_the_first_refuses(pipeline):
    overflow = error(400, "context_length_exceeded")
    pipeline.model.handler = lambda r: chat(GOOD) if r.body["model"] == "large" else overflow
    pipeline.start(fallback_model="large")
    record = pipeline.finish(chunk(COPY))
    assert story(record)[1:] == [("generated", "modelFailed"), ("generated", None)]
    assert record["attempts"][2]["fallback"]


def test_with_no_model_what_needs_one_fails_and_says_why(pipeline):
    pipeline.start(model=None, model_url=None)
    copy, korean = pipeline.finish(chunk(COPY)), pipeline.finish(chunk(KOREAN))
    assert (copy["status"], copy["reason"], copy["cause"]) == ("failed", "copiedSource", "no_model")
    assert (korean["reason"], korean["cause"]) == ("wrongLanguage", "no_translator")
    assert "SUMGATE_MODEL_URL" in pipeline.events("not_configured")[0]["message"]


def test_judge_workers_need_no_model_settings(pipeline):
    pipeline.start("--queues", "judge", model=None, model_url=None)
    pipeline.send(chunk(COPY))
    pipeline.idle()
    assert pipeline.records("chunk") == []
    pipeline.start("--queues", "regenerate")
    assert pipeline.wait("chunk")[0]["status"] == "accepted"


def test_celery_can_run_the_worker_itself(pipeline):
    worker = pipeline.start("-A", "sumgate_tasks.app", "worker", command=["celery"])
    assert story(pipeline.finish(chunk(COPY)))[-1] == ("generated", None)
    assert pipeline.events("chunk_finished")[0]["status"] == "accepted"
    assert worker.stop() == 0
    assert worker.lines()[-1]["event"] == "worker_stopped"
