"""From settings to what they name: a shape, checks and a language, for each profile."""

import inspect
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, wraps
from itertools import islice
from os import fspath
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PydanticInvalidForJsonSchema, PydanticUserError, TypeAdapter

from sumgate import plugins
from sumgate.errors import InvalidChunk, SettingsError
from sumgate.language import tags
from sumgate.rules.case import Candidate, Problem
from sumgate.rules.house import MOST_FOUND, UserCheck
from sumgate.rules.phrasebook import Phrasebook, built_in, parse_phrases
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.table import RULES
from sumgate.settings.all import Settings
from sumgate.shapes.bullets import BULLETS
from sumgate.shapes.shape import Shape, ShapeName
from sumgate.shapes.summary import SUMMARY
from sumgate.shapes.text import TEXT

SHAPES: Mapping[str, Shape] = {"summary": SUMMARY, "text": TEXT, "bullets": BULLETS}


@dataclass(frozen=True)
class Profile:
    """One use of sumgate. The settings outside any profile make the one that has no name."""

    name: str | None
    settings: Settings
    rulebook: Rulebook
    language: str | None
    """The resolved target for chunks that name none."""


class Profiles:
    """Raises `SettingsError` for anything that cannot be used, and names its place."""

    def __init__(self, settings: Settings, rulebook: Rulebook | None = None) -> None:
        """With a ready `rulebook`, there is only the profile that has no name."""
        self._profiles: dict[str | None, Profile] = {}
        if rulebook:
            self._profiles[None] = Profile(None, settings, rulebook, _language(settings))
            return
        named: dict[str | None, Settings] = {None: settings}
        named.update(settings.profiles.items())
        for name, own in named.items():
            with in_profile(name):
                self._profiles[name] = _load_profile(name, own)
        checks = {check for profile in self for check in profile.rulebook.user_checks}
        for profile in self:
            with in_profile(profile.name):
                profile.rulebook.verify(checks)

    def __iter__(self) -> Iterator[Profile]:
        return iter(self._profiles.values())

    def __contains__(self, name: str | None) -> bool:
        return name in self._profiles

    def __getitem__(self, name: str | None) -> Profile:
        """Raises `InvalidChunk`."""
        if name in self._profiles:
            return self._profiles[name]
        known = ", ".join(sorted(filter(None, self._profiles)))
        hint = f"the profiles are {known}" if known else "none is set up in sumgate.toml"
        raise InvalidChunk(f"profile: there is no profile of that name; {hint}")


@contextmanager
def in_profile(name: str | None) -> Iterator[None]:
    """Names the profile in what is wrong with its settings."""
    try:
        yield
    except SettingsError as error:
        if not name:
            raise
        # In a profile's table, SUMGATE_SHAPE is spelt `shape`.
        problem = re.sub(r"^SUMGATE_(\w+):", lambda found: f"{found[1].lower()}:", str(error))
        raise SettingsError(f"profile {name!r}: {problem}") from None


def _language(settings: Settings) -> str | None:
    try:
        return tags.resolve(settings.language) if settings.language else None
    except InvalidChunk as error:
        problem = str(error).removeprefix("language: ")
        raise SettingsError(f"SUMGATE_LANGUAGE: {settings.language!r} {problem}") from None


def _load_profile(name: str | None, settings: Settings) -> Profile:
    language = _language(settings)
    checks = timed(load_checks(settings.checks), settings)
    rulebook = Rulebook(
        settings, load_shape(settings.shape), checks, load_phrases(settings.phrases)
    )
    return Profile(name, settings, rulebook, language)


def timed(checks: Mapping[str, UserCheck], settings: Settings) -> dict[str, UserCheck]:
    """Together they stay well inside the time after which a judge's process is killed."""
    seconds = settings.judge_timeout_seconds / 2 / (len(checks) or 1)
    return {rule: _timed(check, seconds) for rule, check in checks.items()}


def _timed(check: UserCheck, seconds: float) -> UserCheck:
    def problems(candidate: Candidate) -> list[Problem]:
        # A generator does its work only while it is read.
        found = check(candidate)
        return list(islice([] if found is None else found, MOST_FOUND))

    return wraps(check)(lambda candidate: plugins.within(seconds, problems, candidate))


