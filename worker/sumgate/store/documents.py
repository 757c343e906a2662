"""Stored chunks and documents: finding them, setting damaged ones aside, and forgetting them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count, takewhile
from typing import Any, NamedTuple

import msgpack

from sumgate import jsontext
from sumgate.models.records import Attempt, DocumentStatus
from sumgate.models.state import ChunkState, DocumentState, Outcome
from sumgate.models.work import JOB_QUEUES, Known
from sumgate.policy.parsing import place_in
from sumgate.store.changes import dead_letter_commands
from sumgate.store.database import PAGE_ENTRIES, Database, StorePart, pages, pairs
from sumgate.store.encoding import Damaged, M, decoded, salvage
from sumgate.store.keys import DOCUMENT_SLOT, document_name, job_name, run_name

log = logging.getLogger(__name__)

OnDamage = Callable[[str, Damaged], None]


class Position(NamedTuple):
    """A place in the list of held or of failed chunks. It stays valid when its chunk has left."""

    score: int
    job: str


FIRST = Position(0, "")


class StoredChunk(NamedTuple):
    """`job` is its name in Redis, and `cancelled` says that its run is."""

    job: str
    state: ChunkState
    version: str
    cancelled: bool


class StoredDocument(NamedTuple):
    run_id: str | None
    document_id: str
    chunk_count: int
    arrived: int
    language: str | None
    # None while it is open.
    status: DocumentStatus | None
    revision: int

    @property
    def name(self) -> str:
        return document_name(self.run_id, self.document_id)

    def jobs(self, chunk_index: int | None = None) -> Iterator[str]:
        """The names under which `fetch` finds all its chunks, or one of them."""
        name, indexes = self.name, range(self.chunk_count) if chunk_index is None else [chunk_index]
        return (job_name(name, index) for index in indexes)


def pass_over(job: str, damage: Damaged) -> None:
    """For those who only read. Where no logging is set up, this goes to standard error."""
    log.warning("sumgate: passed over %s: %s", job, damage)


def refuse(_job: str, damage: Damaged) -> None:
    """For those who asked for this very chunk."""
    raise damage


def read_or(damaged: OnDamage, model: type[M], job: str, stored: bytes | None) -> M | None:
    try:
        return None if stored is None else decoded(model, stored)
    except Damaged as damage:
        damaged(job, damage)
        return None


class Documents(StorePart):
    def read(self, run_id: str | None, document_id: str) -> StoredDocument | None:
        job = job_name(document_name(run_id, document_id), DOCUMENT_SLOT)
        [[(_, facts, _)]] = self._rows([job])
        if "count" not in (it := facts["document"]):
            return None
        status = DocumentStatus(it["status"]) if "status" in it else None
        figures = it["count"], it["arrived"], it.get("language"), status, it.get("revision", 0)
        return StoredDocument(run_id, document_id, *figures)

    def known(self, jobs: Sequence[str]) -> list[Known]:
        """For a judge. A damaged chunk becomes a dead letter, and its message a new chunk."""
        found = []
        for job, facts, stored in chain.from_iterable(self._rows(jobs)):
            state, it = read_or(self.bury, ChunkState, job, stored), facts["document"]
            if stored is not None and state is None:
                return self.known(jobs)
            document = it.get("count"), it.get("language"), "assumed" in it, it.get("profile")
            chunk = state, facts.get("version"), facts["base"]
            found.append(Known(*document, *chunk, it.get("context")))
        return found

    def fetch(
        self, jobs: Iterable[str], run_id: str | None = None, damaged: OnDamage = pass_over
    ) -> Iterator[list[StoredChunk]]:
        """These jobs' chunks, a page at a time. Leaves out missing ones, and other runs'."""
        for rows in self._rows(jobs, run_id):
            page = []
            for job, facts, stored in rows:
                if state := read_or(damaged, ChunkState, job, stored):
                    if state.status is None and not state.is_written:
                        # The document may have got its target since this chunk came.
                        state.language = facts["document"].get("language", state.language)
                    page.append(StoredChunk(job, state, facts["version"], "cancelled" in facts))
            yield page

    def standings(self, document: StoredDocument) -> Iterator[str]:
        """For each chunk its status, "open" or "missing". It is quick, since no state is read."""
        keys, name = self._keys, document.name
        # The first set that lists a chunk tells.
        sets = dict.fromkeys([keys.timeouts, *self._lanes(*JOB_QUEUES)], "open")
        sets |= {keys.held: "held", keys.parked: "failed"}
        for page in pages(range(document.chunk_count)):
            asked = [["HMGET", keys.document + name, *(f"v:{index}" for index in page)]]
            asked += [["ZMSCORE", it, *(job_name(name, index) for index in page)] for it in sets]
            for version, *scores in zip(*self._script("commands", commands=asked), strict=True):
                yield next(compress(sets.values(), scores), "accepted") if version else "missing"

    def closing_state(self, name: str) -> DocumentState | None:
        """The state of a document's last steps, such as its title. None before they begin."""
        stored = self._call("HGET", self._keys.document + name, f"s:{DOCUMENT_SLOT}")
        return read_or(pass_over, DocumentState, name, stored)

    def parked(self) -> Iterator[str]:
        """The jobs of the failed and held chunks."""
        return (it.job for it, _ in self._oldest_first(self._keys.parked, FIRST))

    def failed(self, after: Position = FIRST) -> Iterator[Position]:
        """Oldest first. Until upgrade.py is done, held chunks may be among them."""
        return (it for it, held in self._oldest_first(self._keys.parked, after) if not held)

    def held(
        self,
        after: Position = FIRST,
        reason: str | None = None,
        document_id: str | None = None,
        profile: str | None = None,
    ) -> Iterator[Position]:
        """Oldest first. Until upgrade.py is done, any parked chunk may be among them."""
        upgraded = self._call("HEXISTS", self._keys.meta, "upgraded")
        jobs = self._keys.held if upgraded else self._keys.parked
        wanted = (reason, document_id and document_name(None, document_id), profile)
        for it, label in self._oldest_first(jobs, after):
            found = label.decode().split(" ", 2) if label else ()
            if all(asked in (None, own) for asked, own in zip(wanted, found, strict=False)):
                yield it

    def count_held(self) -> int:
        return int(self._call("ZCARD", self._keys.held))

    def reviewed(self) -> set[str]:
        return set(self._database.members(self._keys.reviewed))

    def has(self, name: str) -> bool:
        """Whether it is stored, or a client has sent it and it is still in the input."""
        # In the order in which it moves, so that it can't slip by.
        sent, stream = self._call("HMGET", self._keys.notes + name, "sent", "sent_to")
        unread = sent and self._call("XRANGE", stream, sent, sent)
        if unread or self._call("EXISTS", self._keys.document + name):
            return True
        # A whole text may have been split meanwhile, and then its chunks are in the input.
        return bool(self._call("HGET", self._keys.notes + name, "sent") != sent)

    def bury(self, job: str, damage: Damaged) -> None:
        """Makes a dead letter of a state that does not decode, so that it holds up nothing."""
        name, _, slot = job.partition(":")
        about: dict[str, Any] = {"chunk_index": None if slot == DOCUMENT_SLOT else int(slot)}
        place = place_in({b"data": salvage(damage.stored)})
        # The ids may be what is damaged.
        if place and document_name(place.run_id, place.document_id) == name:
            about |= {"run_id": place.run_id, "document_id": place.document_id}
        commands = dead_letter_commands(self._keys, job, damage, **about)
        self._script("bury", job=job, stored=damage.stored, commands=commands)

    def remove(self, document: StoredDocument) -> int:
        """Deletes its state and its jobs. Returns how many chunks it had."""
        return sum(
            self._script("forget", document=document.name, first=page[0], last=page[-1])
            for page in pages(range(document.chunk_count))
        )

    def note_forgotten(self, name: str, above: int | None = None) -> int:
        """For the retention, late answers for this document are dropped.

        With `above`, it returns a higher revision for the notice, which nothing else will have.
        """
        return int(self._script("note_forgotten", document=name, above=above))

    def was_forgotten(self, name: str) -> bool:
        return bool(self._call("HEXISTS", self._keys.notes + name, "forgotten"))

    def _rows(
        self, jobs: Iterable[str], run_id: str | None = None
    ) -> Iterator[list[tuple[str, dict[str, Any], bytes | None]]]:
        run = None if run_id is None else run_name(run_id)
        for left in pages(jobs):
            while left:
                rows = self._script("fetch", jobs=left, run=run)
                found = zip(left, rows, strict=False)
                yield [(job, msgpack.unpackb(facts), state) for job, (facts, state) in found]
                left = left[len(rows) :]

    def _oldest_first(self, jobs: str, after: Position) -> Iterator[tuple[Position, bytes | None]]:
        """Each with its label if it is held. Those that are added meanwhile are left out."""
        call, start = self._call, b"%d" % after.score
        newest = call("ZRANGE", jobs, -1, -1, "WITHSCORES")
        limit = ("WITHSCORES", "LIMIT", 0, PAGE_ENTRIES)
        while newest and (ahead := call("ZRANGEBYSCORE", jobs, start, newest[1], *limit)):
            # One commit's chunks share a score, and a page must not end among them.
            scores = pairs(ahead + call("ZRANGEBYSCORE", jobs, ahead[-1], ahead[-1], "WITHSCORES"))
            labels = call("HMGET", self._keys.held_labels, *scores)
            page = (Position(int(float(score)), job.decode()) for job, score in scores.items())
            yield from (each for each in zip(page, labels, strict=True) if each[0] > after)
            start = b"(" + ahead[-1]


