"""The input: producers send to it, and judges take from it. It has a lane for each priority."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from sumgate.errors import StoreError, StoreFull
from sumgate.models.chunk import Priority
from sumgate.models.work import Entry, Queue, seconds_of
from sumgate.store.database import PAGE_BYTES, Database, milliseconds
from sumgate.store.keys import JUDGES, lane, lanes
from sumgate.store.streams import START, Stream, StreamEntry, wait_for_any

BATCH_ENTRIES = 200
# A judge that has emptied the input listens this long, which spares a wake-up for each message.
LINGER_SECONDS = 0.1
_INBOX_WAIT_SECONDS = 2
# Few, since they may be large.
_INBOX_PAGE = 16


def unread_in(stream: Stream, after: str = START) -> Iterator[StreamEntry]:
    """A lane of the input. A second walk finds the chunks of documents split during the first."""
    for _ in range(2):
        for entry in stream.walk(after):
            after = entry[0]
            yield entry


class Intake:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._settings = database.settings
        self._keys = database.keys
        self._lease = milliseconds(database.settings.lease_seconds)
        self.streams = [Stream(database, name) for name in lanes(self._keys.input)]

    def send(self, messages: Sequence[bytes], documents: Sequence[str | None] = ()) -> list[str]:
        """Sends as many as the backlog has room for, and returns their ids.

        `documents` has the name of each one's document, if those are known.
        """
        named, limit = list(zip_longest(messages, documents)), self._settings.max_backlog
        ids = self._database.offer("submit", even_if_full=False, messages=named, limit=limit)
        return [name.decode() for name in ids]

    def send_answer(self, message: bytes, document: str, request_id: str) -> None:
        """Sends nothing if the document has been erased since the request.

        An answer finishes work that Redis already has, so a full Redis takes it.
        """
        asked = milliseconds(seconds_of(request_id))
        self._database.offer(
            "submit", even_if_full=True, messages=[(message, document)], asked=asked
        )

    def take(self) -> list[Entry]:
        """The next batch, all of one lane. Empty if none comes in a moment, or intake is paused."""
        while True:
            batch, priority, watch = self._database.script(
                "take",
                lease=self._lease,
                max_entries=BATCH_ENTRIES,
                max_bytes=PAGE_BYTES,
                max_message_bytes=self._settings.max_message_bytes,
                linger=milliseconds(LINGER_SECONDS),
            )
            if batch:
                own = Priority(priority.decode())
                return [Entry(name.decode(), data, size, n, own) for name, data, size, n in batch]
            if not (watch and wait_for_any(self._database, watch, LINGER_SECONDS)):
                return []

    def excuse(self, entries: Iterable[Entry], *, hand_back: bool = False) -> None:
        """These entries were not settled through no fault of theirs, so this delivery is void.

        With `hand_back` any judge may take them now, and not only when their lease has run out.
        """
        idle = ("IDLE", self._lease if hand_back else 0, "JUSTID")
        for entry in entries:
            claim = ("XCLAIM", lane(self._keys.input, entry.priority), JUDGES, JUDGES, 0, entry.id)
            self._database.call(*claim, *idle, "RETRYCOUNT", entry.deliveries - 1)

    def step_aside(self) -> None:
        """Let the next judge be woken at once."""
        self._database.call("DEL", self._keys.wake + Queue.JUDGE)

    def check(self) -> None:
        """Judges pass over a key of another type, so that it stops no other priority."""
        for stream in self.streams:
            _require(self._database, stream.name, "stream", "XADD")

    def inbox(self) -> "Inbox":
        return Inbox(self._database)

    def drain_inbox(self) -> None:
        """Waits a moment for the list to have messages, and moves them to their streams."""
        inbox = self._keys.inbox
        _require(self._database, inbox, "list", "RPUSH")
        try:
            # From its head to its head: a blocking read that consumes nothing.
            self._database.call_if_room("BLMOVE", inbox, inbox, "LEFT", "LEFT", _INBOX_WAIT_SECONDS)
        except StoreFull:
            time.sleep(_INBOX_WAIT_SECONDS)
        while self._database.script("move_inbox", max_entries=500, max_bytes=PAGE_BYTES):
            pass


class Inbox:
    """One pass over the inbox, newest first. If more arrive meanwhile, a message may repeat."""

    def __init__(self, database: Database) -> None:
        self._database, self._name, self._passed = database, database.keys.inbox, 0

    def __iter__(self) -> Iterator[bytes]:
        _require(self._database, self._name, "list", "RPUSH")
        # From its tail, where workers that take from its head can't make it skip one.
        while page := self._database.call(
            "LRANGE", self._name, -self._passed - _INBOX_PAGE, -self._passed - 1
        ):
            self._passed += len(page)
            yield from reversed(page)

    def erase(self, message: bytes) -> bool:
        """Removes a message that this pass has given. False if a worker took it first."""
        self._passed -= 1
        return bool(self._database.call("LREM", self._name, -1, message))


def _require(database: Database, key: str, kind: str, command: str) -> None:
    if (found := database.call("TYPE", key).decode()) not in (kind, "none"):
        raise StoreError(f"{key} is a {found}, not a {kind}; rename it, and send with {command}")
