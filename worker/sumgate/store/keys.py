"""Every Redis key. The Lua scripts get these names from here."""

from dataclasses import dataclass, fields
from hashlib import sha256

from sumgate.models.chunk import Priority

JUDGES = "judges"
SINK_GROUP_PREFIX = "sink:"
DOCUMENT_SLOT = "doc"
NAME_LENGTH = 32


@dataclass(frozen=True)
class Keys:
    """A default that ends in a colon is a prefix."""

    # Public. The input has a lane for each priority.
    input: str = "in"
    inbox: str = "inbox"
    output: str = "out"
    dead: str = "dead"
    requests: str = "regenerate"

    # A stream of commits' events: `count`, and packed `lines` of JSON.
    events: str = "events"
    # A hash for each document. Its own fields are count, language, assumed (no message has
    # stated that language), profile, context, priority (unless normal), run, arrived, open,
    # timed_out, status, revision, record if it has several chunks, held (one of them is, so it does
    # not expire), base (new chunks' revisions start above it) and highest (of their revisions).
    # For each slot (a chunk's index, or "doc") it has s:<slot> the packed state, v:<slot> the
    # version, n:<slot> the claims since the last commit, and z:<slot> the state's unpacked size
    # while it has a job. StoredClosing and lua/include/document.lua tell of the other fields.
    document: str = "doc:"
    # A hash that outlasts a document by the retention: dead:<chunk index> is a dead letter's id,
    # forgotten says when it was erased, highest what revision it had reached, and sent and sent_to
    # name the client's last message while that is in the input.
    notes: str = "notes:"
    # A sorted set of revisions, by when something that has reached one first expires.
    revisions: str = "revisions"
    # For results.py: results' ids and documents, by the place in the output up to which they were
    # read; and the ids of overdue results, by their documents.
    read: str = "read"
    overdue: str = "overdue"
    # A hash for each run: its id, the flag cancelled, and the counts chunks, <chunk status>,
    # open_documents, held_documents, documents_<status>, duplicates and dead_letters. `forget` adds
    # forgotten, forgotten_unread and documents_forgotten.
    run: str = "run:"

    # Sorted sets of jobs, which are named <document>:<slot>. For each lane of a queue, `due` is
    # outbox, back-off timer and lease table at once, and `waiting` says since when.
    due: str = "due:"
    waiting: str = "waiting:"
    # The names of the lanes that belong to a profile, or to a second server.
    lanes: str = "lanes"
    # A hash: for "<server or queue>:<priority>", how many times in a row it has been passed over.
    turns: str = "turns"
    # For each route that a live worker consumes, its server; and that some worker has its back end.
    served: str = "served:"
    able: str = "able:"
    # Jobs that wait for a producer, by their deadlines. Failed or held chunks, and those that have
    # had a review, by when to see whether they have expired.
    timeouts: str = "timeouts"
    parked: str = "parked"
    reviewed: str = "reviewed"
    # Held chunks by since when, and a hash of their `held_label`s, so that a filter reads no state.
    held: str = "held"
    held_labels: str = "held-labels"

    # The servers that workers call, and for each its breaker and its calls in flight.
    servers: str = "servers"
    breaker: str = "breaker:"
    calls: str = "calls:"
    # For the ceilings: the day and its tokens; the last minute's calls; the tokens spent in each of
    # its seconds; and those set aside for each call in flight.
    daily: str = "gate:model"
    minute: str = "minute:model"
    spent: str = "spent"
    reserved: str = "reserved"

    # A stream that says "look at the queues", and for each queue "someone has been woken".
    bell: str = "bell"
    wake: str = "wake:"
    celery: str = "celery:"

    # A hash: format; upgraded; the workers' retention; mark (see lua/expire.lua); replaced (see
    # streams.py); and aged, passed and stream_has_reader (see results.py).
    meta: str = "meta"
    # Queues that an operator paused, and streams whose slowest group holds up intake.
    paused: str = "paused"
    held_up: str = "held-up"
    # The totals of counting.py, the models that have a label in them, and each hour's chunks.
    counts: str = "counts"
    models: str = "models"
    hourly: str = "hourly:"
    # Pools that are alive or keep dying, by until when that holds; and how each is set up.
    workers: str = "workers"
    failing: str = "workers:failing"
    setup: str = "setup:"

    @classmethod
    def under(cls, namespace: str) -> "Keys":
        return cls(**{field.name: f"{namespace}:{field.default}" for field in fields(cls)})


def lane(name: str, priority: Priority) -> str:
    """A priority's own part of the input, or of a queue. The normal one has the bare name."""
    return name if priority is Priority.NORMAL else f"{name}:{priority}"


def lanes(*names: str) -> list[str]:
    return [lane(name, priority) for name in names for priority in Priority]


def document_name(run_id: str | None, document_id: str) -> str:
    """Ids are hashed, so that whatever they hold is never part of a key."""
    return run_name(("-" if run_id is None else f"{len(run_id)}:{run_id}") + document_id)


def run_name(run_id: str) -> str:
    return sha256(run_id.encode(errors="surrogatepass")).hexdigest()[:NAME_LENGTH]


def job_name(document: str, slot: int | str) -> str:
    return f"{document}:{slot}"


def held_label(reason: str | None, document_id: str, profile: str | None) -> str:
    """What a reviewer can filter by, with spaces between."""
    return f"{reason} {document_name(None, document_id)} {profile or ''}"
