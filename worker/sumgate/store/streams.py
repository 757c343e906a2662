"""Streams and their consumer groups. One may be of any length, and change while it is read."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from sumgate import jsontext
from sumgate.decoding import shown
from sumgate.errors import StoreError
from sumgate.models.work import seconds_of
from sumgate.store.changes import dead_letter_commands
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.database import Database, StorePart, milliseconds, pages, pairs
from sumgate.store.encoding import Damaged, events_in, pack
from sumgate.store.keys import SINK_GROUP_PREFIX

START = "0-0"
# All workers read under one name, so that those that end leave no stale consumers in Redis.
CONSUMER = "shipper"
# An entry is one commit's events, which can be several hundred.
_EVENTS_PAGE = 10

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


class Stream(StorePart):
    def __init__(self, database: Database, name: str) -> None:
        super().__init__(database)
        self.name = name

    def last_id(self) -> str | None:
        found = self._call("XREVRANGE", self.name, "+", "-", "COUNT", 1)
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
        return sum(self._script("erase", stream=self.name, ids=p) for p in pages(ids))

    def trim(self, *, early: bool = False) -> tuple[str | None, int]:
        """Returns the group that holds up intake, and how many events sinks have lost.

        With `early`, what every group has acknowledged goes before it is old.
        """
        more, lost = True, 0
        while more:
            more, group, step = self._script("trim", stream=self.name, early=early)
            lost += step
        return group and shown(group), lost

    def read_after(self, after: str, count: int, wait: float) -> list[StreamEntry]:
        """Waits up to `wait` seconds, which must be less than the socket's time-out."""
        return self._read(["XREAD"], after, count, wait)

    def read_group(self, group: str, consumer: str, count: int, wait: float) -> list[StreamEntry]:
        """Entries that have been unacknowledged for a lease, or else new ones.

        A new group starts at the beginning of the stream.
        """
        lease = milliseconds(self._settings.lease_seconds)
        claim = ("XAUTOCLAIM", self.name, group, consumer, lease, "0", "COUNT", count)
        try:
            left = entries(self._call(*claim)[1])
            return left or self._read(["XREADGROUP", "GROUP", group, consumer], ">", count, wait)
        except StoreError as error:
            if "NOGROUP" not in str(error):
                raise
        try:
            self._call("XGROUP", "CREATE", self.name, group, "0", "MKSTREAM")
        except StoreError as error:
            if "BUSYGROUP" not in str(error):
                raise
        return self.read_group(group, consumer, count, wait)

    def acknowledge(self, group: str, *ids: str) -> None:
        self._call("XACK", self.name, group, *ids)

    def groups(self) -> Iterator[Group]:
        call, now = self._call, self._database.now() / 1000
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
        self._call("XGROUP", "DESTROY", self.name, name.encode(errors="surrogateescape"))

    def _first(self, start: str | bytes, end: str) -> StreamEntry | None:
        found = entries(self._call("XRANGE", self.name, start, end, "COUNT", 1))
        return found[0] if found else None

    def _page(self, after: str, last: str) -> list[StreamEntry]:
        return entries(self._script("page", stream=self.name, after=after, last=last))

    def _read(self, command: list[str], after: str, count: int, wait: float) -> list[StreamEntry]:
        # BLOCK 0 would wait for ever.
        block = ("BLOCK", max(milliseconds(wait), 1)) if wait > 0 else ()
        reply = self._call(*command, "COUNT", count, *block, "STREAMS", self.name, after)
        return entries(reply[0][1]) if reply else []

    def _group_infos(self) -> list[dict[bytes, Any]]:
        if self._call("TYPE", self.name) != b"stream":
            return []
        return [pairs(group) for group in self._call("XINFO", "GROUPS", self.name)]

    def _seconds_behind(self, info: dict[bytes, Any], now: float) -> float | None:
        """The age of the oldest entry that the group has not finished; None if it has caught up."""
        oldest = self._call("XPENDING", self.name, info[b"name"])[1]
        if not oldest and (unread := self._first(b"(" + info[b"last-delivered-id"], "+")):
            oldest = unread[0].encode()
        return max(now - seconds_of(oldest.decode()), 0) if oldest else None


def entries(reply: Iterable[Any]) -> list[StreamEntry]:
    """Redis 6.2 gives nil for an entry that was deleted while it was pending."""
    return [(entry[0].decode(), pairs(entry[1])) for entry in reply if entry and entry[1]]


