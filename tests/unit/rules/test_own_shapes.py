"""Text, bullets, a JSON Schema and a pydantic model, through `sumgate.judge`."""

import json
from collections.abc import Callable

import pytest
from pydantic import BaseModel, ConfigDict, Field

from sumgate import RuleSettings, judge
from sumgate.errors import SettingsError
from sumgate.rules.loading import load_shape
from sumgate.shapes.joining import joined
from support.meeting import (
    FIRST,
    IN_KOREAN,
    KINDS,
    LINES,
    NOTES,
    SECOND,
    SECOND_PATH,
    SHAPES,
    TASK,
    TRANSCRIPT,
    said,
    written,
)

any_shape = pytest.mark.parametrize("shape", SHAPES)
any_object = pytest.mark.parametrize("shape", ["schema", "model"])
ITEM = NOTES["action_items"][0]
STRING = {"type": "string"}


def judged(shape, value, **options):
    shape = SHAPES.get(shape, shape) if isinstance(shape, str) else shape
    return judge(TRANSCRIPT, written(value), shape=shape, **{"language": "en"} | options)


def found(verdict):
    return [(finding.rule, finding.field) for finding in verdict.findings]


def having(**properties):
    return {"type": "object", "properties": {"tldr": STRING} | properties}


LISTED = having(to={"type": "array", "x-sumgate": "skip"})


@any_shape
def test_a_good_answer_is_accepted_as_it_is(shape):
    assert judged(shape, said(shape)).model_dump(mode="json") == {
        "action": "accept",
        "reason": None,
        "findings": [],
        "warnings": [],
        "shape": KINDS[shape],
        "summary": said(shape),
        "support": None,
    }


@any_shape
@pytest.mark.parametrize(
    ("sentences", "action", "reason", "rule"),
    [
        ([FIRST, "It is late late late late late."], "regenerate", "repeated", "phrase_loop"),
        ([FIRST, IN_KOREAN], "translate", "wrongLanguage", "other_language"),
    ],
)
def test_a_fault_in_one_field_names_it(shape, sentences, action, reason, rule):
    verdict = judged(shape, said(shape, *sentences))
    assert (verdict.action, verdict.reason) == (action, reason)
    assert found(verdict) == [(rule, SECOND_PATH[shape])]


@any_shape
def test_a_copy_is_rejected(shape):
    verdict = judged(shape, said(shape, *LINES))
    assert (verdict.reason, verdict.summary) == ("copiedSource", None)


@pytest.mark.parametrize(
    ("shape", "value"),
    [
        ("text", "..."),
        ("text", "# Billing launch\n\n## Exporter"),
        ("bullets", []),
        ("bullets", ["", "N/A"]),
        ("schema", NOTES | {"tldr": " "}),
        (having(), {}),
        (having(points={"type": "array", "items": STRING}), {"points": []}),
    ],
)
def test_no_prose_is_empty(shape, value):
    assert judged(shape, value).reason == "empty"


@any_object
def test_empty_lists_and_nulls_that_the_schema_allows_are_fine(shape):
    value = NOTES | {"quote": None, "decisions": [], "action_items": []}
    assert judged(shape, value).summary == value


@any_object
@pytest.mark.parametrize(
    ("change", "rule", "path"),
    [
        ({"tldr": 3}, "wrong_type", "tldr"),
        ({"decisions": None}, "wrong_type", "decisions"),
        ({"mood": "merry"}, "invalid_value", "mood"),
        ({"notes": "More."}, "extra_key", "notes"),
        ({"action_items": [ITEM, ITEM | {"id": 1}]}, "extra_key", "action_items.1.id"),
        ({"action_items": [{"task": TASK, "due": None}]}, "missing_key", "action_items.0.owner"),
        ({"action_items": [ITEM | {"due": "Friday"}]}, "invalid_value", "action_items.0.due"),
    ],
)
def test_a_violation_is_wrong_keys_with_its_path(shape, change, rule, path):
    verdict = judged(shape, NOTES | change)
    assert (verdict.reason, found(verdict)) == ("wrongKeys", [(rule, path)])
    assert verdict.findings[0].advice.startswith(f"Mend {path}: ")


