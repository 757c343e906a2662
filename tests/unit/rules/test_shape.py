import json

import pytest

from sumgate import judge
from support.answers import HEADLINE, POINTS, SOURCE, answer, judged, rules_of

CUT = answer()[:-12]


@pytest.mark.parametrize(
    ("output", "finish_reason", "rule"),
    [
        (None, "stop", "no_text"),
        (" \n", "length", "no_text"),
        (answer(), "content_filter", "refused"),
        (answer(), "abort", "aborted"),
    ],
)
def test_call_without_a_usable_text_is_model_failed(output, finish_reason, rule):
    verdict = judged(output, finish_reason=finish_reason)
    assert (verdict.reason, rules_of(verdict)) == ("modelFailed", [rule])


def test_findings_list_every_fault_and_the_first_is_the_reason():
    output = json.dumps({"headline": SOURCE, "points": ["no no no"], "confidence": 1})
    verdict = judged(output)
    reasons = list(dict.fromkeys(finding.reason for finding in verdict.findings))
    assert reasons == ["wrongKeys", "copiedSource", "repeated", "overlong"]
    assert verdict.reason == "wrongKeys"


def test_prose_that_copies_the_source_is_reported_as_both():
    assert {"no_object", "copy_ratio"} <= set(rules_of(judged(SOURCE)))


def test_users_text_is_only_in_evidence():
    verdict = judged(json.dumps({"headline": "canary " * 30, "points": ["x"], "canary": 1}))
    assert "canary" in verdict.findings[0].evidence
    assert "canary" not in str([f.model_dump(exclude={"evidence"}) for f in verdict.findings])


def test_answer_is_rejected_just_past_its_length_limit():
    assert judged(answer(), max_answer_chars=len(answer())).action == "accept"
    verdict = judged(answer(), max_answer_chars=len(answer()) - 1)
    assert (verdict.reason, rules_of(verdict)) == ("overlong", ["answer_length"])


@pytest.mark.parametrize(
    ("depth", "reason"), [(64, "wrongKeys"), (65, "notJSON"), (9999, "notJSON")]
)
def test_answer_is_rejected_unread_past_its_depth_limit(depth, reason):
    assert judged('{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "}").reason == reason


def test_brackets_inside_strings_are_not_nesting():
    assert judged(answer(" ".join(f"[{n}" for n in range(100)) + ".")).action == "accept"


def test_nesting_hidden_behind_a_stray_quote_does_not_overflow_the_stack():
    assert judged('" {"a":' + "[" * 700 + "]" * 700 + "}").reason == "notJSON"


@pytest.mark.parametrize(
    ("output", "rule"),
    [
        (f"```json\n{answer()}\n```", "fence"),
        (f"Here it is, in place of {{}}: {answer()} Anything else?", "preamble"),
        (f"<think>{SOURCE} {answer('A draft.')}</think>{answer()}", "reasoning"),
        (f"{SOURCE}</think>\n{answer()}", "reasoning"),
        (f"{answer('A draft.')}</think>{answer()}", "reasoning"),
    ],
)
def test_repair_takes_the_json_out_and_keeps_the_finding(output, rule):
    assert judged(output).reason == "notJSON"
    verdict = judged(output, repair=True)
    assert (verdict.action, verdict.summary.points, rules_of(verdict)) == ("accept", POINTS, [rule])


@pytest.mark.parametrize("output", [f"{SOURCE}\n{answer()}", f"```\n{answer()}\n```\n{SOURCE}"])
def test_repair_does_not_hide_a_copy_outside_the_json(output):
    assert judged(output, repair=True).reason == "copiedSource"


def test_repair_takes_no_draft_from_unfinished_reasoning():
    assert judged(f"<think>{answer()}", repair=True, finish_reason="length").reason == "notJSON"


def test_repaired_answer_is_rejected_for_what_is_still_wrong():
    assert judged('```\n{"headline": "Ferry"}\n```', repair=True).reason == "wrongKeys"


@pytest.mark.parametrize("options", [{"repair": True}, {"own_call": True}])
def test_json_cut_anywhere_keeps_only_whole_points(options):
    points = ['The "ferry" stays in dock.', "Café prices\\fares rise.", "Drivers go round."]
    output = answer(*points)
    first_ends = output.index("dock.") + len("dock.")
    for size in range(1, len(output)):
        verdict = judged(output[:size], finish_reason="length", **options)
        assert (verdict.action == "accept") == (size >= first_ends)
        assert rules_of(verdict)[0] == "cut_off_json"
        if verdict.summary:
            assert verdict.summary.headline == HEADLINE
            assert verdict.summary.points == points[: len(verdict.summary.points)]


def test_json_is_closed_only_when_the_token_limit_cut_it():
    assert judged(CUT, finish_reason="stop", repair=True, own_call=True).reason == "notJSON"


def test_cut_headline_is_not_repaired():
    output = '{"points": ["The ferry stays in dock."], "headline": "Island fer'
    assert judged(output, finish_reason="length", repair=True).reason == "notJSON"


def test_korean_placeholders_are_empty():
    assert judged(answer("요점 1", "요점 2", headline="제목")).reason == "empty"


def test_the_library_takes_a_parsed_answer():
    assert judge(SOURCE, json.loads(answer())) == judge(SOURCE, answer())
