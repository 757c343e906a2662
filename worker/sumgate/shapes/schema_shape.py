"""The shape of a user's JSON Schema."""

import json
import re
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from sumgate.models.verdict import Finding
from sumgate.shapes import schema_prompt
from sumgate.shapes.json_answers import text_in
from sumgate.shapes.schema_faults import extra_key, not_plain_json, refused_by
from sumgate.shapes.schema_tree import (
    Schema,
    SchemaTree,
    UnusableSchema,
    fixed_items,
    for_item,
    for_key,
)
from sumgate.shapes.shape import MOST_VIOLATIONS, Answer, Ending, Fields, JsonShape, Wording
from sumgate.shapes.values import DEFAULT, Role, above, below, parts, strings, without_duplicates
from sumgate.text.cleaning import (
    CleaningSettings,
    is_blank,
    tidy_lines,
    tidy_spaces,
    without_marker,
)
from sumgate.text.ordinals import Origin, without_list_numbers

_PROSE = (Role.PROSE, Role.HEADLINE)
_NO_PROSE = frozenset({"enum", "const", "format", "pattern"})
_STATED_FORMATS = ("date", "date-time", "time", "email", "uri")
_AMOUNT_KEY = re.compile(r"(?i)(?:amount|price|cost|quantity|qty)[^.]*$")
_JUDGED_KEY = re.compile(r"(?i)(?:score|confidence|rating|priority|count|estimate|minutes)[^.]*$")
_SCALE = frozenset({"enum", "const", "maximum", "exclusiveMaximum"})
_MOST_ERRORS = 1000


@dataclass
class _Survey:
    """What the schema says of one answer's parts, by their paths."""

    roles: dict[str, Role] = field(default_factory=dict)
    data: dict[str, str] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    in_lists: set[str] = field(default_factory=set)
    tuples: set[str] = field(default_factory=set)
    defaults: set[str] = field(default_factory=set)
    faults: list[Finding] = field(default_factory=list)


