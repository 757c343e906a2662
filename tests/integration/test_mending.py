"""Doubted claims are mended in place, or held; a source with nothing in it costs no call."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel

import sumgate
from sumgate.errors import EditRejected
from support import web
from support.operating import text
from support.pipeline import in_turn, story
from support.scripted import chat, translated
from support.texts import COPY, GOOD, SENTENCES, SOURCE, TO_KOREAN, chunk

PRICE = "The repairs will cost 40,000 euros."
PRICED = f"{SOURCE} {PRICE}"
FALSE, TRUE = "Repairs cost 75,000 euros.", "Repairs cost 40,000 euros."
FIRST, LAST = GOOD["points"]
DOUBTED = GOOD | {"points": [FIRST, FALSE, LAST]}


def gate(output, *replies, source=PRICED, **options):
    """The record, and the requests that were made."""
    asked, left = [], list(replies)

    def generate(request):
        asked.append(request)
        reply = left.pop(0)
        return reply if isinstance(reply, str) else json.dumps(reply)

    options |= {"generate": generate, "language": "en"}
    return sumgate.gate(source, output=output, **options), asked


NOT_SAID = (None, "The source does not say this.", "Repairs cost ___.", "Repairs cost null euros.")
SHAPES = {
    None: lambda points: GOOD | {"points": points},
    "bullets": list,
    "text": " ".join,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("answer", "left"), [(TRUE, [TRUE]), *((it, []) for it in NOT_SAID)])
def test_a_claim_is_corrected_or_dropped_in_its_place(shape, answer, left):
    written = SHAPES[shape]
    record, [request] = gate(written([FIRST, FALSE, LAST]), {"claim_1": answer}, shape=shape)
    assert record.status == "accepted"
    assert record.model_dump()["summary"] == written([FIRST, *left, LAST])
    [message] = request.messages
    assert all(part in message["content"] for part in ("claim_1: Repairs cost euros\n", PRICE))
    assert not any(part in message["content"] for part in ("75,000", FIRST))
    assert not all(sentence in message["content"] for sentence in SENTENCES)


class Cost(BaseModel):
    what: str
    state: Literal["planned", "paid"]


class Notes(BaseModel):
    tldr: str
    costs: list[Cost]


@pytest.mark.parametrize("answer", [{"what": TRUE, "state": "planned"}, None])
def test_an_object_of_a_list_is_one_claim_with_its_own_schema(answer):
    bus = {"what": "The bus between the quays is free.", "state": "planned"}
    notes = {"tldr": FIRST, "costs": [{"what": FALSE, "state": "paid"}, bus]}
    record, [request] = gate(notes, {"claim_1": answer}, shape=Notes)
    assert record.summary["costs"] == [*filter(None, [answer]), bus]
    assert request.schema["properties"]["claim_1"]["anyOf"][0] == {"$ref": "#/$defs/Cost"}
    assert '{"what": "Repairs cost ___ euros.", "state": "paid"}' in request.messages[0]["content"]
    assert request.schema["$defs"]["Cost"]["required"] == ["what", "state"]


class Task(BaseModel):
    owner: str
    task: str
    due: str | None


class Tasks(BaseModel):
    tasks: list[Task]


MEETING = """Marta: We need a list of all that is in the old warehouse before we can move out.
Idris: I will write the moving checklist by January 19.
Yuna: And I will update the firmware of the scanners by February 2."""
CHECKLIST = {"owner": "Idris", "task": "Write the moving checklist", "due": "2027-01-19"}


def test_a_wrong_date_keeps_its_year_which_the_passage_lacks():
    wrong = {"tasks": [CHECKLIST | {"due": "2027-03-08"}]}
    record, [request] = gate(wrong, {"claim_1": CHECKLIST}, source=MEETING, shape=Tasks)
    assert '"due": "2027-___"' in request.messages[0]["content"]
    assert record.summary == {"tasks": [CHECKLIST]}


def test_what_an_object_left_open_is_not_filled_in():
    wrong = {"tasks": [CHECKLIST | {"owner": "Jennifer", "due": None}]}
    record, _ = gate(wrong, {"claim_1": CHECKLIST}, source=MEETING, shape=Tasks)
    assert record.summary == {"tasks": [CHECKLIST | {"due": None}]}


def test_a_statement_is_asked_for_without_any_word_that_its_passages_lack():
    output = GOOD | {"points": [FIRST, "The wasteful repairs unfairly cost 75,000 euros.", LAST]}
    record, [request] = gate(output, {"claim_1": TRUE})
    assert "claim_1: repairs cost euros\n" in request.messages[0]["content"]
    assert record.summary.points == [FIRST, TRUE, LAST]


LONG = f"{PRICED} " + " ".join(f"Pile {n} was checked on day {n + 100}." for n in range(60))
MADE_UP = "Morale improved greatly once leadership promised generous bonuses for everybody."
CLOSE = ["Divers found rust on steel piles.", "A free bus links the two places."]


def test_a_made_up_sentence_is_dropped_without_a_call(pipeline):
    pipeline.start()
    pipeline.send(chunk(GOOD | {"points": [*CLOSE, MADE_UP]}, source=LONG))
    [document] = pipeline.wait("document")
    assert (document["points"], document["mended"]) == (CLOSE, {"claim_dropped": 1})
    assert not pipeline.model.requests
    assert pipeline.records("chunk")[0]["attempts"][-1]["duration_ms"] is None


def test_a_made_up_sentence_is_not_asked_about_beside_another_claim():
    output = GOOD | {"points": [MADE_UP, *CLOSE, FALSE]}
    record, [request] = gate(output, {"claim_1": TRUE}, source=LONG)
    assert request.schema["required"] == ["claim_1"]
    assert record.summary.points == [*CLOSE, TRUE]


def test_a_made_up_sentence_that_cannot_go_has_the_whole_asked_for():
    costs = [{"what": it, "state": "paid"} for it in CLOSE]
    right = {"tldr": FIRST, "costs": costs}
    record, [request] = gate(right | {"tldr": MADE_UP}, right, source=LONG, shape=Notes)
    assert (request.remedy, record.summary) == ("keep_to_source", right)


class Minutes(BaseModel):
    decisions: list[str]
    questions: list[str]


def test_in_a_schema_only_a_statement_is_written_anew_and_a_question_keeps_its_form():
    question = "Who pays the 75,000 euros for the repairs?"
    output = {"decisions": [FIRST, FALSE, LAST], "questions": [question]}
    replies = {"claim_1": TRUE, "claim_2": question.replace("75", "40")}
    record, [request] = gate(output, replies, shape=Minutes)
    assert "claim_1: Repairs cost euros\n" in request.messages[0]["content"]
    assert 'claim_2: "Who pays the ___ euros for the repairs?"' in request.messages[0]["content"]
    assert record.summary == {"decisions": [FIRST, TRUE, LAST], "questions": [replies["claim_2"]]}


def test_the_word_null_is_no_owner():
    wrong = {"tasks": [CHECKLIST | {"owner": "Jennifer"}]}
    reply = {"claim_1": CHECKLIST | {"owner": "null"}}
    record, _ = gate(wrong, reply, source=MEETING, shape=Tasks, max_attempts=2)
    assert (record.status, record.summary) == ("held", wrong)


def test_two_sentences_of_one_paragraph_are_mended_in_one_call():
    prose = [FIRST, FALSE, "The free bus has 52 seats.", LAST]
    replies = {"claim_1": TRUE.rstrip("."), "claim_2": None}
    record, _ = gate(" ".join(prose), replies, shape="text")
    assert record.summary == f"{FIRST} {TRUE} {LAST}"


@pytest.mark.parametrize(
    ("shape", "reply"),
    [("bullets", "- {}"), ("bullets", '["{}"]'), ("text", "{} Divers saw it."), ("text", '["{}"]')],
)
def test_a_reply_about_one_claim_is_not_taken_for_the_whole_summary(shape, reply):
    points = [
        "The north pier closes in spring.",
        "Island boats use another quay.",
        web.WRONG,
        "A free bus links both places.",
    ]
    output = points if shape == "bullets" else " ".join(points)
    said = reply.format(web.RIGHT)
    record, _ = gate(output, said, source=web.SOURCE, shape=shape, max_attempts=2)
    assert (record.status, record.summary) == ("held", output)


@pytest.mark.parametrize("reply", [TRUE, f"- {TRUE}"])
def test_a_bare_sentence_does_not_replace_all_of_the_prose(reply):
    record, _ = gate(f"{FALSE} Rust shuts it.", reply, shape="text", max_attempts=2)
    assert (record.status, record.summary) == ("held", f"{FALSE} Rust shuts it.")


@pytest.mark.parametrize("denial", ["did not find", "didn't find", "could not yet find"])
def test_a_negation_is_left_out_with_what_it_denies(denial):
    wrong = {"what": f"Divers {denial} rust on the steel piles.", "state": "paid"}
    right = wrong | {"what": "Divers saw rust on some piles."}
    _, [request] = gate({"tldr": LAST, "costs": [wrong]}, {"claim_1": right}, shape=Notes)
    assert '___ rust on the steel piles."' in request.messages[0]["content"]
    assert "not" not in request.messages[0]["content"].split("___")[0].rpartition("Divers")[2]


def test_a_headline_is_corrected_and_never_dropped():
    output = GOOD | {"headline": "Pier repairs cost 75,000 euros"}
    record, asked = gate(output, {"claim_1": None}, GOOD)
    assert asked[0].schema["properties"]["claim_1"] == {"type": "string"}
    assert '"Pier repairs cost ___ euros"' in asked[0].messages[0]["content"]
    assert record.summary.headline == GOOD["headline"]


@pytest.mark.parametrize(
    "answer", [FALSE, "Repairs cost 90,000 euros.", "Repairs cost euros", "Okay, done.", 7, {}]
)
def test_after_a_mend_that_fails_the_whole_is_asked_for(answer):
    record, asked = gate(DOUBTED, {"claim_1": answer}, GOOD)
    assert [request.remedy == "mend_claim" for request in asked] == [True, False]
    assert record.summary.points == GOOD["points"]


@pytest.mark.parametrize("shape", SHAPES)
def test_the_only_claim_is_corrected_and_never_dropped(shape):
    written = SHAPES[shape]
    record, _ = gate(written([FALSE]), {"claim_1": TRUE}, shape=shape)
    assert record.model_dump()["summary"] == written([TRUE])
    record, _ = gate(written([FALSE]), {"claim_1": None}, shape=shape, max_attempts=2)
    assert (record.status, record.model_dump()["summary"]) == ("held", written([FALSE]))


def test_when_most_claims_are_doubted_the_whole_is_asked_for():
    _, [request] = gate(GOOD | {"points": [FIRST, FALSE, "The free bus has 52 seats."]}, GOOD)
    assert PRICED in request.messages[-1]["content"]


def test_a_function_that_always_writes_a_whole_summary_still_works():
    assert gate(DOUBTED, GOOD)[0].summary.points == GOOD["points"]


def test_the_least_doubted_answer_is_held_when_attempts_are_spent():
    record, _ = gate(DOUBTED, COPY, COPY)
    assert (record.status, record.reason, record.cause) == ("held", "unsupported", None)
    assert record.summary.points == DOUBTED["points"]
    assert (record.attempts[-1].kind, record.attempts[-1].generation) == ("restored", 1)


def test_an_answer_with_another_fault_as_well_fails():
    record, _ = gate(COPY | {"points": [*SENTENCES, FALSE]}, max_attempts=1)
    assert (record.status, record.summary) == ("failed", None)


def test_a_model_is_given_a_caption_files_speech_without_its_times():
    cues = (f"00:0{n}.000 --> 00:0{n}.900\n<v Ana>{it}" for n, it in enumerate([*SENTENCES, PRICE]))
    source = "\n\n".join(["WEBVTT", *cues])
    _, asked = gate(..., DOUBTED, {"claim_1": TRUE}, source=source)
    for request in asked:
        assert PRICE in request.messages[-1]["content"]
        assert "-->" not in request.messages[-1]["content"]
    assert [request.remedy for request in asked] == [None, "mend_claim"]


def test_a_doubted_answer_that_a_reviewer_accepts_is_still_translated(pipeline):
    korean = TO_KOREAN | {FALSE: "수리 비용은 75,000 유로가 든다."}
    both_ways = korean | {there: here for here, there in korean.items()}
    pipeline.model.handler = lambda request: translated(request, both_ways.get)
    pipeline.start(max_attempts=1)
    assert pipeline.finish(chunk(DOUBTED, source=PRICED, language="ko"))["status"] == "held"
    assert pipeline.command("review", "--by", "me", stdin="a\n").returncode == 0
    assert pipeline.wait("chunk", 2)[-1]["summary"]["points"][1] == korean[FALSE]


def test_a_reviewer_gets_the_claim_and_its_passage(pipeline, monkeypatch):
    pipeline.settings |= {"model_url": None, "model": None}
    pipeline.start()
    seats = "The free bus has 52 seats."
    output = GOOD | {"points": [FIRST, FALSE, seats]}
    record = pipeline.finish(chunk(output, source=PRICED, document_id="pier"))
    assert (record["status"], story(record)) == ("held", [("submitted", "unsupported")])

    text(pipeline, "retry", "--status", "held")
    assert pipeline.wait("chunk", 2)[-1]["status"] == "held"
    shown = pipeline.command("review", "--by", "me", stdin="q\n").stdout
    assert f"claim {FALSE} passage {PRICE}" in " ".join(shown.split())
    for name, value in pipeline.environment().items():
        monkeypatch.setenv(name, value)
    with sumgate.Client() as client:
        [held] = client.held()
        assert (held.claims[0].claim, held.claims[0].passage) == (FALSE, PRICE)
        with pytest.raises(EditRejected):
            client.edit(
                "pier", 0, GOOD | {"points": [FIRST, "Repairs cost 90,000 euros."]}, by="me"
            )
        assert client.edit("pier", 0, GOOD | {"points": [FIRST, TRUE, seats]}, by="me") == "held"
        [held] = client.held()
        assert [each.claim for each in held.claims] == [seats]
        assert client.accept("pier", 0, by="me") == "accepted"


def test_the_documents_record_counts_a_dropped_claim(pipeline):
    pipeline.model.handler = in_turn(chat({"claim_1": None}))
    pipeline.start()
    pipeline.send(chunk(DOUBTED, source=PRICED))
    [document] = pipeline.wait("document")
    assert (document["points"], document["mended"]) == (GOOD["points"], {"claim_dropped": 1})
    assert "75,000" not in json.dumps(pipeline.events("attempt_recorded", 2))


@pytest.mark.parametrize("answer", [..., GOOD])
@pytest.mark.parametrize("count", [1, 2])
def test_a_document_of_silence_fails_without_a_call(running, answer, count):
    name = chunk()["document_id"]
    silent = {"source": "[BLANK_AUDIO]", "document_id": name, "chunk_count": count}
    running.send(*(chunk(answer, chunk_index=index, **silent) for index in range(count)))
    [document] = running.wait("document", 1, name)
    assert (document["status"], document["missing"]) == ("failed", [])
    assert {record["cause"] for record in running.records("chunk", name)} == {"no_content"}
    assert not running.model.requests


def test_a_silent_chunk_is_not_missing_and_is_not_retried(running):
    pair = {"document_id": "pair", "chunk_count": 2}
    running.send(chunk(**pair), chunk(..., source="WEBVTT\n", chunk_index=1, **pair))
    [document] = running.wait("document", 1, "pair")
    assert (document["status"], document["missing"]) == ("complete", [])
    assert "no failed chunk matches" in text(running, "retry", "--status", "failed")
