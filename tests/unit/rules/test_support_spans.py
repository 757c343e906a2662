"""The span of the source that supports each field."""

import json

import pytest

from sumgate import RuleSettings, judge
from sumgate.models.verdict import Summary
from sumgate.text.passages import Passages
from support.answers import SENTENCES, SOURCE, answer, judged, recheck

CRACKS = "Both propeller shafts have cracks."
REFUNDS = "The harbour office refunds season tickets."
UNFOUNDED = "Nobody knows why prices went up."
ON = RuleSettings(support=True)


def quoted(verdict, source=SOURCE):
    return {path: source[span.start : span.end] for path, span in verdict.support.items()}


def test_spans_follow_cleaning_and_a_field_without_support_has_none():
    output = answer(
        "", CRACKS, CRACKS, f"- {UNFOUNDED}\n- {REFUNDS}", headline="Ferry stops running"
    )
    assert quoted(judged(output, support=True)) == {
        "headline": SENTENCES[0],
        "points.0": SENTENCES[1],
        "points.2": SENTENCES[4],
    }


def test_it_is_absent_when_off_or_rejected():
    assert judged(answer(CRACKS)).support is None
    assert judged(answer(*SENTENCES), support=True).support is None


def test_offsets_are_code_points_of_the_source_as_it_was_sent():
    source = f"\ufeff  ⛴️ 😀 Cafe\u0301 news\r\n\r\n{SOURCE}"
    assert quoted(judged(answer(CRACKS), source, support=True), source)["points.0"] == SENTENCES[1]


SCHEMA = {"type": "object", "properties": {"notes": {"type": "array", "items": {"type": "string"}}}}


@pytest.mark.parametrize(
    ("shape", "output", "path"),
    [
        ("text", f"{CRACKS}\n\n{REFUNDS}", "paragraphs.1"),
        ("bullets", f"- {CRACKS}\n- {REFUNDS}", "1"),
        (SCHEMA, json.dumps({"notes": [CRACKS, REFUNDS]}), "notes.1"),
    ],
)
def test_in_any_shape(shape, output, path):
    assert quoted(judge(SOURCE, output, shape=shape, rules=ON))[path] == SENTENCES[4]


def test_a_translated_field_keeps_its_span_though_cleaning_moves_it():
    summary = Summary(
        headline="Ferry stops running", points=[CRACKS, "The shafts have cracks.", REFUNDS]
    )
    korean = {
        "headline": "여객선 운항 중단",
        "points.0": "프로펠러 축에 금이 갔다.",
        "points.1": "프로펠러 축에 금이 갔다.",
        "points.2": "항구 사무소에서 정기권을 환불해 준다.",
    }
    verdict = recheck(SOURCE, summary, korean, target="ko", support=True)
    assert verdict.action == "accept"
    assert quoted(verdict) == {
        "headline": SENTENCES[0],
        "points.0": SENTENCES[1],
        "points.1": SENTENCES[4],
    }


@pytest.mark.parametrize(
    ("before", "sentence", "claim"),
    [
        (
            "배는 겨울에 멈춘다. ",
            "정기권은 항구 사무소에서 환불된다.",
            "정기권을 환불한다",
        ),
        ("船は冬に止まる。", "定期券は港の事務所で払い戻される。", "事務所が定期券を払い戻す"),
        ("渡轮冬季停运。", "季票可在港口办公室退款。", "港口办公室办理季票退款"),
        ("It is late.", "Dr. J. Okafor pays 3.5 million.", "Okafor will pay 3.5 million"),
    ],
)
def test_sentences_and_terms_of_several_scripts(before, sentence, claim):
    span = Passages(before + sentence).support(claim)
    assert (before + sentence)[span.start : span.end] == sentence


def test_the_nearest_passages_come_best_first_and_join_neighbours_that_add():
    claim = "Engineers found cracks, so a smaller boat will carry passengers until the spring fair."
    first, second = Passages(SOURCE).nearest(claim, 2)
    assert SOURCE[first.start : first.end] == " ".join(SENTENCES[1:3])
    assert SOURCE[second.start : second.end] == SENTENCES[5]
    assert first.score > second.score


@pytest.mark.parametrize(("source", "claim"), [("", "ferry"), ("...", "ferry"), (SOURCE, "?!")])
def test_nothing_to_compare(source, claim):
    assert Passages(source).nearest(claim, 3) == []
