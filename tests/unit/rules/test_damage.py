"""Damaged text, fields that break off, and what cleaning and translating must not lose."""

import json

import pytest

from sumgate import Summary, judge
from support.answers import FORM_ONLY, HEADLINE, POINTS, SOURCE, answer, judged, recheck, rules_of

DAMAGED = [
    "The ferry is in dock at Troms\ufffd.",
    "The ferry \ud83d is in dock.",
    "The ferry to the cafÃ© is in dock.",
    "The ferryâ€™s shafts have cracks.",
    "The ferry to the caf\x00e9 is in dock.",
    "The ferry to Malm\x0f6 is in dock.",
    "The ferry\x19s shafts have cracks.",
    "The ferry to the caf\\u00e9 is in dock.",
    "The ferry to the caf\\xe9 is in dock.",
    'The \\"ferry\\" is in dock.',
    "The ferry is in dock.\\nCars go round.",
    "The ferry is in dock.<|eot_id|>",
    "The ferry is in dock.<｜end▁of▁sentence｜>",
    "The ferry is in dock.</s>",
    "The ferry is in dock.<end_of_turn>",
    "[/INST] The ferry is in dock.",
    "The <unk> ferry is in dock.",
    "The ferry <0xE2> is in dock.",
    'The ferry is in dock."]}',
    "The ferry is in dock.”],",
    "The ferry is in dock.'}, {}, {",
    'The ferry is in dock.",',
    '"points": ["The ferry is in dock.',
    "}, The ferry is in dock.",
    "The ferry is in dock.```",
    "The ferry to ???? is in dock.",
    "The ferry to Malm??n is in dock.",
    "The ferry to Z?rich is in dock.",
]


@pytest.mark.parametrize("point", DAMAGED)
def test_damage_is_the_models_failure(point):
    verdict = judged(answer(point, POINTS[1]))
    assert (verdict.action, verdict.reason) == ("regenerate", "modelFailed")
    assert (verdict.findings[0].rule, verdict.findings[0].field) == ("garbled", "points.0")


@pytest.mark.parametrize("point", [point for point in DAMAGED if "\ud83d" not in point])
def test_what_the_source_has_too_is_no_damage(point):
    assert "garbled" not in rules_of(judged(answer(point, POINTS[1]), f"{SOURCE} {point}"))


@pytest.mark.parametrize(
    "point",
    [
        "Is the ferry in dock again??",
        "The ferry's times are at https://example.org/ferry?day=monday now.",
        "The ferry's log is in C:\\new\\notes today.",
        'The ferry\'s feed returns {"crossings": []}',
        "[Update] The ferry is in dock [1]",
        '"Cracks": the word that stopped the ferry.',
        "The ferry carries <50 cars and >200 people.",
        "A IRMÃ do capitão took the ferry.",
    ],
)
def test_what_only_looks_damaged_passes(point):
    assert "garbled" not in rules_of(judged(answer(point, POINTS[1])))


@pytest.mark.parametrize(
    ("shape", "output"),
    [
        ("text", "The ferry stops in November.<|im_end|>"),
        ("bullets", "- The ferry stops in Nov\ufffdmber.\n- Cars go round."),
        ({"properties": {"tldr": {"type": "string"}}}, '{"tldr": "The ferry stops.<|end|>"}'),
    ],
)
def test_damage_is_found_in_any_shape(shape, output):
    assert rules_of(judge(SOURCE, output, language="en", shape=shape)) == ["garbled"]


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ('The ferry is known as "Northern Star', True),
        ("The ferry is known as “Northern Star", True),
        ("Die Fähre heißt „Nordstern", True),
        ("Die Fähre heißt »Nordstern", True),
        ("Le ferry s'appelle « Étoile", True),
        ("フェリーの名は「北の星", True),
        ("여객선 이름은 ‘북극성", True),
        ("渡轮名为“北方之星", True),
        ("Die Fähre heißt „Nordstern“", False),
        ('Die Fähre heißt „Nordstern"', False),
        ("Le ferry s'appelle « Étoile »", False),
        ("The ferry's shaft is 12\" wide", False),
        ("여객선 \"북극성'의 운항 중단", False),
        ("The ferry’s ‘Star’ name stays", False),
    ],
)
def test_a_field_that_stops_inside_a_quotation_is_incomplete(text, broken):
    for output in (answer(text, POINTS[1]), answer(headline=text)):
        verdict = judged(output, severity={"unrelated": "off"})
        assert verdict.reason == ("incomplete" if broken else None)


