"""The shape of a user's JSON Schema or pydantic model."""

import json
import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError as SchemaError
from jsonschema_rs import ValidationErrorKind
from pydantic import BaseModel, ValidationError

from sumgate.models.verdict import Finding, Reason
from sumgate.shapes import schema_prompt
from sumgate.shapes.instances import as_input
from sumgate.shapes.json_answers import Doubled, text_in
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
from sumgate.text.measuring import excerpt
from sumgate.text.ordinals import Origin, without_list_numbers

_PROSE = (Role.PROSE, Role.HEADLINE)
_NO_PROSE = frozenset({"enum", "const", "format", "pattern"})
_MOST_ADVICE_CHARS = 300
_MOST_ERRORS = 1000


@dataclass
class _Survey:
    """What the schema says of one answer's parts, by their paths."""

    roles: dict[str, Role] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    in_lists: set[str] = field(default_factory=set)
    tuples: set[str] = field(default_factory=set)
    defaults: set[str] = field(default_factory=set)
    faults: list[Finding] = field(default_factory=list)


class SchemaShape(JsonShape):
    """Raises `UnusableSchema`. With a `model`, an answer must also pass its validators."""

    kind = "object"

    def __init__(self, schema: Schema, model: type[BaseModel] | None = None) -> None:
        # pydantic has its own idea of formats, such as a time without a zone.
        self._tree = tree = SchemaTree(schema, formats=model is None)
        self._model = model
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
        schemas = self._tree.applying([self._tree.root], value)
        taken = {key: inner for key, inner in value.items() if for_key(schemas, key) is not None}
        return Answer(findings, False, taken, text_in([value[k] for k in value if k not in taken]))

    def can_end_early(self, value: dict[str, Any]) -> bool:
        """An optional key that the model never got to would pass for one with nothing to say."""
        return all(key in value for key in self._keys)

    def violations(self, value: Any) -> list[Finding]:
        findings = list(islice(self._refused_by_schema(value), _MOST_ERRORS))
        findings = findings + self._survey(value).faults or self._refused_by_model(value)
        return list({(f.rule, f.field): f for f in findings}.values())[:MOST_VIOLATIONS]

    def written(self, instance: BaseModel) -> str:
        if not self._model:
            return super().written(instance)
        return json.dumps(as_input(instance), ensure_ascii=False)

    def with_defaults(self, value: Any) -> Any:
        if not self._model:
            return value
        try:
            instance = self._instance(self._model, value)
            full, given = as_input(instance), as_input(instance, exclude_unset=True)
        except Exception:
            return value  # A user's serializer may raise anything, and the answer is still valid.
        return self._filled(value, full, given, [self._tree.root])

    def _filled(self, value: Any, full: Any, given: Any, start: list[Any]) -> Any:
        """Only defaults are taken over. What a validator converts has not been judged."""
        if not isinstance(value, dict | list) or len({type(value), type(full), type(given)}) > 1:
            return value
        schemas = self._tree.applying(start, value)
        if isinstance(value, list):
            if not len(value) == len(full) == len(given):
                return value
            items = enumerate(zip(value, full, given, strict=True))
            return [self._filled(*three, for_item(schemas, at)) for at, three in items]
        filled = dict(value)
        for key, inner in full.items():
            own = for_key(schemas, key) or []
            if key in value:
                filled[key] = self._filled(value[key], inner, given.get(key), own)
            # pydantic lets a default break the field's own type, as in `owner: str = None`.
            elif key not in given and any(self._tree.meets(each, inner) for each in own):
                filled[key] = inner
        return filled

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
            schemas = self._tree.applying(start, value)
            role = next((Role(s["x-sumgate"]) for s in schemas if "x-sumgate" in s), role)
            if self._model and any(s.get("default", ...) == value for s in schemas):
                survey.defaults.add(path)
                role = Role.SKIP
            survey.in_lists.update([path] if listed else ())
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
                        survey.faults.append(_extra(below(path, key)))
                        continue
                    if not listed and any(key in s.get("required", []) for s in schemas):
                        survey.required.append(below(path, key))
                    visit(inner, below(path, key), own, role, listed)
            survey.faults += _not_plain_json(value, path)

        visit(value, "", [self._tree.root], None, False)
        return survey

    def _refused_by_schema(self, value: Any) -> Iterator[Finding]:
        for keys, error in self._tree.errors(value):
            path = reduce(below, keys, "")
            if error:
                yield from _found(error, path)
            else:
                yield _fault("invalid_value", path, "it has none of the forms that are allowed")

    @staticmethod
    def _instance(model: type[BaseModel], value: Any) -> BaseModel:
        # By name too, which is how the schema shows a field whose alias is a path.
        return model.model_validate_json(json.dumps(value), by_name=True)

    def _refused_by_model(self, value: Any) -> list[Finding]:
        try:
            if self._model:
                self._instance(self._model, value)
        except ValidationError as error:
            known = dict(parts(value))
            return [
                _fault(
                    "invalid_value",
                    _path_in(known, each["loc"]),
                    each["msg"].removeprefix("Value error, "),
                )
                for each in error.errors()
            ]
        except Exception as error:
            # pydantic passes on whatever a validator raises that is no ValueError.
            return [_fault("invalid_value", "", f"a validator raised {type(error).__name__}")]
        return []


