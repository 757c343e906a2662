"""The events that commits write and sinks receive."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from sumgate.models.records import (
    PROFILE,
    Attempt,
    Cause,
    ChunkStatus,
    Decision,
    DocumentStatus,
    DocumentUsage,
    Merged,
)
from sumgate.models.verdict import Reason


class _Event(BaseModel):
    event: str
    event_id: str = Field("", description="Delivery is at least once: a repeat has the same id.")
    timestamp: str = Field(description="RFC 3339, UTC.")
    level: Literal["info", "warning", "error"] = Field(
        "info", description="A rejected summary is `info`; only infrastructure is louder."
    )
    run_id: str | None = None
    document_id: str | None = None
    profile: str | None = Field(None, description=PROFILE)


class _ChunkEvent(_Event):
    chunk_index: int | None = Field(description="Null for a document's own attempts.")
    language: str | None
    metadata: dict[str, Any] = Field({}, description="Only the keys on the allow-list.")


class AttemptRecorded(Attempt, _ChunkEvent):
    """A history has a new entry. An outage is announced once, at its first failed call."""

    event: Literal["attempt_recorded"] = "attempt_recorded"
    answer: str | None = Field(None, description="Only when text is asked for.")


class ChunkFinished(_ChunkEvent):
    """A chunk's record was published."""

    event: Literal["chunk_finished"] = "chunk_finished"
    revision: int
    status: ChunkStatus
    reason: Reason | None
    cause: Cause | None
    duration_ms: float = Field(description="From its arrival in Redis to its result.")
    attempts: list[Attempt]
    source: str | None = Field(None, description="Only when text is asked for.")


class ChunkReviewed(_ChunkEvent):
    """A person decided about a held chunk."""

    event: Literal["chunk_reviewed"] = "chunk_reviewed"
    number: int = Field(description="That of the attempt that was held.")
    reason: Reason | None = Field(description="Why it was held.")
    decision: Decision
    by: str
    note: str | None = Field(None, description="Only when text is asked for.")


class DocumentFinished(_Event):
    """A document's record was published."""

    event: Literal["document_finished"] = "document_finished"
    language: str | None
    revision: int
    status: DocumentStatus
    reason: Reason | None = None
    merged: Merged | None = None
    usage: DocumentUsage | None = None
    chunk_count: int
    missing: list[int]
    held: list[int] | None = Field(None, description="Those of `missing` that wait for a review.")
    attempts: list[Attempt]


class MessageDuplicate(_Event):
    """A generation came again, or too late. The first stands."""

    event: Literal["message_duplicate"] = "message_duplicate"
    message_id: str = Field(description="Its id in the input stream.")
    chunk_index: int
    generation: int


class MessageDead(_Event):
    """A message went to the dead letters. Its ids are null if they could not be read."""

    event: Literal["message_dead"] = "message_dead"
    message_id: str = Field(description="Its id in the input stream.")
    chunk_index: int | None = None
    error: str


class MessageMisspelt(_Event):
    """A message was taken, but a field of it was ignored whose name is close to a missing one."""

    event: Literal["message_misspelt"] = "message_misspelt"
    message_id: str = Field(description="Its id in the input stream.")
    chunk_index: int
    fields: dict[str, str] = Field(description="Each such name, and the one probably meant.")


Event = Annotated[
    AttemptRecorded
    | ChunkFinished
    | ChunkReviewed
    | DocumentFinished
    | MessageDuplicate
    | MessageDead
    | MessageMisspelt,
    Field(discriminator="event"),
]