@pytest.mark.parametrize(
    ("headline", "language", "broken"),
    [
        ("Cracks stop the", "en", True),
        ("Cracks Stop The ", "en", True),
        ("Ferry repairs and", "en", True),
        ("Risse stoppen die", "de", True),
        ("What the ferry is made of", "en", False),
        ("The ferry's plan A", "en", False),
        ("Die Fähre legt an", "de", False),
        ("Damage keeps the", "en", False),  # the first point goes on from it
    ],
)
def test_a_headline_that_stops_at_an_article_is_incomplete(headline, language, broken):
    verdict = judged(answer(headline=headline), target=language)
    assert ("broken_off" in rules_of(verdict)) is broken


KOREAN = "여객선은 안전 점검에서 균열이 발견되어 겨울 동안 운항을 멈춘다. 차량은 우회한다."
JAPANESE = "フェリーは点検でひびが発見されたため、冬の間は運休する。車は橋へ迂回する。"


@pytest.mark.parametrize(
    ("language", "point", "wrong"),
    [
        ("ko", "안전 점檢 뒤에 여객선이 멈춘다.", True),
        ("ko", "균열이 발見되어 여객선이 멈춘다.", True),
        ("ko", "安전 문제로 여객선이 멈춘다.", True),
        ("ko", "市는 균열(龜裂) 때문에 여객선을 멈춘다.", False),
        ("ko", "중국發 여객선은 균열로 멈춘다.", False),
        ("ko", "前선장은 여객선의 균열을 알렸다.", False),
        ("ja", "ひびが发现され、フェリーは運休する。", True),
        ("ja", "点検の结果、フェリーは運休する。", True),
        ("ja", "国の学会が点検し、フェリーは運休する。", False),
        ("ja", "フェリー「远东」はひびで運休する。", False),
    ],
)
def test_chinese_inside_korean_or_japanese_is_translated(language, point, wrong):
    source, headline = (
        (KOREAN, "여객선 운항 중단") if language == "ko" else (JAPANESE, "フェリーが運休に")
    )
    verdict = judge(source, answer(point, headline=headline), language=language)
    assert verdict.reason == ("wrongLanguage" if wrong else None)
    assert [finding.field for finding in verdict.findings] == ["points.0"] * wrong


def test_a_chinese_source_does_not_excuse_simplified_forms():
    source = "工程师发现渡轮的两根传动轴都有裂缝，渡轮将在冬季停运，汽车必须绕道过桥。"
    output = answer("ひびが发现され、フェリーは運休する。", headline="フェリーが運休に")
    assert judge(source, output, language="ja").reason == "wrongLanguage"


@pytest.mark.parametrize(
    ("language", "source", "points", "kept"),
    [
        ("de", "", ["1. Quartal mit Gewinn.", "2. Quartal mit Gewinn."], True),
        ("de", "", ["- 2. Bundesliga bringt Geld."], True),
        ("de", "", ["1. FC Nordhafen steigt auf.", "2. Liga bringt Geld."], True),
        ("da", "", ["1. kvartal gav overskud.", "2. halvår gav underskud."], True),
        ("en", "They rose to the 2. Bundesliga.", ["2. Bundesliga brings more money."], True),
        ("de", "", ["1. Die Fähre liegt still.", "2. Autos fahren einen Umweg."], False),
        ("da", "", ["1. Færgen ligger stille.", "2. Bilerne kører udenom."], False),
        ("en", "1. Fares are up.\n2. Cars go round.", ["1. Fares rise.", "2. Cars wait."], False),
        ("ko", "", ["1. 요금이 오른다."], False),
    ],
)
@pytest.mark.parametrize("shape", ["summary", "bullets", "schema"])
def test_an_ordinal_stays_and_a_list_number_goes(shape, language, source, points, kept):
    value = {"headline": "2026", "points": points}
    schema = {
        "properties": {"headline": {"type": "string"}, "points": {"items": {"type": "string"}}}
    }
    verdict = judge(
        source,
        "\n".join(points) if shape == "bullets" else json.dumps(value),
        language=language,
        shape=schema if shape == "schema" else shape,
        severity=FORM_ONLY | {"unrelated": "off", "no_content": "off"},
    )
    summary = verdict.model_dump()["summary"]
    wanted = [point.removeprefix("- ")[0 if kept else 3 :] for point in points]
    assert (summary if shape == "bullets" else summary["points"]) == wanted


