"""What is particular to LibreTranslate and to translating with a chat model."""

import html

import pytest

from sumgate import gate
from sumgate.backends.factory import build_backends
from sumgate.models.calls import CallFailed, Failure, Text
from sumgate.models.verdict import Summary
from sumgate.settings.all import Settings
from support.answers import recheck
from support.scripted import Reply, ScriptedServer, chat, translated
from support.texts import GOOD, KOREAN, SOURCE, TO_ENGLISH

MIXED = [Text("a", "ko"), Text("b", "de"), Text("c"), Text("d", "ko"), Text("e")]


@pytest.fixture
def server():
    with ScriptedServer(lambda request: translated(request, str.upper)) as scripted:
        yield scripted


def libre(server, **settings):
    settings = Settings(translator="libretranslate", translator_url=server.url, **settings)
    return build_backends(settings).translator


def model(server, **settings):
    return build_backends(Settings(model_url=f"{server.url}/v1", model="m", **settings))


def test_fields_go_by_language_and_those_of_no_known_language_go_alone(server):
    assert libre(server).translate(MIXED, "en", 1).texts == list("ABCDE")
    assert [(request.body["source"], request.texts) for request in server.requests] == [
        ("ko", ["a", "d"]),
        ("de", ["b"]),
        ("auto", ["c"]),
        ("auto", ["e"]),
    ]


def test_a_retry_lets_the_server_detect_the_language(server):
    libre(server).translate(MIXED[:1], "en", 2)
    assert server.requests[0].body == {
        "q": ["a"],
        "source": "auto",
        "target": "en",
        "format": "html",
    }


@pytest.mark.parametrize(
    ("tag", "code"),
    [
        ("ko-KR", "ko"),
        ("zh-Hans", "zh"),
        ("zh-TW", "zt"),
        ("pt-BR", "pt"),
        ("no", "nb"),
        ("tl", "tl"),
    ],
)
def test_tags_become_the_servers_codes(server, tag, code):
    libre(server).translate([Text("a", "en")], tag, 1)
    assert server.requests[0].body["target"] == code


@pytest.mark.parametrize(
    ("listed", "tag", "code"),
    [
        (["en", "pt", "pb"], "pt-BR", "pb"),
        (["en", "pt", "pt-BR"], "pt-BR", "pt-BR"),
        (["en", "pt"], "pt-BR", "pt"),
        (["en", "pt", "pb"], "pt-PT", "pt"),
    ],
)
def test_brazilian_portuguese_is_used_where_the_server_lists_it(server, listed, tag, code):
    server.languages = listed
    libre(server).translate([Text("a", "en")], tag, 1)
    assert server.requests[0].body["target"] == code


def test_a_source_language_that_the_server_lacks_spoils_only_its_own_fields(server):
    def without_korean(request):
        if request.body["source"] == "ko":
            return Reply(400, {"error": "ko is not supported"})
        return translated(request, str.upper)

    server.handler = without_korean
    assert libre(server).translate(MIXED, "en", 1).texts == ["", "B", "C", "", "E"]


def gated(server, summary):
    settings = {"translator": "libretranslate", "translator_url": server.url}
    return gate(SOURCE, output=summary, language="en", **settings)


def test_korean_with_a_latin_word_does_not_come_back_in_capitals(server):
    korean = KOREAN | {"headline": f"BC {KOREAN['headline']}"}

    def like_the_server(request):
        def one(text):
            english = TO_ENGLISH[text.removeprefix("BC ")]
            return (
                english.upper() if request.body["format"] == "text" and text.isupper() else english
            )

        return translated(request, one)

    server.handler = like_the_server
    assert gated(server, korean).model_dump()["summary"] == GOOD


@pytest.mark.parametrize("unescapes", [True, False], ids=["a new server", "an old one"])
def test_signs_of_html_stay_as_they_are(server, unescapes):
    texts = ["R&D says 1 < 2 and <b> is bold", "https://a.example/?x=1&para=2", 'It\'s "so"']
    server.handler = lambda request: translated(request, html.unescape if unescapes else str)
    assert libre(server).translate([Text(text, "de") for text in texts], "en", 1).texts == texts
    assert "<" not in "".join(server.requests[0].texts)


@pytest.mark.parametrize("cap", [1, 2])
def test_a_list_over_the_servers_cap_goes_in_parts(server, cap):
    def capped(request):
        if (size := len(request.texts)) > cap:
            words = f"Invalid request: request ({size}) exceeds text limit ({cap})"
            return Reply(400, {"error": words})
        return translated(request, TO_ENGLISH.get)

    server.handler = capped
    record = gated(server, KOREAN)
    assert (record.model_dump()["summary"], len(record.attempts)) == (GOOD, 2)


