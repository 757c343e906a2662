"""A user's schema in the form that providers' strict modes take, and an answer back from it.

They want one plain object at the root, `anyOf` for all alternatives, and every key required. What
that form cannot say is left out, so it may allow more: the judgment holds to the user's own schema.
"""

import json
from collections.abc import Sequence
from copy import deepcopy
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from sumgate.models.lenient import well_formed
from sumgate.shapes.json_answers import Doubled, parse_object
from sumgate.shapes.schema_tree import Schema, SchemaTree, for_item, for_key, subschemas
from sumgate.shapes.values import below, children, keys_of

_UNSAID = (
    *("$defs", "definitions", "$anchor", "$id", "discriminator", "unevaluatedProperties"),
    *("not", "if", "dependentRequired", "dependentSchemas", "dependencies"),
    *("examples", "deprecated", "readOnly", "writeOnly", "$comment"),
)
_JOINING = ("$ref", "allOf", "anyOf", "oneOf", "then", "else")
_NESTING = ("items", "prefixItems", "additionalItems", "additionalProperties", "contains")
_NOTES = {"title", "description"}


def strict(schema: Schema) -> Schema:
    """A copy, which the caller may change."""
    found: Schema = json.loads(_strict(json.dumps(schema)))
    return found


def without_absent(answer: str | None, schema: Schema) -> str | None:
    """An answer to `strict(schema)`, without the nulls that stand for optional keys."""
    value = parse_object(answer.strip()) if answer and "null" in answer else None
    if value is None:
        return answer
    tree = _tree(json.dumps(schema))
    try:
        kept = _kept(value, [tree.root], tree)
    except RecursionError:
        return answer
    return answer if kept == value else well_formed(json.dumps(kept, ensure_ascii=False))


def part_at(schema: Schema, value: Any, path: str) -> Schema:
    """Of a strict schema, that for the part of `value` at `path`. It may refer to `$defs`."""
    tree = _tree(json.dumps(schema))
    found = [tree.root]
    for written in keys_of(path):
        key, inner = next(it for it in children(value) if below("", it[0]) == written)
        schemas = tree.applying(found, value)
        own = for_item(schemas, key) if isinstance(key, int) else for_key(schemas, key)
        found, value = [each for each in own or () if isinstance(each, dict)], inner
    return deepcopy(found[0]) if found else {}


@lru_cache(maxsize=64)
def _tree(schema: str) -> SchemaTree:
    return SchemaTree(json.loads(schema), formats=False)


@lru_cache(maxsize=64)
def _strict(schema: str) -> str:
    # Through JSON, so that a part which is used twice becomes two.
    plain = json.loads(json.dumps(_Rewriter(json.loads(schema)).whole()))
    tree = SchemaTree(plain, formats=False)
    for _, part in list(subschemas(plain)):
        if "properties" not in part:
            continue
        for key, inner in part["properties"].items():
            if key not in part.get("required", []) and not tree.meets(inner, None):
                part["properties"][key] = {"anyOf": [inner, {"type": "null"}]}
        part |= {"type": part.get("type", "object"), "required": list(part["properties"])}
        part.setdefault("additionalProperties", False)
    return json.dumps(plain)


