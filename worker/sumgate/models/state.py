"""What is stored about work. Changing these models changes the stored format."""

from typing import Any

from pydantic import BaseModel, Field

from sumgate.models.chunk import CueMark
from sumgate.models.records import Attempt, Cause, ChunkStatus, ChunkSupport, StoredAttempt
from sumgate.models.verdict import AnySummary, Purpose, Reason, ShapeKind, Support

# Raise it when an older worker would misread or remove what is stored. A worker's start, and any
# commit, raise the namespace to it, which stops older workers. store/encoding.py reads the older.
FORMAT = 3


class Health(BaseModel):
    """A server's running totals, over all workers."""

    successes: int = 0
    # Failed calls, each chunk's first only, so that a few bad chunks can't inflate it.
    stumbles: int = 0
    # Those since the last success.
    stumbles_in_a_row: int = 0


class Outage(BaseModel):
    """The run of failed calls that a draft is in."""

    since: float
    at_first: Health
    at_last: Health
    # Failures although the server had answered someone else since the one before.
    strikes: int = 0
    probed: bool = False
    # Rate limits in a row, each followed by a trivial request that passed.
    limited_alone: int = 0


class BestAnswer(BaseModel):
    """Of the answers whose only faults are doubted claims, the one with the fewest."""

    shape: ShapeKind | None = None
    summary: AnySummary = None
    roles: dict[str, str] = {}
    support: dict[str, Support] | None = None
    # The number of the attempt that rejected it.
    verified_in: int


class Draft(BaseModel):
    """A text on its way to being accepted: a chunk's summary, a title or combined points."""

    purpose: Purpose = "summary"
    source: str = ""
    language: str | None = None
    instructions: str | None = None
    context: str | None = None
    attempts: list[StoredAttempt] = Field(default_factory=list)
    # A document's drafts share one history, so their numbers go on from each other.
    numbered_from: int = 0
    # An operator's retry starts the caps anew.
    counted_from: int = 0
    shape: ShapeKind | None = None
    summary: AnySummary = None
    # Which of an object's strings are prose and which a headline. With this at hand, a document
    # can be closed without its schema, which may have changed or be unknown to an operator.
    roles: dict[str, str] = Field(default_factory=dict)
    # How events show the paths that its findings name.
    masks: dict[str, str] = Field(default_factory=dict)
    support: dict[str, Support] | None = None
    untranslated: list[str] = Field(default_factory=list)
    # It has passed all else, and waits for the verifier.
    unverified: bool = False
    best: BestAnswer | None = None
    outage: Outage | None = None

    @property
    def is_written(self) -> bool:
        """It has an answer that stands, and waits only for a translation or the verifier."""
        return bool(self.untranslated or self.unverified)


class ChunkState(Draft):
    run_id: str | None
    document_id: str
    chunk_index: int
    chunk_count: int
    # Stands in for the source, which an accepted chunk no longer keeps.
    fingerprint: str
    profile: str | None = None
    metadata: dict[Any, Any] = Field(default_factory=dict)
    arrived: float
    # It came without an answer. Beside a model's call, finding its quotations costs nothing.
    to_cite: bool = False
    # Kept as long as the source is.
    cues: list[CueMark] = Field(default_factory=list)
    cited: dict[str, ChunkSupport] = Field(default_factory=dict)
    # The highest generation that a producer may send, and whether it is still wanted.
    requested: int = 1
    awaited: bool = False
    status: ChunkStatus | None = None
    reason: Reason | None = None
    cause: Cause | None = None
    revision: int = 0
    # The summaries that reviewers decided about, as answers, by their attempts' numbers.
    reviewed: dict[str, str] = Field(default_factory=dict)

    @property
    def draft(self) -> Draft:
        """What a call is made for. A chunk is its own, where a document has one after another."""
        return self


class DocumentState(BaseModel):
    """A document of several chunks, from the end of its last chunk to its record."""

    run_id: str | None
    document_id: str
    chunk_count: int
    language: str | None
    profile: str | None = None
    instructions: str | None = None
    context: str | None = None
    # The first chunk's, for users' checks of the title and of combined points.
    metadata: dict[Any, Any] = {}
    # The last that was published.
    revision: int = 0
    # The accepted chunks, only until all are in its language and have been joined.
    chunks: list[ChunkState] = []
    missing: list[int] = []
    held: list[int] = []
    # Chunks with nothing in them, which are not missed.
    empty: list[int] = []
    title: str | None = None
    points: list[str] = []
    # Any other shape has its chunks' summaries, merged, in place of points.
    shape: ShapeKind | None = None
    summary: Any = None
    # The spans of the chunks' texts, by those texts, since cleaning and combining move them.
    support: dict[str, list[ChunkSupport]] = {}
    # Counts by rule, of the chunks and of the drafts that were used.
    warned: dict[str, int] = {}
    mended: dict[str, int] = {}
    # Combining replaces ranges of `points` in place; `position` is where the next one starts.
    rounds: int = 0
    position: int = 0
    shrunk: bool = False
    draft: Draft | None = None
    attempts: list[Attempt] = []
