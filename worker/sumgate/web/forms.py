"""A form for a summary of any shape, and the summary that a filled one stands for.

A browser sends fields in the order in which they stand. Each is named `kind:blank:key`, and an
object or a list lasts until a field named `end`. So no name holds an index, and the page can add
and remove items by copying and deleting elements.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from sumgate.errors import SumgateError
from sumgate.shapes.schema_tree import Schema, SchemaTree, fixed_items, for_child, types_of
from sumgate.shapes.values import below

_ABSENT: Any = object()
_KINDS = {"object": "object", "array": "list", "number": "number", "integer": "number"}
_KINDS_OF_VALUES = {dict: "object", list: "list", int: "number", float: "number"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d|")
# A schema may refer to itself, so blank parts within blank parts must end somewhere.
_BLANK_LEVELS = 4


@dataclass
class Part:
    """An `optional` is an object that may be missing: a list of at most one."""

    kind: str
    key: str | int
    path: str
    value: Any
    # What it stands for when it is left blank: "keep" that, "null", or "omit".
    blank: str = "keep"
    hint: str = ""
    choices: list[Any] = field(default_factory=list)
    parts: list["Part"] = field(default_factory=list)
    # What "Add" adds, and up to how many.
    spare: "Part | None" = None
    most: int | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.blank}:{quote(str(self.key), '')}"


def form_of(value: Any, tree: SchemaTree | None) -> Part:
    """With no schema it goes by the value alone, which suits the built-in shapes."""
    tree = tree or SchemaTree({}, formats=False)
    return _Builder(tree).part([tree.root], "", "", value, required=True)


class _Builder:
    def __init__(self, tree: SchemaTree) -> None:
        self._tree = tree

    def part(
        self,
        start: list[Any],
        key: str | int,
        path: str,
        value: Any,
        required: bool,
        level: int = 0,
    ) -> Part:
        """`level` counts the blank parts around it."""
        every = self._tree.applying(start)
        types, choices = types_of(every), _choices(every, value)
        nullable = value is None or "null" in types or None in choices
        missing = value is None or value is _ABSENT
        part = Part(_kind(value, types, every), key, path, None if missing else value)
        part.hint = next((it["description"] for it in every if "description" in it), "")
        if value not in ("", []) and (missing or part.kind != "list"):
            omitted = not required and (value is _ABSENT or not nullable)
            part.blank = "omit" if omitted else "null" if nullable else "keep"
        schemas = every if missing else self._tree.applying(start, value)
        if part.kind == "list":
            self._fill_list(part, schemas, level)
        elif part.kind == "object":
            return self._object(part, schemas, level + missing)
        elif choices:
            part.kind, part.choices = "choice", [it for it in choices if it is not None]
        return part

    def _object(self, part: Part, schemas: list[Schema], level: int) -> Part:
        value = part.value or {}
        named = [key for schema in schemas for key in schema.get("properties", {})]
        for key in dict.fromkeys([*named, *value] if level < _BLANK_LEVELS else []):
            required = any(key in schema.get("required", []) for schema in schemas)
            own, inner = for_child(schemas, key) or [], value.get(key, _ABSENT)
            at = below(part.path, key)
            part.parts.append(self.part(own, key, at, inner, required or not named, level))
        blank, part.blank = part.blank, "keep"
        if part.value is not None or blank == "keep" or isinstance(part.key, int):
            return part
        return Part("optional", part.key, part.path, None, blank, part.hint, spare=part, most=1)

    def _fill_list(self, part: Part, schemas: list[Schema], level: int) -> None:
        items = part.value or []
        fixed = max(map(len, map(fixed_items, schemas)), default=0)
        for index in range(max(len(items), fixed if level < _BLANK_LEVELS else 0)):
            item, at = items[index] if index < len(items) else _ABSENT, below(part.path, index)
            own = for_child(schemas, index) or []
            part.parts.append(self.part(own, index, at, item, index < fixed, level + (not items)))
        part.most = min((it["maxItems"] for it in schemas if "maxItems" in it), default=None)
        if not fixed and level < _BLANK_LEVELS - 1:
            part.spare = self.part(for_child(schemas, 0) or [], 0, "*", _ABSENT, False, level + 1)


def _kind(value: Any, types: list[str], schemas: list[Schema]) -> str:
    if value is None or value is _ABSENT:
        kind, value = _KINDS.get(next((it for it in types if it != "null"), ""), "text"), ""
    else:
        kind = _KINDS_OF_VALUES.get(type(value), "text")
    is_date = any(schema.get("format") == "date" for schema in schemas)
    return "date" if is_date and isinstance(value, str) and _DATE.fullmatch(value) else kind


def _choices(schemas: list[Schema], value: Any) -> list[Any]:
    found = [it for s in schemas for it in s.get("enum", [s["const"]] if "const" in s else [])]
    if isinstance(value, bool) or "boolean" in types_of(schemas):
        found += [True, False]
    if found and value is not _ABSENT:
        found.append(value)
    return list({json.dumps(it): it for it in found}.values())


def value_of(fields: Iterable[tuple[str, Any]]) -> Any:
    """Fields of other names, such as the reviewer's, are passed over."""
    # For each part that is open: its name, and the keys and values that it has so far.
    open_parts: list[tuple[str, list[tuple[str, Any]]]] = [("", [])]
    try:
        for name, text in fields:
            if name.startswith(("object:", "list:", "optional:")):
                open_parts.append((name, []))
            elif name == "end":
                _add(*open_parts.pop(), open_parts[-1][1])
            elif ":" in name:
                _add(name, text.replace("\r\n", "\n"), open_parts[-1][1])
        [(_, [(_, value)])] = open_parts
    except (ValueError, IndexError, AttributeError):
        raise SumgateError("the form is damaged; load the page again") from None
    return value


def _add(name: str, content: Any, to: list[tuple[str, Any]]) -> None:
    kind, blank, key = name.split(":")
    is_blank = not (content.strip() if isinstance(content, str) else content)
    if is_blank and blank != "keep":
        to += [(unquote(key), None)] if blank == "null" else []
        return
    if kind == "object":
        content = dict(content)
    elif kind in ("list", "optional"):
        # An object that was added and left blank is no item.
        items = [item for _, item in content if not isinstance(item, dict) or _says_any(item)]
        content = items if kind == "list" else content[0][1]
    elif kind in ("number", "choice") and not is_blank:
        content = json.loads(content) if kind == "choice" else _number(content)
    to.append((unquote(key), content))


def _says_any(item: dict[str, Any]) -> bool:
    return any(value not in (None, "", []) for value in item.values())


def _number(text: str) -> int | float:
    """As a browser writes it, which may be `.5` or `007`."""
    return int(text) if text.removeprefix("-").isdecimal() else float(text)