def _may_be_text(place: schema_prompt.Place) -> bool:
    marks = {schema.get("x-sumgate") for schema in place.schemas} - {None}
    free = [s for s in place.schemas if s.get("type") != "null" and s.keys() & _NO_PROSE]
    may_be_string = "string" in place.types or not place.types
    return may_be_string and (bool(marks - {Role.SKIP}) or not (marks or free))


def _found(error: SchemaError, around: str) -> Iterator[Finding]:
    path, kind = reduce(below, error.instance_path, around), error.kind
    if isinstance(kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
        # Of "an item or null", what is wrong with the item says more than "it is neither".
        near = [
            errors
            for errors in kind.context
            if not any(
                e.kind.name == "type" and e.instance_path == error.instance_path for e in errors
            )
        ]
        for inner in min(near or kind.context, key=len):
            yield from _found(inner, around)
    elif isinstance(kind, ValidationErrorKind.Required):
        yield _fault("missing_key", below(path, kind.property), "it is missing")
    elif isinstance(
        kind, ValidationErrorKind.AdditionalProperties | ValidationErrorKind.UnevaluatedProperties
    ):
        yield from (_extra(below(path, key)) for key in kind.unexpected)
    else:
        yield _fault("wrong_type" if kind.name == "type" else "invalid_value", path, error.message)


def _not_plain_json(value: Any, path: str) -> Iterator[Finding]:
    """What a parser lets through, but could not be published as the model wrote it."""
    if isinstance(value, Doubled):
        keys = [key for key, _ in value.pairs]
        doubled = next(
            key for key, first in zip(keys, [*value, None], strict=False) if key != first
        )
        yield _fault("doubled_key", below(path, doubled), "it stands twice")
    elif isinstance(value, float) and not math.isfinite(value):
        yield _fault("invalid_value", path, "the number is too large")


def _path_in(known: dict[str, Any], location: tuple[str | int, ...]) -> str:
    """pydantic's locations also name the members of unions, which are no part of the answer."""
    path = ""
    for key in location:
        path = below(path, key) if below(path, key) in known else path
    return path


def _extra(path: str) -> Finding:
    return _fault("extra_key", path, "it is no key of the schema")


def _fault(rule: str, path: str, problem: str) -> Finding:
    path = excerpt(path)
    advice = f"Mend {path or 'the object'}: {problem[:_MOST_ADVICE_CHARS].rstrip('.')}."
    return Finding(reason=Reason.WRONG_KEYS, rule=rule, field=path or None, advice=advice)
