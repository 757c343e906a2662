"""Reads the settings: the environment wins over `.env`, which wins over the TOML file."""

import os
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sumgate.errors import SettingsError
from sumgate.settings.all import Settings

PREFIX = "SUMGATE_"
CONFIG = "SUMGATE_CONFIG"


def load_settings(**overrides: object) -> Settings:
    """Raises `SettingsError`, which names the setting and never repeats its value."""
    variables = {name: value for name, value in _variables().items() if value}
    values = _toml(variables.get(CONFIG))
    for name in Settings.model_fields:
        if variable(name) in variables:
            values[name] = variables[variable(name)]
    try:
        return Settings.model_validate(values | overrides)
    except ValidationError as error:
        problems = (_describe(problem) for problem in error.errors())
        raise SettingsError("; ".join(problems)) from None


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
        from dotenv import dotenv_values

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


def _describe(problem: Any) -> str:
    message = str(problem["msg"]).removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        close = get_close_matches(name, Settings.model_fields, 1)
        hint = f"did you mean {close[0]!r}?" if close else "in TOML, settings stand in no table"
        return f"there is no setting {name!r}; {hint}"
    return f"{variable(name)}: {message}"