def test_a_models_validators_count():
    [finding] = judged("model", NOTES | {"action_items": [ITEM | {"owner": "everyone"}]}).findings
    assert (finding.reason, finding.field) == ("wrongKeys", "action_items.0.owner")
    assert finding.advice == "Mend action_items.0.owner: name one person."


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    tldr: str


class Tree(BaseModel):
    text: str = Field(alias="in short")
    parts: list["Tree"] = []


@pytest.mark.parametrize(
    ("shape", "value"),
    [
        (having() | {"additionalProperties": True}, {"tldr": FIRST, "more": 1}),
        (Open, {"tldr": FIRST, "more": 1}),
        (Tree, {"in short": FIRST, "parts": [{"in short": SECOND, "parts": []}]}),
        ({"type": "object", "additionalProperties": STRING}, {"Dana": TASK}),
        (having(votes={"type": "array"}), {"tldr": FIRST, "votes": [1, 1, 0]}),
        (having(headline=STRING, points=STRING), {"headline": FIRST, "points": SECOND}),
    ],
)
def test_other_schemas_keep_their_answers_whole(shape, value):
    assert judged(shape, value).summary == value


def test_an_instance_of_the_model_can_be_judged():
    value = {"in short": FIRST, "parts": []}
    assert judge(TRANSCRIPT, Tree(**value), shape=Tree).summary == value


@pytest.mark.parametrize(
    ("keywords", "is_prose"),
    [
        ({}, True),
        ({"enum": [IN_KOREAN]}, False),
        ({"const": IN_KOREAN}, False),
        ({"format": "motto"}, False),
        ({"pattern": "."}, False),
        ({"x-sumgate": "skip"}, False),
        ({"pattern": ".", "x-sumgate": "headline"}, True),
    ],
)
def test_which_strings_are_prose(keywords, is_prose):
    verdict = judged(having(motto=STRING | keywords), {"tldr": FIRST, "motto": IN_KOREAN})
    assert found(verdict) == [("other_language", "motto")] * is_prose


@any_object
def test_only_a_headline_has_a_width(shape):
    rules = RuleSettings(headline_width=20)
    assert found(judged(shape, NOTES, rules=rules)) == [("headline_width", "topic")]


@any_object
def test_a_quotation_must_stand_in_the_source_and_is_no_copy(shape):
    assert judged(shape, NOTES | {"quote": TRANSCRIPT}).action == "accept"
    verdict = judged(shape, NOTES | {"quote": "the exporter is perfectly fine"})
    assert (verdict.reason, found(verdict)) == ("unsupported", [("not_verbatim", "quote")])


@any_object
def test_only_prose_is_sent_to_translation(shape):
    paths = [path for _, path in found(judged(shape, NOTES, language="ko"))]
    assert paths == ["topic", "tldr", "decisions.0", "action_items.0.task"]


@pytest.mark.parametrize("language", ["ko", "en"])
def test_a_name_in_a_prose_field_is_no_wrong_language(language):
    value = {"tldr": {"ko": IN_KOREAN, "en": FIRST}[language], "owner": "Dana"}
    assert judged(having(owner=STRING), value, language=language).action == "accept"


@pytest.mark.parametrize(
    "output",
    [
        f"- {FIRST}\n- {SECOND}",
        f"* {FIRST}\r\n\r\n* {SECOND}",
        f"• {FIRST}\n• {SECOND}\n• {FIRST}",
        f"1. {FIRST}\n2) {SECOND}",
        f"Key points:\n- {FIRST}\n- No features are added\n  for the time being.",
        {"bullets": [FIRST, SECOND]},
    ],
)
def test_bullets_have_any_usual_marker(output):
    assert judged("bullets", output).summary == [FIRST, SECOND]