def wait_for_any(database: Database, watch: list[list[bytes]], seconds: float) -> bool:
    """Whether one of these streams gets an entry after its id in that time. It consumes nothing."""
    streams, ids = zip(*watch, strict=True)
    block = ("COUNT", 1, "BLOCK", milliseconds(seconds))
    return bool(database.call("XREAD", *block, "STREAMS", *streams, *ids))


class Parcel(NamedTuple):
    """Events that a worker has leased for one sink, and the ids of their stream entries."""

    ids: list[str]
    events: list[dict[str, Any]]


class Events(Stream):
    """The committed events. Each sink reads them through a consumer group of its own."""

    def take(self, sink: str, wait: float) -> Parcel:
        return self._parcel(self.read_group(SINK_GROUP_PREFIX + sink, CONSUMER, _EVENTS_PAGE, wait))

    def renew(self, sink: str, parcel: Parcel) -> Parcel:
        """Extends the lease. Returns the events that nobody has shipped or trimmed meanwhile."""
        claim = ("XCLAIM", self.name, SINK_GROUP_PREFIX + sink, CONSUMER, 0, *parcel.ids)
        return self._parcel(entries(self._call(*claim)))

    def done(self, sink: str, parcel: Parcel) -> None:
        self.acknowledge(SINK_GROUP_PREFIX + sink, *parcel.ids)

    def count_dropped(self, sink: str, count: int) -> None:
        field = Count.EVENTS_DROPPED + SEPARATOR + sink
        self._call("HINCRBY", self._keys.counts, field, count)

    def lags(self, now: float) -> dict[str, float | None]:
        """For each sink, the age of the oldest event that it has not shipped, if there is one."""
        return {
            info[b"name"].decode().removeprefix(SINK_GROUP_PREFIX): self._seconds_behind(info, now)
            for info in self._group_infos()
            if info[b"name"].startswith(SINK_GROUP_PREFIX.encode())
        }

    def retained(self) -> Iterator[dict[str, Any] | None]:
        """Every event that Redis still has, oldest first, and None for each damaged entry."""
        for entry in self.walk():
            events = self._events_of(entry, bury=False)
            yield from events if events else [None]

    def rewrite(self, edit: Callable[[dict[str, Any]], dict[str, Any]], *, dry_run: bool) -> int:
        """Replaces each event by what `edit` returns for it. Returns how many changed."""
        total, after, before = 0, START, object()
        # Redis can't edit an entry, so it is added anew. Another rewrite may thus move one past the
        # end of our walk, and we go on until none has.
        while (replaced := self._call("HGET", self._keys.meta, "replaced")) != before:
            before = replaced
            for entry in self.walk(after):
                after, events = entry[0], self._events_of(entry, bury=not dry_run)
                edited = list(map(edit, events))
                changed = sum(old != new for old, new in zip(events, edited, strict=True))
                if changed and (dry_run or self._move_to_end(after, edited)):
                    total += changed
        return total

    def _move_to_end(self, entry_id: str, events: list[dict[str, Any]]) -> bool:
        lines = pack(b"\n".join(map(jsontext.dumps, events)))
        add = ["XADD", self.name, "*", "count", len(events), "lines", lines]
        return self._replace(entry_id, [add, ["HINCRBY", self._keys.meta, "replaced", 1]])

    def _replace(self, entry_id: str, commands: list[Any]) -> bool:
        """Erases the entry and runs the commands; or, if it is gone, neither."""
        return bool(self._script("erase", stream=self.name, ids=[entry_id], replacement=commands))

    def _parcel(self, found: list[StreamEntry]) -> Parcel:
        events = [event for entry in found for event in self._events_of(entry, bury=True)]
        return Parcel([entry_id for entry_id, _ in found], events)

    def _events_of(self, entry: StreamEntry, *, bury: bool) -> list[dict[str, Any]]:
        """None of them if it is damaged."""
        entry_id, fields = entry
        try:
            return events_in(fields.get(b"lines", b""))
        except Damaged as damage:
            if bury:
                letter, *more = dead_letter_commands(self._keys, entry_id, damage)
                # By this `forget` knows that it may hold text of documents that it does not name.
                self._replace(entry_id, [[*letter, "events", entry_id], *more])
            return []
