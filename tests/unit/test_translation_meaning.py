"""A fluent translation must also say what its original says."""

import json
from types import SimpleNamespace

import pytest

from sumgate import gate, judge
from sumgate.models.calls import CallFailed, Failure, Translation
from support.scripted import USAGE, Reply, ScriptedServer, chat, error, translated
from support.texts import BOTH_WAYS, GOOD, KOREAN, SOURCE, TO_KOREAN

RUST, BOATS = GOOD["points"]
MUSEUM = "박물관은 현재 소장품 목록을 새로 정리하고 있다."
IN_ENGLISH = "The museum is currently updating the catalogue of its collection."
LINK = "https://harbour.example.org/pier"
WORDS = BOTH_WAYS | {MUSEUM: IN_ENGLISH, IN_ENGLISH: MUSEUM}


def translate(answer, language, *mistakes, source=SOURCE, **settings):
    """The record, and the texts of each call. `mistakes` are the first calls', by their texts."""
    asked, left = [], list(mistakes)

    def model(request):
        texts = json.JSONDecoder().raw_decode(request.messages[-1]["content"])[0]["texts"]
        asked.append(texts)
        words = WORDS | (left.pop(0) if left else {})
        return {"text": json.dumps({"translations": [words[t] for t in texts]}), "usage": USAGE}

    return gate(source, generate=model, output=answer, language=language, **settings), asked


def story(record):
    return [(each.kind, *(f.rule for f in each.findings)) for each in record.attempts[1:]]


def test_a_translation_is_confirmed_by_translating_it_back_in_other_words():
    reworded = {TO_KOREAN[RUST]: "It is closed for about two months because of rusted pillars."}
    record, asked = translate(GOOD, "ko", {}, reworded)
    assert (record.status, record.summary.model_dump()) == ("accepted", KOREAN)
    assert story(record) == [("translated",), ("translated_back",)]
    assert asked[1] == [KOREAN["headline"], *KOREAN["points"]]
    assert [each.usage.total_tokens for each in record.attempts[1:]] == [120, 120]


def test_the_field_that_comes_back_as_something_else_is_translated_again_alone():
    record, asked = translate(GOOD, "ko", {RUST: MUSEUM})
    assert record.summary.model_dump() == KOREAN
    assert story(record)[1] == ("translated_back", "meaning_changed")
    assert record.attempts[2].findings[0].evidence == IN_ENGLISH
    assert asked[2:] == [[RUST], [TO_KOREAN[RUST]]]


@pytest.mark.parametrize("back", [IN_ENGLISH, MUSEUM, ""])
def test_nonsense_is_never_accepted_but_a_person_has_the_last_word(back):
    record, _ = translate(GOOD, "ko", *[{RUST: MUSEUM, MUSEUM: back}] * 4)
    assert (record.status, record.reason) == ("held", "translationFailed")
    assert story(record) == [("translated",), ("translated_back", "meaning_changed")] * 2
    assert record.summary.points == [MUSEUM, TO_KOREAN[BOATS]]


def test_a_translation_with_another_fault_too_is_not_held():
    mixed = {"headline": GOOD["headline"], "points": KOREAN["points"]}
    bad = {TO_KOREAN[RUST]: IN_ENGLISH, TO_KOREAN[BOATS]: "The museum is reorganising itself."}
    record, _ = translate(mixed, "en", bad, max_translations=1, forbidden=["museum"])
    assert story(record)[-1][1] == "meaning_changed"
    assert (record.status, record.summary) == ("failed", None)


def test_fields_that_passed_in_two_rounds_go_back_in_one_call():
    record, asked = translate(GOOD, "ko", {RUST: RUST})
    assert record.summary.model_dump() == KOREAN
    assert [len(texts) for texts in asked] == [3, 1, 3]


def test_a_translation_that_code_has_mended_goes_back_with_the_others():
    escaped = "녹슨 기둥 때문에 약 두 달 동안 &quot;문을 닫는다&quot;."
    record, asked = translate(GOOD, "ko", {RUST: escaped}, {escaped: RUST})
    assert story(record) == [("translated",), ("translated_back", "html_entity")]
    assert (len(asked[1]), record.summary.points[0]) == (3, escaped.replace("&quot;", '"'))


def test_a_source_in_the_target_language_confirms_or_rejects_without_a_call():
    mixed = GOOD | {"points": [RUST, TO_KOREAN[BOATS]]}
    record, _ = translate(mixed, "en", {TO_KOREAN[BOATS]: IN_ENGLISH})
    assert story(record) == [("translated", "meaning_changed"), ("translated",)]
    assert record.summary.model_dump() == GOOD


@pytest.mark.parametrize(
    ("text", "comes_back_as", "found"),
    [
        ("Corroded posts mean a lengthy shutdown.", TO_KOREAN[RUST], ()),
        (IN_ENGLISH, MUSEUM, ("meaning_changed",)),
    ],
)
def test_only_a_field_that_is_unlike_the_source_goes_back(text, comes_back_as, found):
    record, asked = translate(KOREAN, "en", {TO_KOREAN[RUST]: text}, {text: comes_back_as})
    assert asked[1] == [text]
    assert story(record)[1] == ("translated_back", *found)


