"""The judges' side of Redis."""

import time
from collections.abc import Iterable, Sequence

from sumgate.errors import StoreError, StoreFull
from sumgate.models.chunk import Priority
from sumgate.models.work import Entry, Known, Queue
from sumgate.settings.all import Settings
from sumgate.store.changes import chunk_state
from sumgate.store.database import Database, milliseconds
from sumgate.store.keys import JUDGES, lane, lanes

BATCH_ENTRIES = 200
BATCH_BYTES = 2**20
# A judge that has emptied the input listens this long, which spares a wake-up for each message.
LINGER_SECONDS = 0.1


def check_inbox(database: Database) -> None:
    inbox = database.keys.inbox
    if (kind := database.call("TYPE", inbox).decode()) not in ("list", "none"):
        raise StoreError(f"{inbox} is a {kind}, not a list; rename it, and send with RPUSH")


def check_inputs(database: Database) -> None:
    """Judges pass over a key of another type, so that it stops no other priority."""
    for stream in lanes(database.keys.input):
        if (kind := database.call("TYPE", stream).decode()) not in ("stream", "none"):
            raise StoreError(f"{stream} is a {kind}, not a stream; rename it, and send with XADD")


class Intake:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._keys = database.keys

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

    def peek(self, jobs: Sequence[str]) -> list[Known]:
        found = []
        for base, *fields in self._database.script("peek", jobs=jobs):
            if not fields:
                found.append(Known(last_revision=base))
                continue
            count, language, assumed, profile, state, version = fields
            found.append(
                Known(
                    int(count),
                    language and language.decode(),
                    bool(assumed),
                    profile and profile.decode(),
                    chunk_state(state or b"") if version else None,
                    version and version.decode(),
                    base,
                )
            )
        return found

    def drain_inbox(self, wait: float) -> None:
        """Wait for the list to have messages, and move them to their streams."""
        check_inbox(self._database)
        inbox = self._keys.inbox
        try:
            # From its head to its head: a blocking read that consumes nothing.
            if self._database.call_if_room("BLMOVE", inbox, inbox, "LEFT", "LEFT", wait) is None:
                return
        except StoreFull:
            time.sleep(wait)
        while self._database.script("move_inbox", max_entries=500, max_bytes=BATCH_BYTES):
            pass
