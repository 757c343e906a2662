"""A user's program, written against sumgate 0.1.0. Never edit it to make a change pass.

It needs a worker with SUMGATE_GENERATOR=producer, and the same SUMGATE_* variables.
"""

import json
import os
from contextlib import contextmanager
from itertools import islice

from sumgate import (
    Action,
    ChunkRecord,
    ChunkResult,
    Client,
    DocumentRecord,
    Finding,
    Reason,
    RuleSettings,
    SumgateError,
    Summary,
    Verdict,
    errors,
    judge,
    judge_title,
)

SENTENCES = [
    "The ferry terminal will close its north pier for repairs in early spring.",
    "Divers found rust on several of the steel piles during a routine inspection.",
    "Boats to the outer islands will leave from the fishing quay in the meantime.",
    "Season tickets stay valid, and a free bus will link the two places.",
    "The harbour board expects the work to take about two months.",
]
SOURCE = " ".join(SENTENCES)
HEADLINE = "North pier closes for repairs"
POINTS = [
    "Rusty piles force a closure of roughly two months.",
    "Island boats move to another quay, with a free bus between them.",
]
GOOD = {"headline": HEADLINE, "points": POINTS}
COPY = {"headline": HEADLINE, "points": SENTENCES}


@contextmanager
def raising(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__}")


def verdicts():
    verdict = judge(SOURCE, json.dumps(GOOD), language="en", finish_reason="stop")
    assert (verdict.action, verdict.reason, verdict.findings) == (Action.ACCEPT, None, [])
    assert (verdict.summary.headline, verdict.summary.points) == (HEADLINE, POINTS)
    assert verdict.summary == Summary(headline=HEADLINE, points=POINTS)
    assert verdict.summary.fields() == {
        "headline": HEADLINE,
        "points.0": POINTS[0],
        "points.1": POINTS[1],
    }
    assert judge(source=SOURCE, output=GOOD) == verdict
    assert verdict.model_dump(mode="json") == {
        "action": "accept",
        "reason": None,
        "findings": [],
        "warnings": [],
        "summary": GOOD,
    }

    copied = judge(SOURCE, COPY)
    assert (copied.action, copied.reason) == (Action.REGENERATE, Reason.COPIED_SOURCE)
    finding = copied.findings[0]
    assert isinstance(finding, Finding) and finding.reason == "copiedSource"
    assert finding.measured >= finding.limit
    foreign = judge(SOURCE, GOOD, language="ko")
    assert (foreign.action, foreign.reason) == (Action.TRANSLATE, Reason.WRONG_LANGUAGE)
    figures = judge(SOURCE, {"headline": "2026-03-14", "points": ["14:30 / 15:45", "+3.2%"]})
    assert (figures.action, figures.reason) == (Action.HOLD, Reason.LANGUAGE_INDETERMINATE)
    assert judge(SOURCE, None, error="timed out").reason is Reason.MODEL_FAILED
    assert judge(SOURCE, "Sure!").reason is Reason.NOT_JSON
    assert judge(SOURCE, {"tldr": HEADLINE}).reason is Reason.WRONG_KEYS

    for one in (verdict, copied, foreign, figures):
        assert Verdict.model_validate_json(one.model_dump_json()) == one
        assert Verdict.model_validate(json.loads(one.model_dump_json())) == one
    assert Verdict.model_validate_json(verdict.model_dump_json()).summary.headline == HEADLINE


def titles():
    title = judge_title(json.dumps({"title": HEADLINE}), source=SOURCE, language="en")
    assert (title.action, title.reason, title.findings) == (Action.ACCEPT, None, [])
    assert title.title == HEADLINE
    assert (judge_title("{}").action, judge_title("{}").title) == (Action.ACCEPT, None)
    assert judge_title("Sure!", finish_reason="stop").reason is Reason.NOT_JSON
    narrow = RuleSettings(headline_width=10)
    assert judge_title(json.dumps({"title": HEADLINE}), rules=narrow).reason is Reason.OVERLONG


