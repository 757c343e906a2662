"""A stream, and its consumer groups. It may be of any length, and change while it is read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sumgate.decoding import shown
from sumgate.errors import StoreError
from sumgate.models.work import seconds_of
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.database import PAGE_BYTES, PAGE_ENTRIES, Database, milliseconds, pages, pairs
from sumgate.store.keys import SINK_GROUP_PREFIX

START = "0-0"

StreamEntry = tuple[str, dict[bytes, bytes]]
GroupInfo = dict[bytes, Any]
"""What XINFO GROUPS says of one group."""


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


class Trimmed(NamedTuple):
    """`lost` are events that a sink had not taken."""

    slow_group: str | None
    lost: int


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

    def walk(self, after: str = START, *, ids_only: bool = False) -> Iterator[StreamEntry]:
        """Oldest first. It stops at the entry that is last now, however fast the stream grows."""
        last = self.last_id()
        while last and (page := self._page(f"({after}", last, max_fields=0 if ids_only else None)):
            yield from page
            after = page[-1][0]

    def outline(self, entry_id: str) -> dict[bytes, bytes]:
        """Enough of an entry to find its ids in, however large it is."""
        page = self._page(entry_id, entry_id, max_fields=20)
        return page[0][1] if page else {}

    def erase(self, ids: Iterable[str]) -> int:
        """Returns how many of them were still there."""
        return sum(self._database.script("erase", stream=self.name, ids=p) for p in pages(ids))

    def trim(self, *, early: bool = False) -> Trimmed:
        """With `early`, what every group has acknowledged goes before it is old."""
        more, dropped = True, 0
        while more:
            more, group, count = self._database.script(
                "trim",
                stream=self.name,
                max_unread=self._database.settings.max_unread,
                early=early,
                sink_prefix=SINK_GROUP_PREFIX,
                dropped=Count.EVENTS_DROPPED + SEPARATOR,
            )
            dropped += count
        return Trimmed(group and shown(group), dropped)

    def read_after(self, after: str, count: int, wait: float) -> list[StreamEntry]:
        """Waits up to `wait` seconds, which must be less than the socket's time-out."""
        return self._read("XREAD", "COUNT", count, *_block(wait), "STREAMS", self.name, after)

    def read_group(self, group: str, consumer: str, count: int, wait: float) -> list[StreamEntry]:
        """Entries that have been unacknowledged for a lease, or else new ones."""
        lease = milliseconds(self._database.settings.lease_seconds)
        claim = ("XAUTOCLAIM", self.name, group, consumer, lease, "0", "COUNT", count)
        read = ("XREADGROUP", "GROUP", group, consumer, "COUNT", count, *_block(wait))
        read += ("STREAMS", self.name, ">")
        try:
            return entries(self._database.call(*claim)[1]) or self._read(*read)
        except StoreError as error:
            if "NOGROUP" not in str(error):
                raise
        self.ensure_group(group)
        return self._read(*read)

    def acknowledge(self, group: str, *ids: str) -> None:
        self._database.call("XACK", self.name, group, *ids)

    def ensure_group(self, group: str) -> None:
        """A new group starts at the beginning of the stream."""
        try:
            self._database.call("XGROUP", "CREATE", self.name, group, "0", "MKSTREAM")
        except StoreError as error:
            if "BUSYGROUP" not in str(error):
                raise

    def groups(self) -> Iterator[Group]:
        to_blame = self._database.call("HGET", self._keys.held_up, self.name)
        now = self._database.now() / 1000
        for info in self._group_infos():
            yield Group(
                stream=self.name,
                # Consumers choose the names. One that is not UTF-8 must still be removable.
                name=info[b"name"].decode(errors="surrogateescape"),
                consumers=info[b"consumers"],
                unread=self._unread(info),
                unacknowledged=info[b"pending"],
                behind_seconds=round(self._seconds_behind(info, now) or 0, 1),
                holds_up_intake=info[b"name"] == to_blame,
            )

    def remove_group(self, name: str) -> None:
        """If it held up intake, the workers lift that hold when they next trim the stream."""
        self._database.call("XGROUP", "DESTROY", self.name, name.encode(errors="surrogateescape"))

    def _first(self, start: str | bytes, end: str) -> StreamEntry | None:
        found = entries(self._database.call("XRANGE", self.name, start, end, "COUNT", 1))
        return found[0] if found else None

    def _page(self, start: str, end: str, max_fields: int | None = None) -> list[StreamEntry]:
        limits = {"max_entries": PAGE_ENTRIES, "max_bytes": PAGE_BYTES, "max_fields": max_fields}
        page = self._database.script("page", stream=self.name, start=start, last=end, **limits)
        return [(name.decode(), pairs(fields)) for name, fields in page]

    def _replace(self, entry_id: str, commands: Sequence[Sequence[object]]) -> bool:
        """Erases the entry and runs the commands; or, if it is gone, neither."""
        arguments = {"stream": self.name, "ids": [entry_id], "replacement": commands}
        return bool(self._database.script("erase", **arguments))

    def _read(self, *command: object) -> list[StreamEntry]:
        reply = self._database.call(*command)
        return entries(reply[0][1]) if reply else []

    def _group_infos(self) -> list[GroupInfo]:
        if self._database.call("TYPE", self.name) != b"stream":
            return []
        return [pairs(group) for group in self._database.call("XINFO", "GROUPS", self.name)]

    def _oldest_pending(self, info: GroupInfo) -> str | None:
        oldest = self._database.call("XPENDING", self.name, info[b"name"])[1]
        return oldest.decode() if oldest else None

    def _seconds_behind(self, info: GroupInfo, now: float) -> float | None:
        """The age of the oldest entry that the group has not finished; None if it has caught up."""
        oldest = self._oldest_pending(info)
        if not oldest and (unread := self._first(b"(" + info[b"last-delivered-id"], "+")):
            oldest = unread[0]
        return max(now - seconds_of(oldest), 0) if oldest else None

    def _unread(self, info: GroupInfo) -> int:
        if info.get(b"lag") is not None:
            return int(min(info[b"lag"], self._database.call("XLEN", self.name)))
        # Redis 6.2 keeps no such count, and later versions lose it when an entry is deleted.
        return sum(1 for _ in self.walk(info[b"last-delivered-id"].decode(), ids_only=True))


def entries(reply: Iterable[Any]) -> list[StreamEntry]:
    """Redis 6.2 gives nil for an entry that was deleted while it was pending."""
    return [(entry[0].decode(), pairs(entry[1])) for entry in reply if entry and entry[1]]


def _block(seconds: float) -> tuple[object, ...]:
    """BLOCK 0 would wait for ever."""
    return ("BLOCK", max(milliseconds(seconds), 1)) if seconds > 0 else ()