def load_checks(checks: Iterable[str | UserCheck]) -> dict[str, UserCheck]:
    """Each under its rule's name, which is the function's."""
    loaded: dict[str, UserCheck] = {}
    for given in checks:
        check = plugins.find("SUMGATE_CHECKS", given) if isinstance(given, str) else given
        name = getattr(check, "__name__", "")
        if not name.isidentifier():
            name = given.rpartition(":")[2] if isinstance(given, str) else ""
        if problem := _why_no_check(check, name, loaded):
            label = given if isinstance(given, str) else name or "a check"
            raise SettingsError(f"SUMGATE_CHECKS: {label} {problem}")
        loaded[name] = check
    return loaded


def _why_no_check(check: Any, name: str, others: Collection[str]) -> str | None:
    if not callable(check):
        return "is no function; name one as package.module:function"
    if inspect.iscoroutinefunction(check) or inspect.isasyncgenfunction(check):
        return "is async; a check is a plain function"
    try:
        inspect.signature(check).bind("a candidate")
    except (TypeError, ValueError):
        return "must take one argument, the candidate"
    if not name:
        return "has no name to call its rule by; define it with `def`"
    return "has the name of another rule; rename it" if name in RULES or name in others else None


def load_phrases(paths: Sequence[str]) -> Phrasebook:
    """The built-in phrases, and those of these files."""
    files = []
    for path in paths:
        try:
            files.append((path, Path(path).expanduser().read_bytes()))
        except OSError as error:
            raise SettingsError(f"SUMGATE_PHRASES: cannot read {path}: {error.strerror}") from None
    return _phrasebook(tuple(files)) if files else built_in()


@lru_cache(maxsize=16)
def _phrasebook(files: tuple[tuple[str, bytes], ...]) -> Phrasebook:
    parsed = list(built_in().files)
    for path, data in files:
        try:
            parsed.append(parse_phrases(data.decode("utf-8-sig")))
        except ValueError as error:
            raise SettingsError(f"SUMGATE_PHRASES: {path}: {error}") from None
    return Phrasebook(parsed)


def load_shape(given: ShapeName) -> Shape:
    if isinstance(given, dict):
        return _schema_shape("the schema", json.dumps(given))
    if isinstance(given, type):
        return _schema_shape(given.__name__, given)
    name = fspath(given)
    if name in SHAPES:
        return SHAPES[name]
    if name.lower().endswith(".json"):
        try:
            return _schema_shape(name, Path(name).expanduser().read_bytes())
        except OSError as error:
            raise SettingsError(f"SUMGATE_SHAPE: cannot read {name}: {error.strerror}") from None
    if ":" not in name:
        raise SettingsError(
            f"SUMGATE_SHAPE: {name!r} is not {', '.join(SHAPES)}, a path ending in .json,"
            " or package.module:Model"
        )
    model = plugins.find("SUMGATE_SHAPE", name)
    return _schema_shape(name, model if isinstance(model, type) else type(model))


@lru_cache(maxsize=64)
def _schema_shape(name: str, source: str | bytes | type) -> Shape:
    """`source` is a schema's JSON, or a pydantic model."""
    # Imported late: the validator takes 0.1 s to load, and the built-in shapes do not need it.
    from sumgate.shapes.schema_shape import SchemaShape

    if isinstance(source, type) and not issubclass(source, BaseModel):
        raise SettingsError(f"SUMGATE_SHAPE: {name} is not a subclass of pydantic's BaseModel")
    try:
        if isinstance(source, type):
            return SchemaShape(source.model_json_schema(), source)
        return SchemaShape(json.loads(source))
    except (ValueError, TypeError, RuntimeError, NameError) as error:
        problem = str(error).partition("\n")[0]
        if isinstance(error, json.JSONDecodeError | UnicodeError):
            problem = f"not JSON in UTF-8: {problem}"
        elif isinstance(error, PydanticInvalidForJsonSchema):
            problem = f"at {_field_without_schema(source)}: {problem}"
        raise SettingsError(f"SUMGATE_SHAPE: {name}: {problem}") from None


def _field_without_schema(model: Any) -> str:
    """pydantic names the type that JSON cannot hold, but not the field that has it."""
    for name, field in model.model_fields.items():
        try:
            TypeAdapter(field.annotation).json_schema()
        except PydanticUserError:
            return str(name)
    return "#"
