"""An instance of a user's pydantic model as the JSON that the model reads, and its schema shows.

pydantic's own dump has the serialization aliases, which the model may not take back.
"""

from collections.abc import Collection
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, RootModel
from pydantic.fields import FieldInfo


def as_input(instance: BaseModel, *, exclude_unset: bool = False) -> Any:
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
    for choice in alias.choices if isinstance(alias, AliasChoices) else ():
        path = choice.path if isinstance(choice, AliasPath) else [choice]
        if len(path) == 1:
            return str(path[0])
    if isinstance(alias, AliasPath) and len(alias.path) == 1:
        return str(alias.path[0])
    return alias if isinstance(alias, str) else name