def switches():
    def reason(output, **settings):
        return judge(SOURCE, output, rules=RuleSettings(**settings)).reason

    fenced = f"```json\n{json.dumps(GOOD)}\n```"
    assert (reason(fenced), reason(fenced, repair=True)) == (Reason.NOT_JSON, None)
    retouched = {"headline": HEADLINE, "points": [f"{s[:20]}x{s[20:]}" for s in SENTENCES]}
    assert (reason(retouched), reason(retouched, retouched=False)) == (Reason.COPIED_SOURCE, None)
    pasted = {"headline": HEADLINE, "points": SENTENCES[:3]}
    assert reason(pasted, copy_ratio=0.9) is Reason.COPIED_SOURCE
    assert reason(pasted, copy_ratio=0.9, pasted_block=False) is None

    invented = {"headline": HEADLINE, "points": ["Rusty piles force a closure of 73 days."]}
    assert [warning.rule for warning in judge(SOURCE, invented).warnings] == ["new_number"]
    assert judge(SOURCE, invented, rules=RuleSettings(warn_numbers=False)).warnings == []
    assert (RuleSettings().retouched, RuleSettings(retouched=False).retouched) == (True, False)
    with raising(ValueError):
        RuleSettings(copy_ratio=2)


def faults():
    for name in ("SettingsError", "InvalidChunk", "StoreError", "BacklogFull"):
        assert issubclass(getattr(errors, name), SumgateError)
    assert issubclass(errors.StoreUnavailable, errors.StoreError)
    with raising(errors.InvalidChunk):
        judge(SOURCE, GOOD, language="elvish")
    with raising(errors.SettingsError):
        Client(max_backlog=-1)

    url, unserved = os.environ["SUMGATE_REDIS_URL"], os.environ["SUMGATE_NAMESPACE"] + "-unserved"
    client = Client(url, namespace=unserved, max_backlog=1, wait=0)
    with raising(errors.InvalidChunk):
        client.submit({"document_id": "no source"})
    client.submit({"document_id": 1, "source": SOURCE})
    with raising(errors.BacklogFull):
        client.submit({"document_id": 2, "source": SOURCE})
    client.close()


def pipeline():
    with Client() as client:
        assert client.submit_raw([b"not JSON"]) == 1
        sent = client.submit({"document_id": 42, "source": SOURCE, "output": GOOD})
        assert isinstance(sent, str)
        client.submit(
            ChunkResult(
                run_id="night",
                document_id="copied",
                source=SOURCE,
                output=json.dumps(COPY),
                language="en",
                instructions="Be brief.",
                metadata={"job": 7},
            )
        )

        asked = next(client.requests())
        request = asked.request
        assert (request.run_id, request.document_id, request.chunk_index) == ("night", "copied", 0)
        assert (request.source, request.instructions) == (SOURCE, "Be brief.")
        assert (request.reason, request.generation) == (Reason.COPIED_SOURCE, 2)
        assert request.metadata == {"job": 7}
        assert request.findings and request.instruction and isinstance(request.parameters, dict)
        usage = {"prompt_tokens": 90, "completion_tokens": 10}
        client.answer(asked, output=GOOD, finish_reason="stop", model="mine", usage=usage)

        results = list(islice(client.consume("app"), 4))
        for result in results:
            client.ack(result)
        assert list(client.consume("app", idle=0)) == []
        assert list(client.requests("producers", idle=0)) == []
        assert [result.id for result in client.read()] == [result.id for result in results]
        assert [result.id for result in client.read(results[2].id, block=1)] == [results[3].id]
        [letter] = client.dead_letters()
        assert letter.data == b"not JSON" and letter.id and "JSON" in letter.error

    records = {(r.record.type, r.record.document_id): r.record for r in results}
    chunk, document = records["chunk", "copied"], records["document", "42"]
    assert isinstance(chunk, ChunkRecord) and isinstance(document, DocumentRecord)
    assert (chunk.status, chunk.reason, chunk.cause, chunk.revision) == ("accepted", None, None, 1)
    assert (chunk.summary.headline, chunk.summary.points) == (HEADLINE, POINTS)
    assert chunk.summary.fields()["points.1"] == POINTS[1]
    assert (chunk.language, chunk.metadata) == ("en", {"job": 7})
    first, second = chunk.attempts
    assert (first.number, first.kind, first.reason) == (1, "submitted", Reason.COPIED_SOURCE)
    assert (second.generation, second.model, second.usage.prompt_tokens) == (2, "mine", 90)
    assert (document.status, document.title, document.missing) == ("complete", HEADLINE, [])
    assert document.points == POINTS
    for result in results:
        record = result.record
        assert type(record).model_validate_json(result.data) == record
        assert type(record).model_validate_json(record.model_dump_json()) == record
        assert record.model_dump(mode="json") == json.loads(result.data)


if __name__ == "__main__":
    for part in (verdicts, titles, switches, faults, pipeline):
        part()
        print(part.__name__)
