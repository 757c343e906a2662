"""The base of every group of settings."""

import json
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class SettingsGroup(BaseModel):
    """A field `name` is the variable `SUMGATE_NAME`; its description is its line in the docs."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class NestingLimit(SettingsGroup):
    """Intake and the judgment share it."""

    max_nesting: int = Field(
        64, ge=2, le=128, description="A deeper message is refused, and a deeper answer rejected."
    )


def _split(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


Share = Annotated[float, Field(gt=0, le=1)]
Count = Annotated[int, Field(gt=0)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
"""A list, which the environment writes with commas."""


def json_object(value: object) -> object:
    """A table, which the environment writes as JSON."""
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError('must be a JSON object, such as {"name": "value"}') from None
