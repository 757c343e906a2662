from unicodedata import normalize

import pytest

from sumgate import RuleSettings
from sumgate.text.cleaning import clean_points
from support.answers import POINTS, answer, judged, rules_of

RULES = RuleSettings()


@pytest.mark.parametrize(
    ("point", "tidy"),
    [
        ("- 1. Fares\t rise", "Fares rise"),
        ("(2) Fares rise", "Fares rise"),
        ("1、票价上涨", "票价上涨"),
        ("-요금 인상", "요금 인상"),
        ("Fares\x00rise", "Fares rise"),
    ],
)
def test_point_is_tidied(point, tidy):
    assert judged(answer(point)).summary.points == [tidy]


@pytest.mark.parametrize(
    "point",
    [
        "3. Oktober bleibt ein Feiertag.",
        "2026. 3. 14. 회의",
        "1、2月的销量下降",
        "-v prints more",
        "> 50% agreed",
        "**Fares** rise",
        "👩‍👩‍👧 ‏مرحبا",
    ],
)
def test_what_only_looks_like_a_bullet_stays(point):
    assert clean_points([point], None, RULES) == [point]


def test_long_point_is_split_at_sentence_ends_but_not_at_abbreviations():
    sentences = [
        "Dr. Lee of the U.S. Navy met Mrs. Park.",
        "Fares rose 2.5%!",
        "票价上涨。",
        "Done.",
    ]
    point = " ".join(sentences)
    assert clean_points([point], None, RuleSettings(point_chars=20)) == sentences
    assert clean_points([point], None, RULES) == [point]


def test_thai_is_not_split_at_its_abbreviations():
    point = "ที่ประชุม ครม. มีมติแต่งตั้ง (ผช.รมต.) เพียงคนเดียว"
    assert clean_points([point], None, RuleSettings(point_chars=20)) == [point]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("It is -3 outside", "It is 3 outside", False),
        ("1,200 came", "1200 came.", True),
        ("Covid-19 cases fell", "COVID 19 cases fell", True),
        ("요금 인상", normalize("NFD", "요금 인상"), True),
        ("काम", "कम", False),
        ("ไม่", "ไม้", False),
        ("👍", "👎", False),
    ],
)
def test_duplicates_are_told_by_letters_marks_and_numbers(first, second, same):
    assert clean_points([first, second], None, RULES) == ([first] if same else [first, second])


@pytest.mark.parametrize(
    ("headline", "fits"),
    [
        ("".join(map(chr, range(0xAC00, 0xAC00 + 60))), True),
        (normalize("NFD", "".join(map(chr, range(0xAC00, 0xAC00 + 60)))), True),
        ("".join(map(chr, range(0xAC00, 0xAC00 + 61))), False),
        ("".join(chr(0xE01 + n % 40) + "\u0e34\u0e48" for n in range(79)), True),
        ("".join(map(chr, range(0x1F400, 0x1F400 + 61))), False),
    ],
)
def test_headline_is_measured_in_columns(headline, fits):
    assert judged(answer(headline=headline)).reason == (None if fits else "overlong")


@pytest.mark.parametrize(
    ("language", "last", "cut"),
    [
        ("en", "Drivers need an", True),
        ("en", "Drivers wait (", True),
        ("en", "Drivers must log in", False),
        ("en", "The council chose plan A", False),
        ("de", "Die Stadt kündigt neue Preise an", False),
        ("fr", "Le club marque un but", False),
        ("fr", "Les voitures passent par les", True),
        ("ko", "배가 닿는 섬 마을", False),
        ("ko", normalize("NFD", "담당 부서는 남은 예산을"), True),
        ("ja", "市は残りの予算を", True),
    ],
)
def test_open_ending_goes_by_the_language(language, last, cut):
    verdict = judged(answer(POINTS[0], last), target=language)
    assert ("open_ending" in rules_of(verdict)) == cut


@pytest.mark.parametrize("last", ['He said "Go."', "काम पूरा हुआ।", "هل انتهى؟", "「完了。」"])
def test_sentence_punctuation_of_any_script_is_complete(last):
    assert judged(answer(*POINTS, last), finish_reason="length").summary.points[-1] == last


def test_missing_stop_needs_two_other_points_with_one():
    assert rules_of(judged(answer(*POINTS, "Tickets are refun"))) == ["missing_stop"]
    assert rules_of(judged(answer(POINTS[0], "Tickets are refunded"))) == []


def test_point_before_a_cut_blank_one_is_whole():
    verdict = judged(answer("Ferry in dock", "Long detour", ""), finish_reason="length")
    assert verdict.summary.points == ["Ferry in dock", "Long detour"]


@pytest.mark.parametrize(
    "point", ["3. 15.부터 휴관한다.", "12. 25.(금) 휴관한다.", "개관일은 3. 15."]
)
def test_a_korean_date_is_no_list_number(point):
    assert clean_points([point], None, RULES) == [point]


@pytest.mark.parametrize(
    "points",
    [
        ["매출 ▲5%", "매출 ▼5%"],
        ["Supports C++.", "Supports C#."],
        ["The fee is $5.", "The fee is €5."],
        ["> 50% are online.", "< 50% are online."],
        ["Grade A+ loans rise.", "Grade A- loans rise."],
    ],
)
def test_points_that_differ_by_a_sign_both_stay(points):
    assert clean_points([*points, points[0].upper()], None, RULES) == points


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("도서는 자동으로 연장되며", False),
        ("시청에서 운영하고", False),
        ("결과 보고", True),
        ("새 화면", True),
    ],
)
def test_a_korean_linking_ending_is_a_cut(last, kept):
    assert (last in judged(answer("지붕을 고친다.", last)).summary.points) is kept


@pytest.mark.parametrize("finish_reason", ["max_tokens", "MAX_TOKENS"])
def test_other_providers_token_limit_is_one_too(finish_reason):
    verdict = judged(answer(POINTS[0], "It will open soo"), finish_reason=finish_reason)
    assert verdict.summary.points == POINTS[:1]
