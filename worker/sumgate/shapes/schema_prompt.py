"""A user's schema as a model gets it: in words for the prompt, and for guided generation."""

import json
from copy import deepcopy
from typing import Any, NamedTuple

from sumgate.shapes.schema_tree import (
    Schema,
    SchemaTree,
    for_item,
    for_key,
    for_other_keys,
    subschemas,
)
from sumgate.shapes.values import Role, below

_LIMITS = {
    "enum": "one of {}",
    "const": "exactly {}",
    "format": "in the format {}",
    "pattern": "matching {}",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "maxLength": "at most {} characters",
    "minimum": "at least {}",
    "maximum": "at most {}",
}
# Schemas that refer to each other have more paths than can be listed. Past this many, a schema
# that has been followed anywhere is not followed again.
_MOST_PLACES = 200
_ROLES = {Role.HEADLINE: "a short heading", Role.VERBATIM: "quoted word for word from the text"}


class Place(NamedTuple):
    """A part that an answer can have. In its path, `*` is any index or key."""

    path: str
    schemas: list[Schema]
    required: bool

    @property
    def types(self) -> list[str]:
        named = (schema.get("type", []) for schema in self.schemas)
        types = [name for each in named for name in ([each] if isinstance(each, str) else each)]
        implied = {"properties": "object", "items": "array"}
        types += (name for key, name in implied.items() if any(key in s for s in self.schemas))
        return list(dict.fromkeys(types))


def places(tree: SchemaTree) -> list[Place]:
    """The root first. A schema that refers to itself is followed once."""
    found: list[Place] = []
    followed: set[int] = set()

    def visit(start: list[Any], path: str, required: bool, above: set[int]) -> None:
        schemas = tree.applying(start)
        found.append(place := Place(path, schemas, required))
        own = set(map(id, schemas))
        if own & (followed if len(found) > _MOST_PLACES else above):
            return
        followed.update(own)
        above = above | own
        for key in dict.fromkeys(key for each in schemas for key in each.get("properties", {})):
            needed = any(key in schema.get("required", []) for schema in schemas)
            visit(for_key(schemas, key) or [], below(path, key), needed, above)
        if "array" in place.types:
            visit(for_item(schemas, 0), below(path, "*"), True, above)
        elif "object" in place.types:
            patterned = [it for s in schemas for it in s.get("patternProperties", {}).values()]
            if (others := patterned or for_other_keys(schemas)) is not None:
                visit(others, below(path, "*"), True, above)

    visit([tree.root], "", True, set())
    return found


def described(place: Place) -> str:
    """Such as `- items.*.due (string or null, in the format "date"): When it is due.`"""
    facts = [" or ".join(place.types), "" if place.required else "optional"]
    constants = [schema["const"] for schema in place.schemas if "const" in schema]
    for schema in place.schemas:
        facts.append(_ROLES.get(schema.get("x-sumgate", ""), ""))
        if "const" in schema and len(constants) > 1:
            # Each member of a union has its own.
            schema = {"enum": constants}
        for keyword, words in _LIMITS.items():
            if keyword in schema:
                facts.append(words.format(json.dumps(schema[keyword], ensure_ascii=False)))
    said = " ".join(dict.fromkeys(s["description"] for s in place.schemas if "description" in s))
    if not place.path:
        return said
    line = f"- {place.path} ({', '.join(dict.fromkeys(filter(None, facts))) or 'any value'})"
    return f"{line}: {said}" if said else line


def guided(tree: SchemaTree) -> Schema:
    """The schema as near to providers' strict mode as it gets without allowing a wrong answer."""
    copy = deepcopy(tree.root)
    copy.pop("$schema", None)
    # Objects that are put together from several schemas would lose keys if one were closed.
    composed = any("allOf" in schema or "if" in schema for _, schema in subschemas(copy))
    for (_, original), (_, schema) in zip(
        subschemas(tree.root), list(subschemas(copy)), strict=True
    ):
        for keyword in ("x-sumgate", "default", *(["description", "title"] * ("$ref" in schema))):
            schema.pop(keyword, None)
        if "properties" in schema and not (composed or schema.keys() & {"anyOf", "oneOf", "$ref"}):
            schema.setdefault("additionalProperties", False)
            # A key that may be null or empty can be required without making a model invent.
            schema["required"] = [
                key
                for key, inner in original["properties"].items()
                if key in original.get("required", [])
                or tree.meets(inner, None)
                or tree.meets(inner, [])
            ]
    return copy
