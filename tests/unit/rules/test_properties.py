"""What holds for any text. Seeded: every run tries the same examples."""

import json
from unicodedata import normalize

from hypothesis import given, settings
from hypothesis import strategies as st

from sumgate import RuleSettings, Summary, judge, judge_title
from sumgate.text.cleaning import clean_points
from support.answers import answer, judged, recheck

seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)

AWKWARD = [
    *'.!?。！।؟,-•*·[]{}"\\:()」 \n\r\t\x00\x1c\x85\xa0\ufeff\u200b\u200d\u202e\u2028\ufe0f',
    *[
        "\ud800",
        "\udfff",
        "\u0301",
        "\u1100",
        "\u1161",
        "\u11a8",
        "ำ",
        "ि",
        "İ",
        "ß",
        "ﬁ",
        "½",
        "²",
    ],
    *[
        "1. ",
        "2) ",
        "- ",
        "1、",
        "①",
        "3,000",
        "1.5",
        "٣",
        "0",
        "만",
        "천",
        "million",
        " pm",
        "twelve",
    ],
    *[
        "the ",
        "Ferry stops. ",
        "Dr. ",
        "배가 멈춘다. ",
        "을",
        "渡轮停运",
        "مرحبا",
        "👩‍👧",
        "[ID]",
        "...",
    ],
    *["<think>", "</think>", "```", '{"headline": "', '", "points": ["', '"]}', "\\u00", "NaN"],
]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(), max_size=25).map("".join)
point_lists = st.lists(texts, max_size=5)
answers = st.builds(lambda headline, points: answer(*points, headline=headline), texts, point_lists)
finish_reasons = st.sampled_from([None, "stop", "length"])


@seeded
@given(texts, texts | answers, finish_reasons, st.sampled_from([None, "en", "ko"]), st.booleans())
def test_judgment_never_raises_and_can_always_be_written(source, output, finish, language, repair):
    options = {"language": language, "finish_reason": finish, "rules": RuleSettings(repair=repair)}
    verdict = judge(source, output, **options)
    assert json.loads(verdict.model_dump_json())["action"] == verdict.action
    assert (verdict.summary is None) == (verdict.action == "regenerate")
    title = judge_title(json.dumps({"title": output}), **options)
    assert json.loads(title.model_dump_json())["action"] == title.action


@seeded
@given(texts, texts, texts)
def test_recheck_never_raises_or_asks_for_a_regeneration(source, headline, point):
    summary = Summary(headline="Ferry stops", points=["It needs 3,000 bolts."])
    translations = {"headline": headline, "points.0": point}
    verdict = recheck(source, summary, translations, target="ko")
    assert json.loads(verdict.model_dump_json())["action"] in ("accept", "translate")


@seeded
@given(point_lists, st.none() | texts, st.sampled_from([5, 30, 300]))
def test_cleaning_twice_equals_cleaning_once(points, headline, point_chars):
    rules = RuleSettings(point_chars=point_chars)
    once = clean_points(points, headline, rules)
    assert clean_points(once, headline, rules) == once


@seeded
@given(st.lists(texts.filter(str.strip), min_size=1), texts, texts, point_lists, st.integers(0, 2))
def test_long_source_pasted_whole_is_never_accepted(parts, before, after, points, place):
    source = "".join(parts)
    while len(normalize("NFC", source)) <= 240:
        source += source
    # As it would come back from JSON, where two lone surrogates may become a pair.
    source = json.loads(json.dumps(source))
    pasted = f"{before}x{source}x{after}"
    outputs = [answer(*points, pasted), answer(*points, headline=pasted), f"{answer()} x{source}x"]
    assert judged(outputs[place], source, repair=True).action == "regenerate"


@seeded
@given(texts, texts, point_lists)
def test_decomposed_text_gets_the_verdict_of_composed_text(source, headline, points):
    def verdict(form):
        fields = [normalize(form, point) for point in points]
        output = answer(*fields, headline=normalize(form, headline))
        return judged(output, normalize(form, source))

    assert verdict("NFD").reason == verdict("NFC").reason
