"""Stored chunks and documents: finding them, setting damaged ones aside, and forgetting them."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from sumgate.models.records import DocumentStatus
from sumgate.models.state import ChunkState, DocumentState
from sumgate.models.work import Known
from sumgate.policy.parsing import place_in
from sumgate.store.changes import dead_letter_commands
from sumgate.store.database import PAGE_BYTES, PAGE_ENTRIES, Database, pages, pairs
from sumgate.store.encoding import Damaged, chunk_state, document_state, salvage
from sumgate.store.keys import DOCUMENT_SLOT, document_name, job_name, run_name

log = logging.getLogger(__name__)

_STANDINGS_AT_ONCE = 1000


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
        indexes = range(self.chunk_count) if chunk_index is None else [chunk_index]
        name = self.name
        return (job_name(name, index) for index in indexes)


def pass_over(job: str, damage: Damaged) -> None:
    """For those who only read. Where no logging is set up, this goes to standard error."""
    log.warning("sumgate: passed over %s: %s", job, damage)


def refuse(_job: str, damage: Damaged) -> None:
    """For those who asked for this very chunk."""
    raise damage


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._keys = database.keys

    def read(self, run_id: str | None, document_id: str) -> StoredDocument | None:
        key = self._keys.document + document_name(run_id, document_id)
        count, arrived, language, status, revision = self._database.call(
            "HMGET", key, "count", "arrived", "language", "status", "revision"
        )
        if count is None:
            return None
        return StoredDocument(
            run_id=run_id,
            document_id=document_id,
            chunk_count=int(count),
            arrived=int(arrived),
            language=language and language.decode(),
            status=status and DocumentStatus(status.decode()),
            revision=int(revision or 0),
        )

    def known(self, jobs: Sequence[str]) -> list[Known]:
        """For a judge. A damaged chunk becomes a dead letter, and its message a new chunk."""
        try:
            return [_known(*row) for _, row in chain.from_iterable(self._rows(jobs))]
        except Damaged:
            list(self.fetch(jobs, damaged=self.bury))
            return [_known(*row) for _, row in chain.from_iterable(self._rows(jobs))]

    def fetch(
        self,
        jobs: Iterable[str],
        run_id: str | None = None,
        damaged: Callable[[str, Damaged], None] = pass_over,
    ) -> Iterator[list[StoredChunk]]:
        """These jobs' chunks, a page at a time. Leaves out missing ones, and other runs'."""
        for rows in self._rows(jobs, run_id):
            page = []
            for job, (cancelled, *facts) in rows:
                try:
                    known = _known(cancelled, *facts)
                except Damaged as damage:
                    damaged(job, damage)
                    continue
                if (state := known.state) and known.version:
                    if state.status is None and known.language and not state.is_written:
                        # The document may have got its target since this chunk came.
                        state.language = known.language
                    page.append(StoredChunk(job, state, known.version, bool(cancelled)))
            yield page

    def standings(self, document: StoredDocument) -> list[str]:
        """For each chunk its status, "open" or "missing". It is quick, since no state is read."""
        found: list[str] = []
        for first in range(0, document.chunk_count, _STANDINGS_AT_ONCE):
            span = {
                "first": first,
                "last": min(first + _STANDINGS_AT_ONCE, document.chunk_count) - 1,
            }
            words = self._database.script("standings", document=document.name, **span)
            found += words.decode().split()
        return found

    def closing_state(self, name: str) -> DocumentState | None:
        """The state of a document's last steps, such as writing its title. None before they begin.

        None too if it is damaged: it can be made again from the chunks.
        """
        stored = self._database.call("HGET", self._keys.document + name, f"s:{DOCUMENT_SLOT}")
        try:
            return document_state(stored) if stored else None
        except Damaged as damage:
            pass_over(f"{name}:{DOCUMENT_SLOT}", damage)
            return None

    def parked(self) -> Iterator[str]:
        """The jobs of the failed and held chunks."""
        return (it.job for page in self._oldest_first(self._keys.parked) for it in page)

    def failed(self, after: Position = FIRST) -> Iterator[Position]:
        """Oldest first. Chunks that an older format has held may be among them."""
        return (it for it, held in self._labelled(self._keys.parked, after) if not held)

    def held(
        self,
        after: Position = FIRST,
        reason: str | None = None,
        document_id: str | None = None,
        profile: str | None = None,
    ) -> Iterator[Position]:
        """Oldest first. Those that an older format has held have no label, and pass any filter."""
        asked = (reason, document_id and document_name(None, document_id), profile)
        wanted = [(at, value.encode()) for at, value in enumerate(asked) if value]
        for position, label in self._labelled(self._held_set(), after):
            if not label or all(label.split(b" ", 2)[at] == value for at, value in wanted):
                yield position

    def count_held(self) -> int:
        return int(self._database.call("ZCARD", self._keys.held))

    def has(self, name: str) -> bool:
        """Whether it is stored, or a client has sent it and it is still in the input."""
        # In the order in which it moves, so that it can't slip by.
        coming, sent, stream = self._database.call(
            "HMGET", self._keys.notes + name, "coming", "sent", "sent_to"
        )
        unread = coming or (sent and self._database.call("XRANGE", stream, sent, sent))
        return bool(unread or self._database.call("EXISTS", self._keys.document + name))

    def reviewed(self) -> set[str]:
        return set(self._database.members(self._keys.reviewed))

    def bury(self, job: str, damage: Damaged) -> None:
        """Makes a dead letter of a state that does not decode, so that it holds up nothing."""
        name, _, slot = job.partition(":")
        about: dict[str, Any] = {"chunk_index": None if slot == DOCUMENT_SLOT else int(slot)}
        place = place_in({b"data": salvage(damage.stored)})
        # The ids may be what is damaged.
        if place and document_name(place.run_id, place.document_id) == name:
            about |= {"run_id": place.run_id, "document_id": place.document_id}
        letter, *commands = dead_letter_commands(self._keys, job, damage, **about)
        self._database.script(
            "bury", job=job, stored=damage.stored, letter=letter, commands=commands
        )

    def remove(self, document: StoredDocument) -> int:
        """Deletes its state and its jobs. Returns how many chunks it had."""
        arguments = {"document": document.name, "limit": PAGE_ENTRIES}
        count, arrived = self._database.script("forget", **arguments, first=0)
        for first in range(PAGE_ENTRIES, count, PAGE_ENTRIES):
            self._database.script("forget", **arguments, first=first)
        return int(arrived)

    def note_forgotten(self, name: str) -> None:
        """For the retention, late answers for this document are dropped."""
        self._database.script("note_forgotten", document=name)

    def next_revision(self, name: str, above: int) -> int:
        """For the notice that a document is forgotten. Nothing else will have it."""
        return int(self._database.script("note_forgotten", document=name, above=above))

    def was_forgotten(self, name: str) -> bool:
        return bool(self._database.call("HEXISTS", self._keys.notes + name, "forgotten"))

    def _rows(
        self, jobs: Iterable[str], run_id: str | None = None
    ) -> Iterator[list[tuple[str, list[Any]]]]:
        run = None if run_id is None else run_name(run_id)
        for left in pages(jobs):
            while left:
                rows = self._database.script("fetch", jobs=left, run=run, max_bytes=PAGE_BYTES)
                yield list(zip(left, rows, strict=False))
                left = left[len(rows) :]

    def _held_set(self) -> str:
        """With the failed chunks too, until upgrade.py has listed the held ones."""
        listed = self._database.call("HEXISTS", self._keys.meta, "upgraded")
        return self._keys.held if listed else self._keys.parked

    def _oldest_first(self, jobs: str, after: Position = FIRST) -> Iterator[list[Position]]:
        """A page at a time. Those that are added meanwhile are left out."""
        call, start = self._database.call, b"%d" % after.score
        newest = call("ZRANGE", jobs, -1, -1, "WITHSCORES")
        limit = ("WITHSCORES", "LIMIT", 0, PAGE_ENTRIES)
        while newest and (ahead := call("ZRANGEBYSCORE", jobs, start, newest[1], *limit)):
            # One commit's chunks share a score, and a page must not end among them.
            scores = pairs(call("ZRANGEBYSCORE", jobs, start, ahead[-1], "WITHSCORES"))
            page = (Position(int(float(score)), job.decode()) for job, score in scores.items())
            yield [position for position in page if position > after]
            start = b"(" + ahead[-1]

    def _labelled(self, jobs: str, after: Position) -> Iterator[tuple[Position, bytes | None]]:
        for page in filter(None, self._oldest_first(jobs, after)):
            labels = self._database.call("HMGET", self._keys.held_labels, *(it.job for it in page))
            yield from zip(page, labels, strict=True)


def _known(_cancelled: int, base: int, *fields: Any) -> Known:
    """From a row of lua/fetch.lua. Raises `Damaged`."""
    if not fields:
        return Known(last_revision=base)
    count, language, assumed, profile, context, state, version = fields
    return Known(
        int(count),
        language and language.decode(),
        bool(assumed),
        profile and profile.decode(),
        chunk_state(state) if version else None,
        version and version.decode(),
        base,
        context and context.decode(),
    )
