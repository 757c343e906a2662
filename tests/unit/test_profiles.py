"""Profiles as they are read from `sumgate.toml`, and the prompts that settings lead to."""

import os
import re

import pytest

from sumgate.errors import SettingsError
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings
from support.answers import request_for
from support.meeting import TRANSCRIPT, set_up


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("SUMGATE_")]:
        monkeypatch.delenv(name)

    def load(toml):
        set_up(tmp_path, toml)
        return Profiles(load_settings())

    return load


def test_a_profile_overrides_what_it_sets_and_inherits_the_rest(load, monkeypatch):
    monkeypatch.setenv("SUMGATE_HEADLINE_WIDTH", "50")
    monkeypatch.setenv("SUMGATE_COPY_RATIO", "0.5")
    profiles = load("""
        severity = { new_number = "hold", retouched = "warn" }
        [profiles.notes]
        shape = "notes.json"
        language = "ko"
        copy_ratio = 0.9
        severity = { retouched = "off" }
    """)
    assert [
        (
            p.name,
            p.rulebook.shape.kind,
            p.language,
            p.settings.copy_ratio,
            p.settings.headline_width,
        )
        for p in profiles
    ] == [(None, None, None, 0.5, 50), ("notes", "object", "ko", 0.9, 50)]
    assert profiles["notes"].settings.severity == {"new_number": "hold", "retouched": "off"}


def test_a_key_does_not_follow_a_profile_to_another_server(load):
    profiles = load("""
        model_url = "http://127.0.0.1:1/v1"
        model = "small"
        model_api_key = "secret"
        profiles.same.model = "large"
        profiles.other.model_url = "http://127.0.0.1:2/v1"
    """)
    assert [bool(profile.settings.model_api_key) for profile in profiles] == [True, True, False]


def test_a_profiles_own_severity_beats_an_inherited_one(load):
    profiles = load('severity.retouched = "hold"\nprofiles.lax.severity.retouched = "off"')
    assert [profile.rulebook.severity("retouched") for profile in profiles] == ["hold", "off"]


@pytest.mark.parametrize(
    ("toml", "problem"),
    [
        (
            'profiles.a.shap = "text"',
            "profile 'a': there is no setting 'shap'; did you mean 'shape'?",
        ),
        ('profiles.a.namespace = "b"', "profile 'a': namespace is the same for all profiles"),
        ("profiles.a.copy_ratio = 7", "profile 'a': copy_ratio: Input should be less than"),
        ('profiles.a.shape = "no.json"', "profile 'a': shape: cannot read no.json"),
        ('profiles.a.language = "xx"', "profile 'a': language: "),
        ('profiles.a.severity.blank = "x"', "profile 'a': severity: blank must be off, warn, hold"),
        ('profiles.a.severity.blanc = "off"', "profile 'a': severity: there is no rule 'blanc'"),
        ('profiles.a.forbidden = ["("]', "profile 'a': forbidden: '(' is no regular expression"),
        ('profiles."a b".shape = "text"', "profiles: 'a b' may hold only letters"),
        ('profiles.shape = "text"', "profiles: each profile is a table of settings"),
        ("min_items = 3\nmax_items = 2", "SUMGATE_MIN_ITEMS is above SUMGATE_MAX_ITEMS"),
    ],
)
def test_a_wrong_profile_is_named(load, toml, problem):
    with pytest.raises(SettingsError, match=f"^{re.escape(problem)}"):
        load(toml)


@pytest.mark.parametrize(
    ("template", "system"),
    [
        (
            "Be dry, in $language.",
            "Be dry, in English.\nAnswer with the summary alone, as plain text.",
        ),
        ("$shape Be dry.", "Answer with the summary alone, as plain text. Be dry."),
    ],
)
def test_the_system_message_can_be_replaced_and_keeps_the_shape(tmp_path, template, system):
    (tmp_path / "system.txt").write_text(template)
    settings = Settings(shape="text", system_template=tmp_path / "system.txt")
    first, *others = request_for(TRANSCRIPT, settings).messages
    assert first == {"role": "system", "content": system}
    assert others == request_for(TRANSCRIPT, Settings(shape="text")).messages[1:]


def test_limits_are_said_and_guided_beforehand():
    request = request_for(TRANSCRIPT, Settings(min_items=2, max_items=3, max_chars=200))
    points = request.schema["properties"]["points"]
    assert (points["minItems"], points["maxItems"]) == (2, 3)
    assert request.messages[-1]["content"].splitlines()[-3:] == [
        "Keep the whole summary to 200 characters at most.",
        "Give at least 2 items in each list.",
        "Give at most 3 items in each list.",
    ]