class _Rewriter:
    """Leaves `anyOf` and `$ref` standing alone, and joins all else that is put together."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        found = dict(subschemas(root))
        self._targets = found | {f"#{s['$anchor']}": s for s in found.values() if "$anchor" in s}
        self._names: dict[str, str] = {}

    def whole(self) -> Schema:
        root, defs = self._inside(self._joined(self._root)), dict[str, Any]()
        while pending := [pair for pair in self._names.items() if pair[1] not in defs]:
            defs |= {name: self._part(self._targets[pointer]) for pointer, name in pending}
        return root | ({"$defs": defs} if defs else {})

    def _part(self, schema: Any) -> Any:
        if isinstance(schema, list):
            return [self._part(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        notes = {key: schema[key] for key in schema if key in _NOTES}
        said = schema.keys() - _NOTES - set(_UNSAID)
        if said == {"$ref"}:
            return self._reference(unquote(schema["$ref"]))
        if said == {"allOf"} and len(schema["allOf"]) == 1:
            return self._part(schema["allOf"][0])
        if said & {*_JOINING, "properties"} in ({"anyOf"}, {"oneOf"}):
            shared = {key: schema[key] for key in schema if key in said - {"anyOf", "oneOf"}}
            choices = schema.get("anyOf") or schema["oneOf"]
            typed = [shared | c if isinstance(c, dict) and "$ref" not in c else c for c in choices]
            return notes | {"anyOf": self._part(typed)}
        if said.isdisjoint(_JOINING):
            return self._inside(self._joined(schema))
        # It may be joined from a schema that holds it, so it is written once, under a name.
        pointer = f"#/joined/{json.dumps(schema)}"
        self._targets[pointer] = self._joined(schema)
        return self._reference(pointer)

    def _reference(self, pointer: str) -> Schema:
        name = pointer.removeprefix("#/$defs/")
        name = name if name.isascii() and name.isalnum() else f"part_{len(self._names)}"
        return {"$ref": f"#/$defs/{self._names.setdefault(pointer, name)}"}

    def _inside(self, schema: Schema) -> Schema:
        made = schema | {key: self._part(schema[key]) for key in _NESTING if key in schema}
        for keyword in schema.keys() & {"properties", "patternProperties"}:
            made[keyword] = {key: self._part(inner) for key, inner in schema[keyword].items()}
        values = [made["const"]] if "const" in made else made.get("enum")
        if values and all(isinstance(value, str) for value in values):
            made.setdefault("type", "string")
        return made

    def _joined(self, schema: Any, *above: int) -> Schema:
        """One schema with the keys of all that this one is put together from."""
        if not isinstance(schema, dict) or id(schema) in above:
            return {}
        above += (id(schema),)
        own = {key: value for key, value in schema.items() if key not in (*_JOINING, *_UNSAID)}
        target = [self._targets[unquote(schema["$ref"])]] if "$ref" in schema else []
        parts = [own, *(self._joined(each, *above) for each in target + schema.get("allOf", []))]
        branches = [schema.get("then"), schema.get("else")] if "if" in schema else []
        for choices in filter(None, (schema.get("anyOf"), schema.get("oneOf"), branches)):
            parts.append(_any_of([self._joined(each, *above) for each in choices]))
        return _all_of(parts)


def _all_of(parts: Sequence[Schema]) -> Schema:
    """Where two say the same keyword, the first one's stands."""
    made: Schema = {}
    for part in parts:
        made |= {keyword: value for keyword, value in part.items() if keyword not in made}
    if "properties" in made:
        made["properties"] = _properties(parts, "allOf")
    if "required" in made:
        made["required"] = [*dict.fromkeys(k for part in parts for k in part.get("required", []))]
    return made


def _any_of(choices: Sequence[Schema]) -> Schema:
    """What all of them say, and the keys that any of them has."""
    first, *others = choices
    made = {key: value for key, value in first.items() if all(o.get(key) == value for o in others)}
    if properties := _properties(choices, "anyOf"):
        made["properties"] = properties
    needed = [set(choice.get("required", [])) for choice in choices]
    if always := set.intersection(*needed):
        made["required"] = sorted(always)
    return made


def _properties(parts: Sequence[Schema], joint: str) -> Schema:
    found: dict[str, list[Any]] = {}
    for part in parts:
        for key, inner in part.get("properties", {}).items():
            if inner not in found.setdefault(key, []):
                found[key].append(inner)
    return {key: each[0] if len(each) == 1 else {joint: each} for key, each in found.items()}


def _kept(value: Any, start: list[Any], tree: SchemaTree) -> Any:
    if not isinstance(value, dict | list) or isinstance(value, Doubled):
        return value
    schemas = tree.applying(start, _without_nulls(value))
    if isinstance(value, list):
        return [_kept(item, for_item(schemas, at), tree) for at, item in enumerate(value)]
    # Those of the other alternatives too, whose keys a joined object has.
    named = {key for schema in tree.applying(start) for key in schema.get("properties", {})}
    kept = {}
    for key, inner in value.items():
        own = for_key(schemas, key) or []
        if inner is not None or key not in named or any(tree.meets(each, None) for each in own):
            kept[key] = _kept(inner, own, tree)
    return kept


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value