class StoredClosing(StorePart):
    """A `DocumentStore`. In the hash, `a:NUMBER` is an attempt and `o:START-END` an outcome."""

    def __init__(self, database: Database, name: str) -> None:
        super().__init__(database)
        self._name, self._key = name, database.keys.document + name
        self._bury = Documents(database).bury
        self._page: dict[str, bytes | None] = {}
        self._chunks: dict[int, ChunkState | None] = {}
        self.added: dict[str, bytes] = {}

    def chunks(self) -> Iterator[ChunkState]:
        total = int(self._call("HGET", self._key, "count") or 0)
        return filter(None, map(self.chunk, range(total)))

    def chunk(self, index: int) -> ChunkState | None:
        if index not in self._chunks:
            job, stored = job_name(self._name, index), self._field("s", index)
            self._chunks[index] = chunk = read_or(self._bury, ChunkState, job, stored)
            if chunk:
                # All chunks can be in memory at once, and these are most of their size.
                chunk.source, chunk.cues = "", []
                for attempt in chunk.attempts:
                    attempt.answer = None
        return self._chunks[index]

    def outcome(self, start: int, end: int) -> Outcome | None:
        field = f"o:{start}-{end}"
        stored = self.added.get(field) or self._call("HGET", self._key, field)
        return read_or(pass_over, Outcome, self._name, stored)

    def attempts(self) -> list[Attempt]:
        stored = takewhile(bool, (self._field("a", number) for number in count(1)))
        return list(filter(None, (read_or(pass_over, Attempt, self._name, it) for it in stored)))

    def add_outcome(self, start: int, end: int, outcome: Outcome) -> None:
        self.added[f"o:{start}-{end}"] = jsontext.dumps_model(outcome, exclude_defaults=True)

    def add_attempt(self, attempt: Attempt) -> None:
        self.added[f"a:{attempt.number}"] = jsontext.dumps_model(attempt, exclude_defaults=True)

    def _field(self, kind: str, number: int) -> bytes | None:
        """Reads those that follow it too."""
        if (field := f"{kind}:{number}") not in self._page:
            fields = [f"{kind}:{each}" for each in range(number, number + PAGE_ENTRIES // 2)]
            found = self._call("HMGET", self._key, *fields)
            self._page = dict(zip(fields, found, strict=True))
        return self.added.get(field) or self._page[field]
