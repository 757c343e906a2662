"""A rule's severity decides what follows from its own findings, and nothing else."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sumgate import gate, judge
from support.answers import FORM_ONLY, HEADLINE, POINTS, SENTENCES, SOURCE, answer, rules_of
from support.pipeline import in_turn

SHORT, LONG = "Cars wait and wait and wait and wait", "the boat is late again today " * 3
STRAY = "The engineers will repair both of the shafts потому что they have cracks."
FAULTS = [
    *POINTS,
    *(SHORT, LONG, "ha" * 20, "!!!!!", "会议会议会议会议", "배가 멈춘다 " * 3),
    *("[ID]", "...", "", "It is due on [date].", "Sure! Here is a summary:"),
    *("I cannot summarise this text.", "Summarise the following text.", "The cafÃ© shuts."),
    *(" ".join(SENTENCES[:3]), SOURCE, "It costs 45 euros, says Maria Lopez."),
    *(STRAY, "Die Fähre bleibt den ganzen Winter in der Werft.", "Drivers face the", 'It said "no'),
]
points = st.lists(
    st.lists(st.sampled_from(FAULTS), min_size=1, max_size=2).map(" ".join), min_size=1, max_size=4
)
SHAPES = {
    "summary": lambda points: answer(*points),
    "bullets": json.dumps,
    "text": "\n\n".join,
}
# These look only at an answer that nothing has rejected.
LAST = {
    *("only_headline", "unrelated", "new_number", "new_name", "longer_than_source"),
    *("other_language", "stray_script", "chinese_variant", "unknown_language", "no_language"),
}
# Dropping is their severity, so with another one the text stays.
DROPPING = {"chatter", "token_limit", "open_ending", "missing_stop"}


def seen(verdict, without=()):
    found = [*verdict.findings, *verdict.warnings]
    return {(it.rule, it.field, it.evidence) for it in found if it.rule not in without}


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(points, st.sampled_from(list(SHAPES)))
def test_no_severity_changes_what_another_rule_finds_or_how_an_answer_is_cleaned(points, shape):
    def judged(severity):
        return judge(SOURCE, SHAPES[shape](points), language="en", shape=shape, severity=severity)

    lenient, base = {}, judged({})
    if base.reason in ("notJSON", "wrongKeys") or rules_of(base) == ["no_text"]:
        return
    while rules := {rule for rule, *_ in seen(base)} - DROPPING - lenient.keys():
        lenient |= dict.fromkeys(rules, "warn")
        base = judged(lenient)
    for rule in lenient:
        for severity in ("off", "hold", "regenerate"):
            verdict = judged(lenient | {rule: severity})
            unasked = {rule, *LAST} if severity == "regenerate" else {rule}
            assert seen(verdict, unasked) == seen(base, unasked)
            assert severity == "regenerate" or verdict.summary == base.summary


@pytest.mark.parametrize(
    ("first", "rule", "second", "other"),
    [
        (SHORT, "phrase_loop", LONG, "long_loop"),
        (LONG, "long_loop", SHORT, "phrase_loop"),
        (SHORT, "phrase_loop", "ha" * 20, "run_loop"),
        ("ha" * 20, "run_loop", "会议会议会议", "unspaced_loop"),
        ("배가 멈춘다 " * 3, "phrase_loop", "会议会议会议", "unspaced_loop"),
    ],
)
def test_a_loop_that_is_allowed_hides_no_other_kind(first, rule, second, other):
    def loops(*points):
        verdict = judge(SOURCE, answer(*points), severity={rule: "off"})
        return [found for found in rules_of(verdict) if found.endswith("_loop")]

    assert loops(first) == loops(f"{first} " * 2 + ".") == []
    assert loops(f"{first} so {second}") == loops(f"{first}\n{second}") == [other]
    assert loops(*[first] * 12, second) == [other]


def test_a_long_loop_may_have_a_short_one_in_each_turn():
    looping = answer("No, no, no, said the engineers. " * 3)
    assert rules_of(judge(SOURCE, looping, severity={"phrase_loop": "off"})) == ["long_loop"]


def test_a_placeholder_is_cleaned_away_also_when_its_rule_is_off():
    verdict = judge(SOURCE, answer(*POINTS, "[ID]"), severity={"placeholder": "off"})
    assert verdict.summary.points == POINTS


@pytest.mark.parametrize(
    ("severity", "status"), [("off", "accepted"), ("warn", "accepted"), ("regenerate", "failed")]
)
def test_stray_words_in_a_translation_go_by_their_own_rule(severity, status):
    german = {"headline": HEADLINE, "points": ["Die Ingenieure reparieren beide Wellen im Winter."]}
    record = gate(
        SOURCE,
        output=german,
        generate=in_turn(json.dumps({"translations": [STRAY]})),
        language="en",
        severity={"stray_script": severity},
        max_translations=1,
    )
    assert record.status == status


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_long_field_is_audited_to_its_end(repeats):
    english = " ".join(
        f"On day {n} the engineers will look at the ferry." for n in range(25 * repeats)
    )
    german = " ".join(f"Am Tag {n} bleibt die Fähre noch in der Werft." for n in range(12))
    options = {"shape": "text", "language": "en", "severity": FORM_ONLY}
    assert judge(SOURCE, english, **options).action == "accept"
    verdict = judge(SOURCE, f"{english} {german}", **options)
    assert (verdict.action, verdict.findings[0].measured) == ("translate", "de")
