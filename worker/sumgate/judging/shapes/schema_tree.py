"""A user's JSON Schema: whether it can be used, and what it says of each part of an answer.

jsonschema-rs does all validating. This only finds the subschemas that apply to a place.
"""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import jsonschema_rs

from sumgate.judging.shapes.values import Role

Schema = dict[str, Any]

# The keywords whose values are subschemas: by name, in a list, or alone.
_NAMED = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_UNNAMED = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("additionalProperties", "unevaluatedProperties"),
    *("items", "prefixItems", "additionalItems", "contains"),
)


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
        self.validator = jsonschema_rs.validator_for(root, mask="it", **options)
        self._validators = jsonschema_rs.validator_map_for(root, **options)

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


def for_key(schemas: list[Schema], key: str) -> list[Any] | None:
    """The schemas for an object's key. None if the object must not have it."""
    found = [s["properties"][key] for s in schemas if key in s.get("properties", {})]
    for schema in schemas:
        patterns = schema.get("patternProperties", {})
        found += (inner for pattern, inner in patterns.items() if _matches(pattern, key))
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


def _matches(pattern: str, key: str) -> bool:
    try:
        return re.search(pattern, key) is not None
    except re.error:
        # A pattern in JavaScript's dialect only. The validator still holds the value to it.
        return True