class SchemaShape(JsonShape):
    """Raises `UnusableSchema`."""

    kind = "object"
    fills_defaults = False
    """A key that an answer lacks gets its default, which says nothing of the source."""

    def __init__(self, schema: Schema, *, formats: bool = True) -> None:
        self.tree = tree = SchemaTree(schema, formats=formats)
        root, *places = schema_prompt.places(tree)
        if "object" not in root.types:
            raise UnusableSchema("#", 'an answer is a JSON object, so "type" must be "object"')
        if not any(_may_be_text(place) for place in places):
            raise UnusableSchema("#", "no property holds prose, so every answer would be empty")
        for place in (root, *places):
            tree.check_required(place.schemas)
        self._keys = [key for each in root.schemas for key in each.get("properties", {})]
        self._guided = schema_prompt.guided(tree)
        self.paths = {p.path: "array" if "array" in p.types else "other" for p in places}
        named = ", ".join(json.dumps(key, ensure_ascii=False) for key in dict.fromkeys(self._keys))
        self.wording = Wording(
            f"one JSON object with the keys {named}" if named else "one JSON object",
            "fill in the JSON object, briefly and only with what the text says",
            "sentence",
            "\n".join(filter(None, map(schema_prompt.described, [root, *places]))),
            [s["description"] for place in places for s in place.schemas if "description" in s],
        )

    def take(self, value: dict[str, Any]) -> Answer:
        if not (findings := self.violations(value)):
            return Answer([], True, value)
        schemas = self.tree.applying([self.tree.root], value)
        taken = {key: inner for key, inner in value.items() if for_key(schemas, key) is not None}
        return Answer(findings, False, taken, text_in([value[k] for k in value if k not in taken]))

    def can_end_early(self, value: dict[str, Any]) -> bool:
        """An optional key that the model never got to would pass for one with nothing to say."""
        return all(key in value for key in self._keys)

    def violations(self, value: Any) -> list[Finding]:
        findings = list(islice(refused_by(self.tree, value), _MOST_ERRORS))
        findings = findings + self._survey(value).faults or self._further_faults(value)
        return list({(f.rule, f.field): f for f in findings}.values())[:MOST_VIOLATIONS]

    def _further_faults(self, value: Any) -> list[Finding]:
        """Of a value that meets the schema."""
        return []

    def fields(self, value: Any) -> Fields:
        survey, texts = self._survey(value), strings(value)

        def having(*roles: Role) -> dict[str, str]:
            return {path: texts[path] for path, role in survey.roles.items() if role in roles}

        prose, quotations = having(*_PROSE), having(Role.VERBATIM)
        return Fields(
            prose,
            body=[*prose.values(), *quotations.values()],
            headlines=list(having(Role.HEADLINE)),
            required=[path for path in survey.required if path in prose],
            quotations=quotations,
            data=survey.data,
        )

    def roles(self, value: Any) -> dict[str, str]:
        survey = self._survey(value)
        roles = {path: role for path, role in survey.roles.items() if role in _PROSE}
        roles |= dict.fromkeys(survey.tuples, Role.SKIP)
        named = {path: role.value for path, role in roles.items()}
        named |= dict.fromkeys(survey.defaults, DEFAULT)
        return {path: role for path, role in named.items() if path not in survey.in_lists}

    def cleaned(self, value: Any, rules: CleaningSettings, origin: Origin) -> Any:
        survey = self._survey(value)

        def is_prose(value: Any, path: str) -> bool:
            inside = parts(value, path)
            return any(survey.roles.get(p) in _PROSE for p, _ in inside)

        def says_nothing(item: Any) -> bool:
            leaves = (part for _, part in parts(item) if not isinstance(part, dict | list | None))
            return all(isinstance(leaf, str) and is_blank(leaf) for leaf in leaves)

        def clean(value: Any, path: str, *, item: bool = False) -> Any:
            if isinstance(value, dict):
                return {key: clean(inner, below(path, key)) for key, inner in value.items()}
            if isinstance(value, list):
                items = [clean(each, below(path, at), item=True) for at, each in enumerate(value)]
                if path in survey.tuples or not is_prose(value, path):
                    return items
                if all(survey.roles.get(below(path, at)) is Role.PROSE for at in range(len(items))):
                    items = without_list_numbers(items, origin)
                return without_duplicates([each for each in items if not says_nothing(each)])
            if survey.roles.get(path) is Role.PROSE:
                return without_marker(tidy_lines(value)).lstrip() if item else tidy_lines(value)
            return tidy_spaces(value) if survey.roles.get(path) is Role.HEADLINE else value

        return clean(value, "")

    def ending(self, value: Any, *, cut: bool) -> Ending | None:
        fields, known = self.fields(value), dict(parts(value))
        # A quotation may end anywhere, unless it was the token limit that ended it.
        texts = fields.prose | dict(fields.quotations if cut else {})
        last = next(reversed(known))
        in_list = isinstance(known.get(above(last)), list)
        # The limit can also cut an item that is no prose, such as a name.
        if cut and in_list and isinstance(known[last], str):
            texts[last] = known[last]
        path = next((path for path in reversed(known) if path in texts), None)
        if path is None:
            return None
        others = known[above(path)][:-1] if in_list and path == last else []
        return Ending(path, texts[path], [other for other in others if isinstance(other, str)])

    def without_ending(self, value: Any, ending: Ending) -> Any:
        """The innermost list item that holds it goes."""
        shorter = deepcopy(value)
        around = [
            (part, at)
            for path, part in parts(shorter)
            if isinstance(part, list)
            for at in range(len(part))
            if f"{ending.path}.".startswith(f"{below(path, at)}.")
        ]
        if not around:
            return None
        items, at = around[-1]
        del items[at]
        return shorter if self.fields(shorter).body and not self.violations(shorter) else None

    def schema(self, fewest: int, most: int) -> dict[str, Any]:
        return self._guided

    def _survey(self, value: Any) -> _Survey:
        survey = _Survey()

        def visit(value: Any, path: str, start: list[Any], role: Role | None, listed: bool) -> None:
            schemas = self.tree.applying(start, value)
            role = next((Role(s["x-sumgate"]) for s in schemas if "x-sumgate" in s), role)
            if self.fills_defaults and any(s.get("default", ...) == value for s in schemas):
                survey.defaults.add(path)
                role = Role.SKIP
            survey.in_lists.update([path] if listed else ())
            survey.data.update(
                {path: str(value)} if not role and _is_data(value, path, schemas) else {}
            )
            if isinstance(value, str):
                constrained = any(schema.keys() & _NO_PROSE for schema in schemas)
                survey.roles[path] = role or (Role.SKIP if constrained else Role.PROSE)
            elif isinstance(value, list):
                survey.tuples.update(path for schema in schemas if fixed_items(schema))
                for at, item in enumerate(value):
                    visit(item, below(path, at), for_item(schemas, at), role, True)
            elif isinstance(value, dict):
                for key, inner in value.items():
                    if (own := for_key(schemas, key)) is None:
                        survey.faults.append(extra_key(below(path, key)))
                        continue
                    if not listed and any(key in s.get("required", []) for s in schemas):
                        survey.required.append(below(path, key))
                    visit(inner, below(path, key), own, role, listed)
            survey.faults += not_plain_json(value, path)

        visit(value, "", [self.tree.root], None, False)
        return survey


def _is_data(value: Any, path: str, schemas: list[Any]) -> bool:
    """A small number, or one on a scale, is mostly the model's own judgment: a rank, a score."""
    if isinstance(value, str):
        return any(schema.get("format") in _STATED_FORMATS for schema in schemas)
    if type(value) not in (int, float) or any(schema.keys() & _SCALE for schema in schemas):
        return False
    return bool(_AMOUNT_KEY.search(path)) or (abs(value) > 10 and not _JUDGED_KEY.search(path))


def _may_be_text(place: schema_prompt.Place) -> bool:
    marks = {schema.get("x-sumgate") for schema in place.schemas} - {None}
    free = [s for s in place.schemas if s.get("type") != "null" and s.keys() & _NO_PROSE]
    may_be_string = "string" in place.types or not place.types
    return may_be_string and (bool(marks - {Role.SKIP}) or not (marks or free))
