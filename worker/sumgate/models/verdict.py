"""What the judgment says about an answer."""

import json
from enum import StrEnum
from functools import partial
from operator import is_
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationInfo, WrapValidator
from pydantic.json_schema import SkipJsonSchema

EVIDENCE_CHARS = 80


class Reason(StrEnum):
    """Why an answer was not accepted."""

    NOT_JSON = "notJSON"
    WRONG_KEYS = "wrongKeys"
    EMPTY = "empty"
    INCOMPLETE = "incomplete"
    OVERLONG = "overlong"
    COPIED_SOURCE = "copiedSource"
    REPEATED = "repeated"
    MODEL_FAILED = "modelFailed"
    WRONG_LANGUAGE = "wrongLanguage"
    LANGUAGE_INDETERMINATE = "languageIndeterminate"
    TRANSLATION_FAILED = "translationFailed"
    CUSTOM_RULE = "customRule"
    UNSUPPORTED = "unsupported"


class Action(StrEnum):
    ACCEPT = "accept"
    REGENERATE = "regenerate"
    TRANSLATE = "translate"
    HOLD = "hold"


class Severity(StrEnum):
    """What follows when a rule fires. The last two are only for the rules that start with them."""

    OFF = "off"
    WARN = "warn"
    HOLD = "hold"
    REGENERATE = "regenerate"
    TRANSLATE = "translate"
    DROP = "drop"


LANGUAGE_FAULTS = (Reason.WRONG_LANGUAGE, Reason.TRANSLATION_FAILED)
CLAIM_RULES = frozenset(
    {"new_number", "new_name", "new_link", "misplaced", "contradiction", "new_topic"}
)
"""Each doubts one claim, and leaves the rest of an answer standing."""


def usual_action(reason: Reason | None) -> Action:
    """What follows under the default severities. Formats 1 and 2 stored only any other action."""
    if reason is None:
        return Action.ACCEPT
    if reason == Reason.LANGUAGE_INDETERMINATE:
        return Action.HOLD
    return Action.TRANSLATE if reason in LANGUAGE_FAULTS else Action.REGENERATE


Purpose = Literal["summary", "title", "combine"]
ShapeKind = Literal["text", "bullets", "object"]


def optional(description: str) -> Any:
    """A field that is written only when it has a value. Records are most of Redis's memory."""
    return Field(None, description=description, exclude_if=partial(is_, None))


class Support(BaseModel):
    """The span of the source that best supports a field: `source[start:end]`, in code points."""

    start: int
    end: int
    score: float = Field(description="The share of the field's terms that the span has, by weight.")


class Place(BaseModel):
    """Where a claim stands in a cleaned summary: `[start:end]` of a field, or a whole object."""

    path: str
    start: int | None = None
    end: int | None = None


class Observation(BaseModel):
    """Something that a rule saw. Only `evidence`, `advice` and paths may hold users' text."""

    rule: str
    field: str | None = None
    measured: int | float | str | None = None
    limit: int | float | str | None = None
    evidence: str | None = None
    advice: str | None = optional("What the next request tells the model about it.")
    claim: Place | None = optional("The claim that a rule on claims doubts.")
    passage: Support | None = optional(
        "The nearest part of the source, or of a caption file's speech."
    )


class Finding(Observation):
    """An observation that is a reason to reject, or was one before it was mended."""

    reason: Reason


class Summary(BaseModel):
    """A summary in the default shape."""

    headline: str
    points: list[str]


def _by_shape(value: object, _handler: object, info: ValidationInfo) -> object:
    """A user's schema may have the keys of a `Summary` too, so the keys cannot decide."""
    is_final = value is None or type(value) is Summary or info.data.get("shape")
    return value if is_final else Summary.model_validate(value)


if TYPE_CHECKING:
    AnySummary = Any
else:
    AnySummary = Annotated[
        Summary | str | list[str] | dict[str, Any] | None, WrapValidator(_by_shape)
    ]
    """A `Summary`, or plain JSON if the model's `shape`, which must stand before it, is set."""

SHAPE = "The kind of `summary`, unless it is a headline and points."


def as_json(summary: AnySummary) -> Any:
    """A summary of any shape as plain JSON values."""
    if type(summary) is Summary:
        return {"headline": summary.headline, "points": list(summary.points)}
    return summary


SUPPORT = "With SUMGATE_SUPPORT, the span of the source for each field that has one, by its path."


def as_answer(summary: AnySummary) -> str:
    """A summary of any shape as a model might have written it, and as a person can edit it."""
    value = as_json(summary)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


class Verdict(BaseModel):
    action: Action
    reason: Reason | None = None
    findings: list[Finding] = []
    warnings: list[Observation] = []
    shape: ShapeKind | None = Field(None, description=SHAPE)
    summary: AnySummary = None
    support: dict[str, Support] | None = Field(None, description=SUPPORT)
    # For the policy: the summary that was rejected, if doubted claims are its only faults.
    doubted: SkipJsonSchema[Any] = Field(None, exclude=True, repr=False)


class TitleVerdict(BaseModel):
    action: Action
    reason: Reason | None = None
    findings: list[Finding] = []
    title: str | None = None
