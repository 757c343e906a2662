"""A stream, and its consumer groups. It may be of any length, and change while it is read."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sumgate.decoding import shown
from sumgate.errors import StoreError
from sumgate.models.work import seconds_of
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.database import PAGE_BYTES, PAGE_ENTRIES, Database, milliseconds, pages, pairs

START = "0-0"

StreamEntry = tuple[str, dict[bytes, bytes]]


class Group(NamedTuple):
    """A row of `sumgate groups`."""

    stream: str
    name: str
    consumers: int
    unread: int
    unacknowledged: int
    # The age of the oldest entry that it has not finished.
    behind_seconds: float
    holds_up_intake: bool


class Stream:
    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self._database = database
        self._keys = database.keys

    def last_id(self) -> str | None:
        found = self._database.call("XREVRANGE", self.name, "+", "-", "COUNT", 1)
        return found[0][0].decode() if found else None

    def get(self, entry_id: str) -> StreamEntry | None:
        return self._first(entry_id, entry_id)

    def has_any_up_to(self, entry_id: str) -> bool:
        return self._first("-", entry_id) is not None

    def walk(self, after: str = START) -> Iterator[StreamEntry]:
        """Oldest first. It stops at the entry that is last now, however fast the stream grows."""
        last = self.last_id()
        while last and (page := self._page(after, last)):
            yield from page
            after = page[-1][0]

    def erase(self, ids: Iterable[str]) -> int:
        """Returns how many of them were still there."""
        return sum(self._database.script("erase", stream=self.name, ids=p) for p in pages(ids))

    def trim(self, *, early: bool = False) -> tuple[str | None, int]:
        """Returns the group that holds up intake, and how many events sinks have lost.

        With `early`, what every group has acknowledged goes before it is old.
        """
        terms = {"max_unread": self._database.settings.max_unread, "early": early}
        more, lost, field = True, 0, Count.EVENTS_DROPPED + SEPARATOR
        while more:
            more, group, step = self._database.script(
                "trim", stream=self.name, dropped=field, **terms
            )
            lost += step
        return group and shown(group), lost

    def read_after(self, after: str, count: int, wait: float) -> list[StreamEntry]:
        """Waits up to `wait` seconds, which must be less than the socket's time-out."""
        return self._read(["XREAD"], after, count, wait)

    def read_group(self, group: str, consumer: str, count: int, wait: float) -> list[StreamEntry]:
        """Entries that have been unacknowledged for a lease, or else new ones.

        A new group starts at the beginning of the stream.
        """
        lease = milliseconds(self._database.settings.lease_seconds)
        claim = ("XAUTOCLAIM", self.name, group, consumer, lease, "0", "COUNT", count)
        try:
            left = entries(self._database.call(*claim)[1])
            return left or self._read(["XREADGROUP", "GROUP", group, consumer], ">", count, wait)
        except StoreError as error:
            if "NOGROUP" not in str(error):
                raise
        try:
            self._database.call("XGROUP", "CREATE", self.name, group, "0", "MKSTREAM")
        except StoreError as error:
            if "BUSYGROUP" not in str(error):
                raise
        return self.read_group(group, consumer, count, wait)

    def acknowledge(self, group: str, *ids: str) -> None:
        self._database.call("XACK", self.name, group, *ids)

    def groups(self) -> Iterator[Group]:
        call, now = self._database.call, self._database.now() / 1000
        for info in self._group_infos():
            # Redis 6.2 keeps no such count, and later versions lose it when an entry is deleted.
            if (unread := info.get(b"lag")) is None:
                unread = sum(1 for _ in self.walk(info[b"last-delivered-id"].decode()))
            yield Group(
                stream=self.name,
                # Consumers choose the names. One that is not UTF-8 must still be removable.
                name=info[b"name"].decode(errors="surrogateescape"),
                consumers=info[b"consumers"],
                unread=min(unread, call("XLEN", self.name)),
                unacknowledged=info[b"pending"],
                behind_seconds=round(self._seconds_behind(info, now) or 0, 1),
                holds_up_intake=info[b"name"] == call("HGET", self._keys.held_up, self.name),
            )

    def remove_group(self, name: str) -> None:
        """If it held up intake, the workers lift that hold when they next trim the stream."""
        self._database.call("XGROUP", "DESTROY", self.name, name.encode(errors="surrogateescape"))

    def _first(self, start: str | bytes, end: str) -> StreamEntry | None:
        return next(
            iter(entries(self._database.call("XRANGE", self.name, start, end, "COUNT", 1))), None
        )

    def _page(self, after: str, last: str) -> list[StreamEntry]:
        limits = {"max_entries": PAGE_ENTRIES, "max_bytes": PAGE_BYTES}
        return entries(
            self._database.script("page", stream=self.name, after=after, last=last, **limits)
        )

    def _read(self, command: list[str], after: str, count: int, wait: float) -> list[StreamEntry]:
        # BLOCK 0 would wait for ever.
        block = ("BLOCK", max(milliseconds(wait), 1)) if wait > 0 else ()
        reply = self._database.call(*command, "COUNT", count, *block, "STREAMS", self.name, after)
        return entries(reply[0][1]) if reply else []

    def _group_infos(self) -> list[dict[bytes, Any]]:
        if self._database.call("TYPE", self.name) != b"stream":
            return []
        return [pairs(group) for group in self._database.call("XINFO", "GROUPS", self.name)]

    def _seconds_behind(self, info: dict[bytes, Any], now: float) -> float | None:
        """The age of the oldest entry that the group has not finished; None if it has caught up."""
        pending = self._database.call("XPENDING", self.name, info[b"name"])[1]
        oldest = (
            [pending.decode()] if pending else self._first(b"(" + info[b"last-delivered-id"], "+")
        )
        return max(now - seconds_of(oldest[0]), 0) if oldest else None


def entries(reply: Iterable[Any]) -> list[StreamEntry]:
    """Redis 6.2 gives nil for an entry that was deleted while it was pending."""
    return [(entry[0].decode(), pairs(entry[1])) for entry in reply if entry and entry[1]]


def wait_for_any(database: Database, watch: list[list[bytes]], seconds: float) -> bool:
    """Whether one of these streams gets an entry after its id in that time. It consumes nothing."""
    streams, ids = zip(*watch, strict=True)
    block = ("COUNT", 1, "BLOCK", milliseconds(seconds))
    return bool(database.call("XREAD", *block, "STREAMS", *streams, *ids))
