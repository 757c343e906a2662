"""From settings to the rulebook that they name: a shape, checks and phrases."""

import inspect
import json
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from os import fspath
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PydanticInvalidForJsonSchema, PydanticUserError, TypeAdapter

from sumgate import plugins
from sumgate.decoding import decode
from sumgate.errors import SettingsError
from sumgate.rules.phrasebook import Phrasebook, built_in, parse_phrases
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.settings import RuleSettings
from sumgate.rules.table import RULES
from sumgate.rules.user_checks import UserCheck
from sumgate.shapes.shape import Shape, ShapeName, shape_named, shape_names


def load_rulebook(
    settings: RuleSettings, shape: ShapeName | None = None, checks: Iterable[UserCheck | str] = ()
) -> Rulebook:
    """`shape` takes the place of the settings' own, and `checks` add to theirs."""
    return Rulebook(
        settings,
        load_shape(settings.shape if shape is None else shape),
        load_checks([*settings.checks, *checks]),
        load_phrases(settings.phrases),
    )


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
            parsed.append(parse_phrases(decode(data)))
        except ValueError as error:
            raise SettingsError(f"SUMGATE_PHRASES: {path}: {error}") from None
    return Phrasebook(parsed)


def load_shape(given: ShapeName) -> Shape:
    if isinstance(given, dict):
        return _schema_shape("the schema", json.dumps(given).encode())
    if isinstance(given, type):
        return _schema_shape(given.__name__, given)
    name = fspath(given)
    if shape := shape_named(name):
        return shape
    if name.lower().endswith(".json"):
        try:
            return _schema_shape(name, Path(name).expanduser().read_bytes())
        except OSError as error:
            raise SettingsError(f"SUMGATE_SHAPE: cannot read {name}: {error.strerror}") from None
    if ":" not in name:
        raise SettingsError(
            f"SUMGATE_SHAPE: {name!r} is not {', '.join(shape_names())}, a path ending in .json,"
            " or package.module:Model"
        )
    model = plugins.find("SUMGATE_SHAPE", name)
    return _schema_shape(name, model if isinstance(model, type) else type(model))


@lru_cache(maxsize=64)
def _schema_shape(name: str, source: bytes | type) -> Shape:
    """`source` is a schema's JSON, or a pydantic model."""
    # Imported late: the validator takes 0.1 s to load, and the built-in shapes do not need it.
    from sumgate.shapes.model_shape import ModelShape
    from sumgate.shapes.schema_shape import SchemaShape

    if isinstance(source, type) and not issubclass(source, BaseModel):
        raise SettingsError(f"SUMGATE_SHAPE: {name} is not a subclass of pydantic's BaseModel")
    try:
        if isinstance(source, type):
            return ModelShape(source)
        return SchemaShape(json.loads(decode(source)))
    except (ValueError, TypeError, RuntimeError, NameError) as error:
        problem = str(error).partition("\n")[0]
        if isinstance(error, json.JSONDecodeError):
            problem = f"not JSON: {problem}"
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
