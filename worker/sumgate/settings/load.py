"""Reads the settings. Each layer wins over the one before it:

    the TOML file, `.env`, the environment, a profile, a caller's arguments

A key never follows a profile to another server. A profile's severities add to those outside it.
"""

import re
import tomllib
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import (
    BaseSettings,
    DotEnvSettingsSource,
    EnvSettingsSource,
    TomlConfigSettingsSource,
)

from sumgate.decoding import decode, encoding_of
from sumgate.errors import SettingsError
from sumgate.models.settings_group import json_object
from sumgate.rules.table import RULES
from sumgate.settings.all import PROFILE_SETTINGS, Settings

PREFIX = "SUMGATE_"
CONFIG = "SUMGATE_CONFIG"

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
    return PREFIX + name.upper()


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
    found = {**_dotenv(), **EnvSettingsSource(BaseSettings, case_sensitive=True).env_vars}
    return {
        name.removeprefix(PREFIX).lower(): value
        for name, value in found.items()
        if name.startswith(PREFIX) and value and not _is_from_kubernetes(name, value)
    }


def _dotenv() -> Mapping[str, str | None]:
    path = Path(".env")
    if not path.is_file():
        return {}
    try:
        encoding = encoding_of(path.read_bytes())
        return DotEnvSettingsSource(BaseSettings, path, encoding, case_sensitive=True).env_vars
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot read .env as UTF-8: {error}") from None


def _is_from_kubernetes(name: str, value: str) -> bool:
    """It gives every pod such variables for a service named `sumgate` or `sumgate-redis`."""
    if name.endswith("_PORT") and value.startswith(("tcp://", "udp://", "sctp://")):
        return True
    return bool(re.search(r"_SERVICE_(HOST|PORT)(_|$)|_PORT_\d+_(TCP|UDP|SCTP)(_|$)", name))


class _TomlSource(TomlConfigSettingsSource):
    def _read_file(self, file_path: Path | Traversable) -> Table:
        """The library's own reader takes only plain UTF-8, which Windows often does not write."""
        return tomllib.loads(decode(file_path.read_bytes()))


def _toml(named: str | None) -> Table:
    path = Path(named or "sumgate.toml").expanduser()
    if not path.is_file():
        if named:
            raise SettingsError(f"{CONFIG}: cannot read {path}: there is no such file")
        return {}
    try:
        return _TomlSource(BaseSettings, path).toml_data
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
        if outside.get("severity") and table.get("severity") != "":
            values["severity"] = _severities(outside) | _severities(table)
        return _validated(values, str)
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


def _severities(values: Table) -> Table:
    return _validated({"severity": values.get("severity", {})}, str).severity


def _refuse_unknown(values: Table, spelt: Callable[[str], str]) -> None:
    problems = [
        f"there is no setting {spelt(name)}; {_hint(name, value, spelt)}"
        for name, value in values.items()
        if name not in Settings.model_fields
    ]
    if problems:
        raise SettingsError(". And ".join(problems))


def _hint(name: str, value: object, spelt: Callable[[str], str]) -> str:
    match get_close_matches(name, {*Settings.model_fields, *RULES}, 1, 0.8):
        case [setting] if setting in Settings.model_fields:
            return f"did you mean {spelt(setting)}?"
        case _ if isinstance(value, dict):
            return "in TOML, settings stand in no table but [profiles.NAME]"
        case [rule]:
            return f"to switch the rule {rule} off, give it `off` in {spelt('severity')}"
    return "see docs/settings.md"


def _validated(values: Table, spelt: Callable[[str], str]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise SettingsError("; ".join(_describe(each, spelt) for each in error.errors())) from None


def _describe(problem: ErrorDetails, spelt: Callable[[str], str]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = str(problem["loc"][0])
    if name == "severity" and problem["type"] == "enum":
        message = f"{problem['loc'][1]} must be off, warn, hold or regenerate"
    elif problem["type"] == "dict_type":
        message = 'must be a table or a JSON object, such as {"name": "value"}'
    return f"{spelt(name)}: {message}"
