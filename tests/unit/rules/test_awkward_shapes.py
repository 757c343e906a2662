"""Aliases, defaults, odd keys, schemas that refer to themselves, and patterns that backtrack."""

import json

import pytest
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from sumgate import RuleSettings, gate, judge
from sumgate.rules.loading import load_shape
from sumgate.shapes.joining import joined, requoted
from support.answers import FORM_ONLY, POINTS, SOURCE, answer, rules_of
from support.pipeline import in_turn

FIRST, SECOND = POINTS
GERMAN = "Die Fähre bleibt den ganzen Winter in der Werft."
TEXT = {"type": "string"}


def there_and_back():
    return in_turn(*(json.dumps({"translations": [text]}) for text in (FIRST, GERMAN)))


class Step(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    next_step: str = Field(validation_alias=AliasChoices("todo", "task"), serialization_alias="out")
    due_day: str = "Noch hat niemand einen Tag dafür genannt."


class Brief(BaseModel):
    gist: str = Field(validation_alias="in", serialization_alias="out")
    steps: list[Step] = []
    by_team: dict[str, Step] = Field(default_factory=dict)
    urgency: str = Field("low", validation_alias=AliasPath("meta", "urgency"))
    owner: str = None

    @field_validator("gist")
    @classmethod
    def shout(cls, gist):
        return gist.upper() if gist == SECOND else gist


STEP = {"todo": SECOND, "dueDay": Step.model_fields["due_day"].default}


def test_an_instance_passes_under_the_keys_that_its_model_reads():
    given = {"in": FIRST, "steps": [STEP], "by_team": {"dock": STEP}, "owner": "Engineers"}
    brief = Brief.model_validate(given)
    for judged in (judge(SOURCE, brief, shape=Brief), gate(SOURCE, output=brief, shape=Brief)):
        assert judged.summary == given | {"urgency": "low"}
        assert Brief.model_validate(judged.summary) == brief


def test_defaults_reach_the_record_and_are_no_prose():
    whole = {"in": FIRST, "steps": [STEP], "by_team": {}, "urgency": "low"}
    given = {"in": FIRST, "steps": [{"todo": SECOND}]}
    verdict = judge(SOURCE, given, shape=Brief)
    assert (verdict.action, verdict.summary) == ("accept", whole)
    assert judge(SOURCE, whole, shape=Brief) == verdict

    translator = there_and_back()
    record = gate(SOURCE, output=given | {"in": GERMAN}, shape=Brief, generate=translator)
    assert (record.status, record.summary) == ("accepted", whole)


def test_what_a_validator_converts_is_not_published_unjudged():
    assert judge(SOURCE, {"in": SECOND}, shape=Brief).summary["in"] == SECOND


def test_in_a_document_a_default_gives_way_to_what_a_chunk_says():
    def urgency(*answers):
        values = [judge(SOURCE, {"in": FIRST} | each, shape=Brief).summary for each in answers]
        return joined([(value, load_shape(Brief).roles(value)) for value in values])[0]["urgency"]

    assert urgency({}, {"urgency": "high"}, {}) == "high"
    assert urgency({}, {}) == "low"


def an_object(**properties):
    return {"type": "object", "properties": properties}


@pytest.mark.parametrize(("key", "path"), [("a.b", '"a.b"'), ("", '""'), ('"a"', r'"\"a\""')])
def test_a_key_is_never_taken_for_a_path(key, path):
    schema = an_object(**{key: TEXT, "a": an_object(b=TEXT)})
    given = {key: GERMAN, "a": {"b": SECOND}}
    assert [found.field for found in judge(SOURCE, given, shape=schema).findings] == [path]
    # The validator leaves an empty key out of its paths.
    assert judge(SOURCE, given | {key: 1}, shape=schema).findings[0].field == (
        path if key else None
    )

    translator = there_and_back()
    record = gate(SOURCE, output=given, shape=schema, generate=translator)
    assert record.summary == given | {key: FIRST}

    limited = judge(SOURCE, record.summary, shape=schema, rules=RuleSettings(max_chars={path: 5}))
    assert [(found.field, found.measured) for found in limited.findings] == [(path, len(FIRST))]


def test_roles_that_were_stored_without_quotation_marks_still_name_their_keys():
    roles = {"v1.2": "headline", "a.b": "prose"}
    value = {"v1.2": FIRST, "a": {"b": SECOND}}
    assert requoted(roles, value) == {'"v1.2"': "headline", "a.b": "prose"}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def test_schemas_that_all_refer_to_each_other():
    node = an_object(text=TEXT, **{name: ref(name) for name in "abcdefghijkl"})
    schema = json.loads(json.dumps(node | {"$defs": dict.fromkeys("abcdefghijkl", node)}))
    assert judge(SOURCE, {"l": {"k": {"text": FIRST}}}, shape=schema).action == "accept"


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
def test_a_fault_deep_in_a_tree_of_unions_is_found_and_named(union):
    def node(kind):
        return an_object(kind={"const": kind}, text=TEXT, c={union: [ref("a"), ref("b")]})

    def tree(leaf):
        for _ in range(30):
            leaf = {"c": leaf, "kind": "b"}
        return {"text": FIRST, "c": leaf}

    schema = node("a") | {"$defs": {"a": node("a"), "b": node("b")}}
    assert judge(SOURCE, tree({"kind": "a", "text": SECOND}), shape=schema).action == "accept"
    [finding] = judge(SOURCE, tree({"kind": "a", "text": 1}), shape=schema).findings
    assert (finding.rule, finding.field) == ("wrong_type", "c." * 31 + "text")
    wrong_at_the_top = tree({"kind": "a"}) | {"kind": "b"}
    assert judge(SOURCE, wrong_at_the_top, shape=schema).findings[0].field == "kind"


def test_a_pattern_for_keys_that_backtracks():
    schema = an_object(text=TEXT) | {"patternProperties": {"^(a+)+$": TEXT}}
    given = {"text": FIRST, "a" * 50 + "!": SECOND}
    assert rules_of(judge(SOURCE, given, shape=schema)) == ["extra_key"]


def test_a_forbidden_pattern_has_one_budget_for_all_the_strings_of_an_answer():
    # No string takes a second by itself.
    output = answer(*(f"The ferry {'a' * 23} is {n} days late." for n in range(200)))
    rules = RuleSettings(forbidden=[r"(a|aa)+\d"], severity=FORM_ONLY | {"unrelated": "off"})
    verdict = judge(SOURCE, output, rules=rules)
    assert (verdict.action, verdict.findings[0].measured) == ("hold", "the pattern took too long")
    assert judge(SOURCE, output, rules=rules, severity={"forbidden": "off"}).action == "accept"


@pytest.mark.parametrize(
    "header",
    [
        {"$schema": "http://json-schema.org/draft-07/schema#"},
        {"$id": "https://example.com/notes.json"},
    ],
)
def test_a_schema_with_an_older_draft_or_an_id(header):
    note = {"$ref": "#/definitions/a~1b"}
    schema = header | an_object(note=note) | {"definitions": {"a/b": an_object(text=TEXT)}}
    assert judge(SOURCE, {"note": {"text": FIRST}}, shape=schema).action == "accept"
    finding = judge(SOURCE, {"note": {"text": 1}}, shape=schema).findings[0]
    assert (finding.rule, finding.field) == ("wrong_type", "note.text")
