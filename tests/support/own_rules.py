"""A team's own module, with its model and its checks. Tests copy it beside `sumgate.toml`."""

import threading
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from sumgate import Candidate, Problem


class ActionItem(BaseModel):
    task: str = Field(description="What has to be done.")
    owner: Annotated[str, Field(json_schema_extra={"x-sumgate": "skip"})]
    due: date | None

    @field_validator("owner")
    @classmethod
    def one_person(cls, owner: str) -> str:
        if owner == "everyone":
            raise ValueError("name one person")
        return owner


class Notes(BaseModel):
    topic: Annotated[str, Field(json_schema_extra={"x-sumgate": "headline"})]
    tldr: str = Field(description="The outcome, for someone who was away.")
    mood: Literal["calm", "tense"]
    quote: Annotated[str | None, Field(json_schema_extra={"x-sumgate": "verbatim"})]
    decisions: list[str]
    action_items: list[ActionItem]


def no_prices(candidate: Candidate) -> list[Problem]:
    """Prices are confidential."""
    return [
        Problem(field=path, advice="Leave $prices out.")
        for path, text in candidate.fields.items()
        if "$" in text
    ]


def moody(candidate: Candidate) -> None:
    """Does what the message's metadata says."""
    if candidate.metadata.get("check") == "raises":
        raise KeyError("region")
    if candidate.metadata.get("check") == "hangs":
        threading.Event().wait()
