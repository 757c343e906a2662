import pytest

from sumgate.backends.factory import build_backends
from sumgate.operations.diagnosis import check_model
from sumgate.settings.all import Settings
from support.commands import json_lines, model_settings
from support.pipeline import Pipeline
from support.scripted import ScriptedServer, chat, error, translated
from support.servers import RedisServer, until

GERMAN = "Die Bibliothek schließt im Sommer für 14 Tage, weil das Dach repariert werden muss."
ENFORCED = '{"probe": "enforced"}'


def server(greeting=None, counting=None, translation=GERMAN):
    def handler(request):
        if request.kind == "translation":
            return translated(request, lambda _: translation)
        if request.body["max_tokens"] == 16:
            return counting or chat('{"words": ["one', "length", usage={"completion_tokens": 16})
        return greeting or chat(ENFORCED)

    return handler


def doctor(pipeline, *arguments, **settings):
    done = pipeline.command("doctor", "--json", *arguments, **settings)
    return done.returncode, {line["check"]: line for line in json_lines(done.stdout)}


def test_a_sound_set_up_passes_every_check(tmp_path):
    with RedisServer(tmp_path, "--appendonly", "yes") as redis, Pipeline(redis, tmp_path) as sound:
        sound.model.handler = server()
        sound.start()
        until(lambda: doctor(sound)[1]["workers"]["status"] == "ok")
        status, checks = doctor(sound, language="de")
    assert status == 0
    assert {check["status"] for check in checks.values()} == {"ok"}
    assert len(checks) == 8
    assert checks["translator"]["found"] == f"English to German: {GERMAN}"


def test_risks_are_warnings_that_say_what_to_change(pipeline):
    done = pipeline.command("doctor", model_url=None, model=None)
    assert done.returncode == 0
    for advice in ("appendonly yes", "sumgate worker", "SUMGATE_MODEL_URL"):
        assert advice in done.stdout


def test_a_misspelt_setting_is_named(pipeline):
    done = pipeline.command("doctor", langauge="de")
    assert done.returncode == 2
    assert "SUMGATE_LANGAUGE; did you mean SUMGATE_LANGUAGE?" in done.stderr


def test_queues_that_no_worker_takes_are_named(pipeline):
    pipeline.start("--queues", "judge,finalize")
    until(lambda: "translate,regenerate" in doctor(pipeline)[1]["workers"]["fix"])


def test_one_failure_hides_no_other_and_shows_no_secret(pipeline, tmp_path):
    pipeline.model.handler = lambda request: error(401, message="canary-key \x1b[31m[red]")
    nowhere = f"unix://:canary-password@{tmp_path}/none.sock"
    done = pipeline.command("doctor", redis_url=nowhere, model_api_key="canary-key")
    assert done.returncode == 1
    assert "cannot reach Redis" in done.stdout
    assert "set SUMGATE_MODEL_API_KEY" in done.stdout
    assert r"*** \x1b[31m[red]" in done.stdout
    assert "canary" not in done.stdout + done.stderr


def test_the_translator_is_tried_on_the_users_own_pair(pipeline):
    pipeline.model.handler = server()
    status, checks = doctor(pipeline, "--language", "Korean", "--text", GERMAN)
    assert status == 1
    assert checks["translator"]["found"].startswith("German to Korean failed the re-check")


def without_schemas(request):
    if request.body["response_format"]["type"] == "json_schema":
        return error(400, message="json_schema is not supported")
    return server(chat('{"hello": "world"}'))(request)


@pytest.mark.parametrize(
    ("handler", "check", "found"),
    [
        (server(chat("Hello!")), "schema", "taken but not enforced"),
        (without_schemas, "schema", "JSON mode"),
        (server(chat(f"<think>hm</think>{ENFORCED}")), "reasoning", "leaks"),
        (server(chat(None, "length", reasoning="hm")), "reasoning", "whole budget"),
        (server(counting=chat("one", usage={"completion_tokens": 150})), "token_limit", "ignored"),
        (server(counting=chat("one", "length", usage=None)), "token_limit", "no token counts"),
    ],
)
def test_a_models_weakness_is_found(handler, check, found):
    with ScriptedServer(handler) as scripted:
        settings = Settings(**model_settings(scripted))
        checks = list(check_model("model", build_backends(settings).generator, settings))
    (weak,) = [line for line in checks if line.check == f"model.{check}"]
    assert weak.status != "ok"
    assert found in weak.found
    assert weak.fix
