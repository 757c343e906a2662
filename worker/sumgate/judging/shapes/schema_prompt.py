"""A user's schema as a model gets it: in words for the prompt, and for guided generation."""

import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from sumgate.judging.shapes.schema_tree import (
    Schema,
    SchemaTree,
    for_item,
    for_key,
    for_other_keys,
    subschemas,
)
from sumgate.judging.shapes.values import Role, below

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


def places(
    tree: SchemaTree, start: list[Any], path: str = "", required: bool = True, *above: int
) -> Iterator[Place]:
    """`above` are the schemas on the way here, so that one that refers to itself ends."""
    schemas = tree.applying(start)
    place = Place(path, schemas, required)
    yield place
    if any(id(schema) in above for schema in schemas):
        return
    above += tuple(map(id, schemas))
    for key in dict.fromkeys(key for schema in schemas for key in schema.get("properties", {})):
        needed = any(key in schema.get("required", []) for schema in schemas)
        yield from places(tree, for_key(schemas, key) or [], below(path, key), needed, *above)
    if "array" in place.types:
        yield from places(tree, for_item(schemas, 0), below(path, "*"), True, *above)
    elif "object" in place.types:
        patterned = [inner for s in schemas for inner in s.get("patternProperties", {}).values()]
        if (others := patterned or for_other_keys(schemas)) is not None:
            yield from places(tree, others, below(path, "*"), True, *above)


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
