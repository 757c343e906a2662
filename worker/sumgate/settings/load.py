"""Reads the settings. Each layer wins over the one before it:

    the TOML file, `.env`, the environment, a profile, a caller's arguments

A key never follows a profile to another server. A profile's severities add to those outside it.
"""

import re
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, DotEnvSettingsSource, EnvSettingsSource

from sumgate.decoding import encoding_of, read_file
from sumgate.errors import SettingsError
from sumgate.models.settings_group import json_object
from sumgate.rules.table import RULES
from sumgate.settings.all import PROFILE_SETTINGS, Settings

CONFIG = "SUMGATE_CONFIG"
# It gives every pod such variables for a service named `sumgate` or `sumgate-redis`.
_KUBERNETES = re.compile(
    r"\w*(_SERVICE_(HOST|PORT)[_=]|_PORT_\d+_(TCP|UDP|SCTP)[_=]|_PORT=(tcp|udp|sctp)://)"
)

Table = dict[str, Any]


def load_settings(**arguments: object) -> Settings:
    """With all profiles. Raises `SettingsError`, which names the setting but never a secret."""
    values, tables = _read(arguments)
    settings = _validated(values, variable)
    profiles = {name: _profile(name, values, table) for name, table in tables.items()}
    return settings.model_copy(update={"profiles": profiles}) if profiles else settings


def load_profile(name: str, **arguments: object) -> Settings | None:
    """One profile's settings, if there is such a profile, with `arguments` laid over them."""
    values, tables = _read(arguments)
    if name not in tables:
        return None
    given = {key: value for key, value in arguments.items() if key in PROFILE_SETTINGS}
    # A profile that names no server is on the one that the arguments name.
    return _profile(name, values, _laid_over(given | tables[name], given))


def profile_tables() -> dict[str, Table]:
    """What each profile sets, as it was written."""
    return _read({})[1]


def variable(name: str) -> str:
    return f"SUMGATE_{name.upper()}"


def _read(arguments: Table) -> tuple[Table, dict[str, Table]]:
    """The values outside the profiles, and each profile's table."""
    variables = _variables()
    file = _toml(variables.pop("config", None))
    _refuse_unknown(variables, variable)
    _refuse_unknown(file | arguments, repr)
    values: Table = {}
    tables: dict[str, Table] = {}
    for layer in (file, variables, arguments):
        values |= layer
        for name, table in _tables(values.pop("profiles", {})).items():
            tables[name] = tables.get(name, {}) | table
    return values, tables


def _variables() -> dict[str, str]:
    """All of ours, by their settings' names. An empty one also unsets its line in `.env`."""
    found = EnvSettingsSource(BaseSettings, case_sensitive=True).env_vars
    if (path := Path(".env")).is_file():
        try:
            encoding = encoding_of(path.read_bytes())
            file = DotEnvSettingsSource(BaseSettings, path, encoding, case_sensitive=True)
        except (OSError, UnicodeError) as error:
            raise SettingsError(f"cannot read .env as UTF-8: {error}") from None
        found = {**file.env_vars, **found}
    return {
        name.removeprefix("SUMGATE_").lower(): value
        for name, value in found.items()
        if name.startswith("SUMGATE_") and value and not _KUBERNETES.match(f"{name}={value}")
    }


def _toml(named: str | None) -> Table:
    """pydantic-settings' own reader takes only plain UTF-8, which Windows often does not write."""
    path = named or "sumgate.toml"
    try:
        return tomllib.loads(read_file(path)) if named or Path(path).is_file() else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"{CONFIG}: cannot read {path}: {error}") from None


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


def _profile(name: str, outside: Table, table: Table) -> Settings:
    try:
        _refuse_unknown(table, repr)
        if shared := sorted(table.keys() - PROFILE_SETTINGS):
            raise SettingsError(f"{shared[0]} is the same for all profiles; set it outside them")
        # TOML has no null, so an empty text stands for the default.
        values = {key: value for key, value in _laid_over(outside, table).items() if value != ""}
        own = _validated(values, str)
        if "severity" in values.keys() & outside.keys():
            values["severity"] = outside["severity"]
            return _validated(values, str).with_severities(own.severity)
        return own
    except SettingsError as error:
        raise SettingsError(f"profile {name!r}: {error}") from None


def _laid_over(below: Table, above: Table) -> Table:
    """What belongs to a server is left behind when `above` names another."""
    belongings = {
        "model_url": ["model_api_key", "model_headers", "model_body"],
        "fallback_model_url": ["fallback_model_api_key"],
        "verifier_url": ["verifier_api_key"],
        "translator_url": ["translator_api_key"],
    }
    # With no server of their own, these are on the first model's.
    if not below.get("fallback_model_url"):
        belongings["model_url"] += ["fallback_model", "fallback_model_api_key"]
    if not below.get("verifier_url"):
        belongings["model_url"].append("verifier_api_key")
    moved = [url for url in belongings if url in above and above[url] != below.get(url)]
    left = {name for url in moved for name in belongings[url]}
    return {name: value for name, value in below.items() if name not in left} | above


def _refuse_unknown(values: Table, spelt: Callable[[str], str]) -> None:
    problems = []
    for name in sorted(values.keys() - Settings.model_fields.keys()):
        match get_close_matches(name, {*Settings.model_fields, *RULES}, 1, 0.8):
            case [setting] if setting in Settings.model_fields:
                hint = f"did you mean {spelt(setting)}?"
            case [rule]:
                hint = f"to switch the rule {rule} off, give it `off` in {spelt('severity')}"
            case _:
                hint = "see docs/settings.md"
        problems.append(f"there is no setting {spelt(name)}; {hint}")
    if problems:
        raise SettingsError(". And ".join(problems))


def _validated(values: Table, spelt: Callable[[str], str]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            place, message = problem["loc"], problem["msg"].removeprefix("Value error, ")
            if place[:1] == ("severity",) and problem["type"] == "enum":
                message = f"{place[1]} must be off, warn, hold or regenerate"
            problems.append(f"{spelt(str(place[0]))}: {message}" if place else message)
        raise SettingsError("; ".join(problems)) from None
