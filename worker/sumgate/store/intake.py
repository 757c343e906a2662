"""The input: producers send to it, and judges take from it. It has a lane for each priority."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sumgate.errors import StoreError, StoreFull
from sumgate.models.chunk import Priority
from sumgate.models.work import Entry, Queue, seconds_of
from sumgate.store.database import Database, milliseconds
from sumgate.store.keys import JUDGES, lane, lanes
from sumgate.store.streams import START, Stream, StreamEntry

BATCH_ENTRIES = 200
BATCH_BYTES = 2**20
# A judge that has emptied the input listens this long, which spares a wake-up for each message.
LINGER_SECONDS = 0.1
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
        self.streams = [Stream(database, name) for name in lanes(self._keys.input)]

    def send(self, messages: Sequence[bytes], documents: Sequence[str] = ()) -> list[str]:
        """Sends as many as the backlog has room for, and returns their ids.

        `documents` has the name of each one's document, if those are known.
        """
        limit = self._settings.max_backlog
        return self._submit(messages=messages, even_if_full=False, limit=limit, documents=documents)

    def send_answer(self, message: bytes, document: str, request_id: str) -> None:
        """Sends nothing if the document has been erased since the request.

        An answer finishes work that Redis already has, so a full Redis takes it.
        """
        asked = milliseconds(seconds_of(request_id))
        self._submit(messages=[message], even_if_full=True, document=document, asked=asked)

    def take(self) -> list[Entry]:
        """The next batch, all of one lane. Empty if none comes in a moment, or intake is paused."""
        while reply := self._database.script(
            "take",
            lease=milliseconds(self._settings.lease_seconds),
            max_entries=BATCH_ENTRIES,
            max_bytes=BATCH_BYTES,
            max_message_bytes=self._settings.max_message_bytes,
            linger=milliseconds(LINGER_SECONDS),
        ):
            watch, batch, read_from = reply
            if batch:
                priority = Priority(read_from.decode())
                return [
                    Entry(n.decode(), data, size, tries, priority) for n, data, size, tries in batch
                ]
            block = ("COUNT", 1, "BLOCK", milliseconds(LINGER_SECONDS))
            if not self._database.call("XREAD", *block, "STREAMS", *watch[::2], *watch[1::2]):
                break
        return []

    def excuse(self, entries: Iterable[Entry], *, hand_back: bool = False) -> None:
        """These entries were not settled through no fault of theirs, so this delivery is void.

        With `hand_back` any judge may take them now, and not only when their lease has run out.
        """
        idle = ("IDLE", milliseconds(self._settings.lease_seconds) * hand_back)
        commands = []
        for entry in entries:
            claim = ("XCLAIM", lane(self._keys.input, entry.priority), JUDGES, JUDGES, 0, entry.id)
            commands.append((*claim, *idle, "RETRYCOUNT", entry.deliveries - 1, "JUSTID"))
        self._database.call_all(commands)

    def step_aside(self) -> None:
        """Let the next judge be woken at once."""
        self._database.call("DEL", self._keys.wake + Queue.JUDGE)

    def outline(self, entry: Entry) -> dict[bytes, bytes]:
        """Enough of an entry to find its ids in, however large it is."""
        return Stream(self._database, lane(self._keys.input, entry.priority)).outline(entry.id)

    def check(self) -> None:
        """Judges pass over a key of another type, so that it stops no other priority."""
        for stream in self.streams:
            _require(self._database, stream.name, "stream", "XADD")

    def inbox(self) -> "Inbox":
        return Inbox(self._database)

    def drain_inbox(self, wait: float) -> None:
        """Wait for the list to have messages, and move them to their streams."""
        inbox = self._keys.inbox
        _require(self._database, inbox, "list", "RPUSH")
        try:
            # From its head to its head: a blocking read that consumes nothing.
            if self._database.call_if_room("BLMOVE", inbox, inbox, "LEFT", "LEFT", wait) is None:
                return
        except StoreFull:
            time.sleep(wait)
        while self._database.script("move_inbox", max_entries=500, max_bytes=BATCH_BYTES):
            pass

    def _submit(self, **arguments: Any) -> list[str]:
        return [name.decode() for name in self._database.offer("submit", **arguments)]


class Inbox:
    """One pass over the inbox, newest first. If more arrive meanwhile, a message may repeat."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._name = database.keys.inbox
        self._passed = 0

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
