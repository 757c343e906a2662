"""What the store hands out, and the changes that it takes back."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from sumgate.models.calls import Failure
from sumgate.models.chunk import Priority
from sumgate.models.records import (
    Attempt,
    ChunkRecord,
    ChunkStatus,
    DocumentRecord,
    RegenerationRequest,
)
from sumgate.models.state import ChunkState, DocumentState, Health, Outcome


class Queue(StrEnum):
    """In order of precedence: finishing what is begun comes before beginning more."""

    JUDGE = "judge"
    FINALIZE = "finalize"
    VERIFY = "verify"
    TRANSLATE = "translate"
    REGENERATE = "regenerate"


JOB_QUEUES = tuple(queue for queue in Queue if queue is not Queue.JUDGE)


class ServerRole(StrEnum):
    """What a server is called for. Each is the name of its setting."""

    MODEL = "model"
    FALLBACK_MODEL = "fallback_model"
    TRANSLATOR = "translator"
    FALLBACK_TRANSLATOR = "fallback_translator"
    VERIFIER = "verifier"


# The calls that each queue's jobs can need. A job waits for the first, unless it is moved.
ROLES = {
    Queue.FINALIZE: (
        ServerRole.MODEL,
        ServerRole.FALLBACK_MODEL,
        ServerRole.TRANSLATOR,
        ServerRole.FALLBACK_TRANSLATOR,
    ),
    Queue.VERIFY: (ServerRole.VERIFIER,),
    Queue.TRANSLATE: (ServerRole.TRANSLATOR, ServerRole.FALLBACK_TRANSLATOR),
    Queue.REGENERATE: (ServerRole.MODEL, ServerRole.FALLBACK_MODEL),
}


class Server(NamedTuple):
    """A URL, model and key. It has one breaker and one count of calls, whoever names it."""

    id: str
    name: str
    where: str
    # A chat model, which the ceilings by the minute and by the day hold back.
    metered: bool = False


class Route(NamedTuple):
    """The jobs of a queue that go to one server. `role` is None for the queue's usual call."""

    queue: Queue
    profile: str | None = None
    role: ServerRole | None = None

    def __str__(self) -> str:
        profile = f"@{self.profile}" if self.profile else ""
        role = f"/{self.role}" if self.role else ""
        return self.queue + profile + role

    @classmethod
    def parse(cls, name: str) -> "Route":
        rest, _, role = name.partition("/")
        queue, _, profile = rest.partition("@")
        return cls(Queue(queue), profile or None, ServerRole(role) if role else None)


def seconds_of(entry_id: str) -> float:
    """When Redis added a stream's entry."""
    return int(entry_id.partition("-")[0]) / 1000


class Entry(NamedTuple):
    """A message from an input stream. `size` is that of its field `data`, if it has one.

    If it has none, or one that is too large, `data` is only enough of the entry to find its ids in.
    """

    id: str
    data: bytes | None
    size: int | None
    deliveries: int
    # Its stream's. Ids are unique only within a stream.
    priority: Priority = Priority.NORMAL

    @property
    def arrived(self) -> float:
        return seconds_of(self.id)


@dataclass(slots=True)
class Known:
    """What is stored about a chunk and its document. `version` fences a change to the chunk."""

    chunk_count: int | None = None
    language: str | None = None
    # No message has named the language: it is the default one, or a guess.
    assumed: bool = False
    profile: str | None = None
    state: ChunkState | None = None
    version: str | None = None
    # For a new chunk: the highest revision that something else has had under its name.
    last_revision: int = 0
    # The first that a message gave, for the chunks that give none.
    context: str | None = None


@dataclass(frozen=True, slots=True)
class ClaimedJob:
    """A leased job. Its commit counts only while `fence` is the job's version."""

    route: Route
    server: Server | None
    job: str
    fence: str
    # None for a document that has only just become due, and if it was damaged.
    state: ChunkState | DocumentState | None
    # The document's: its target, and its last published revision.
    language: str | None
    revision: int
    # Leases that ran out since the job's last commit.
    lost_leases: int
    cancelled: bool
    # Set when the server is down and the job is handed out only to be ended without a call.
    down: Failure | None
    health: Health
    # That of the lane in which it is leased.
    priority: Priority = Priority.NORMAL
    # The document's.
    profile: str | None = None


class DocumentStore(Protocol):
    """What is stored of a closing document beside its state. It is read as it is needed.

    What is added can be read at once, and is stored when `added` is committed with a change.
    """

    added: dict[str, bytes]

    def chunks(self) -> Iterator[ChunkState]:
        """Those that have come, in order, without their sources and raw answers."""

    def chunk(self, index: int) -> ChunkState | None: ...

    def outcome(self, start: int, end: int) -> Outcome | None: ...

    def attempts(self) -> list[Attempt]:
        """The document's own, over all its revisions."""

    def add_outcome(self, start: int, end: int, outcome: Outcome) -> None: ...

    def add_attempt(self, attempt: Attempt) -> None: ...


@dataclass(frozen=True, slots=True)
class CallReport:
    """How a call went, for the breaker and the ceilings."""

    tokens: int = 0
    failure: Failure | None = None
    retry_after: float = 0
    stumble: bool = False
    # False if it shows nothing of the server's health, as a failure for one text alone.
    telling: bool = True
    # The server's words, if they can hold no user's text.
    said: str | None = None


@dataclass(slots=True)
class Change:
    """One atomic step. Either all of it is committed or none."""

    run_id: str | None = None
    document_id: str | None = None
    state: ChunkState | DocumentState | None = None
    version: str | None = None
    # For a chunk: whether it is new, and else the status that it had.
    new: bool = False
    was: ChunkStatus | None = None
    # For a message: its document's language, profile and context, once this is committed.
    document: Known | None = None
    # For a new chunk. Its document's jobs have the highest of its chunks' priorities.
    priority: Priority = Priority.NORMAL

    # For a document: what its `DocumentStore` has added.
    added: dict[str, bytes] | None = None

    queue: Queue | None = None
    delay: float = 0
    request: RegenerationRequest | None = None
    # Of the call that this follows.
    report: CallReport | None = None
    records: list[ChunkRecord | DocumentRecord] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)

    # The input entry that this settles, and why it is a dead letter if it is one.
    entry: str | None = None
    dead: str | None = None
    # The messages that replace that entry, if it is a whole document.
    parts: list[bytes] | None = None
    # That message's document name and chunk index, so that who waits for it learns of its death.
    about: tuple[str, int] | None = None