@pytest.mark.parametrize(
    ("original", "text", "detail"),
    [
        (RUST, "녹슨 기둥 37개 때문에 약 두 달 동안 문을 닫는다.", "37"),
        (RUST, "녹슨 기둥 때문에 Jennifer가 두 달 동안 문을 닫는다.", "Jennifer"),
        (RUST, "녹슨 기둥 때문에 6월 9일부터 약 두 달 동안 문을 닫는다.", "6월 9일"),
        ("The pier closes on Tuesday.", "부두는 수요일에 문을 닫는다.", "수요일"),
        (
            f"The pier is closed, says {LINK}.",
            "부두는 지금 문을 닫았다고 안내문은 전한다.",
            LINK,
        ),
    ],
)
def test_details_are_compared_without_a_call(original, text, detail):
    answer = KOREAN | {"points": [original]}
    source = f"{SOURCE} See {LINK} for more. It closes on Tuesday, and boats move on Wednesday."
    record, _ = translate(answer, "ko", {original: text}, source=source, max_translations=1)
    [finding] = record.attempts[-1].findings
    assert (finding.rule, finding.evidence) == ("detail_changed", detail)


IN_KOREAN, FALSE = (
    "잠수부들이 강철 기둥에서 녹을 발견하지 못했다.",
    "Divers found no rust on the steel piles.",
)


def test_a_claim_that_only_its_translation_shows_to_be_false_is_mended():
    replies = [{"translations": [FALSE]}, {"claim_1": "Divers saw rust on some piles."}]
    answer = GOOD | {"points": [RUST, IN_KOREAN]}
    record = gate(SOURCE, generate=lambda _: json.dumps(replies.pop(0)), output=answer)
    assert story(record) == [("translated", "contradiction"), ("generated",)]
    assert record.summary.points == [RUST, "Divers saw rust on some piles."]


def test_such_a_claim_is_held_when_no_attempt_is_left():
    record, _ = translate(
        GOOD | {"points": [RUST, IN_KOREAN]}, "en", {IN_KOREAN: FALSE}, max_attempts=1
    )
    assert (record.status, record.reason) == ("held", "unsupported")
    assert record.summary.points == [RUST, FALSE]


def test_a_name_that_comes_back_and_is_not_the_originals_was_invented():
    answer = {"headline": "Der nördliche Steg wird für Reparaturen geschlossen", "points": [RUST]}
    text = "Wegen rostiger Pfähle schließt Jennifer den Steg für etwa zwei Monate."
    back = {text: "Rusty piles force a closure by Jennifer of roughly two months."}
    record, _ = translate(answer, "de", {RUST: text}, back, max_translations=1)
    assert story(record) == [("translated",), ("translated_back", "detail_changed")]


def test_with_the_rule_off_nothing_goes_back():
    record, _ = translate(GOOD, "ko", severity={"meaning_changed": "off"})
    assert story(record) == [("translated",)]


def test_a_prompt_with_its_target_written_in_is_one_way(tmp_path):
    (prompt := tmp_path / "prompt.txt").write_text("$texts\nPut these into Korean, as JSON.")
    record, _ = translate(GOOD, "ko", translation_template=str(prompt))
    assert story(record) == [("translated",)]


def plugged(back):
    def translate(texts, target, attempt):
        words = TO_KOREAN.get if target == "ko" else back
        return Translation([words(each.text) for each in texts])

    return lambda settings: SimpleNamespace(translate=translate)


def refuse(text):
    raise CallFailed(Failure.BAD_REQUEST)


blank, deaf, raising, refusing = map(plugged, (lambda _: "", str, {}.__getitem__, refuse))
wrong = plugged(lambda _: IN_ENGLISH)


@pytest.mark.parametrize("name", ["blank", "deaf", "raising", "refusing", "wrong"])
def test_a_plugged_translator_is_checked_only_if_it_knows_the_way_back(name):
    record, _ = translate(GOOD, "ko", translator=f"{__name__}:{name}")
    assert record.status == ("held" if name == "wrong" else "accepted")


def test_libretranslate_may_lack_the_way_back():
    def one_way(request):
        if request.body["target"] == "en":
            return Reply(400, {"error": "en is not supported"})
        return translated(request, TO_KOREAN.get)

    with ScriptedServer(one_way) as server:
        record, _ = translate(GOOD, "ko", translator="libretranslate", translator_url=server.url)
    assert record.summary.model_dump() == KOREAN


@pytest.mark.parametrize(
    ("fault", "status", "last"),
    [
        (error(503), "accepted", ["outage", "translated_back"]),
        (chat(None, refusal="No."), "failed", ["translated_back"]),
    ],
)
def test_a_failed_call_on_the_way_back_neither_repeats_nor_excuses_it(fault, status, last):
    def model(request):
        return fault if len(server.requests) == 2 else translated(request, WORDS.get)

    with ScriptedServer(model) as server:
        own = {"model_url": f"{server.url}/v1", "model": "m", "backoff_seconds": 0.01}
        record = gate(SOURCE, output=GOOD, language="ko", **own)
    assert record.status == status
    assert [each.kind for each in record.attempts[1:]] == ["translated", *last]


@pytest.mark.parametrize(
    ("point", "action"),
    [
        (
            "{}. The boats will leave from a quay.",
            "translate",
        ),
        (
            "The boats will leave from a quay. {}.",
            "translate",
        ),
        (
            "{}, boats leave from another quay",
            "translate",
        ),
        ("예매 중에 failed to connect to the upstream server 오류가 나서 판매를 멈췄다.", "accept"),
        (
            '{}: "the pier is closed to all boats".',
            "accept",
        ),
    ],
)
def test_half_a_korean_field_in_english_is_the_wrong_language(point, action):
    point = point.format("녹슨 기둥 때문에 북쪽 부두는 봄부터 문을 닫는다")
    answer = json.dumps(KOREAN | {"points": [point]})
    assert judge(SOURCE, answer, language="ko").action == action
