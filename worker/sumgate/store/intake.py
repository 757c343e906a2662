"""The input: producers send to it, and judges take from it. It has a lane for each priority."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from sumgate.errors import StoreError, StoreFull
from sumgate.models.chunk import Priority
from sumgate.models.work import Entry, Queue, seconds_of
from sumgate.store.database import Database, StorePart, milliseconds
from sumgate.store.keys import JUDGES, lane, lanes
from sumgate.store.streams import START, Stream, StreamEntry, wait_for_any

# A judge that has emptied the input listens this long, which spares a wake-up for each message.
LINGER_SECONDS = 0.1
_INBOX_WAIT_SECONDS = 2


class Intake(StorePart):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.streams = [Stream(database, name) for name in lanes(self._keys.input)]

    def send(self, messages: Sequence[bytes], documents: Sequence[str | None] = ()) -> list[str]:
        """Sends as many as the backlog has room for, and returns their ids.

        `documents` has the name of each one's document, if those are known.
        """
        named = list(zip_longest(messages, documents))
        ids = self._database.offer("submit", even_if_full=False, messages=named)
        return [name.decode() for name in ids]

    def send_answer(self, message: bytes, document: str, request_id: str) -> None:
        """Sends nothing if the document has been erased since the request.

        An answer finishes work that Redis already has, so a full Redis takes it.
        """
        named, asked = [(message, document)], milliseconds(seconds_of(request_id))
        self._database.offer("submit", even_if_full=True, messages=named, asked=asked)

    def take(self) -> list[Entry]:
        """The next batch, all of one lane. Empty if none comes in a moment, or intake is paused."""
        while True:
            batch, priority, watch = self._script("take", linger=milliseconds(LINGER_SECONDS))
            if batch:
                own = Priority(priority.decode())
                return [Entry(name.decode(), data, size, n, own) for name, data, size, n in batch]
            if not (watch and wait_for_any(self._database, watch, LINGER_SECONDS)):
                return []

    def excuse(self, entries: Iterable[Entry], *, hand_back: bool = False) -> None:
        """These entries were not settled through no fault of theirs, so this delivery is void.

        With `hand_back` any judge may take them now, and not only when their lease has run out.
        """
        idle = ("IDLE", milliseconds(self._settings.lease_seconds) if hand_back else 0, "JUSTID")
        for entry in entries:
            claim = ("XCLAIM", lane(self._keys.input, entry.priority), JUDGES, JUDGES, 0, entry.id)
            self._call(*claim, *idle, "RETRYCOUNT", entry.deliveries - 1)

    def step_aside(self) -> None:
        """Let the next judge be woken at once."""
        self._call("DEL", self._keys.wake + Queue.JUDGE)

    def unread(self, passed: dict[Stream, str]) -> Iterator[tuple[Stream, StreamEntry]]:
        """All that wait to be judged. It goes on from the ids `passed`, and moves them on."""
        self._empty_inbox()
        # A second round finds the chunks of documents that were split during the first.
        for stream in 2 * self.streams:
            for entry in stream.walk(passed.get(stream, START)):
                passed[stream] = entry[0]
                yield stream, entry

    def drain_inbox(self) -> None:
        """Moves the list's messages to their streams, and waits a moment for more."""
        self._empty_inbox()
        # Judges pass over a lane of another type, so that it stops no other priority.
        for stream in self.streams:
            self._require(stream.name, "stream", "XADD")
        try:
            # From its head to its head: a blocking read that consumes nothing.
            inbox = self._keys.inbox
            self._database.call_if_room("BLMOVE", inbox, inbox, "LEFT", "LEFT", _INBOX_WAIT_SECONDS)
        except StoreFull:
            time.sleep(_INBOX_WAIT_SECONDS)

    def _empty_inbox(self) -> None:
        self._require(self._keys.inbox, "list", "RPUSH")
        while self._script("move_inbox"):
            pass

    def _require(self, key: str, kind: str, command: str) -> None:
        if (found := self._call("TYPE", key).decode()) not in (kind, "none"):
            raise StoreError(
                f"{key} is a {found}, not a {kind}; rename it, and send with {command}"
            )
