"""A user's schema as a model gets it: in words for the prompt, and for guided generation."""

import json
from typing import Any, NamedTuple

from sumgate.shapes.schema_tree import (
    JOINING,
    Schema,
    SchemaTree,
    for_child,
    for_other_keys,
    named_keys,
    requires,
    types_of,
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
_ROLES = {Role.HEADLINE: "a short heading", Role.VERBATIM: "quoted word for word from the text"}
# Schemas that refer to each other have more paths than can be listed. Past this many, a schema
# that has been followed anywhere is not followed again.
_MOST_SLOTS = 200

# The keywords that a strict schema keeps: as they are, and with their subschemas made strict.
_NOTES = {"title", "description"}
_PLAIN = {"type", "minLength", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", *_LIMITS}
_NESTING = {"items", "prefixItems", "additionalProperties"}
_TYPING = {"type", "const", "enum", "properties", "$ref"}


class Slot(NamedTuple):
    """A part that an answer can have. In its path, `*` is any index or key."""

    path: str
    schemas: list[Schema]
    required: bool


def slots(tree: SchemaTree) -> list[Slot]:
    """The root first. A schema that refers to itself is followed once."""
    found: list[Slot] = []
    followed: set[int] = set()

    def visit(start: list[Any], path: str, required: bool, above: set[int]) -> None:
        schemas = tree.applying(start)
        found.append(Slot(path, schemas, required))
        own = set(map(id, schemas))
        if own & (followed if len(found) > _MOST_SLOTS else above):
            return
        followed.update(own)
        above = above | own
        for key in named_keys(schemas):
            visit(for_child(schemas, key) or [], below(path, key), requires(schemas, key), above)
        if "array" in types_of(schemas):
            visit(for_child(schemas, 0) or [], below(path, "*"), True, above)
        elif "object" in types_of(schemas):
            patterned = [it for s in schemas for it in s.get("patternProperties", {}).values()]
            if (others := patterned or for_other_keys(schemas)) is not None:
                visit(others, below(path, "*"), True, above)

    visit([tree.root], "", True, set())
    return found


def described(slot: Slot) -> str:
    """Such as `- items.*.due (string or null, in the format "date"): When it is due.`"""
    facts = [" or ".join(types_of(slot.schemas)), "" if slot.required else "optional"]
    constants = [schema["const"] for schema in slot.schemas if "const" in schema]
    for schema in slot.schemas:
        facts.append(_ROLES.get(schema.get("x-sumgate", ""), ""))
        if "const" in schema and len(constants) > 1:
            schema = {"enum": constants}  # each member of a union has its own
        for keyword, words in _LIMITS.items():
            if keyword in schema:
                facts.append(words.format(json.dumps(schema[keyword], ensure_ascii=False)))
    said = " ".join(dict.fromkeys(s["description"] for s in slot.schemas if "description" in s))
    line = f"- {slot.path} ({', '.join(dict.fromkeys(filter(None, facts))) or 'any value'})"
    return ": ".join(filter(None, [slot.path and line, said]))


class StrictForm:
    """The schema as providers' strict modes take it, in `whole`.

    They want one plain object at the root, `anyOf` for all alternatives, and every key required.
    What that form cannot say is left out, so it may allow more than the judgment does.
    """

    def __init__(self, tree: SchemaTree) -> None:
        self._tree = tree
        self._names: dict[str, str] = {}
        self._defs: dict[str, Schema] = {}
        root = self._joined(tree.root)
        # Through JSON, so that a part which is used twice becomes two.
        self.whole: Schema = json.loads(
            json.dumps(root | ({"$defs": self._defs} if self._defs else {}))
        )

    def _part(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return list(map(self._part, schema)) if isinstance(schema, list) else schema
        if _said(schema) == {"$ref"}:
            return self._reference(self._tree.target(schema))
        # It may be joined from a schema that holds it, so it is written once, under a name.
        is_joined = _said(schema) & JOINING and not _choices(schema)
        return self._reference(schema) if is_joined else self._written(schema)

    def _reference(self, schema: Schema) -> Schema:
        if (pointer := self._tree.pointer(schema)) not in self._names:
            name = pointer.removeprefix("#/$defs/")
            name = name if name.isascii() and name.isalnum() else f"part_{len(self._names)}"
            self._names[pointer] = name
            self._defs[name] = self._written(schema)
        return {"$ref": f"#/$defs/{self._names[pointer]}"}

    def _written(self, schema: Schema) -> Schema:
        if not (choices := _choices(schema)):
            return self._joined(schema)
        return {key: schema[key] for key in schema if key in _NOTES} | {
            "anyOf": self._part(choices)
        }

    def _joined(self, schema: Schema) -> Schema:
        """One schema with what is certain of this one, and the keys of all its alternatives."""
        every, certain = self._tree.applying([schema]), self._tree.applying([schema], certain=True)
        said: Schema = {}
        for each in reversed(certain):
            said |= _in_todays_draft(each)
        made = {key: value for key, value in said.items() if key in _NOTES | _PLAIN}
        made |= {key: self._part(value) for key, value in said.items() if key in _NESTING}
        if patterns := said.get("patternProperties"):
            made["patternProperties"] = {key: self._part(it) for key, it in patterns.items()}
        if any("properties" in each for each in every):
            keys = named_keys(every)
            made["properties"] = {key: self._property(key, every, certain) for key in keys}
            made["required"] = keys
            made.setdefault("additionalProperties", False)
        values = [made["const"]] if "const" in made else made.get("enum", [None])
        if types := ["string"] if all(isinstance(it, str) for it in values) else types_of(every):
            made.setdefault("type", types if len(types) > 1 else types[0])
        return made

    def _property(self, key: str, every: list[Schema], certain: list[Schema]) -> Any:
        # Alternatives can only narrow what is certain of a key.
        own = _definitions(key, certain)[:1] or _definitions(key, every)
        forms = list({json.dumps(form): form for form in self._part(own)}.values())
        # A key that may be null or empty can be required without making a model invent.
        blanks: list[Any] = [None, []] if every == certain else [None]
        may_be_blank = any(self._tree.meets(each, blank) for each in own for blank in blanks)
        if not (may_be_blank or requires(certain, key)):
            forms.append({"type": "null"})
        return forms[0] if len(forms) == 1 else {"anyOf": forms}


def _in_todays_draft(schema: Schema) -> Schema:
    """The strict form names no `$schema`, and older drafts spell tuples and bounds otherwise."""
    made = dict(schema)
    if isinstance(schema.get("items"), list):
        made["prefixItems"] = made.pop("items")
        if "additionalItems" in schema:
            made["items"] = schema["additionalItems"]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and made.pop(exclusive):
            made[exclusive] = made.pop(bound)
    return made


def _definitions(key: str, schemas: list[Schema]) -> list[Any]:
    return [each["properties"][key] for each in schemas if key in each.get("properties", {})]


def _said(schema: Schema) -> set[str]:
    return schema.keys() & {*_PLAIN, *_NESTING, *JOINING, "properties", "required"}


def _choices(schema: Schema) -> list[Any]:
    """Its alternatives, if they say all."""
    choices = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    typed = all(isinstance(it, dict) and it.keys() & _TYPING for it in choices)
    said = _said(schema) - {"type"} if typed else _said(schema)
    return choices if said in ({"anyOf"}, {"oneOf"}) else []