def test_a_translated_list_item_has_one_marker():
    text = load_shape("text").replaced(f"- {IN_KOREAN}", {"paragraphs.0": f"- {SECOND}"})
    assert text == f"- {SECOND}"


def test_markdown_is_kept():
    text = f"# Launch\n\n{FIRST}\n\n## Next steps\n\n- {SECOND}\n  - **{TASK}**"
    assert judged("text", text).summary == text


@pytest.mark.parametrize(
    ("shape", "output", "reason"),
    [
        ("text", NOTES, "wrongKeys"),
        ("bullets", FIRST, "wrongKeys"),
        ("bullets", [1, 2], "wrongKeys"),
        ("schema", FIRST, "notJSON"),
        ("schema", [NOTES], "notJSON"),
    ],
)
def test_an_answer_in_another_shape_is_rejected(shape, output, reason):
    assert judged(shape, output).reason == reason


@any_shape
def test_a_fence_comes_off_only_with_repair(shape):
    fenced = f"```\n{written(said(shape))}\n```"
    assert judged(shape, fenced).reason == "notJSON"
    assert judged(shape, fenced, rules=RuleSettings(repair=True)).summary == said(shape)


@pytest.mark.parametrize(
    ("shape", "output", "left"),
    [
        ("text", f"{FIRST} {SECOND} Ravi will wri", f"{FIRST} {SECOND}"),
        ("text", f"{FIRST}\n\n## Next\n\n- Ravi will wri", FIRST),
        ("text", f"{FIRST}\n\n```sh\nexport --al", FIRST),
        ("text", "Ravi will wri", None),
        ("bullets", f"- {FIRST}\n- Ravi will wri", [FIRST]),
        ("bullets", f'["{FIRST}", "Ravi will wri', [FIRST]),
        ("schema", written(NOTES)[:-2] + ', {"task": "Ravi will wri', NOTES),
        ("model", written(NOTES)[:-2] + ', {"task": "Write.", "owner": "Ra', NOTES),
        ("schema", written(NOTES).partition(SECOND)[0] + "No feat", None),
        (having(n={"type": "integer"}), f'{{"tldr": "{FIRST}", "n": 12', None),
        (LISTED, f'{{"tldr": "{FIRST}", "to": [5, 12', {"tldr": FIRST, "to": [5]}),
        (LISTED, f'{{"tldr": "{FIRST}", "to": ["Dana", "Ra', {"tldr": FIRST, "to": ["Dana"]}),
    ],
)
def test_a_cut_off_last_piece_is_dropped(shape, output, left):
    verdict = judged(shape, output, finish_reason="length", rules=RuleSettings(repair=True))
    assert (verdict.action, verdict.summary) == ("accept" if left else "regenerate", left)


@any_object
def test_an_item_that_ends_open_goes_whole(shape):
    verdict = judged(shape, NOTES | {"action_items": [ITEM, ITEM | {"task": "Write to the"}]})
    assert (verdict.summary, found(verdict)) == (NOTES, [("open_ending", "action_items.1.task")])


@pytest.mark.parametrize(
    ("values", "whole"),
    [
        (["A.", "B.", "A."], "A.\n\nB."),
        ([["A.", "B."], ["B.", "C."]], ["A.", "B.", "C."]),
        (
            [{"n": None, "tldr": "A."}, {"n": 0, "tldr": "B."}, {"n": 2}],
            {"n": 2, "tldr": "A.\n\nB."},
        ),
        (
            [{"to": [{"n": 1}]}, {"to": None}, {"to": [{"n": 2}, {"n": 1}]}],
            {"to": [{"n": 1}, {"n": 2}, {"n": 1}]},
        ),
    ],
)
def test_how_chunks_are_merged(values, whole):
    assert joined([(value, {"tldr": "prose"}) for value in values])[0] == whole


class Vote(BaseModel):
    tldr: str
    result: tuple[int, int]