@pytest.mark.parametrize(
    ("last", "finish_reason", "kept"),
    [
        ("Harbour office: refund tickets (due Friday)", "stop", True),
        ("Refunds are at https://example.org/ferry", "stop", True),
        ("Write to office@example.org", None, True),
        ('The smaller boat is the "Northern Star"', "stop", True),
        ("선장은 “봄에 다시 운항하겠다”", "stop", True),
        ("선장은 “봄에 다시 운항하겠다”", None, False),
        ("Harbour office: refund tickets (due Friday)", "length", False),
        ("Season tickets will be", "stop", False),
    ],
)
def test_a_last_point_that_is_closed_needs_no_full_stop(last, finish_reason, kept):
    verdict = judged(answer(*POINTS, last), finish_reason=finish_reason)
    assert verdict.summary.points == POINTS + [last] * kept


ENGLISH = "Holders of season tickets can go to the harbour office and ask for refunds."
IN_KOREAN = "정기권 소지자는 항만 사무소에 가서 환불을 요청할 수 있다."


def translated(original, text, target):
    headline = HEADLINE if target == "en" else "여객선 운항 중단"
    summary = Summary(headline=headline, points=[original])
    return recheck(SOURCE, summary, {"points.0": text}, target=target)


@pytest.mark.parametrize(
    ("original", "text", "target", "rule"),
    [
        (ENGLISH, "정기권 소지자는 항만", "ko", "cut_translation"),
        (ENGLISH, "정기권 소지자는 간다.", "ko", "cut_translation"),
        (IN_KOREAN, "Season ticket holders", "en", "cut_translation"),
        (
            ENGLISH,
            "정기권 소지자는 항만 사무소에 가서 ask for refunds.",
            "ko",
            "not_target_language",
        ),
        (
            IN_KOREAN,
            "Ticket holders can go to the office and 환불을 요청할.",
            "en",
            "not_target_language",
        ),
        (IN_KOREAN, "Holders of <unk> can ask the harbour office for refunds.", "en", "garbled"),
    ],
)
def test_a_damaged_translation_fails(original, text, target, rule):
    verdict = translated(original, text, target)
    assert (verdict.reason, rules_of(verdict)) == ("translationFailed", [rule])


@pytest.mark.parametrize(
    ("original", "text"),
    [
        (ENGLISH, IN_KOREAN),
        (ENGLISH, "정기권 소지자는 항만 사무소에서 환불 요청 가능"),
        (
            "The office shows a proof of concept today.",
            "사무소는 오늘 proof of concept를 공개한다.",
        ),
    ],
)
def test_a_whole_translation_passes(original, text):
    assert translated(original, text, "ko").action == "accept"


def test_entities_in_a_translation_are_mended_and_recorded():
    text = "Holders get the office &apos;s &quot;full refund&quot; for R&D &amp; more."
    verdict = translated(IN_KOREAN, text, "en")
    assert (verdict.action, rules_of(verdict)) == ("accept", ["html_entity"])
    assert verdict.summary.points == ['Holders get the office\'s "full refund" for R&D & more.']


def test_an_entity_that_the_original_has_stays():
    text = "The ticket page shows &amp; where a sign should be."
    verdict = translated("승차권 페이지에 기호 대신 &amp; 문자가 표시된다.", text, "en")
    assert (verdict.summary.points, verdict.findings) == ([text], [])


def test_a_mended_field_is_kept_while_another_is_translated_again():
    summary = Summary(headline="여객선 운항 중단", points=[IN_KOREAN])
    texts = {"headline": "Ferry&apos;s service halted", "points.0": "Season ticket holders"}
    verdict = recheck(SOURCE, summary, texts, target="en")
    assert [finding.field for finding in verdict.findings] == ["points.0"]
    assert verdict.summary.headline == "Ferry's service halted"
