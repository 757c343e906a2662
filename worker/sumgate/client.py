"""For producers and consumers. It needs Redis, and neither Celery nor a worker's settings."""

import socket
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from pydantic import TypeAdapter

from sumgate import jsontext
from sumgate.errors import BacklogFull, InvalidChunk
from sumgate.intake.parsing import parse_chunk
from sumgate.models.chunk import ChunkResult
from sumgate.models.records import ChunkRecord, DocumentRecord, Record, RegenerationRequest
from sumgate.settings.load import load_settings
from sumgate.store.database import Database
from sumgate.store.groups import read_after, read_group

PAGE = 100
_PAGE_BYTES = 2**20
_ECHOED = {"run_id", "document_id", "chunk_index", "chunk_count", "generation", "source", "profile"}
_RECORD: TypeAdapter[ChunkRecord | DocumentRecord] = TypeAdapter(Record)


@dataclass(frozen=True)
class _Delivery:
    stream: str
    id: str
    data: bytes
    group: str | None = None


class Result(_Delivery):
    """An entry of the output stream. `data` is its JSON."""

    @cached_property
    def record(self) -> ChunkRecord | DocumentRecord:
        return _RECORD.validate_python(jsontext.loads(self.data))


class Asked(_Delivery):
    """An entry of the stream of regeneration requests."""

    @cached_property
    def request(self) -> RegenerationRequest:
        return RegenerationRequest.model_validate(jsontext.loads(self.data))


class DeadLetter(NamedTuple):
    id: str
    data: bytes
    error: str


class Client:
    """What is not given comes from the `SUMGATE_*` settings. Threads may share one client.

    While `max_backlog` messages and jobs wait, submitting waits too: for `wait` seconds at most
    (None: for ever), and then raises `BacklogFull`.
    """

    def __init__(
        self,
        redis_url: str | None = None,
        *,
        namespace: str | None = None,
        max_backlog: int | None = None,
        wait: float | None = None,
    ) -> None:
        given = {"redis_url": redis_url, "namespace": namespace, "max_backlog": max_backlog}
        self._settings = load_settings(**{k: v for k, v in given.items() if v is not None})
        url = self._settings.redis_url.get_secret_value()
        self._database = Database(url, self._settings.namespace)
        self._keys = self._database.keys
        self._wait = wait

    def submit(self, chunk: ChunkResult | Mapping[str, Any]) -> str:
        """Returns its id in the input stream. Raises `InvalidChunk` before sending a bad one."""
        return self._send([self._checked(chunk)])[0]

    def submit_raw(self, messages: Iterable[bytes]) -> int:
        """Send them unchecked, many at a time. Returns how many."""
        return sum(len(self._send(page)) for page in _pages(messages))

    def read(self, after: str = "0", *, block: float = 0) -> list[Result]:
        """The next results after an id, without a group. Waits up to `block` seconds for one."""
        stream = self._keys.output
        found = read_after(self._database, stream, after, PAGE, block)
        return [Result(stream, name, fields[b"data"]) for name, fields in found]

    def consume(self, group: str, *, idle: float | None = None) -> Iterator[Result]:
        """Results for a consumer group, until none comes for `idle` seconds (None: for ever).

        `ack` each once it is safe. One that is not goes to a consumer again after the lease.
        """
        for name, data in self._follow(self._keys.output, group, idle):
            yield Result(self._keys.output, name, data, group)

    def requests(self, group: str = "producers", *, idle: float | None = None) -> Iterator[Asked]:
        """Regeneration requests for a producer that owns its model. Read them like `consume`."""
        for name, data in self._follow(self._keys.requests, group, idle):
            yield Asked(self._keys.requests, name, data, group)

    def answer(self, asked: Asked, **fields: Any) -> None:
        """Send a request's answer (`output` or `error`, `finish_reason`, ...) and acknowledge it.

        It never waits for the backlog, which may itself be waiting for this answer.
        """
        message = self._checked(asked.request.model_dump(include=_ECHOED) | fields)
        self._database.script("submit", messages=[message])
        self.ack(asked)

    def ack(self, delivery: Result | Asked) -> None:
        if delivery.group is not None:
            self._database.call("XACK", delivery.stream, delivery.group, delivery.id)

    def dead_letters(self) -> Iterator[DeadLetter]:
        for name, fields in self._database.scan(self._keys.dead, page=10):
            yield DeadLetter(name, fields[b"data"], fields[b"error"].decode())

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _checked(self, chunk: ChunkResult | Mapping[str, Any]) -> bytes:
        try:
            if isinstance(chunk, ChunkResult):
                message = chunk.to_message()
            else:
                message = jsontext.dumps(dict(chunk))
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidChunk(f"the chunk cannot be written as JSON: {error}") from None
        parse_chunk(message, self._settings)
        return message

    def _send(self, messages: list[bytes]) -> list[str]:
        sent: list[str] = []
        limit, stalled = self._settings.max_backlog, time.monotonic()
        while True:
            ids = self._database.script("submit", messages=messages[len(sent) :], limit=limit)
            sent += [name.decode() for name in ids]
            if len(sent) == len(messages):
                return sent
            stalled = time.monotonic() if ids else stalled
            if self._wait is not None and time.monotonic() - stalled >= self._wait:
                raise BacklogFull(
                    f"{limit:,} messages and jobs are waiting (SUMGATE_MAX_BACKLOG);"
                    " see `sumgate status`"
                )
            time.sleep(0.1)

    def _follow(self, stream: str, group: str, idle: float | None) -> Iterator[tuple[str, bytes]]:
        self._database.ensure_group(stream, group)
        lease, last = self._settings.lease_seconds, time.monotonic()
        # One at a time from a slow consumer's stream, or the rest would outstay their lease.
        page = PAGE if stream == self._keys.output else 1
        while True:
            wait = 1 if idle is None else min(max(last + idle - time.monotonic(), 0), 1)
            found = read_group(
                self._database, stream, group, socket.gethostname(), page, lease, wait
            )
            if not found and not wait:
                return
            yield from ((name, fields[b"data"]) for name, fields in found)
            last = time.monotonic() if found else last


def _pages(messages: Iterable[bytes]) -> Iterator[list[bytes]]:
    page: list[bytes] = []
    size = 0
    try:
        for message in messages:
            page.append(message)
            size += len(message)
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
