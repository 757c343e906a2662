"""House rules, users' checks and severities."""

import pytest

from sumgate import Candidate, Problem, RuleSettings, judge, judge_title
from sumgate.errors import SettingsError
from sumgate.models.verdict import Summary
from sumgate.rules.table import READING
from support.answers import recheck
from support.meeting import (
    FIRST,
    IN_KOREAN,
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
from support.own_rules import moody, no_prices

PRICED = "The launch delay costs a lot of $ every week."
GOOD = {"headline": NOTES["topic"], "points": [FIRST, SECOND]}


def judged(value, shape=None, *, checks=(), severity=None, metadata=None, **rules):
    return judge(
        TRANSCRIPT,
        written(value),
        language="en",
        shape=SHAPES.get(shape),
        checks=checks,
        severity=severity,
        metadata=metadata,
        rules=RuleSettings(**rules),
    )


def ending_in(point):
    return GOOD | {"points": [FIRST, point]}


@pytest.mark.parametrize(
    ("shape", "rules", "broken"),
    [
        (None, {"min_items": 2, "max_items": 2, "max_chars": 114}, []),
        (None, {"min_items": 3}, [("min_items", "points", 2, 3)]),
        (None, {"max_items": "1"}, [("max_items", "points", 2, 1)]),
        (None, {"max_chars": 113}, [("max_chars", None, 114, 113)]),
        (None, {"max_chars": {"points.*": 45}}, [("max_chars", "points.0", 46, 45)]),
        (None, {"forbidden": "(?i)BILLING"}, [("forbidden", "headline", None, "(?i)BILLING")]),
        ("bullets", {"max_items": 1}, [("max_items", None, 2, 1)]),
        ("text", {"max_chars": 88}, [("max_chars", None, 89, 88)]),
        (
            "text",
            {"forbidden": '["x{1,2}y", "time"]'},
            [("forbidden", "paragraphs.1", None, "time")],
        ),
        ("schema", {"min_items": '{"decisions": 2}'}, [("min_items", "decisions", 1, 2)]),
        (
            "model",
            {"max_chars": {"action_items.*.task": 9}},
            [("max_chars", "action_items.0.task", 31, 9)],
        ),
        ("model", {"forbidden": "Dana"}, [("forbidden", "action_items.0.owner", None, "Dana")]),
    ],
)
def test_house_rules(shape, rules, broken):
    verdict = judged(said(shape) if shape else GOOD, shape, **rules)
    assert [(f.rule, f.field, f.measured, f.limit) for f in verdict.findings] == broken
    assert verdict.reason == ("customRule" if broken else None)


@pytest.mark.parametrize("rest", [{}, {"to": None}, {"to": []}])
@pytest.mark.parametrize("min_items", [1, {"to": 1}])
def test_a_list_that_is_null_or_left_out_has_no_items(rest, min_items):
    schema = {"properties": {"tldr": {"type": "string"}, "to": {"type": ["array", "null"]}}}
    rules = RuleSettings(min_items=min_items)
    [finding] = judge(TRANSCRIPT, {"tldr": FIRST} | rest, shape=schema, rules=rules).findings
    assert (finding.rule, finding.field, finding.measured) == ("min_items", "to", 0)


def test_items_are_counted_as_they_would_be_published():
    assert judged(GOOD | {"points": [FIRST, FIRST, ""]}, min_items=2).findings[0].measured == 1


@pytest.mark.parametrize(
    ("shape", "rules", "problem"),
    [
        (
            None,
            {"max_items": {"point": 3}},
            "MAX_ITEMS: the shape has no list 'point'; it has points",
        ),
        ("schema", {"min_items": {"tldr": 1}}, "no list 'tldr'; it has decisions, action_items"),
        (
            "model",
            {"max_chars": {"tdlr": 9}},
            "MAX_CHARS: the shape has no field 'tdlr'; it has to",
        ),
        (None, {"severity": {"new_numbers": "off"}}, "no rule 'new_numbers'; did you mean 'new_n"),
        (None, {"severity": {"blank": "maybe"}}, "each must be off, warn, hold or regenerate"),
        (None, {"severity": {"blank": "translate"}}, "blank cannot be translate; choose among off"),
        (None, {"checks": ["support.own_rules:absent"]}, "cannot load 'support.own_rules:absent'"),
        (None, {"checks": [no_prices, no_prices]}, "no_prices has the name of another rule"),
        (None, {"checks": [lambda _: []]}, "a check has no name to call its rule by"),
        (None, {"checks": [divmod]}, "divmod must take one argument, the candidate"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(shape, rules, problem):
    with pytest.raises(SettingsError, match=problem):
        judged(GOOD, shape, **rules)


@pytest.mark.parametrize(
    ("translation", "rules"),
    [
        ("No features are added to Billing Hub now.", []),
        ("No features are added now.", ["keep_terms"]),
    ],
)
def test_a_translation_must_keep_the_terms(translation, rules):
    summary = Summary(**ending_in(f"Billing Hub에 {IN_KOREAN}"))
    source = f"{TRANSCRIPT}\nThe product is called Billing Hub."
    verdict = recheck(
        source, summary, {"points.1": translation}, target="en", keep_terms=["Billing Hub"]
    )
    assert [finding.rule for finding in verdict.findings] == rules


@pytest.mark.parametrize("shape", SHAPES)
def test_a_check_rejects_by_its_name_and_with_its_advice(shape):
    verdict = judged(said(shape, FIRST, PRICED), shape, checks=[no_prices])
    assert (verdict.action, verdict.reason) == ("regenerate", "customRule")
    assert [(f.rule, f.field, f.advice) for f in verdict.findings] == [
        ("no_prices", SECOND_PATH[shape], "Leave $prices out.")
    ]


def test_a_check_sees_the_cleaned_answer_and_cannot_change_it():
    seen = []

    def meddle(candidate):
        seen.append(repr(candidate))
        candidate.value["decisions"].clear()

    untidy = NOTES | {"decisions": [f"-  {SECOND}", SECOND]}
    assert judged(untidy, "model", checks=[meddle], metadata={"team": 7}).summary == NOTES
    fields = {"topic": NOTES["topic"], "tldr": FIRST, "decisions.0": SECOND}
    fields["action_items.0.task"] = TASK
    assert seen == [repr(Candidate(TRANSCRIPT, fields, NOTES, "en", {"team": 7}))]


@pytest.mark.parametrize("severity", ["warn", "regenerate"])
def test_a_check_that_raises_holds_whatever_its_severity(severity):
    verdict = judged(
        GOOD, checks=[moody], severity={"moody": severity}, metadata={"check": "raises"}
    )
    assert (verdict.action, verdict.reason) == ("hold", "customRule")
    assert [(f.rule, f.measured) for f in verdict.findings] == [("moody", "raised KeyError")]


@pytest.mark.parametrize(
    ("result", "action"),
    [(None, "accept"), ([], "accept"), ([Problem()], "regenerate"), (True, "hold"), ("no", "hold")],
)
def test_what_a_check_may_return(result, action):
    def mine(candidate):
        return result

    assert judged(GOOD, checks=[mine]).action == action


def test_titles_meet_the_same_rules():
    assert judge_title('{"title": "A $ saved"}', checks=[no_prices]).reason == "customRule"
    rules = RuleSettings(forbidden="saved", min_items=2)
    [finding] = judge_title('{"title": "A day saved"}', rules=rules).findings
    assert finding.rule == "forbidden"


@pytest.mark.parametrize("severity", ["off", "warn", "hold", "regenerate"])
@pytest.mark.parametrize(
    ("rule", "point", "reason"),
    [
        ("no_prices", PRICED, "customRule"),
        ("new_number", "The launch is 45 days late.", "unsupported"),
        ("phrase_loop", "It is late late late late late.", "repeated"),
        ("other_language", IN_KOREAN, "wrongLanguage"),
        ("open_ending", "Features are frozen until the", "incomplete"),
    ],
)
def test_a_severity_says_what_follows(rule, point, reason, severity):
    verdict = judged(ending_in(point), checks=[no_prices], severity={rule: severity})
    stops = severity in ("hold", "regenerate")
    assert (verdict.action, verdict.reason) == ((severity, reason) if stops else ("accept", None))
    assert [finding.rule for finding in verdict.findings] == [rule] * stops
    assert [warning.rule for warning in verdict.warnings] == [rule] * (severity == "warn")
    assert verdict.summary == (None if severity == "regenerate" else Summary(**ending_in(point)))


def test_one_rule_turned_off_does_not_hide_another():
    verdict = judged(GOOD | {"points": LINES}, severity={"copy_ratio": "off"})
    assert verdict.reason == "copiedSource"


@pytest.mark.parametrize(
    ("rule", "point"), [("new_number", "It is 45 days late."), ("long_loop", f"{TASK} " * 3)]
)
def test_a_severity_switches_a_rule_off_or_up(rule, point):
    value = ending_in(point)
    off = judged(value, severity={rule: "off"})
    assert (off.findings, off.warnings) == ([], []) and off != judged(value)
    assert judged(value, severity={rule: "hold"}).action == "hold"


def test_an_answer_that_cannot_be_read_is_always_rejected():
    for rule in READING:
        with pytest.raises(SettingsError, match="cannot be read is always rejected"):
            judged(GOOD, severity={rule.name: "warn"})
