import json

import pytest

from sumgate import Summary, judge, judge_title
from sumgate.shapes.values import strings
from support.answers import HEADLINE, POINTS, SENTENCES, SOURCE, answer, recheck, rules_of

KOREAN = Summary(
    headline="섬으로 가는 여객선 운항 중단",
    points=["고장 때문에 배는 겨울 내내 부두에 머문다.", "운전자는 그때까지 멀리 돌아가야 한다."],
)
ENGLISH = Summary(headline=HEADLINE, points=POINTS)


def rechecked(translations, summary=KOREAN, target="en"):
    return recheck(SOURCE, summary, translations, target=target)


def test_without_a_language_the_answer_should_be_in_the_sources():
    assert judge(SOURCE, answer()).action == "accept"
    assert judge(SOURCE, KOREAN.model_dump_json()).action == "translate"
    assert judge(SOURCE, KOREAN.model_dump_json(), language="Korean").action == "accept"


@pytest.mark.parametrize(
    ("output", "action", "reason", "title"),
    [
        ({"title": f" {HEADLINE}\n"}, "accept", None, HEADLINE),
        ({}, "accept", None, None),
        ({"title": None}, "accept", None, None),
        ({"title": "2026-03-14"}, "accept", None, "2026-03-14"),
        ({"title": KOREAN.headline}, "translate", "wrongLanguage", KOREAN.headline),
        ({"title": "..."}, "regenerate", "empty", None),
        ({"title": "Ferry ferry ferry"}, "regenerate", "repeated", None),
        ({"title": SOURCE}, "regenerate", "overlong", None),
        ({"title": 7}, "regenerate", "wrongKeys", None),
        ({"title": HEADLINE, "why": ""}, "regenerate", "wrongKeys", None),
        (HEADLINE, "regenerate", "notJSON", None),
    ],
)
def test_title_is_held_to_the_rules_for_a_headline(output, action, reason, title):
    verdict = judge_title(json.dumps(output), language="en")
    assert (verdict.action, verdict.reason, verdict.title) == (action, reason, title)


def test_good_translation_is_accepted_and_cleaned_again():
    verdict = rechecked(strings(ENGLISH.model_dump()) | {"points.0": f"- {POINTS[0]}\n"})
    assert (verdict.action, verdict.summary) == ("accept", ENGLISH)


@pytest.mark.parametrize(
    ("field", "text", "rule"),
    [
        ("points.1", KOREAN.points[1], "not_target_language"),
        ("points.1", " ", "blank"),
        ("points.1", "Drivers go round and round and round and round.", "phrase_loop"),
        ("points.1", SOURCE, "length_ratio"),
        ("headline", " ".join(SENTENCES[:3])[:125], "headline_width"),
    ],
)
def test_bad_field_fails_alone_and_the_others_are_kept(field, text, rule):
    verdict = rechecked(strings(ENGLISH.model_dump()) | {field: text})
    assert (verdict.action, verdict.reason) == ("translate", "translationFailed")
    assert [(f.reason, f.field, f.rule) for f in verdict.findings] == [
        (verdict.reason, field, rule)
    ]
    assert strings(verdict.summary.model_dump()) == strings(ENGLISH.model_dump()) | {
        field: strings(KOREAN.model_dump())[field]
    }


def test_translation_that_turns_into_the_source_fails_as_a_whole():
    summary = Summary(headline=HEADLINE, points=KOREAN.points * 2)
    translations = {f"points.{n}": SENTENCES[n] for n in range(4)}
    verdict = rechecked(translations, summary)
    assert (verdict.reason, verdict.summary) == ("translationFailed", summary)
    assert {f.field: f.rule for f in verdict.findings} == dict.fromkeys(translations, "copy_ratio")


def test_translation_that_leaves_only_the_headline_fails():
    verdict = rechecked(
        {"points.0": HEADLINE}, Summary(headline=HEADLINE, points=KOREAN.points[:1])
    )
    assert rules_of(verdict) == ["only_headline"]


@pytest.mark.parametrize(
    ("english", "korean", "failures", "warnings"),
    [
        ("120 million in March", "3월에 1억 2천만", [], []),
        ("15 boats", "배 50척", ["number_changed"], []),
        ("120 million", "120억", ["number_changed"], []),
        ("a score of boats", "배 20척", [], ["number_unsure"]),
        ("120 milionów", "1억 2천만", [], ["number_unsure"]),
    ],
)
def test_only_a_plainly_changed_number_fails(english, korean, failures, warnings):
    summary = Summary(headline=KOREAN.headline, points=[f"The harbour counted {english}."])
    verdict = rechecked({"points.0": f"항구는 {korean} 규모로 집계했다."}, summary, "ko")
    assert (rules_of(verdict), [w.rule for w in verdict.warnings]) == (failures, warnings)


def test_translated_title_is_checked_too():
    title = Summary(headline=KOREAN.headline, points=[])
    good, bad = (
        recheck("", title, {"headline": text}, target="en", purpose="title")
        for text in (HEADLINE, KOREAN.headline)
    )
    assert (good.action, good.summary.headline) == ("accept", HEADLINE)
    assert (bad.reason, bad.summary.headline) == ("translationFailed", KOREAN.headline)
