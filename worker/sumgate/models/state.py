"""What is stored about work. Changing these models changes the stored format."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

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


class Summarised(BaseModel):
    """A summary, with what has to be known of it where its shape is not at hand."""

    shape: ShapeKind | None = None
    summary: AnySummary = None
    # Which of an object's strings are prose and which a headline.
    roles: dict[str, str] = Field(default_factory=dict)
    support: dict[str, Support] | None = None


class BestAnswer(Summarised):
    """Of the answers whose only faults are doubted claims, the one with the fewest."""

    # The number of the attempt that rejected it.
    verified_in: int


class Draft(Summarised):
    """A text on its way to being accepted: a chunk's summary, a merge or a title."""

    purpose: Purpose = "summary"
    source: str = ""
    # For a merge: the summaries, in order. Its `source` is their items, one a line.
    parts: list[Any] = Field(default_factory=list)
    language: str | None = None
    instructions: str | None = None
    context: str | None = None
    attempts: list[StoredAttempt] = Field(default_factory=list)
    # A document's drafts share one history, so their numbers go on from each other.
    numbered_from: int = 0
    # An operator's retry starts the caps anew.
    counted_from: int = 0
    # How events show the paths that its findings name. Whoever ends it may lack its schema.
    masks: dict[str, str] = Field(default_factory=dict)
    untranslated: list[str] = Field(default_factory=list)
    # Translations of some of those fields. They enter the summary once they have been translated
    # back, which is done when every field has one.
    unconfirmed: dict[str, str] = Field(default_factory=dict)
    # It has passed all else, and waits for the verifier.
    unverified: bool = False
    best: BestAnswer | None = None
    outage: Outage | None = None

    if not TYPE_CHECKING:
        # A step sets twenty fields, and nothing needs pydantic's note of which ones.
        __setattr__ = object.__setattr__

    @property
    def is_written(self) -> bool:
        """It has an answer that stands, and waits only for a translation or the verifier."""
        return bool(self.untranslated or self.unverified)

    @property
    def is_to_be_translated_back(self) -> bool:
        return bool(self.untranslated) and self.unconfirmed.keys() >= set(self.untranslated)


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


class Outcome(Summarised):
    """A document's finished draft: a merge of some chunks, or one chunk's translation."""

    # Of what the draft was given. Its `summary` is None if no answer passed.
    digest: str
    warned: dict[str, int] = {}
    mended: dict[str, int] = {}
    left_out: dict[str, int] = {}


class ChunkRange(NamedTuple):
    """Names a summary: that of the chunk `start`, or the merge of those from there up to `end`."""

    start: int
    end: int
    chars: int


class Stretch(BaseModel):
    """So many neighbouring chunks, and the summaries that they have come down to."""

    chunks: int
    parts: list[ChunkRange]
    # No merge of just these parts has passed.
    failed: bool = False

    @property
    def chars(self) -> int:
        return sum(part.chars for part in self.parts)


class DocumentState(BaseModel):
    """A document of several chunks, from the end of its last chunk to its record.

    Every call stores it anew, so it holds no text but the present draft's.
    """

    run_id: str | None
    document_id: str
    chunk_count: int
    language: str | None
    profile: str | None = None
    instructions: str | None = None
    context: str | None = None
    # The first chunk's, for users' checks of merges and the title.
    metadata: dict[Any, Any] = {}
    # The last that was published.
    revision: int = 0
    shape: ShapeKind | None = None
    # House rules despite which a person has accepted one of its chunks.
    waived: list[str] = []
    # None in formats 1 and 2.
    stage: Literal["translating", "merging", "titling"] | None = None
    # The first chunk that the stage has not read yet.
    position: int = 0
    stretches: list[Stretch] = []
    title: str | None = None
    # Of its own drafts that were used: counts by rule, and by list.
    warned: dict[str, int] = {}
    mended: dict[str, int] = {}
    left_out: dict[str, int] = {}
    draft: Draft | None = None
    # How long its history is. Formats 1 and 2 have the history itself here, as `attempts`.
    numbered: int = 0
    attempts: list[Attempt] = []
