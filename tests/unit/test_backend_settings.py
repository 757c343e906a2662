import pytest

from sumgate.backends.factory import build_backends
from sumgate.errors import SettingsError
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings

MODEL = {"model_url": "http://localhost/v1", "model": "m"}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"model_url": "http://localhost/v1"}, "SUMGATE_MODEL too"),
        ({"model": "m"}, "SUMGATE_MODEL_URL too"),
        (MODEL | {"model_url": "canary:11434/v1"}, "SUMGATE_MODEL_URL: must start with http"),
        (MODEL | {"model_url": "http://me:canary#@localhost/v1"}, "SUMGATE_MODEL_URL: not a URL"),
        (MODEL | {"model_url": "http://canary..test/v1"}, "SUMGATE_MODEL_URL: not a URL"),
        (MODEL | {"model_url": "http://localhost canary/v1"}, "SUMGATE_MODEL_URL: has a space"),
        ({"model_body": '{"top_p": NaN}'}, "SUMGATE_MODEL_BODY: holds a value"),
        ({"model_api_key": "canary\nx"}, "SUMGATE_MODEL_API_KEY: holds a line break"),
        ({"model_headers": "X-Key: canary"}, "SUMGATE_MODEL_HEADERS: must be a JSON object"),
        ({"model_headers": '{"X-Key: canary": ""}'}, "SUMGATE_MODEL_HEADERS: a header's name"),
        ({"model_body": '{"stream": true}'}, "SUMGATE_MODEL_BODY: cannot set 'stream'"),
        ({"translator": "deepl"}, "SUMGATE_TRANSLATOR: must be model, libretranslate"),
        ({"translator": "libretranslate"}, "SUMGATE_TRANSLATOR_URL too"),
        (MODEL | {"fallback_translator": "ctranslate2"}, "SUMGATE_TRANSLATOR_FOLDER too"),
        ({"fallback_model": "big"}, "SUMGATE_FALLBACK_MODEL needs"),
        ({"summary_template": "no-such-file"}, "SUMGATE_SUMMARY_TEMPLATE: cannot read"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(values, named):
    with pytest.raises(SettingsError, match=named) as raised:
        load_settings(**values)
    assert "canary" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "problem"),
    [("Summarise.", "must contain"), ("$source $langauge", "langauge"), ("$source 5$", "dollar")],
)
def test_a_template_that_cannot_be_filled_is_refused_at_start(tmp_path, text, problem):
    (tmp_path / "prompt.txt").write_text(text)
    with pytest.raises(SettingsError, match=f"SUMGATE_SUMMARY_TEMPLATE: .*{problem}"):
        load_settings(summary_template=tmp_path / "prompt.txt")


def test_secrets_are_in_no_repr():
    settings = Settings(
        model="m",
        model_url="http://me:canary@localhost/v1",
        model_api_key="canary",
        model_headers={"X-Key": "canary"},
        model_body={"api_key": "canary"},
        translator_api_key="canary",
    )
    assert "canary" not in f"{settings!r} {settings} {build_backends(settings)!r}"


@pytest.mark.parametrize(
    ("values", "present"),
    [
        ({}, set()),
        (MODEL, {"generator", "translator"}),
        (MODEL | {"generator": "producer", "fallback_model": "big"}, {"translator"}),
        (MODEL | {"fallback_model": "big"}, {"generator", "fallback_generator", "translator"}),
        ({"generator": "support.plugged:Working"}, {"generator", "translator"}),
        ({"translator": "libretranslate", "translator_url": "http://localhost"}, {"translator"}),
    ],
)
def test_the_settings_tell_which_back_ends_will_be_built(values, present):
    settings = Settings(**values)
    assert {name for name, built in vars(build_backends(settings)).items() if built} == present
    for name in ("generator", "fallback_generator"):
        assert getattr(settings, f"has_{name}") == (name in present)
