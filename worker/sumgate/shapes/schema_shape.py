"""The shape of a user's JSON Schema."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Finding
from sumgate.shapes import schema_prompt, schema_tree
from sumgate.shapes.json_answers import MOST_VIOLATIONS, Doubled, JsonShape, parse_object, text_in
from sumgate.shapes.schema_tree import Node, Schema, SchemaTree, UnusableSchema, for_child, types_of
from sumgate.shapes.shape import Answer, Ending, Fields, Wording
from sumgate.shapes.values import (
    DEFAULT,
    INDEX,
    Role,
    above,
    below,
    keys_of,
    parts,
    with_parts,
    without_duplicates,
)
from sumgate.text import cleaning
from sumgate.text.ordinals import Origin, without_list_numbers

_PROSE = (Role.PROSE, Role.HEADLINE)
_STATED_FORMATS = ("date", "date-time", "time", "email", "uri")
_AMOUNT_KEY = re.compile(r"(?i)(?:amount|price|cost|quantity|qty)[^.]*$")
_JUDGED_KEY = re.compile(r"(?i)(?:score|confidence|rating|priority|count|estimate|minutes)[^.]*$")
_SCALE = frozenset({"enum", "const", "maximum", "exclusiveMaximum"})
_MOST_ERRORS = 1000


class SchemaShape(JsonShape):
    """Raises `UnusableSchema`."""

    kind = "object"
    fills_defaults = False
    """A key that an answer lacks gets its default, which says nothing of the source."""

    def __init__(self, schema: Schema, *, formats: bool = True) -> None:
        self.tree = tree = SchemaTree(schema, formats=formats)
        root, *slots = schema_prompt.slots(tree)
        _check_answerable(tree, root.schemas, [slot.schemas for slot in slots])
        self._keys = schema_tree.named_keys(root.schemas)
        self._strict = SchemaTree(schema_prompt.StrictForm(tree).whole, formats=False)
        self.paths = {s.path: "array" if "array" in types_of(s.schemas) else "other" for s in slots}
        named = ", ".join(json.dumps(key, ensure_ascii=False) for key in self._keys)
        self.wording = Wording(
            f"one JSON object with the keys {named}" if named else "one JSON object",
            # A small model takes a limit for a target, and invents until each list is full.
            "fill in the JSON object, on one line, very briefly and in the text's own words. "
            "Put in a list only what the text says outright, not what is suggested or could "
            "follow. Never fill a list up: it is [] if the text has nothing for it",
            "sentence",
            "\n".join(filter(None, map(schema_prompt.described, [root, *slots]))),
            [s["description"] for slot in slots for s in slot.schemas if "description" in s],
        )

    def take(self, value: dict[str, Any]) -> Answer:
        if not (findings := self.violations(value)):
            return Answer([], True, value)
        schemas = self.tree.applying([self.tree.root], value)
        taken = {key: inner for key, inner in value.items() if for_child(schemas, key) is not None}
        return Answer(findings, False, taken, text_in([value[k] for k in value if k not in taken]))

    def can_end_early(self, value: dict[str, Any]) -> bool:
        """An optional key that the model never got to would pass for one with nothing to say."""
        return all(key in value for key in self._keys)

    def violations(self, value: Any) -> list[Finding]:
        findings = islice(self.tree.faults(value), _MOST_ERRORS)
        return list({(it.rule, it.field): it for it in findings}.values())[:MOST_VIOLATIONS]

    def fields(self, value: Any) -> Fields:
        nodes = self._nodes(value)
        prose = {path: node.value for path, node in nodes.items() if node.role in _PROSE}
        quotations = {path: it.value for path, it in nodes.items() if it.role == Role.VERBATIM}
        required = {
            below(path, key)
            for path, node in nodes.items()
            for schema in node.schemas
            for key in schema.get("required", ())
        }
        return Fields(
            prose,
            body=[*prose.values(), *quotations.values()],
            headlines=[path for path in prose if nodes[path].role == Role.HEADLINE],
            required=[path for path in prose if path in required and not nodes[path].listed],
            quotations=quotations,
            data={path: str(node.value) for path, node in nodes.items() if _is_data(node)},
        )

    def roles(self, value: Any) -> dict[str, str]:
        roles = {}
        for path, node in self._nodes(value).items():
            role = DEFAULT if node.mark == DEFAULT else node.role
            if not node.listed and (role in (DEFAULT, *_PROSE) or _is_tuple(node)):
                roles[path] = str(role or Role.SKIP)
        return roles

    def cleaned(self, value: Any, rules: cleaning.CleaningSettings, origin: Origin) -> Any:
        nodes = self._nodes(value)
        roles = {path: node.role for path, node in nodes.items()}

        def clean(value: Any, path: str, *, is_item: bool = False) -> Any:
            if roles.get(path) == Role.PROSE:
                text = cleaning.tidy_lines(value)
                return cleaning.without_marker(text).lstrip() if is_item else text
            if isinstance(value, dict):
                return {key: clean(inner, below(path, key)) for key, inner in value.items()}
            if not isinstance(value, list):
                return cleaning.tidy_spaces(value) if roles.get(path) == Role.HEADLINE else value
            items = [clean(each, below(path, at), is_item=True) for at, each in enumerate(value)]
            has_prose = any(roles.get(at) in _PROSE for at, _ in parts(value, path))
            if not has_prose or _is_tuple(nodes[path]):
                return items
            if all(roles.get(below(path, at)) == Role.PROSE for at in range(len(items))):
                items = without_list_numbers(items, origin)
            return without_duplicates([each for each in items if not _says_nothing(each)])

        return clean(value, "")

    def ending(self, value: Any, *, cut: bool) -> Ending | None:
        nodes = self._nodes(value)
        known = {path: node.value for path, node in nodes.items()}
        last = next(reversed(known))
        items = around if isinstance(around := known[above(last)], list) else []
        # A quotation or a name may end anywhere, unless it was the token limit that ended it.
        roles = (*_PROSE, Role.VERBATIM) if cut else _PROSE
        texts = [path for path, node in nodes.items() if node.role in roles]
        if (cut and items and isinstance(known[last], str)) or texts[-1:] == [last]:
            return Ending(last, known[last], [it for it in items[:-1] if isinstance(it, str)])
        return Ending(texts[-1], known[texts[-1]]) if texts else None

    def without_ending(self, value: Any, ending: Ending) -> Any:
        """The innermost list item that holds it goes."""
        known, path = dict(parts(value)), ending.path
        while path and not isinstance(known[above(path)], list):
            path = above(path)
        shorter = with_parts(value, {path: None})
        is_sound = shorter and self.fields(shorter).body and not self.violations(shorter)
        return shorter if is_sound else None

    def schema(self, fewest: int, most: int) -> dict[str, Any]:
        return self._strict.root

    def schema_at(self, value: Any, path: str) -> dict[str, Any]:
        node = self._strict.nodes(value).get(path)
        return node.schemas[0] if node and node.schemas else {}

    def without_absent(self, answer: str | None) -> str | None:
        if answer and "null" in answer and (value := parse_object(answer.strip())):
            with suppress(RecursionError):
                if (kept := self._kept(value, [self.tree.root])) != value:
                    return well_formed(json.dumps(kept, ensure_ascii=False))
        return answer

    def masks(self, paths: Iterable[str]) -> dict[str, str]:
        names = {key for path in self.paths for key in keys_of(path)}

        def masked(path: str) -> str:
            keys, slot = [], ""
            for key in keys_of(path):
                is_index = self.paths.get(slot) == "array" and INDEX.fullmatch(key)
                keys.append(key if is_index or key in names else "*")
                stem = f"{slot}." if slot else ""
                slot = stem + (key if stem + key in self.paths else "*")
            return ".".join(keys)

        return {path: masked(path) for path in paths}

    def _nodes(self, value: Any) -> dict[str, Node]:
        return self.tree.nodes(value, defaults=self.fills_defaults)

    def _kept(self, value: Any, start: list[Any]) -> Any:
        if not isinstance(value, dict | list) or isinstance(value, Doubled):
            return value
        tree, nulls = self.tree, {path: None for path, part in parts(value) if part is None}
        schemas = tree.applying(start, with_parts(value, nulls))
        if isinstance(value, list):
            return [self._kept(it, for_child(schemas, at) or []) for at, it in enumerate(value)]
        # Those of the other alternatives too, whose keys a joined object has.
        named, kept = schema_tree.named_keys(tree.applying(start)), {}
        for key, inner in value.items():
            own = for_child(schemas, key) or []
            if inner is not None or key not in named or any(tree.meets(it, None) for it in own):
                kept[key] = self._kept(inner, own)
        return kept


def _check_answerable(tree: SchemaTree, root: list[Schema], inner: list[list[Schema]]) -> None:
    if "object" not in types_of(root):
        raise UnusableSchema("#", 'an answer is a JSON object, so "type" must be "object"')
    if not any(map(_may_be_text, inner)):
        raise UnusableSchema("#", "no property holds prose, so every answer would be empty")
    for schemas in (root, *inner):
        for schema in schemas:
            # A key that an answer must have would be refused as an extra one.
            for key in schema.get("required", []) if "properties" in schema else ():
                if for_child(schemas, key) is None:
                    place = f"{tree.pointer(schema)}/required"
                    raise UnusableSchema(place, f"{key!r} is not among the properties")


def _may_be_text(schemas: list[Schema]) -> bool:
    marks = {schema["x-sumgate"] for schema in schemas if "x-sumgate" in schema}
    bound = any(s.get("type") != "null" and s.keys() & schema_tree.NO_PROSE for s in schemas)
    may_be_string = "string" in (types_of(schemas) or ["string"])
    return may_be_string and (marks != {Role.SKIP} if marks else not bound)


def _is_tuple(node: Node) -> bool:
    return isinstance(node.value, list) and any(map(schema_tree.fixed_items, node.schemas))


def _is_data(node: Node) -> bool:
    """A small number, or one on a scale, is mostly the model's own judgment: a rank, a score."""
    path, value, schemas, mark, *_ = node
    if isinstance(value, str):
        return not mark and any(schema.get("format") in _STATED_FORMATS for schema in schemas)
    if mark or type(value) not in (int, float) or any(it.keys() & _SCALE for it in schemas):
        return False
    return bool(_AMOUNT_KEY.search(path)) or (abs(value) > 10 and not _JUDGED_KEY.search(path))


def _says_nothing(item: Any) -> bool:
    leaves = (part for _, part in parts(item) if not isinstance(part, dict | list | None))
    return all(isinstance(leaf, str) and cleaning.is_blank(leaf) for leaf in leaves)
