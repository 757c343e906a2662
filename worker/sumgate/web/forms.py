"""A form for a summary of any shape. static/page.js reads the filled one back as JSON."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from sumgate.shapes import schema_tree as schemas
from sumgate.shapes.schema_tree import Schema, SchemaTree
from sumgate.shapes.values import below

_ABSENT: Any = object()
_TYPES = {dict: "object", list: "array", bool: "boolean", int: "number", float: "number"}
_KINDS = {"object": "object", "array": "list", "number": "number", "integer": "number"}
# A schema may refer to itself, so blank parts within blank parts must end somewhere.
_BLANK_LEVELS = 3


@dataclass
class FormPart:
    """An `optional` is an object that may be missing: a list of at most one."""

    kind: str
    key: str | int
    path: str
    value: Any
    # The JSON that it stands for when it is left blank. With none, it is left out.
    blank: str
    hint: str
    choices: list[Any] = field(default_factory=list)
    parts: list["FormPart"] = field(default_factory=list)
    # What "Add" adds.
    spare: "FormPart | None" = None


def form_of(summary: Any, tree: SchemaTree | None) -> FormPart:
    """With no schema it goes by the value alone, which suits the built-in shapes."""
    known = tree or SchemaTree({}, formats=False)

    def part(around: list[Schema], key: str | int, path: str, value: Any, level: int) -> FormPart:
        """`level` counts the blank parts around it."""
        start = (schemas.for_child(around, key) or []) if path else [known.root]
        every, missing = known.applying(start), value is None or value is _ABSENT
        own = every if missing else known.applying(start, value)
        types = schemas.types_of(every) if missing else [_TYPES.get(type(value), "string")]
        kind = _kind([it for it in types if it != "null"], every, "" if missing else value)
        blank = _blank(kind, value, every, not path or schemas.requires(around, key))
        hint = next((it["description"] for it in every if "description" in it), "")
        made = FormPart(kind, key, path, None if missing else value, blank, hint)
        inner, level = {} if missing else value, level + missing
        if kind == "object" and level <= _BLANK_LEVELS:
            for name in dict.fromkeys([*schemas.named_keys(own), *inner]):
                made.parts.append(
                    part(own, name, below(path, name), inner.get(name, _ABSENT), level)
                )
            if missing and isinstance(key, str) and blank != "{}":
                return FormPart("optional", key, path, None, blank, hint, spare=made)
        elif kind == "list":
            made.parts = [part(own, n, below(path, n), it, level) for n, it in enumerate(inner)]
            made.spare = (
                part(own, len(inner), "*", _ABSENT, level) if level < _BLANK_LEVELS else None
            )
        elif choices := _choices(types, every):
            choices += [] if missing else [value]
            made.kind, made.choices = (
                "choice",
                list({json.dumps(it): it for it in choices}.values()),
            )
        return made

    return part([], "", "", summary, 0)


def _kind(types: list[str], every: list[Schema], value: Any) -> str:
    is_date = any(schema.get("format") == "date" for schema in every)
    if is_date and isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d|", value):
        return "date"
    return _KINDS.get(types[0], "text") if types else "text"


def _blank(kind: str, value: Any, every: list[Schema], required: bool) -> str:
    """What was blank stays as it was. What is emptied becomes what the schema allows."""
    if value in (None, "", [], {}):
        return json.dumps(value)
    if value is _ABSENT and not required:
        return ""
    if kind == "list" and value is not _ABSENT:
        return "[]"
    if "null" in schemas.types_of(every) or any(None in it.get("enum", []) for it in every):
        return "null"
    return {"list": "[]", "object": "{}"}.get(kind, '""') if required else ""


def _choices(types: list[str], every: list[Schema]) -> list[Any]:
    found = [it for s in every for it in s.get("enum", [s["const"]] if "const" in s else [])]
    return [it for it in found if it is not None] + ([True, False] if "boolean" in types else [])
