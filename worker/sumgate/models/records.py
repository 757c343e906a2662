"""What consumers read from the output stream."""

from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from sumgate.models.chunk import Priority, Usage
from sumgate.models.verdict import (
    SHAPE,
    SUPPORT,
    Action,
    AnySummary,
    Finding,
    Observation,
    Purpose,
    Reason,
    ShapeKind,
    Support,
    optional,
)

PROFILE = "The profile that the message named, if any."


class AttemptKind(StrEnum):
    SUBMITTED = "submitted"
    GENERATED = "generated"
    TRANSLATED = "translated"
    TRANSLATED_BACK = "translated_back"
    VERIFIED = "verified"
    # No call: an earlier answer is held, because those after it were worse.
    RESTORED = "restored"
    OUTAGE = "outage"


ANSWERS = (AttemptKind.SUBMITTED, AttemptKind.GENERATED)
TRANSLATIONS = (AttemptKind.TRANSLATED, AttemptKind.TRANSLATED_BACK)


class ChunkStatus(StrEnum):
    ACCEPTED = "accepted"
    HELD = "held"
    FAILED = "failed"


class DocumentStatus(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    FAILED = "failed"


Merged = Literal["model", "code"]


class Cause(StrEnum):
    """Why the worker stopped trying. The reason says what was wrong with the last answer."""

    ATTEMPTS_SPENT = "attempts_spent"
    NO_CONTENT = "no_content"
    NO_MODEL = "no_model"
    NO_TRANSLATOR = "no_translator"
    REFUSED = "refused"
    OUTAGE = "outage"
    PRODUCER_SILENT = "producer_silent"
    CANCELLED = "cancelled"
    REJECTED = "rejected"
    CRASHED = "crashed"
    UNKNOWN_PROFILE = "unknown_profile"


class Decision(StrEnum):
    ACCEPT = "accept"
    EDIT = "edit"
    REGENERATE = "regenerate"
    REJECT = "reject"


class Review(BaseModel):
    """What a person decided about a held answer."""

    decision: Decision
    by: str = Field(description="Who, as they gave it.")
    time: str = Field(description="RFC 3339, UTC.")
    note: str | None = Field(None, description="With `regenerate`, the model is told it.")


class Attempt(BaseModel):
    """One entry of a history."""

    number: int = Field(description="Its place in the history, from 1.")
    generation: int = Field(description="Which of the model's answers it is about.")
    kind: AttemptKind
    reason: Reason | None = Field(None, description="Null when it passed.")
    action: Action | None = Field(None, description="What it called for. Null for an outage.")
    findings: list[Finding] = Field(default_factory=list)
    warnings: list[Observation] = Field(default_factory=list)
    time: str = Field(description="When it was made: RFC 3339, UTC.")
    duration_ms: float | None = Field(None, description="Of the call; null if there was none.")
    model: str | None = None
    usage: Usage | None = None
    count: int = Field(1, description="How many failed calls an outage stands for.")
    remedy: str | None = Field(None, description="What the worker changed in its request.")
    fallback: bool = Field(False, description="The fallback model or translator was asked.")
    purpose: Purpose = "summary"
    review: Review | None = optional("If it was held, and a person has decided about it.")


class StoredAttempt(Attempt):
    """An attempt with its raw answer, which is kept for operators and never published."""

    answer: str | None = None
    finish_reason: str | None = None


class _Published(BaseModel):
    type: str
    run_id: str | None
    document_id: str
    revision: int
    language: str | None
    profile: str | None = optional(PROFILE)
    shape: ShapeKind | None = optional(SHAPE)


class ChunkRecord(_Published):
    """How a chunk ended. The highest revision stands."""

    type: Literal["chunk"] = "chunk"
    chunk_index: int
    status: ChunkStatus
    reason: Reason | None
    cause: Cause | None = Field(None, description="Why a failed chunk was not tried again.")
    summary: AnySummary
    support: dict[str, Support] | None = optional(SUPPORT)
    metadata: dict[Any, Any]
    attempts: list[Attempt]


class ChunkSupport(Support):
    """A span in the source of one of a document's chunks."""

    chunk_index: int
    quote: str | None = Field(None, description="The span's text.")
    speaker: str | None = optional("Who said it, in a transcript.")
    time: float | None = optional("When, in seconds from a transcript's start.")


class DocumentUsage(BaseModel):
    """What a document has cost so far: all its chunks' attempts and its own, rejected ones too."""

    calls: int = Field(0, description="A producer's answer counts if it came with `usage`.")
    prompt_tokens: int = 0
    completion_tokens: int = 0


class DocumentRecord(_Published):
    """A document's summary. The highest revision stands."""

    type: Literal["document"] = "document"
    status: DocumentStatus
    reason: Reason | None = optional(
        "Why its summary is `partial`, whatever is `missing`: it breaks the shape or a "
        "house rule, or holds both an item and its reversal (`unsupported`).",
    )
    title: str | None
    points: list[str] = Field(description="Empty in any shape but the default one.")
    summary: Any = Field(None, description="The chunks' summaries as one, if there is a `shape`.")
    merged: Merged | None = optional("Who made one of several chunks.")
    conflicts: list[str] | None = optional(
        "After a join in code: the paths of single values on which chunks differ, of "
        "which the last stands, and of items that reverse each other.",
    )
    left_out: dict[str, int] | None = optional("By list: the items that a merge had no room for.")
    usage: DocumentUsage | None = Field(None, description="Null in stored formats 1 and 2.")
    support: dict[str, list[ChunkSupport]] | None = optional(
        "The quotations for `points.0` and so on, or for the paths of `summary`. Of "
        "answers that a producer sent unasked, only with SUMGATE_SUPPORT.",
    )
    warned: dict[str, int] | None = optional("By rule: the warnings on the accepted answers.")
    mended: dict[str, int] | None = optional("By rule: what was dropped or mended in them.")
    missing: list[int] = Field(description="Chunks that were not accepted or never came.")
    held: list[int] | None = optional("Those of `missing` that wait for a review.")
    attempts: list[Attempt] = Field(description="Its own, over all revisions: merges and title.")


class ForgottenRecord(BaseModel):
    """Erase your copy of this document and its chunks; with no `run_id`, in every run."""

    type: Literal["forgotten"] = "forgotten"
    run_id: str | None
    document_id: str
    revision: int = Field(description="Above all that the document had.")
    forgotten: Literal[True] = Field(True, description="Also in the notices of stored format 2.")


Record = Annotated[ChunkRecord | DocumentRecord | ForgottenRecord, Field(discriminator="type")]


class RegenerationRequest(BaseModel):
    """Asks a producer that owns its model for another answer."""

    run_id: str | None
    document_id: str
    chunk_index: int
    chunk_count: int
    generation: int = Field(description="Send it back with the answer.")
    language: str | None
    profile: str | None = optional(PROFILE)
    priority: Priority | None = optional("Send it back with the answer. Absent for `normal`.")
    source: str
    instructions: str | None = Field(description="The producer's own, as first sent.")
    context: str | None = Field(None, description="The chunk's, or else its document's.")
    metadata: dict[Any, Any]
    reason: Reason | None = Field(description="Null when there has been no answer yet.")
    findings: list[Finding]
    instruction: str = Field(description="What to add to the prompt.")
    parameters: dict[str, int | float] = Field(description="Suggested for the chat API.")
