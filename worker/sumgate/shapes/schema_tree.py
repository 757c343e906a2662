"""A user's JSON Schema: whether it can be used, what it says of each part of an answer, and where
an answer breaks it. jsonschema-rs does all validating; this finds the subschemas for a place.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import Any, NamedTuple
from urllib.parse import unquote

import jsonschema_rs
from jsonschema_rs import ValidationErrorKind as Kind

from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.json_answers import Doubled
from sumgate.shapes.values import DEFAULT, Role, below, children
from sumgate.text.measuring import excerpt

Schema = dict[str, Any]

NO_PROSE = frozenset({"enum", "const", "format", "pattern"})
# The keywords whose values are subschemas: by name, in a list, or alone.
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_UNNAMED = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties"),
    *("items", "prefixItems", "additionalItems", "contains"),
)
JOINING = frozenset({"$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas"})
# The validator lists the errors of every alternative at every level, which in a tree of unions
# multiply without bound. It is asked for them only up to this many levels.
_MOST_FORKED_LEVELS = 4
_MOST_ADVICE_CHARS = 300
_EXTRA = "extra"


class UnusableSchema(ValueError):
    def __init__(self, pointer: str, problem: str) -> None:
        super().__init__(f"at {pointer}: {problem}")


class Node(NamedTuple):
    """A part of an answer, and what the schema says of it."""

    path: str
    value: Any
    schemas: list[Schema]
    mark: str | None  # the `x-sumgate` on it or around it; or DEFAULT; or _EXTRA
    role: str | None  # of a string: its mark, or else what its keywords imply
    listed: bool  # it stands in a list, at any depth


class SchemaTree:
    """Raises `UnusableSchema`."""

    def __init__(self, root: Schema, *, formats: bool) -> None:
        if not isinstance(root, dict):
            raise UnusableSchema("#", "a schema is a JSON object")
        self.root = root
        found = dict(_subschemas(root, "#"))
        self._pointers = {id(schema): pointer for pointer, schema in found.items()}
        self._targets = found | {f"#{s['$anchor']}": s for s in found.values() if "$anchor" in s}
        for schema in found.values():
            self._check(schema)
        options: dict[str, Any] = {"offline": True, "validate_formats": formats}
        try:
            jsonschema_rs.validator_for(root, **options)
        except jsonschema_rs.ValidationError as error:
            place = "/".join(["#", *map(str, error.instance_path)])
            raise UnusableSchema(place, error.message) from None
        # The mask keeps the answer's text out of the validator's messages.
        self._validators = jsonschema_rs.validator_map_for(root, mask="it", **options)
        self._forks = any(map(_forks, found.values()))

    def pointer(self, schema: Any) -> str:
        return self._pointers.get(id(schema), "")

    def target(self, schema: Schema) -> Schema:
        return self._targets[unquote(schema["$ref"])]

    def meets(self, schema: Any, *value: Any) -> bool:
        validator = self._validators.get(self.pointer(schema))
        return bool(value and validator and validator.is_valid(value[0]))

    def applying(self, schemas: list[Any], *value: Any, certain: bool = False) -> list[Schema]:
        """These schemas and all that they bring in through `$ref`, `allOf` and the like.

        Of alternatives, those that the value meets. With no value given, or none met, all of them.
        If only the `certain` are wanted, none.
        """
        found: dict[int, Schema] = {}
        for schema in (pending := list(schemas)):
            if not isinstance(schema, dict) or id(schema) in found:
                continue
            found[id(schema)] = schema
            if JOINING.isdisjoint(schema):
                continue
            pending += [self.target(schema)] if "$ref" in schema else []
            pending += schema.get("allOf", [])
            if certain:
                continue
            pending += schema.get("dependentSchemas", {}).values()
            for choices in (schema.get("anyOf", []), schema.get("oneOf", [])):
                pending += [each for each in choices if self.meets(each, *value)] or choices
            if "if" in schema:
                branch = "then" if self.meets(schema["if"], *value) else "else"
                pending += map(schema.get, [branch] if value else ["then", "else"])
        return list(found.values())

    def nodes(self, value: Any, *, defaults: bool = False) -> dict[str, Node]:
        """By path, in order. With `defaults`, a part that equals its default is marked so."""
        found: dict[str, Node] = {}

        def visit(path: str, value: Any, start: list[Any], mark: str | None, listed: bool) -> None:
            schemas, implied = self.applying(start, value), Role.PROSE
            for schema in reversed(schemas):
                mark = schema.get("x-sumgate", mark)
                implied = implied if NO_PROSE.isdisjoint(schema) else Role.SKIP
            if defaults and any(schema.get("default", ...) == value for schema in schemas):
                mark = DEFAULT
            role = mark or implied if isinstance(value, str) else None
            found[path] = Node(path, value, schemas, mark, role, listed)
            for key, inner in children(value):
                at, own = below(path, key), for_child(schemas, key)
                if own is None:
                    found[at] = Node(at, inner, [], _EXTRA, None, listed)
                else:
                    visit(at, inner, own, mark, listed or isinstance(key, int))

        visit("", value, [self.root], None, False)
        return found

    def faults(self, value: Any) -> Iterator[Finding]:
        """In words that let a model mend them."""
        if not self.meets(self.root, value):
            yield from self._refused("", value, [self.root])
        for path, part, _, mark, _, _ in self.nodes(value).values():
            if mark == _EXTRA:
                yield _extra_key(path)
            # A parser lets these through, but they could not be published as they were written.
            elif isinstance(part, Doubled):
                [(key, _)] = Counter(key for key, _ in part.pairs).most_common(1)
                yield fault("doubled_key", below(path, key), "it stands twice")
            elif isinstance(part, float) and not math.isfinite(part):
                yield fault("invalid_value", path, "the number is too large")

    def _refused(self, path: str, value: Any, start: list[Schema]) -> Iterator[Finding]:
        if not self._forks or _levels(value) <= _MOST_FORKED_LEVELS:
            errors = (self._validators[self.pointer(it)].iter_errors(value) for it in start)
            for error in min(map(list, errors), key=len):
                yield from _explained(error, path)
            return
        schemas = self.applying(start, value)
        for key, inner in children(value):
            own = [schema for schema in for_child(schemas, key) or () if isinstance(schema, dict)]
            if own and not any(self.meets(schema, inner) for schema in own):
                yield from self._refused(below(path, key), inner, own)
                return
        yield fault("invalid_value", path, "it has none of the forms that are allowed")

    def _check(self, schema: Schema) -> None:
        pointer, reference = self.pointer(schema), schema.get("$ref")
        if isinstance(reference, str) and unquote(reference) not in self._targets:
            local = reference.startswith("#")
            problem = "points at nothing" if local else "is not in this file; nothing is fetched"
            raise UnusableSchema(pointer, f"$ref {reference!r} {problem}")
        if "$dynamicRef" in schema or "$recursiveRef" in schema:
            raise UnusableSchema(pointer, "only $ref can refer to another schema")
        if schema.get("x-sumgate", Role.PROSE) not in list(Role):
            raise UnusableSchema(pointer, f"x-sumgate must be one of {', '.join(Role)}")


def types_of(schemas: list[Schema]) -> list[str]:
    named = (schema.get("type", []) for schema in schemas)
    types = [name for each in named for name in ([each] if isinstance(each, str) else each)]
    implied = {"properties": "object", "items": "array"}
    types += (name for keyword, name in implied.items() if any(keyword in s for s in schemas))
    return list(dict.fromkeys(types))


def named_keys(schemas: list[Schema]) -> list[str]:
    return list(dict.fromkeys(key for schema in schemas for key in schema.get("properties", {})))


def requires(schemas: list[Schema], key: str | int) -> bool:
    return any(key in schema.get("required", []) for schema in schemas)


def for_child(schemas: list[Schema], key: str | int) -> list[Any] | None:
    """The schemas for a list's item or an object's key. None if it must not be there."""
    if isinstance(key, int):
        return [_for_item(schema, key) for schema in schemas]
    found = []
    for schema in schemas:
        if key in schema.get("properties", ()):
            found.append(schema["properties"][key])
        if patterns := schema.get("patternProperties"):
            found += (it for pattern, it in patterns.items() if _matcher(pattern).is_valid(key))
    return found or for_other_keys(schemas)


def for_other_keys(schemas: list[Schema]) -> list[Any] | None:
    """Unlike JSON Schema, an object that names its keys has no others unless it says so."""
    rests = [s.get("additionalProperties", s.get("unevaluatedProperties")) for s in schemas]
    allowed = [rest for rest in rests if rest not in (None, False)]
    names_keys = any("properties" in s or "patternProperties" in s for s in schemas)
    return allowed if allowed or not (names_keys or False in rests) else None


def fixed_items(schema: Schema) -> list[Any]:
    """A tuple's. Older drafts list them under `items`."""
    fixed = schema.get("prefixItems", schema.get("items"))
    return fixed if isinstance(fixed, list) else []


