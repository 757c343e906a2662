"""Where settings come from."""

import os

import pytest

from sumgate.errors import SettingsError
from sumgate.settings.load import load_settings


@pytest.fixture(autouse=True)
def _clean(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("SUMGATE_")]:
        monkeypatch.delenv(name)


def test_the_environment_wins_over_dotenv_which_wins_over_toml(tmp_path, monkeypatch):
    (tmp_path / "sumgate.toml").write_text(
        'max_attempts = 4\nmax_translations = 4\nlease_seconds = 4\nlog_metadata = ["a", "b"]'
    )
    (tmp_path / ".env").write_text(
        "\ufeffSUMGATE_MAX_ATTEMPTS=5\r\nSUMGATE_MAX_TRANSLATIONS=5\r\nX=1"
    )
    monkeypatch.setenv("SUMGATE_MAX_ATTEMPTS", "6")
    settings = load_settings()
    assert (settings.max_attempts, settings.max_translations, settings.lease_seconds) == (6, 5, 4)
    assert settings.log_metadata == ("a", "b")


def test_an_empty_variable_means_the_default(monkeypatch):
    monkeypatch.setenv("SUMGATE_MAX_ATTEMPTS", "")
    assert load_settings().max_attempts == 3


@pytest.mark.parametrize(
    ("text", "said"),
    [("max_atempts = 1", "did you mean 'max_attempts'"), ("max_attempts =", "line 1")],
)
def test_a_wrong_file_is_explained(tmp_path, monkeypatch, text, said):
    (tmp_path / "mine.toml").write_text(text + "\n")
    monkeypatch.setenv("SUMGATE_CONFIG", "mine.toml")
    with pytest.raises(SettingsError, match=said):
        load_settings()


@pytest.mark.parametrize("url", ["http://:CANARY@host", "redis://:CANARY/x@host:6379"])
def test_a_wrong_url_is_named_but_not_repeated(monkeypatch, url):
    monkeypatch.setenv("SUMGATE_REDIS_URL", url)
    with pytest.raises(SettingsError, match="SUMGATE_REDIS_URL") as raised:
        load_settings()
    assert "CANARY" not in str(raised.value)


@pytest.mark.parametrize("place", ["environment", ".env"])
@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("SUMGATE_MAX_ATEMPTS", "did you mean SUMGATE_MAX_ATTEMPTS"),
        ("SUMGATE_RETOUCHED", "to switch the rule retouched off, .* in SUMGATE_SEVERITY"),
        ("SUMGATE_WARN_NUMBERS", ""),
        ("SUMGATE_REDIS_PORT", ""),
    ],
)
def test_an_unknown_variable_stops_the_start_by_name(tmp_path, monkeypatch, place, name, hint):
    if place == ".env":
        (tmp_path / ".env").write_text(f"{name}=CANARY")
    else:
        monkeypatch.setenv(name, "CANARY")
    with pytest.raises(SettingsError, match=f"there is no setting {name}; {hint}") as raised:
        load_settings()
    assert "CANARY" not in str(raised.value)


def test_variables_that_are_not_ours_are_left_alone(monkeypatch):
    for service in ("SUMGATE", "SUMGATE_REDIS", "SUMGATE_MODEL"):
        for ending, value in {
            "SERVICE_HOST": "10.0.0.7",
            "SERVICE_PORT": "80",
            "SERVICE_PORT_METRICS": "80",
            "PORT": "tcp://10.0.0.7:80",
            "PORT_80_TCP": "tcp://10.0.0.7:80",
            "PORT_80_TCP_ADDR": "10.0.0.7",
        }.items():
            monkeypatch.setenv(f"{service}_{ending}", value)
    monkeypatch.setenv("SUMGATE", "/usr/bin/sumgate")
    monkeypatch.setenv("SUMGATEWAY_URL", "x")
    assert not load_settings().model_fields_set


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_that_windows_saved_are_read(tmp_path, encoding):
    (tmp_path / "sumgate.toml").write_text("max_attempts = 4\r\n", encoding)
    (tmp_path / ".env").write_text("SUMGATE_KEEP_TERMS=Müller,AG\r\n", encoding)
    settings = load_settings()
    assert (settings.max_attempts, settings.keep_terms) == (4, ("Müller", "AG"))


def test_a_file_that_is_named_must_be_there(monkeypatch):
    monkeypatch.setenv("SUMGATE_CONFIG", "absent.toml")
    with pytest.raises(SettingsError, match="SUMGATE_CONFIG: cannot read absent"):
        load_settings()
