"""The events that commits write and sinks receive. `policy/events.py` fills in their fields."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from sumgate.models import records
from sumgate.models.records import PROFILE, Attempt
from sumgate.models.verdict import Reason, optional

TEXT = "Users' text: only with SUMGATE_LOG_TEXT."
"""A field with this description is left out otherwise."""


class BaseEvent(BaseModel):
    event: str
    event_id: str = Field("", description="Delivery is at least once: a repeat has the same id.")
    timestamp: str = Field(description="RFC 3339, UTC.")
    level: Literal["info", "warning", "error"] = Field(
        "info", description="A rejected summary is `info`; only infrastructure is louder."
    )
    run_id: str | None = None
    document_id: str | None = None
    profile: str | None = optional(PROFILE)


class _ChunkEvent(BaseEvent):
    chunk_index: int | None = Field(description="Null for a document's own attempts.")
    language: str | None
    metadata: dict[str, Any] = Field(description="Only the keys on the allow-list.")


class _MessageEvent(BaseEvent):
    message_id: str = Field(description="Its id in the input stream.")
    chunk_index: int | None


class AttemptRecorded(Attempt, _ChunkEvent):
    """A history has a new entry. An outage is announced once, at its first failed call."""

    event: Literal["attempt_recorded"] = "attempt_recorded"
    answer: str | None = Field(None, description=TEXT)


class ChunkFinished(_ChunkEvent):
    """A chunk's record was published."""

    event: Literal["chunk_finished"] = "chunk_finished"
    revision: int
    status: records.ChunkStatus
    reason: Reason | None
    cause: records.Cause | None
    duration_ms: float = Field(description="From its arrival in Redis to its result.")
    attempts: list[Attempt]
    source: str | None = Field(None, description=TEXT)


class ChunkReviewed(_ChunkEvent):
    """A person decided about a held chunk."""

    event: Literal["chunk_reviewed"] = "chunk_reviewed"
    number: int = Field(description="That of the attempt that was held.")
    reason: Reason | None = Field(description="Why it was held.")
    decision: records.Decision
    by: str
    note: str | None = Field(None, description=TEXT)


class DocumentFinished(BaseEvent):
    """A document's record was published."""

    event: Literal["document_finished"] = "document_finished"
    language: str | None
    revision: int
    status: records.DocumentStatus
    reason: Reason | None = optional("As in the record.")
    merged: records.Merged | None = optional("As in the record.")
    usage: records.DocumentUsage | None = None
    chunk_count: int
    missing: list[int]
    held: list[int] | None = optional("Those of `missing` that wait for a review.")
    attempts: list[Attempt]


class MessageDuplicate(_MessageEvent):
    """A generation came again, or too late. The first stands."""

    event: Literal["message_duplicate"] = "message_duplicate"
    generation: int


class MessageDead(_MessageEvent):
    """A message went to the dead letters. Its ids are null if they could not be read."""

    event: Literal["message_dead"] = "message_dead"
    error: str


class MessageMisspelt(_MessageEvent):
    """A message was taken, but a field of it was ignored whose name is close to a missing one."""

    event: Literal["message_misspelt"] = "message_misspelt"
    fields: dict[str, str] = Field(description="Each such name, and the one probably meant.")


_OfWork = AttemptRecorded | ChunkFinished | ChunkReviewed | DocumentFinished
_OfMessage = MessageDuplicate | MessageDead | MessageMisspelt
AnyEvent = Annotated[_OfWork | _OfMessage, Field(discriminator="event")]