def fault(rule: str, path: str, problem: str) -> Finding:
    path = excerpt(path)
    advice = f"Mend {path or 'the object'}: {problem[:_MOST_ADVICE_CHARS].rstrip('.')}."
    return Finding(reason=Reason.WRONG_KEYS, rule=rule, field=path or None, advice=advice)


def _extra_key(path: str) -> Finding:
    return fault("extra_key", path, "it is no key of the schema")


def _explained(error: jsonschema_rs.ValidationError, around: str) -> Iterator[Finding]:
    at, kind = error.instance_path, error.kind
    path = reduce(below, at, around)
    if isinstance(kind, Kind.AnyOf | Kind.OneOfNotValid):
        # Of "an item or null", what is wrong with the item says more than "it is neither".
        def distance(errors: list[jsonschema_rs.ValidationError]) -> tuple[bool, int]:
            is_other_type = any(it.kind.name == "type" and it.instance_path == at for it in errors)
            return is_other_type, len(errors)

        for inner in min(kind.context, key=distance):
            yield from _explained(inner, around)
    elif isinstance(kind, Kind.Required):
        yield fault("missing_key", below(path, kind.property), "it is missing")
    elif isinstance(kind, Kind.AdditionalProperties | Kind.UnevaluatedProperties):
        yield from (_extra_key(below(path, key)) for key in kind.unexpected)
    else:
        yield fault("wrong_type" if kind.name == "type" else "invalid_value", path, error.message)


