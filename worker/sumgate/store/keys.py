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
    # For each slot (a chunk's index, or "doc") it has
    # s:<slot> the packed state, v:<slot> the version, n:<slot> the claims since the last commit,
    # and z:<slot> the state's unpacked size while it has a job. lua/include/state.lua tells of
    # the fields 1, 2, ...
    document: str = "doc:"
    # A hash, for the retention, for a document with a past: dead:<chunk index> is a dead letter's
    # id, forgotten says when it was erased, highest what revision it had reached, and sent and
    # sent_to name the client's last message. A new one has coming while it is only in the input.
    notes: str = "notes:"
    # A sorted set of revisions, by when something that has reached one first expires.
    spent_revisions: str = "revisions"
    # For results.py. Sorted sets of results' ids and of documents, by the place in the output up to
    # which they were read. And the overdue results: a hash from id to "<document> <since when>",
    # and a sorted set of "<document> <place> <id>".
    read: str = "read"
    fetched: str = "fetched"
    overdue: str = "overdue"
    overdue_by_document: str = "overdue-by-document"
    # A hash for each run: its id, the flag cancelled, and the counts chunks, <chunk status>,
    # open_documents, held_documents, documents_<status>, duplicates and dead_letters. `forget` adds
    # forgotten, forgotten_unread and documents_forgotten.
    run: str = "run:"

    # Sorted sets of jobs, which are named <document>:<slot>. For each queue, `due` is outbox,
    # back-off timer and lease table at once, and `waiting` says since when. Both have lanes.
    due: str = "due:"
    waiting: str = "waiting:"
    # The names of the lanes that belong to a profile, or to a second server.
    lanes: str = "lanes"
    # A hash: for "<server or queue>:<priority>", how many times in a row it has been passed over.
    turns: str = "turns"
    # For each route that a live worker consumes, its server; and that some worker has its back end.
    served: str = "served:"
    able: str = "able:"
    # Jobs that wait for a producer, and failed or held chunks.
    timeouts: str = "timeouts"
    parked: str = "parked"
    # Chunks that wait for a review, by since when, and chunks that have had one.
    held: str = "held"
    reviewed: str = "reviewed"
    # A hash with each held chunk's `held_label`, so that a filter reads no state.
    held_labels: str = "held-labels"

    # The servers that workers call, and for each its breaker and its calls in flight.
    servers: str = "servers"
    breaker: str = "breaker:"
    calls: str = "calls:"
    # For the ceilings: the day and its tokens, and the last minute's calls.
    daily: str = "gate:model"
    minute: str = "minute:model"
    # For the ceiling on tokens a minute, two hashes: those spent in each of the last seconds, and
    # for each call in flight "<tokens set aside> <bytes of its job> <queue> <server>".
    spent: str = "spent"
    reserved: str = "reserved"

    # A stream that says "look at the queues", and for each queue a token that says
    # "someone has been woken".
    bell: str = "bell"
    wake: str = "wake:"
    celery: str = "celery:"

    # A hash: the stored format; mark, the moment up to which the input must be judged before a
    # wait for a producer ends; and replaced, how many entries `forget` has rewritten.
    # upgraded says that upgrade.py is done, and sweep:reviewed where that set's sweep stands.
    # retention is the workers'. For results: aged, the last id looked at; passed, the place up to
    # which all count as read; and the flags given_up and stream_has_reader.
    meta: str = "meta"
    # Queues that an operator paused, and streams whose slowest group holds up intake.
    paused: str = "paused"
    held_up: str = "held-up"
    # The totals of counting.py, the models that have a label in them, and live workers.
    counts: str = "counts"
    # For each hour since 1970, a hash that counts the chunks that ended in it. It lasts a day.
    hourly: str = "hourly:"
    models: str = "models"
    workers: str = "workers"
    failing: str = "workers:failing"
    # For each worker, JSON that expires: fingerprints of its settings, and its clock's error.
    setup: str = "setup:"

    @classmethod
    def under(cls, namespace: str) -> "Keys":
        return cls(**{field.name: f"{namespace}:{field.default}" for field in fields(cls)})


def lane(name: str, priority: Priority) -> str:
    """A priority's own part of the input, or of a queue. The normal one has the bare name."""
    return name if priority is Priority.NORMAL else f"{name}:{priority}"


def lanes(name: str) -> list[str]:
    return [lane(name, priority) for priority in Priority]


def document_name(run_id: str | None, document_id: str) -> str:
    """Ids are hashed, so that whatever they hold is never part of a key."""
    run = "-" if run_id is None else f"{len(run_id)}:{run_id}"
    return _digest(run + document_id)


def job_name(document: str, chunk_index: int) -> str:
    """What a chunk is called in Redis, from its document's name."""
    return f"{document}:{chunk_index}"


def held_label(reason: str | None, document_id: str, profile: str | None) -> str:
    """What a reviewer can filter by, with spaces between."""
    return f"{reason} {document_name(None, document_id)} {profile or ''}"


def run_name(run_id: str) -> str:
    return _digest(run_id)


def _digest(text: str) -> str:
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:NAME_LENGTH]
