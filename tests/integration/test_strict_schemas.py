"""A model gets a schema in the form that strict modes take, and its answer fits the original."""

import json
from typing import Annotated, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from sumgate import gate
from support.commands import model_settings
from support.pipeline import in_turn
from support.scripted import ScriptedServer, chat
from support.texts import GOOD, SOURCE

ONE, TWO = GOOD["points"]
TEXT, NULL = {"type": "string"}, {"type": "null"}


def record_of(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


DELAY = record_of("kind", "why", kind={"const": "delay"}, why=TEXT, days={"type": "integer"})
MOVE = record_of("kind", "to", kind={"const": "move"}, to={"anyOf": [TEXT, NULL]}, why=TEXT)
NOTE = record_of("gist", gist=TEXT, detail=TEXT)

# The user's schema, what a model in strict mode answers, and what must be published.
CASES = {
    "an optional key": (NOTE, {"gist": ONE, "detail": None}, {"gist": ONE}),
    "an optional key that is given": (NOTE, *[{"gist": ONE, "detail": TWO}] * 2),
    "a null that is a value": (
        record_of("gist", "due", gist=TEXT, due={"type": ["string", "null"]}, detail=TEXT),
        {"gist": ONE, "due": None, "detail": None},
        {"gist": ONE, "due": None},
    ),
    "a null that an optional key may have": (
        record_of("gist", gist=TEXT, due={"type": ["string", "null"], "default": "today"}),
        *[{"gist": ONE, "due": None}] * 2,
    ),
    "an optional list, which may be empty": (
        record_of("gist", gist=TEXT, more={"type": "array", "items": TEXT}),
        *[{"gist": ONE, "more": []}] * 2,
    ),
    "a list that only one alternative has": (
        {"oneOf": [DELAY, record_of("stops", stops={"type": "array", "items": TEXT})]},
        {"kind": "delay", "why": ONE, "days": None, "stops": None},
        {"kind": "delay", "why": ONE},
    ),
    "constants with titles": (
        record_of("gist", "size", gist=TEXT, size=TEXT | {"oneOf": [{"const": "s", "title": "S"}]}),
        *[{"gist": ONE, "size": "s"}] * 2,
    ),
    "a root $ref": (
        ref("a%20note") | {"$defs": {"a note": NOTE}},
        {"gist": ONE, "detail": None},
        {"gist": ONE},
    ),
    "oneOf in a list": (
        record_of("all", all={"type": "array", "items": {"oneOf": [DELAY, MOVE], "examples": []}}),
        {
            "all": [
                {"kind": "delay", "why": ONE, "days": None},
                {"kind": "move", "to": TWO, "why": None},
            ]
        },
        {"all": [{"kind": "delay", "why": ONE}, {"kind": "move", "to": TWO}]},
    ),
    "oneOf at the root": (
        {"oneOf": [ref("Delay"), ref("Move")], "$defs": {"Delay": DELAY, "Move": MOVE}},
        {"kind": "delay", "why": ONE, "days": None, "to": None},
        {"kind": "delay", "why": ONE},
    ),
    "oneOf at the root, with a null that is a value": (
        {"oneOf": [DELAY, MOVE]},
        {"kind": "move", "why": ONE, "days": None, "to": None},
        {"kind": "move", "why": ONE, "to": None},
    ),
    "oneOf beside the keys": (
        record_of(a=TEXT, b=TEXT) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        {"a": None, "b": ONE},
        {"b": ONE},
    ),
    "allOf": (
        {"allOf": [ref("Note"), record_of(more=ref("Note"))], "$defs": {"Note": NOTE}},
        {"gist": ONE, "detail": None, "more": {"gist": TWO, "detail": None}},
        {"gist": ONE, "more": {"gist": TWO}},
    ),
    "a $ref to an optional key": (
        record_of("b", a=TEXT, b={"$ref": "#/properties/a"}),
        {"a": None, "b": ONE},
        {"b": ONE},
    ),
    "a schema that holds itself": (
        record_of("gist", gist=TEXT, next={"allOf": [{"$ref": "#"}, {"required": ["gist"]}]}),
        {"gist": ONE, "next": {"gist": TWO, "next": None}},
        {"gist": ONE, "next": {"gist": TWO}},
    ),
}


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


def gated(server, shape, *answers):
    server.handler = in_turn(*map(chat, answers))
    return gate(SOURCE, language="en", shape=shape, **model_settings(server))


def as_file(schema, folder):
    (folder / "shape.json").write_text(json.dumps(schema))
    return str(folder / "shape.json")


def sent(server):
    return server.requests[0].body["response_format"]["json_schema"]["schema"]


def assert_strict(schema):
    """The rules that OpenAI and Anthropic publish."""
    assert not schema.keys() & {"oneOf", "allOf", "not", "default", "discriminator"}
    if "$ref" in schema:
        assert len(schema) == 1
    else:
        assert ("type" in schema) != ("anyOf" in schema)
    if "properties" in schema:
        assert schema["required"] == list(schema["properties"])
        assert schema["additionalProperties"] is False
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for inner in filter(None, [*named, *schema.get("anyOf", []), schema.get("items")]):
        assert_strict(inner)


@pytest.mark.parametrize(("schema", "answer", "published"), CASES.values(), ids=CASES)
def test_the_request_is_strict_and_the_record_fits_the_users_schema(
    server, tmp_path, schema, answer, published
):
    record = gated(server, as_file(schema, tmp_path), answer)
    assert sent(server)["type"] == "object"
    assert_strict(sent(server))
    Draft202012Validator(sent(server)).validate(answer)
    assert (record.status, record.summary, len(record.attempts)) == ("accepted", published, 1)
    Draft202012Validator(schema).validate(record.summary)


def test_what_only_the_strict_form_allows_is_asked_for_again(server, tmp_path):
    shape = as_file(CASES["oneOf beside the keys"][0], tmp_path)
    record = gated(server, shape, {"a": ONE, "b": TWO}, {"a": ONE, "b": None})
    assert [attempt.reason for attempt in record.attempts] == ["wrongKeys", None]


def test_an_older_drafts_tuple_and_bound_go_out_in_todays_spelling(server):
    number = {"type": "number", "minimum": 0, "exclusiveMinimum": True}
    pair = {"type": "array", "items": [number, number], "additionalItems": False}
    schema = record_of("gist", "pair", gist=TEXT, pair=pair)
    schema["$schema"] = "http://json-schema.org/draft-04/schema#"
    assert gated(server, schema, {"gist": ONE, "pair": [1, 2]}).status == "accepted"
    assert sent(server)["properties"]["pair"] == {
        "type": "array",
        "prefixItems": [{"type": "number", "exclusiveMinimum": 0}] * 2,
        "items": False,
    }


class Delay(BaseModel):
    kind: Literal["delay"]
    why: str


class Move(BaseModel):
    kind: Literal["move"]
    to: str


class Report(BaseModel):
    change: Annotated[Delay | Move, Field(discriminator="kind")]
    urgency: int = 3


def test_a_pydantic_model_with_a_tagged_union_and_a_default(server):
    record = gated(server, Report, {"change": {"kind": "delay", "why": ONE}, "urgency": None})
    assert_strict(sent(server))
    assert Report.model_validate(record.summary) == Report(change=Delay(kind="delay", why=ONE))