def _subschemas(schema: Any, pointer: str) -> Iterator[tuple[str, Schema]]:
    """The schema and all that stand in it, each with its JSON pointer."""
    if not isinstance(schema, dict):
        return
    yield pointer, schema
    for keyword in (*_NAMED, *_UNNAMED):
        inner = schema.get(keyword)
        if keyword in _NAMED or isinstance(inner, list):
            for key, each in children(inner):
                escaped = str(key).replace("~", "~0").replace("/", "~1")
                yield from _subschemas(each, f"{pointer}/{keyword}/{escaped}")
        else:
            yield from _subschemas(inner, f"{pointer}/{keyword}")


def _forks(schema: Schema) -> bool:
    """Whether it has a choice among several objects or lists."""
    choices = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    nested = {"$ref", "properties", "items", "additionalProperties", "allOf"}
    return sum(isinstance(each, dict) and not nested.isdisjoint(each) for each in choices) > 1


def _levels(value: Any) -> int:
    return max((1 + _levels(inner) for _, inner in children(value)), default=0)


def _for_item(schema: Schema, index: int) -> Any:
    fixed, rest = fixed_items(schema), schema.get("items")
    rest = schema.get("additionalItems") if isinstance(rest, list) else rest
    return fixed[index] if index < len(fixed) else rest


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> jsonschema_rs.Validator:
    """Unlike Python's `re`, it knows the schema's dialect, and does not backtrack for ever."""
    return jsonschema_rs.validator_for({"pattern": pattern})
