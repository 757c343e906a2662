"""For producers and consumers. It needs Redis, and neither Celery nor a worker's settings.

A new method needs one line in `AsyncClient` too. If it has to wait, write it as `Steps`.
"""

import json
import math
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeVar
from uuid import UUID, uuid4

from sumgate import jsontext
from sumgate.bridge import Pause, Steps, blocking, iterating
from sumgate.errors import (
    BacklogFull,
    InvalidChunk,
    RedisOutage,
    StoreFull,
    StoreUnavailable,
    WaitTimeout,
)
from sumgate.files.documents import read_documents
from sumgate.models import lenient
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import (
    ChunkStatus,
    Decision,
    DocumentRecord,
    Record,
    RegenerationRequest,
)
from sumgate.models.verdict import AnySummary
from sumgate.operations.erasure import Forgetting, Forgotten
from sumgate.operations.inspection import DeadLetter, dead_letters
from sumgate.operations.reviewing import HeldChunk, Reviews, ShownChunk, held
from sumgate.operations.waiting import Waits, record_at
from sumgate.policy.parsing import parse_chunk
from sumgate.policy.splitting import chunks_of
from sumgate.settings.load import load_settings
from sumgate.store import document_name
from sumgate.store.encoding import output_record
from sumgate.store.store import Store
from sumgate.store.streams import START, Stream, StreamEntry

PAGE = 100
# Twice what sentinels take, by default, to give up on a master.
FAILOVER_SECONDS = 60
_PAGE_BYTES = 2**20
_ECHOED = {"run_id", "document_id", "chunk_index", "chunk_count", "generation", "source", "profile"}
_ECHOED |= {"priority"}
_FIRST_LOOK = 2


@dataclass(frozen=True)
class _Delivery:
    stream: str
    id: str
    data: bytes
    group: str | None = None


class Result(_Delivery):
    """An entry of the output stream. `data` is its JSON."""

    @cached_property
    def record(self) -> Record:
        return output_record(self.data)


class Asked(_Delivery):
    """An entry of the stream of regeneration requests."""

    @cached_property
    def request(self) -> RegenerationRequest:
        return RegenerationRequest.model_validate(json.loads(self.data))


# 42 is "42".
Id = str | int
D = TypeVar("D", Result, Asked)
T = TypeVar("T")
# With its document's name, if that is known.
_Message = tuple[bytes, str | None]


