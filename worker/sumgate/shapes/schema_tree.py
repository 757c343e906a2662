"""A user's JSON Schema: whether it can be used, and what it says of each part of an answer.

jsonschema-rs does all validating. This only finds the subschemas that apply to a place.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from sumgate.shapes.values import Role, children

Schema = dict[str, Any]

# The keywords whose values are subschemas: by name, in a list, or alone.
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_UNNAMED = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties"),
    *("items", "prefixItems", "additionalItems", "contains"),
)
# The validator lists the errors of every alternative at every level, which in a tree of unions
# multiply without bound. It is asked for them only up to this many levels.
_MOST_FORKED_LEVELS = 4

Keys = tuple[str | int, ...]


class UnusableSchema(ValueError):
    def __init__(self, pointer: str, problem: str) -> None:
        super().__init__(f"at {pointer}: {problem}")


def subschemas(schema: Any, pointer: str = "#") -> Iterator[tuple[str, Schema]]:
    """The schema and all that stand in it, each with its JSON pointer."""
    if not isinstance(schema, dict):
        return
    yield pointer, schema
    for keyword in (*_NAMED, *_UNNAMED):
        inner = schema.get(keyword)
        if isinstance(inner, list) or (isinstance(inner, dict) and keyword in _NAMED):
            for key, each in enumerate(inner) if isinstance(inner, list) else inner.items():
                escaped = str(key).replace("~", "~0").replace("/", "~1")
                yield from subschemas(each, f"{pointer}/{keyword}/{escaped}")
        else:
            yield from subschemas(inner, f"{pointer}/{keyword}")


class SchemaTree:
    """Raises `UnusableSchema`."""

    def __init__(self, root: Schema, *, formats: bool) -> None:
        if not isinstance(root, dict):
            raise UnusableSchema("#", "a schema is a JSON object")
        self.root = root
        found = dict(subschemas(root))
        self._pointers = {id(schema): pointer for pointer, schema in found.items()}
        self._targets = found | {f"#{s['$anchor']}": s for s in found.values() if "$anchor" in s}
        for pointer, schema in found.items():
            self._check(pointer, schema)
        options: dict[str, Any] = {"offline": True, "validate_formats": formats}
        try:
            jsonschema_rs.validator_for(root, **options)
        except jsonschema_rs.ValidationError as error:
            place = "/".join(["#", *map(str, error.instance_path)])
            raise UnusableSchema(place, error.message) from None
        # The mask keeps the answer's text out of the validator's messages.
        self._validator = jsonschema_rs.validator_for(root, mask="it", **options)
        self._validators = jsonschema_rs.validator_map_for(root, mask="it", **options)
        self._forks = any(map(_forks, found.values()))

    def errors(self, value: Any) -> Iterator[tuple[Keys, jsonschema_rs.ValidationError | None]]:
        """Each with the place that its own path starts at. None, where no detail can be had."""
        if self._validator.is_valid(value):
            return
        if not (self._forks and _levels(value) > _MOST_FORKED_LEVELS):
            yield from (((), error) for error in self._validator.iter_errors(value))
            return
        keys, part, schemas = self._innermost_invalid((), value, [self.root])
        if _levels(part) > _MOST_FORKED_LEVELS:
            yield keys, None
            return
        validators = (self._validators[self._pointers[id(schema)]] for schema in schemas)
        fewest = min((list(validator.iter_errors(part)) for validator in validators), key=len)
        yield from ((keys, error) for error in fewest)

    def _innermost_invalid(
        self, keys: Keys, value: Any, start: list[Schema]
    ) -> tuple[Keys, Any, list[Schema]]:
        schemas = self.applying(start, value)
        for key, inner in children(value):
            own = for_item(schemas, key) if isinstance(key, int) else for_key(schemas, key)
            own = [schema for schema in own or () if isinstance(schema, dict)]
            if own and not any(self.meets(schema, inner) for schema in own):
                return self._innermost_invalid((*keys, key), inner, own)
        return keys, value, start

    def applying(self, schemas: list[Any], *value: Any) -> list[Schema]:
        """These schemas and all that they bring in through `$ref`, `allOf` and the like.

        Of alternatives, those that the value meets. With no value given, or none met, all of them.
        """
        found: dict[int, Schema] = {}
        pending = list(schemas)
        while pending:
            schema = pending.pop(0)
            if not isinstance(schema, dict) or id(schema) in found:
                continue
            found[id(schema)] = schema
            if "$ref" in schema:
                pending.append(self._targets[unquote(schema["$ref"])])
            pending += schema.get("allOf", [])
            pending += schema.get("dependentSchemas", {}).values()
            for choices in (schema.get("anyOf", []), schema.get("oneOf", [])):
                pending += [each for each in choices if self.meets(each, *value)] or choices
            if "if" in schema:
                branches = ["then" if self.meets(schema["if"], *value) else "else"]
                pending += map(schema.get, branches if value else ["then", "else"])
        return list(found.values())

    def meets(self, schema: Any, *value: Any) -> bool:
        validator = self._validators.get(self._pointers.get(id(schema), ""))
        return bool(value and validator and validator.is_valid(value[0]))

    def check_required(self, schemas: list[Schema]) -> None:
        """No answer could pass if a key that it must have were refused as an extra one."""
        for schema in schemas:
            for key in schema.get("required", []):
                if "properties" in schema and for_key(schemas, key) is None:
                    place = f"{self._pointers[id(schema)]}/required"
                    raise UnusableSchema(place, f"{key!r} is not among the properties")

    def _check(self, pointer: str, schema: Schema) -> None:
        reference = schema.get("$ref")
        if isinstance(reference, str) and unquote(reference) not in self._targets:
            local = reference.startswith("#")
            problem = "points at nothing" if local else "is not in this file; nothing is fetched"
            raise UnusableSchema(pointer, f"$ref {reference!r} {problem}")
        if "$dynamicRef" in schema or "$recursiveRef" in schema:
            raise UnusableSchema(pointer, "only $ref can refer to another schema")
        if schema.get("x-sumgate", Role.PROSE) not in list(Role):
            raise UnusableSchema(pointer, f"x-sumgate must be one of {', '.join(Role)}")


def _forks(schema: Schema) -> bool:
    """Whether it has a choice among several objects or lists."""
    unions = (schema.get(keyword) for keyword in ("anyOf", "oneOf"))
    choices = (each for union in unions if isinstance(union, list) for each in union)
    nested = {"$ref", "properties", "items", "additionalProperties", "allOf"}
    return sum(isinstance(each, dict) and not nested.isdisjoint(each) for each in choices) > 1


def _levels(value: Any) -> int:
    return max((1 + _levels(inner) for _, inner in children(value)), default=0)


def for_key(schemas: list[Schema], key: str) -> list[Any] | None:
    """The schemas for an object's key. None if the object must not have it."""
    found = [s["properties"][key] for s in schemas if key in s.get("properties", {})]
    for schema in schemas:
        patterns = schema.get("patternProperties", {})
        found += (inner for pattern, inner in patterns.items() if _matcher(pattern).is_valid(key))
    return found or for_other_keys(schemas)


def for_other_keys(schemas: list[Schema]) -> list[Any] | None:
    """Unlike JSON Schema, an object that names its keys has no others unless it says so."""
    rests = [s.get("additionalProperties", s.get("unevaluatedProperties")) for s in schemas]
    allowed = [rest for rest in rests if rest not in (None, False)]
    names_keys = any("properties" in s or "patternProperties" in s for s in schemas)
    return allowed if allowed or not (names_keys or False in rests) else None


def for_item(schemas: list[Schema], index: int) -> list[Any]:
    found = []
    for schema in schemas:
        fixed, rest = fixed_items(schema), schema.get("items")
        rest = schema.get("additionalItems") if isinstance(rest, list) else rest
        found.append(fixed[index] if index < len(fixed) else rest)
    return found


def fixed_items(schema: Schema) -> list[Any]:
    """A tuple's. Older drafts list them under `items`."""
    fixed = schema.get("prefixItems", schema.get("items"))
    return fixed if isinstance(fixed, list) else []


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> jsonschema_rs.Validator:
    """Unlike Python's `re`, it knows the schema's dialect, and does not backtrack for ever."""
    return jsonschema_rs.validator_for({"pattern": pattern})
