"""What the worker may expect of every generator and translator."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from sumgate.backends.factory import build_backends
from sumgate.errors import SettingsError
from sumgate.language.audit import prove
from sumgate.models.calls import CallFailed, Failure, Text
from sumgate.settings.all import Settings
from support.answers import judge_reply, request_for
from support.plugged import TO_GERMAN
from support.scripted import ScriptedServer, chat, translated
from support.texts import GOOD, SOURCE

TEXTS = [Text(text, tag) for text, tag in zip(TO_GERMAN, ["en", None, "en"], strict=True)]
REQUEST = request_for(SOURCE)
LOCAL = pytest.param("ctranslate2", marks=pytest.mark.real_model)
GENERATORS = ["model", "support.plugged:Working"]
TRANSLATORS = ["model", "libretranslate", LOCAL, "support.plugged:Working"]


def answer(request):
    return chat(GOOD) if request.kind == "summary" else translated(request, TO_GERMAN.get)


@pytest.fixture
def server():
    with ScriptedServer(answer) as scripted:
        yield scripted


@pytest.fixture
def build(server, request):
    def backend(role, kind, **settings):
        if kind == "ctranslate2":
            settings["translator_folder"] = str(request.getfixturevalue("t5_folder"))
        urls = {"model_url": f"{server.url}/v1", "model": "m", "translator_url": server.url}
        return getattr(build_backends(Settings(**{role: kind}, **urls, **settings)), role)

    return backend


def call(role, backend):
    return backend.generate(REQUEST) if role == "generator" else backend.translate(TEXTS, "de", 1)


@pytest.mark.parametrize("kind", GENERATORS)
def test_a_generator_gives_a_reply_that_can_be_judged(build, kind):
    reply = build("generator", kind).generate(REQUEST)
    assert reply.model
    assert judge_reply(SOURCE, reply).action == "accept"


@pytest.mark.parametrize("attempt", [1, 2])
@pytest.mark.parametrize("kind", TRANSLATORS)
def test_a_translator_gives_one_text_for_each_in_order(build, kind, attempt):
    translation = build("translator", kind).translate(TEXTS, "de", attempt)
    assert translation.model
    words = [["Bibliothek"], ["Dach", "400"], ["Kinder"]]
    for text, original, wanted in zip(translation.texts, TEXTS, words, strict=True):
        assert all(word in text for word in wanted)
        assert prove(text, original.text, "de", "", Settings())


@pytest.mark.parametrize("kind", TRANSLATORS)
def test_odd_text_keeps_its_place(build, kind):
    odd = [Text("\x00 😀 </s> $texts"), Text(""), Text("word " * 3000, "en"), TEXTS[0]]
    texts = build("translator", kind).translate(odd, "de", 1).texts
    assert [type(text) for text in texts] == [str] * 4
    assert "Bibliothek" in texts[3]


@pytest.mark.parametrize("kind", TRANSLATORS)
def test_threads_get_their_own_translations(build, kind):
    translator = build("translator", kind)
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda text: translator.translate([text], "de", 1), TEXTS * 2)
    for result, word in zip(results, ["Bibliothek", "Dach", "Kinder"] * 2, strict=True):
        assert word in result.texts[0]


@pytest.mark.parametrize(
    ("role", "kind"),
    [
        ("generator", "model"),
        ("translator", "model"),
        ("translator", "libretranslate"),
        pytest.param("translator", "ctranslate2", marks=pytest.mark.real_model),
    ],
)
def test_a_call_ends_at_its_deadline(build, server, role, kind):
    server.handler = lambda request: replace(answer(request), delay=60)
    with pytest.raises(CallFailed, match=Failure.TIMEOUT):
        call(role, build(role, kind, model_timeout_seconds=0.001))


@pytest.mark.parametrize(
    ("role", "kind"),
    [
        ("generator", "model"),
        ("generator", "support.plugged:down"),
        ("translator", "model"),
        ("translator", "libretranslate"),
        ("translator", "support.plugged:down"),
    ],
)
def test_an_outage_is_a_failed_call(build, server, role, kind):
    server.__exit__()
    with pytest.raises(CallFailed, match=Failure.UNREACHABLE) as raised:
        call(role, build(role, kind))
    assert "canary" not in raised.value.detail


@pytest.mark.parametrize("role", ["generator", "translator"])
def test_a_plug_in_that_returns_the_wrong_type_is_misconfigured(build, role):
    with pytest.raises(CallFailed, match=Failure.MISCONFIGURED):
        call(role, build(role, "support.plugged:careless"))


@pytest.mark.parametrize("path", ["no.such:module", "support.plugged:useless"])
@pytest.mark.parametrize("role", ["generator", "translator", "fallback_translator"])
def test_a_plug_in_that_cannot_be_built_names_its_setting(build, role, path):
    with pytest.raises(SettingsError, match=f"SUMGATE_{role.upper()}: "):
        build(role, path)
