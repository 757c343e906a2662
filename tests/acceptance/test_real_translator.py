"""Real t5-small, through the whole worker."""

import json

import pytest

from sumgate.language.detect import language_of
from support.commands import json_lines, sumgate
from support.scripted import ScriptedServer, translated
from support.texts import BOTH_WAYS, GOOD, KOREAN, chunk

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(900)]


def run(folder, model, message, **settings):
    settings |= {"translator": "ctranslate2", "translator_folder": model}
    done = sumgate(folder, "run", "-", stdin=json.dumps(message), **settings)
    (record,) = json_lines(done.stdout, "chunk")
    return record


def test_english_fields_become_german_and_a_german_one_is_left_alone(tmp_path, t5_folder):
    german = "Die Boote zu den Inseln fahren solange von einem anderen Kai."
    answer = {
        "headline": "The north pier is closed for repairs",
        "points": ["The work will take about two months.", german],
    }
    record = run(tmp_path, t5_folder, chunk(answer, language="de"))
    assert record["status"] == "accepted"
    assert [(attempt["kind"], attempt["model"]) for attempt in record["attempts"]] == [
        ("submitted", None),
        ("translated", "t5-small"),
    ]
    first, second = record["summary"]["points"]
    assert language_of(f"{record['summary']['headline']}. {first}") == "de"
    assert second == german


def test_what_t5_cannot_translate_goes_to_the_second_translator(tmp_path, t5_folder):
    with ScriptedServer(lambda request: translated(request, BOTH_WAYS.get)) as server:
        second = {"fallback_translator": "libretranslate", "translator_url": server.url}
        record = run(tmp_path, t5_folder, chunk(GOOD, language="ko"), **second)
    reasons = [attempt["reason"] for attempt in record["attempts"]]
    assert reasons == ["wrongLanguage", "translationFailed", None, None]
    assert record["summary"] == KOREAN