def lacking(words):
    def handler(request):
        if request.body["target"] == "ko":
            return Reply(400, {"error": words})
        return translated(request, str.upper)

    return handler


def failure_of(translator):
    with pytest.raises(CallFailed) as raised:
        translator.translate([Text("a", "en"), Text("b", "en")], "ko", 1)
    return raised.value


@pytest.mark.parametrize(
    "words",
    ["ko is not supported", "Korean (ko) is not available as a target language from English (en)"],
)
def test_a_missing_language_pauses_calls_unless_one_chunk_alone_needs_it(server, words):
    server.handler, translator = lacking(words), libre(server)
    failed = failure_of(translator)
    assert (failed.failure, failed.quotable) == (Failure.MISCONFIGURED, True)
    assert words in failed.detail
    translator.translate([Text("a", "en")], "de", 1)
    in_a_row = [failure_of(translator).failure for _ in range(3)]
    assert in_a_row == [Failure.BAD_REQUEST, Failure.MISCONFIGURED, Failure.MISCONFIGURED]


def test_a_missing_language_is_left_to_the_fallback_translator(server):
    server.handler = lacking("ko is not supported")
    second = {"fallback_translator": "model", "model_url": f"{server.url}/v1", "model": "m"}
    assert failure_of(libre(server, **second)).failure is Failure.BAD_REQUEST


@pytest.mark.parametrize(
    ("status", "words", "expected"),
    [
        (403, "Invalid API key", Failure.UNAUTHORIZED),
        (400, "Please contact the server operator to get an API key", Failure.UNAUTHORIZED),
        (429, "Slowdown: 20 per 1 minute", Failure.RATE_LIMITED),
        (403, "Too many request limits violations", Failure.RATE_LIMITED),
        (400, "Invalid request: missing q parameter", Failure.BAD_REQUEST),
        (500, "Cannot translate text", Failure.SERVER_ERROR),
    ],
)
def test_its_errors_are_named_without_the_key(server, status, words, expected):
    server.handler = lambda request: Reply(status, {"error": f"{words} {request.body['api_key']}"})
    with pytest.raises(CallFailed, match=expected) as raised:
        libre(server, translator_api_key="canary").translate(MIXED, "en", 1)
    assert raised.value.detail == f"{words} ***"


@pytest.mark.parametrize(
    "text",
    [
        GOOD["points"][0],
        "Rusty piles force a closure of roughly two 달.",
        "문을 닫는다. " * 4,
        "Rostige Pfähle erzwingen eine Schließung von etwa zwei Monaten.",
        "",
    ],
    ids=["unchanged", "hardly translated", "looping", "another language", "blank"],
)
def test_a_bad_translation_fails_the_recheck(server, text):
    server.handler = lambda request: translated(request, lambda _: text)
    summary = Summary(headline=KOREAN["headline"], points=GOOD["points"][:1])
    (got,) = libre(server).translate([Text(summary.points[0], "en")], "ko", 1).texts
    verdict = recheck(SOURCE, summary, {"points.0": got}, target="ko")
    assert verdict.reason == "translationFailed"


def test_the_model_gets_all_fields_in_one_call_that_names_the_language(server):
    translator = model(server).translator
    assert translator.translate(MIXED, "pt-BR", 1).usage.total_tokens == 120
    translator.translate(MIXED, "pt-BR", 2)
    first, second = server.requests
    assert first.texts == list("abcde")
    assert "Brazilian Portuguese" in first.text
    assert first.text != second.text


@pytest.mark.parametrize(
    ("answer", "texts"),
    [
        ('Here:\n```json\n{"translations": ["A", "B"]}\n```', ["A", "B"]),
        ('{"translations": ["A", null]}', ["A", ""]),
        ('{"translations": ["A and B"]}', ["", ""]),
        ('{"translations": ["A", "B', ["", ""]),
        ("I cannot.", ["", ""]),
        (None, ["", ""]),
    ],
)
def test_the_models_answer_is_never_matched_to_the_wrong_field(server, answer, texts):
    server.handler = lambda request: chat(answer)
    assert model(server).translator.translate(MIXED[:2], "en", 1).texts == texts


def test_a_second_chat_translator_is_the_fallback_model(server):
    backends = model(server, fallback_model="big", fallback_translator="model")
    backends.translator.translate(MIXED, "en", 1)
    backends.fallback_translator.translate(MIXED, "en", 2)
    assert [request.body["model"] for request in server.requests] == ["m", "big"]
