"""The published schemas and docs/monitoring.md, against the code and against a real run."""

import ast
import json
import re

import pytest
from jsonschema import Draft202012Validator

from sumgate.models.records import Cause, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Reason
from support.events import committed_events
from support.machine import ROOT
from support.mixed_run import mixed_run
from support.pipeline import answer_well, in_turn
from support.scripted import chat, error
from support.servers import until
from support.texts import COPY, GOOD, chunk

SCHEMAS = ROOT / "schemas"
LEVELS = {"info": "info", "warning": "warning", "error": "error", "exception": "error"}


def schema(name):
    return json.loads((SCHEMAS / f"{name}.schema.json").read_text())


def closed(name):
    """A validator that also refuses a field that the schema does not describe."""
    found = schema(name)
    for part in (found, *found["$defs"].values()):
        if "properties" in part:
            part["additionalProperties"] = False
    Draft202012Validator.check_schema(found)
    return Draft202012Validator(found)


def documented():
    return (ROOT / "docs/monitoring.md").read_text()


def test_the_schemas_are_current(pipeline, tmp_path):
    assert pipeline.command("schemas", "fresh").returncode == 0
    fresh, kept = (
        {path.name: json.loads(path.read_text()) for path in folder.iterdir()}
        for folder in (tmp_path / "fresh", SCHEMAS)
    )
    assert len(fresh) == 4
    assert kept == fresh, "run `sumgate schemas schemas`"


@pytest.mark.parametrize("log_text", [False, True])
def test_all_that_a_run_takes_and_gives_fits_them(pipeline, log_text):
    pipeline.start(log_text=log_text, log_metadata="prompt")
    sent = mixed_run(pipeline)
    pipeline.model.handler = in_turn(error(503), chat(GOOD))
    pipeline.send(chunk(...))
    pipeline.wait("document", 6)
    pipeline.model.handler = answer_well
    pipeline.send(*(chunk(document_id=7, chunk_index=n, chunk_count=2) for n in range(2)))
    records = pipeline.wait("document", 7) + pipeline.records("chunk")
    events = committed_events(pipeline)
    assert {"outage", "translated"} <= {event.get("kind") for event in events}
    assert "title" in {event.get("purpose") for event in events}
    for name, found in ("input", sent), ("result", records), ("event", events):
        validator = closed(name)
        for one in found:
            validator.validate(one)
    assert not closed("event").is_valid(events[0] | {"surprise": 1})


def test_a_regeneration_request_fits_its_schema(pipeline):
    pipeline.start(generator="producer")
    pipeline.send(chunk(COPY))
    [request] = until(lambda: pipeline.entries("regenerate"))
    closed("regeneration-request").validate(json.loads(request[b"data"]))


def test_the_input_schema_takes_real_answers_and_refuses_what_the_worker_would():
    validator = Draft202012Validator(schema("input"))
    for line in (ROOT / "tests/data/model-answers.jsonl").read_bytes().splitlines():
        validator.validate(json.loads(line))
    validator.validate(chunk(document_id=42, output=GOOD))
    assert not validator.is_valid({"document_id": "no source"})
    assert not validator.is_valid(chunk(chunk_index=-1))
    assert not validator.is_valid(chunk(usage={"prompt_tokens": -1}))


def test_every_event_and_field_is_documented():
    names = set()
    for part in schema("event")["$defs"].values():
        names |= {*part.get("properties", ()), *part.get("enum", ())}
        names |= {p["const"] for p in part.get("properties", {}).values() if "const" in p}
    assert "chunk_finished" in names
    # Reasons, statuses and causes are explained with the rules and the records.
    values = {*Reason, *Cause, *ChunkStatus, *DocumentStatus}
    assert names - values - set(re.findall(r"`(\w+)`", documented())) == set()


def log_calls():
    for path in (*(ROOT / "worker").rglob("*.py"), *(ROOT / "tasks").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            match node:
                case ast.Call(ast.Attribute(ast.Name("log"), method), [ast.Constant(name)]):
                    if method in LEVELS:
                        yield name, LEVELS[method], {word.arg for word in node.keywords} - {None}


def test_every_line_that_the_worker_logs_is_documented_with_its_level_and_fields():
    rows = re.findall(r"^\| `(\w+)` \| (info|warning|error|any) \|(.*?)\|", documented(), re.M)
    table = {name: (level, set(re.findall(r"`(\w+)`", fields))) for name, level, fields in rows}
    calls = list(log_calls())
    written_directly = {"library_log", "stdout_failed", "log_lines_dropped"}
    assert {name for name, _, _ in calls} | written_directly == set(table)
    for name, level, fields in calls:
        assert (level, fields - table[name][1]) == (table[name][0], set()), name
