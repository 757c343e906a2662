"""The shape of a user's pydantic model: its schema's, with its validators and its defaults."""

import json
from collections.abc import Collection
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, RootModel, ValidationError
from pydantic.fields import FieldInfo

from sumgate.models.verdict import Finding
from sumgate.shapes.json_answers import MOST_VIOLATIONS
from sumgate.shapes.schema_shape import SchemaShape
from sumgate.shapes.schema_tree import fault, for_child
from sumgate.shapes.values import below, parts


class ModelShape(SchemaShape):
    fills_defaults = True

    def __init__(self, model: type[BaseModel]) -> None:
        # pydantic has its own idea of formats, such as a time without a zone.
        super().__init__(model.model_json_schema(), formats=False)
        self._model = model

    def written(self, instance: BaseModel) -> str:
        return json.dumps(_as_input(instance), ensure_ascii=False)

    def with_defaults(self, value: Any) -> Any:
        try:
            instance = self._instance(value)
            full, given = _as_input(instance), _as_input(instance, exclude_unset=True)
        except Exception:
            return value  # A user's serializer may raise anything, and the answer is still valid.
        return self._filled(value, full, given, [self.tree.root])

    def _filled(self, value: Any, full: Any, given: Any, start: list[Any]) -> Any:
        """Only defaults are taken over. What a validator converts has not been judged."""
        if not isinstance(value, dict | list) or len({type(value), type(full), type(given)}) > 1:
            return value
        schemas = self.tree.applying(start, value)
        if isinstance(value, list):
            if not len(value) == len(full) == len(given):
                return value
            items = enumerate(zip(value, full, given, strict=True))
            return [self._filled(*three, for_child(schemas, at) or []) for at, three in items]
        filled = dict(value)
        for key, inner in full.items():
            own = for_child(schemas, key) or []
            if key in value:
                filled[key] = self._filled(value[key], inner, given.get(key), own)
            # pydantic lets a default break the field's own type, as in `owner: str = None`.
            elif key not in given and any(self.tree.meets(each, inner) for each in own):
                filled[key] = inner
        return filled

    def violations(self, value: Any) -> list[Finding]:
        if findings := super().violations(value):
            return findings
        try:
            self._instance(value)
        except ValidationError as error:
            known = dict(parts(value))
            problems = {_path_in(known, each["loc"]): each["msg"] for each in error.errors()}
            return [
                fault("invalid_value", path, problem.removeprefix("Value error, "))
                for path, problem in problems.items()
            ][:MOST_VIOLATIONS]
        except Exception as error:
            # pydantic passes on whatever a validator raises that is no ValueError.
            return [fault("invalid_value", "", f"a validator raised {type(error).__name__}")]
        return []

    def _instance(self, value: Any) -> BaseModel:
        # By name too, which is how the schema shows a field whose alias is a path.
        return self._model.model_validate_json(json.dumps(value), by_name=True)


def _path_in(known: dict[str, Any], location: tuple[str | int, ...]) -> str:
    """pydantic's locations also name the members of unions, which are no part of the answer."""
    path = ""
    for key in location:
        path = below(path, key) if below(path, key) in known else path
    return path


def _as_input(instance: BaseModel, *, exclude_unset: bool = False) -> Any:
    """pydantic's own dump has the serialization aliases, which the model may not take back."""
    dumped = instance.model_dump(
        mode="json", by_alias=False, round_trip=True, exclude_unset=exclude_unset, warnings=False
    )
    return _renamed(dumped, instance)


def _renamed(dumped: Any, original: Any) -> Any:
    if isinstance(original, RootModel):
        return _renamed(dumped, original.root)
    # pydantic's dataclasses have these too.
    fields = getattr(type(original), "__pydantic_fields__", None)
    if fields is not None and isinstance(dumped, dict):
        by_alias = getattr(original, "model_config", {}).get("validate_by_alias", True)
        keys = {name: _key(name, field) for name, field in fields.items() if by_alias}
        return {
            keys.get(name, name): _renamed(inner, getattr(original, name, None))
            for name, inner in dumped.items()
        }
    if isinstance(dumped, dict) and isinstance(original, dict) and len(dumped) == len(original):
        return dict(zip(dumped, map(_renamed, dumped.values(), original.values()), strict=True))
    if isinstance(dumped, list) and isinstance(original, Collection):
        return list(map(_renamed, dumped, original)) if len(dumped) == len(original) else dumped
    return dumped


def _key(name: str, field: FieldInfo) -> str:
    """As in the model's schema: the first alias that is one key."""
    alias = field.validation_alias
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias or name]
    paths = (choice.path if isinstance(choice, AliasPath) else [choice] for choice in choices)
    return next((str(path[0]) for path in paths if len(path) == 1), name)
