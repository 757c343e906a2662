"""Reads the settings: the environment wins over `.env`, which wins over the TOML file."""

import os
import re
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from pydantic import ValidationError

from sumgate.errors import SettingsError
from sumgate.settings.all import PROFILE_SETTINGS, Settings
from sumgate.settings.group import json_object
from sumgate.settings.rules import SWITCHES

PREFIX = "SUMGATE_"
CONFIG = "SUMGATE_CONFIG"


# What belongs to a server must not be sent to another one that a profile names.
_GOES_WITH = {
    "model_url": ("model_api_key", "model_headers", "model_body"),
    "fallback_model_url": ("fallback_model_api_key",),
    "verifier_url": ("verifier_api_key",),
    "translator_url": ("translator_api_key",),
}

Table = dict[str, Any]


def load_settings(**overrides: object) -> Settings:
    """Raises `SettingsError`, which names the setting and never repeats a secret."""
    values, tables = _read(overrides)
    settings = _validated(values, variable)
    profiles = {name: _profile(name, values, table) for name, table in tables.items()}
    return settings.model_copy(update={"profiles": profiles}) if profiles else settings


def load_profile(name: str, **overrides: object) -> Settings | None:
    """One profile's settings, if there is such a profile. Here `overrides` beat its own too."""
    values, tables = _read(overrides)
    if name not in tables:
        return None
    table = dict(tables[name])
    for url in _GOES_WITH.keys() & table.keys() & overrides.keys():
        if overrides[url] != table[url]:
            table = {key: value for key, value in table.items() if key not in _GOES_WITH[url]}
    explicit = {key: value for key, value in overrides.items() if key in PROFILE_SETTINGS}
    return _profile(name, values, table | explicit)


def profile_tables() -> dict[str, Table]:
    """What each profile sets, as it was written."""
    return _read({})[1]


def _read(overrides: Table) -> tuple[Table, dict[str, Table]]:
    variables = {name: value for name, value in _variables().items() if value}
    named = {name: variables.get(variable(name)) for name in Settings.model_fields}
    values: Table = {}
    tables: dict[str, Table] = {}
    for layer in (_toml(variables.get(CONFIG)), {k: v for k, v in named.items() if v}, overrides):
        values |= layer
        for name, table in _tables(values.pop("profiles", {})).items():
            tables[name] = tables.get(name, {}) | table
    return values, tables


def _tables(profiles: object) -> dict[str, Table]:
    try:
        tables = json_object(profiles)
    except ValueError as error:
        raise SettingsError(f"{variable('profiles')}: {error}") from None
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise SettingsError("profiles: each profile is a table of settings, as in [profiles.NAME]")
    for name in tables:
        if not re.fullmatch(r"[\w.-]{1,64}", name):
            raise SettingsError(f"profiles: {name!r} may hold only letters, digits, - _ and .")
    return tables


def _profile(name: str, values: Table, table: Table) -> Settings:
    place = f"profile {name!r}: "
    for setting in table.keys() & Settings.model_fields.keys() - PROFILE_SETTINGS:
        raise SettingsError(f"{place}{setting} is the same for all profiles; set it outside them")
    inherited = dict(values)
    for url, belongings in _GOES_WITH.items():
        if table.get(url, values.get(url)) != values.get(url):
            # A fallback model with no server of its own is on the first model's.
            shared = url == "model_url" and not values.get("fallback_model_url")
            for setting in belongings + shared * ("fallback_model", "fallback_model_api_key"):
                inherited.pop(setting, None)
    moved = table.get("model_url", values.get("model_url")) != values.get("model_url")
    if moved and not values.get("verifier_url"):
        inherited.pop("verifier_api_key", None)  # it was for the first model's server
    # TOML has no null, so an empty text stands for the default.
    merged = {setting: value for setting, value in (inherited | table).items() if value != ""}
    settings = _validated(merged, str, place)
    if values.get("severity") and table.get("severity") != "":
        # A profile's own switch, such as `retouched = false`, beats a severity that it inherits.
        outer = _validated({"severity": values["severity"]}, str).severity.items()
        merged["severity"] = {
            rule: level for rule, level in outer if SWITCHES.get(rule) not in table
        }
        merged["severity"] |= settings.severity if table.get("severity") else {}
        settings = _validated(merged, str, place)
    return settings


def _validated(values: Table, spelt: Callable[[str], str], place: str = "") -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = (_describe(problem, spelt) for problem in error.errors())
        raise SettingsError(place + "; ".join(problems)) from None


def variable(name: str) -> str:
    return PREFIX + name.upper()


def misspelt_variables() -> dict[str, str]:
    """Variables that set nothing, each with the setting that it resembles."""
    known = Settings.model_fields
    names = (name.removeprefix(PREFIX).lower() for name in _variables())
    return {
        variable(name): variable(close[0])
        for name in names
        if name not in known and (close := get_close_matches(name, known, 1, 0.8))
    }


def _variables() -> dict[str, str]:
    found: dict[str, str | None] = {}
    if Path(".env").is_file():
        try:
            found |= dotenv_values(".env", encoding="utf-8-sig")
        except (OSError, UnicodeError) as error:
            raise SettingsError(f"cannot read .env as UTF-8: {error}") from None
    found |= os.environ
    return {name: value or "" for name, value in found.items() if name.startswith(PREFIX)}


def _toml(named: str | None) -> dict[str, Any]:
    path = Path(named or "sumgate.toml")
    if not named and not path.is_file():
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{CONFIG}: cannot read {path}: {error}") from None


def _describe(problem: Any, spelt: Callable[[str], str]) -> str:
    message = str(problem["msg"]).removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        close = get_close_matches(name, Settings.model_fields, 1)
        hint = (
            f"did you mean {close[0]!r}?"
            if close
            else "in TOML, settings stand in no table but [profiles.NAME]"
        )
        return f"there is no setting {name!r}; {hint}"
    if name == "severity" and problem["type"] == "enum":
        message = f"{problem['loc'][1]} must be off, warn, hold or regenerate"
    elif message.endswith("valid dictionary"):
        message = 'must be a table or a JSON object, such as {"name": "value"}'
    return f"{spelt(name)}: {message}"
