import random

import pytest

from sumgate.text.haystack import searchable
from support.answers import POINTS, SENTENCES, SOURCE, answer, judged, rules_of

RETOUCHED = [sentence.rsplit(" ", 1)[0] + " now." for sentence in SENTENCES]
LONGER = SOURCE + "".join(f" Notice number {n} is pinned up at the pier." for n in range(9))
HINDI = "पुस्तकालय मार्च में बंद रहेगा। छत से पानी टपक रहा है और दीवारें गीली हैं। किताबें तहखाने में रखी जाएँगी।"


@pytest.mark.parametrize(
    ("rule", "output", "source", "finish_reason"),
    [
        ("pasted_block", answer(*SENTENCES[:3]), SOURCE, None),
        ("cut_off_copy", answer(*SENTENCES[:3], "Cars mu"), LONGER, "length"),
        ("retouched", answer(*RETOUCHED), SOURCE, None),
        ("copy_ratio", answer(HINDI.split("। ", 1)[1]), HINDI, None),
        ("placeholder", answer(headline="[ID]"), SOURCE, None),
        ("long_loop", answer("the boat is late again today " * 3 + "."), SOURCE, None),
        (
            "unspaced_loop",
            answer("会议决定批准完成批准完成批准完成。"),
            SOURCE,
            None,
        ),
    ],
)
def test_added_rule_has_its_own_name_and_severity(rule, output, source, finish_reason):
    assert rules_of(judged(output, source, finish_reason=finish_reason))[0] == rule
    off = judged(output, source, finish_reason=finish_reason, severity={rule: "off"})
    assert off.action == "accept"


def test_copy_finding_has_its_measure_and_a_readable_sentence():
    finding = judged(answer(*SENTENCES[1:5])).findings[0]
    assert (finding.measured, finding.limit) == (0.667, 0.6)
    assert finding.evidence == SENTENCES[1]


def test_one_line_of_a_templated_source_is_no_retouched_copy():
    source = "".join(
        f"The nightly backup finished without errors on host {n}.\n" for n in range(40)
    )
    output = answer("The nightly backup finished without errors on hosts everywhere.")
    assert judged(output, source).action == "accept"


def test_source_without_letters_is_copied_only_when_it_is_there():
    source = "".join(map(chr, range(0x1F400, 0x1F430))) * 6
    assert judged(answer(), source).action == "accept"
    assert judged(answer(*POINTS, source), source).reason == "copiedSource"


def test_index_of_a_long_answer_agrees_with_plain_search():
    draw = random.Random(1)
    text = "".join(draw.choices("ab", k=6000))
    index = searchable(text)
    assert index is not text
    for _ in range(2000):
        start = draw.randrange(len(text))
        piece = text[start : start + draw.randint(1, 90)] + draw.choice(["", "a", "b"])
        assert (piece in index) == (piece in text)


def test_word_loops_are_found_exactly_where_a_plain_search_finds_them():
    draw = random.Random(3)
    for _ in range(500):
        words = draw.choices(["red", "green", "blue"], k=draw.randint(1, 25))
        cubes = (
            words[at : at + 3 * size] == words[at : at + size] * 3
            for size in range(1, 9)
            for at in range(len(words))
        )
        assert (judged(answer(" ".join(words))).reason == "repeated") == any(cubes)


@pytest.mark.parametrize(
    "point",
    [
        "会议决定批准完成，批准完成，批准完成。",
        "確認しました確認しました確認しました",
        "เรือหยุดวิ่งแล้ววิ่งแล้ววิ่งแล้ว",
        "काम पूरा हुआ। काम पूरा हुआ। काम पूरा हुआ।",
        "تم الأمر، تم الأمر، تم الأمر",
        "Up 1.5 points, up 1.5 points, up 1.5 points.",
        "Codes " + "1," * 40,
    ],
)
def test_loop_is_found_in_any_script(point):
    assert judged(answer(point)).reason == "repeated"


@pytest.mark.parametrize(
    "point",
    [
        "Le budget atteint 3 000 000 000 euros.",
        "The side plays 3-3-3 from 10:10:10 on.",
        "예산은 3,000,000,000원이고 배경색은 #1a1a1a이다.",
        "他哈哈哈地笑了，说要研究研究。",
        "कि की कु के को का अलग हैं।",
        "Well done ❤️ ❤️ ❤️ to the crew.",
    ],
)
def test_ordinary_repeats_are_no_loop(point):
    assert judged(answer(point)).action == "accept"


def test_loop_finding_names_the_field_the_phrase_and_the_count():
    finding = judged(answer(POINTS[0], "It ends at 3.5 m, at 3.5 m, at 3.5 m, at 3.5 m.")).findings[
        0
    ]
    assert (finding.field, finding.evidence, finding.measured) == ("points.1", "at 3.5 m", 4)


@pytest.mark.parametrize("run", ["a" * 32, "." * 900, "1" * 50, "blah" * 8, "ы" * 40])
def test_characters_that_loop_inside_a_line(run):
    output = answer(f"The roof is fixed{run}")
    assert rules_of(judged(output)) == ["run_loop"]
    assert judged(output, severity={"run_loop": "off"}).action == "accept"


@pytest.mark.parametrize(
    "word", ["a" * 31, "https://example.com/reports/2026/2026/harbour-works", "1" + "0" * 24]
)
def test_a_long_word_is_no_loop(word):
    assert judged(answer(f"The file names {word} twice.")).action == "accept"
