"""What the judgment says about an answer."""

from enum import StrEnum

from pydantic import BaseModel

EVIDENCE_CHARS = 80


class Reason(StrEnum):
    """The wire format. There is no twelfth."""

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


class Action(StrEnum):
    ACCEPT = "accept"
    REGENERATE = "regenerate"
    TRANSLATE = "translate"
    HOLD = "hold"


class Observation(BaseModel):
    """Something that a rule saw. Only `evidence` may hold users' text."""

    rule: str
    field: str | None = None
    measured: int | float | str | None = None
    limit: int | float | str | None = None
    evidence: str | None = None


class Finding(Observation):
    """An observation that is a reason to reject, or was one before it was mended."""

    reason: Reason


class Summary(BaseModel):
    headline: str
    points: list[str]

    def fields(self) -> dict[str, str]:
        """Each text under the name that findings use for it."""
        fields = {"headline": self.headline}
        for number, point in enumerate(self.points):
            fields[f"points.{number}"] = point
        return fields


class Verdict(BaseModel):
    action: Action
    reason: Reason | None = None
    findings: list[Finding] = []
    warnings: list[Observation] = []
    summary: Summary | None = None


class TitleVerdict(BaseModel):
    action: Action
    reason: Reason | None = None
    findings: list[Finding] = []
    title: str | None = None