def test_tuples_are_not_joined():
    first, second = {"tldr": FIRST, "result": [3, 3]}, {"tldr": FIRST, "result": [5, 1]}
    roles = load_shape(Vote).roles(first)
    assert joined([(first, roles), (second, roles)]) == (second, ["result"])


def test_the_prompt_gives_a_unions_constants_as_a_choice():
    kinds = [{"type": "object", "properties": {"kind": {"const": kind}}} for kind in "ab"]
    details = load_shape(having(item={"oneOf": kinds})).wording.details
    assert '- item.kind (optional, one of ["a", "b"])' in details


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        (having(a={"$ref": "other.json"}), "at #/properties/a: $ref 'other.json' is not in this"),
        (having(a={"$ref": "#/$defs/a"}), "at #/properties/a: $ref '#/$defs/a' points at nothing"),
        (having(a={"type": "text"}), "at #/properties/a/type: "),
        (having(a={"pattern": "("}), "at #/properties/a/pattern: "),
        (having(a={"x-sumgate": "title"}), "at #/properties/a: x-sumgate must be one of prose, "),
        (having(a="string"), "at #/properties/a: "),
        (having() | {"required": True}, "at #/required: "),
        (having() | {"required": ["tldr", "tdlr"]}, "at #/required: 'tdlr' is not among"),
        (having(tldr={"type": "integer"}), "at #: no property holds prose"),
        ({"type": "array"}, 'at #: an answer is a JSON object, so "type" must be "object"'),
        ([], "at #: "),
        (True, "at #: "),
        ('"a string"', "at #: "),
        ("{,}", "not JSON: Expecting property name enclosed in double quotes: line 1"),
    ],
)
def test_an_unusable_schema_is_refused_with_its_place(tmp_path, schema, problem):
    path = tmp_path / "notes.json"
    path.write_text(schema if isinstance(schema, str) else json.dumps(schema))
    with pytest.raises(SettingsError) as raised:
        judged(path, NOTES)
    assert str(raised.value).startswith(f"SUMGATE_SHAPE: {path}: {problem}")


class NoJson(BaseModel):
    tldr: str
    on_done: Callable[[], None]


@pytest.mark.parametrize(
    ("shape", "problem"),
    [
        ("bullet", "'bullet' is not bullets, summary, text, a path ending in .json, or"),
        ("absent.json", "cannot read absent.json: No such file"),
        ("absent:Notes", "cannot load 'absent:Notes': ModuleNotFoundError"),
        ("support.own_rules:no_prices", "support.own_rules:no_prices is not a subclass of"),
        (NoJson, "NoJson: at on_done: "),
    ],
)
def test_an_unusable_name_or_model_is_refused(shape, problem):
    with pytest.raises(SettingsError) as raised:
        judged(shape, NOTES)
    assert str(raised.value).startswith(f"SUMGATE_SHAPE: {problem}")


@pytest.mark.parametrize("fence", ["```", "````", "~~~"])
def test_any_markdown_fence_is_one_around_an_answer_and_around_code(fence):
    source = "The ferry stops running in November. Engineers found cracks in both of its shafts."
    said = "Cracked shafts will keep the ferry in dock."
    wrapped = judge(source, f"{fence}text\n{said}\n{fence}", shape="text")
    assert [finding.rule for finding in wrapped.findings] == ["fence"]

    code = f"{said}\n\n{fence}\nLe bac restera à quai pendant tout le mois de novembre.\n{fence}"
    assert judge(source, code, shape="text").action == "accept"


@pytest.mark.parametrize("middle", ['"Boats wait." "Crews', '"Boats wait."], "points": ["Crews'])
def test_an_answer_that_was_broken_before_its_cut_is_not_mended(middle):
    answer = '{"headline": "Ferry halted", "points": ["The ferry stays in dock.", ' + middle
    rules = RuleSettings(repair=True)
    verdict = judge("The ferry stops in November.", answer, finish_reason="length", rules=rules)
    assert (verdict.action, verdict.findings[0].rule) == ("regenerate", "cut_off_json")