class Client:
    """What is not given comes from the `SUMGATE_*` settings. Threads may share one client.

    While `max_backlog` messages and jobs wait, submitting waits too: for `wait` seconds at most
    (None: for ever), and then raises `BacklogFull`. With Sentinel, sending and reading wait out a
    failover: for a minute, or `wait` seconds if that is less.
    """

    def __init__(
        self,
        redis_url: str | None = None,
        *,
        namespace: str | None = None,
        max_backlog: int | None = None,
        wait: float | None = None,
        redis_master: str | None = None,
        min_replicas: int | None = None,
    ) -> None:
        given = {"redis_url": redis_url, "namespace": namespace, "max_backlog": max_backlog}
        given |= {"redis_master": redis_master, "min_replicas": min_replicas}
        self._settings = load_settings(**{k: v for k, v in given.items() if v is not None})
        self._store = Store(self._settings)
        self._waits = Waits(self._store.results)
        self._reviews = Reviews(self._store)
        self._wait = wait

    @blocking
    def submit(self, chunk: ChunkResult | Mapping[str, Any]) -> Steps[str]:
        """Returns its id in the input stream. Raises `InvalidChunk` before sending a bad one."""
        return (yield from self._send([self._checked(chunk)]))[0]

    @blocking
    def submit_many(self, chunks: Iterable[ChunkResult | Mapping[str, Any]]) -> Steps[int]:
        """Sends none if one is bad: `InvalidChunk` names that entry, from 0. Returns how many."""
        checked = []
        for index, chunk in enumerate(chunks):
            try:
                checked.append(self._checked(chunk))
            except InvalidChunk as error:
                raise InvalidChunk(f"entry {index}: {error}") from None
            if (index + 1) % (10 * PAGE) == 0:
                yield Pause(0)  # an AsyncClient's other calls need the thread too
        return (yield from self._send_all(checked))

    @blocking
    def submit_document(
        self,
        /,
        text: str,
        document_id: Id | None = None,
        *,
        markdown: bool = False,
        chunk_bytes: int | None = None,
        **fields: Any,
    ) -> Steps[str]:
        """Split a text for the worker to summarise. Returns its id, a new one if you give none.

        Each chunk gets the `fields`: `run_id`, `language`, `instructions`, `context`, ...
        """
        name = uuid4().hex if document_id is None else _ids(None, document_id)[1]
        chunks = chunks_of(text, fields | {"document_id": name}, chunk_bytes, markdown=markdown)
        yield from self._send_documents([chunks])
        return name

    @blocking
    def submit_file(
        self,
        /,
        path: str | os.PathLike[str],
        document_id: Id | None = None,
        *,
        data: bytes | None = None,
        text_column: str | None = None,
        id_column: str | None = None,
        chunk_bytes: int | None = None,
        warn: Callable[[str], None] = warnings.warn,
        **fields: Any,
    ) -> Steps[str | list[str]]:
        """As `submit_document`, for any file that `sumgate summarize` reads.

        For a CSV file it returns a list of ids: those in `id_column`, or else `ID#ROW`. With
        `data`, as of an upload, `path` is only the file's name. `warn` is told of pages and rows
        without text. Raises `UnreadableFile`.
        """
        name = uuid4().hex if document_id is None else _ids(None, document_id)[1]
        found = read_documents(
            os.fspath(path), data, text_column=text_column, id_column=id_column, warn=warn
        )
        ids = [it.id or (f"{name}#{it.row}" if it.row else name) for it in found]
        yield from self._send_documents(
            document.chunks(fields | {"document_id": own}, chunk_bytes)
            for document, own in zip(found, ids, strict=True)
        )
        return ids if found[0].row else name

    @blocking
    def submit_raw(self, messages: Iterable[bytes]) -> Steps[int]:
        """Send them unchecked, many at a time. Returns how many."""
        return (yield from self._send_all((message, None) for message in messages))

    @blocking
    def get(self, document_id: Id, run_id: Id | None = None) -> Steps[DocumentRecord | None]:
        """The document's record; None if it has none yet, or no longer. Raises `DeadLettered`."""
        name, results = document_name(*_ids(run_id, document_id)), self._store.results
        record = yield from self._through_failover(
            lambda: record_at(results, name, *results.endings([name]))
        )
        if record:
            results.mark_returned(name, record.revision)
        return record

    def has(self, document_id: Id, run_id: Id | None = None) -> bool:
        """Whether it is in work or stored. A raw message counts only once a worker has read it."""
        return self._store.documents.has(document_name(*_ids(run_id, document_id)))

    @blocking
    def wait(
        self, document_id: Id, run_id: Id | None = None, timeout: float | None = 30
    ) -> Steps[DocumentRecord]:
        """The document's record, of any status, within `timeout` seconds (None: for ever).

        Raises `DeadLettered`, `WaitTimeout` or `DocumentForgotten`.
        """
        started = time.monotonic()
        with self._waits.watching(*_ids(run_id, document_id)) as awaited:
            # Even the shortest wait finds a record that is already there.
            yield Pause(None if timeout is None else max(timeout, _FIRST_LOOK), awaited.looked)
            left = None if timeout is None else max(started + timeout - time.monotonic(), 0)
            yield Pause(left, awaited.ended)
        if awaited.error:
            raise awaited.error
        if awaited.record is None:
            raise WaitTimeout(
                f"the document has no record after {timeout:g} s; check its id and run_id,"
                " and see `sumgate status`"
            )
        self._store.results.mark_returned(awaited.name, awaited.record.revision)
        return awaited.record

    def forget(self, document_id: Id, run_id: Id | None = None) -> Forgotten:
        """Erase a document from every run, or from one, and tell consumers to do the same."""
        run, document = _ids(run_id, document_id)
        self._store.server.check_format()
        return Forgetting(self._store, document, run, dry_run=False, tell=True).run()

    @blocking
    def read(self, after: str = "0", *, block: float = 0) -> Steps[list[Result]]:
        """The next results after an id, without a group. Waits up to `block` seconds for one."""
        return (yield from self._read(after, block, lambda _: None))

    @iterating
    def consume(self, group: str, *, idle: float | None = None) -> Iterator[Pause | Result]:
        """Results for a consumer group, until none comes for `idle` seconds (None: for ever).

        `ack` each once it is safe. One that is not goes to a consumer again after the lease.
        """
        yield from self._follow(Result, self._store.results, group, PAGE, idle)

    @iterating
    def requests(
        self, group: str = "producers", *, idle: float | None = None
    ) -> Iterator[Pause | Asked]:
        """Regeneration requests for a producer that owns its model. Read them like `consume`."""
        # One at a time, or a slow producer's would outstay their lease.
        yield from self._follow(Asked, self._store.requests, group, 1, idle)

    @blocking
    def answer(self, /, asked: Asked, **fields: Any) -> Steps[None]:
        """Send a request's answer (`output` or `error`, `finish_reason`, ...) and acknowledge it.

        It never waits for the backlog, which may itself be waiting for this answer. If the
        document has been forgotten meanwhile, nothing is sent.
        """
        message, document = self._checked(asked.request.model_dump(include=_ECHOED) | fields)
        send = partial(self._store.intake.send_answer, message, document, asked.id)
        yield from self._through_failover(send)
        yield from self._acknowledge(asked)

    @blocking
    def ack(self, delivery: Result | Asked) -> Steps[None]:
        yield from self._acknowledge(delivery)

    def held(self, document_id: Id | None = None, run_id: Id | None = None) -> Iterator[HeldChunk]:
        """The chunks that wait for a review, oldest first: all, or a document's, or a run's."""
        run, document = _ids(run_id, "any" if document_id is None else document_id)
        yield from held(self._store, None if document_id is None else document, None, run)

    def accept(
        self,
        document_id: Id,
        chunk_index: int,
        *,
        by: str,
        run_id: Id | None = None,
        revision: int | None = None,
    ) -> ChunkStatus | None:
        """Accept a held chunk. Returns its status, or None while the workers have it.

        Raises `NotHeld`, also if it is no longer the `revision` that the reviewer saw.
        """
        place = ShownChunk(*_ids(run_id, document_id), chunk_index, revision)
        return self._reviews.decide(place, Decision.ACCEPT, by)

    def edit(
        self,
        document_id: Id,
        chunk_index: int,
        answer: AnySummary,
        *,
        by: str,
        run_id: Id | None = None,
        revision: int | None = None,
    ) -> ChunkStatus | None:
        """As `accept`, with another answer. If that fails the rules, raises `EditRejected`."""
        place = ShownChunk(*_ids(run_id, document_id), chunk_index, revision)
        return self._reviews.edit(place, answer, by)

    def regenerate(
        self,
        document_id: Id,
        chunk_index: int,
        note: str | None = None,
        *,
        by: str,
        run_id: Id | None = None,
        revision: int | None = None,
    ) -> ChunkStatus | None:
        """As `accept`, but the model is asked again, and is told the note."""
        place = ShownChunk(*_ids(run_id, document_id), chunk_index, revision)
        return self._reviews.decide(place, Decision.REGENERATE, by, note)

    def reject(
        self,
        document_id: Id,
        chunk_index: int,
        note: str | None = None,
        *,
        by: str,
        run_id: Id | None = None,
        revision: int | None = None,
    ) -> ChunkStatus | None:
        """As `accept`, but the chunk fails."""
        place = ShownChunk(*_ids(run_id, document_id), chunk_index, revision)
        return self._reviews.decide(place, Decision.REJECT, by, note)

    def dead_letters(self) -> Iterator[DeadLetter]:
        """Oldest first. Each has an `id`, the message's `data` and an `error`."""
        yield from dead_letters(self._store, None)

    def close(self) -> None:
        self._waits.close()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(
        self, after: str, block: float, take: Callable[[list[Result]], None]
    ) -> Steps[list[Result]]:
        """They count as read only once `take` has returned."""
        stream = self._store.results
        if after == "$":
            after = (yield from self._through_failover(stream.last_id)) or START
        found = yield from self._until_any(partial(stream.read_after, after, PAGE), block)
        take(results := [Result(stream.name, name, fields[b"data"]) for name, fields in found])
        stream.mark_passed([result.id for result in results])
        return results

    _pass_on = blocking(_read)

    def _follow(
        self, kind: type[D], stream: Stream, group: str, count: int, idle: float | None
    ) -> Iterator[Pause | D]:
        read = partial(stream.read_group, group, socket.gethostname(), count)
        while found := (yield from self._until_any(read, math.inf if idle is None else idle)):
            yield from (kind(stream.name, name, fields[b"data"], group) for name, fields in found)

    def _until_any(
        self, read: Callable[[float], list[StreamEntry]], seconds: float
    ) -> Steps[list[StreamEntry]]:
        """Reads for a second at a time, so that a task which was cancelled soon ends."""
        deadline = time.monotonic() + seconds
        while True:
            wait = min(deadline - time.monotonic(), 1)
            found = yield from self._through_failover(partial(read, wait))
            if found or wait <= 0:
                return found
            yield Pause(0)

    def _checked(self, chunk: ChunkResult | Mapping[str, Any]) -> tuple[bytes, str]:
        """The message, and its document's name."""
        try:
            if isinstance(chunk, ChunkResult):
                message = chunk.to_message()
            else:
                message = jsontext.dumps(dict(chunk))
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidChunk(f"the chunk cannot be written as JSON: {error}") from None
        parsed = parse_chunk(message, self._settings)
        lenient.warn_of(parsed.misspelt)
        return message, document_name(parsed.run_id, parsed.document_id)

    def _acknowledge(self, delivery: Result | Asked) -> Steps[None]:
        if delivery.group is not None:
            [stream] = self._store.published(delivery.stream)
            acknowledge = partial(stream.acknowledge, delivery.group, delivery.id)
            yield from self._through_failover(acknowledge)

    def _through_failover(self, call: Callable[[], T]) -> Steps[T]:
        """`call` must be safe to repeat. A message that is sent twice is a duplicate."""
        seconds = FAILOVER_SECONDS if self._wait is None else min(self._wait, FAILOVER_SECONDS)
        deadline = time.monotonic() + seconds
        while True:
            try:
                return call()
            except StoreUnavailable as error:
                lasting = error.cause in (RedisOutage.FULL, RedisOutage.UNREACHABLE)
                fails_over = self._store.server.address.fails_over
                if lasting or not fails_over or time.monotonic() > deadline:
                    raise
            yield Pause(0.25)

    def _send_documents(self, documents: Iterable[list[dict[str, Any]]]) -> Steps[int]:
        # All are checked first, so that no half of a document or of a file is sent.
        return self._send_all([self._checked(it) for chunks in documents for it in chunks])

    def _send_all(self, messages: Iterable[_Message]) -> Steps[int]:
        count = 0
        try:
            for page in _pages(messages):
                count += len((yield from self._send(page)))
        except StoreFull as error:
            sent = f". The first {count:,} were sent; sending them again is safe" if count else ""
            raise StoreFull(f"{error}{sent}") from None
        return count

    def _send(self, page: list[_Message]) -> Steps[list[str]]:
        sent, stalled = list[str](), time.monotonic()
        while True:
            rest = zip(*page[len(sent) :], strict=True)
            if ids := (yield from self._through_failover(partial(self._store.intake.send, *rest))):
                sent, stalled = sent + ids, time.monotonic()
            if len(sent) == len(page):
                return sent
            if self._wait is not None and time.monotonic() - stalled >= self._wait:
                raise BacklogFull(
                    f"{self._settings.max_backlog:,} messages and jobs are waiting"
                    " (SUMGATE_MAX_BACKLOG); see `sumgate status`"
                )
            yield Pause(0.1)


def _ids(run_id: Id | None, document_id: Id) -> tuple[str | None, str]:
    """As a message's ids are read: 42 is "42"."""

    def read(name: str, value: object) -> str:
        try:
            return lenient.identifier(str(value) if isinstance(value, UUID) else value)
        except ValueError as error:
            raise InvalidChunk(f"{name}: {error}") from None

    return None if run_id is None else read("run_id", run_id), read("document_id", document_id)


def _pages(messages: Iterable[_Message]) -> Iterator[list[_Message]]:
    page, size = list[_Message](), 0
    try:
        for message in messages:
            page.append(message)
            size += len(message[0])
            if len(page) == PAGE or size >= _PAGE_BYTES:
                yield page
                page, size = [], 0
    except Exception:
        # A file that breaks off half way: what was read of it is still sent.
        if page:
            yield page
        raise
    if page:
        yield page
