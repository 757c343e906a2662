"""A stream's consumers: reading alone or in a group, and how far behind each group is."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sumgate.errors import StoreError
from sumgate.models.work import seconds_of
from sumgate.store.database import (
    Database,
    StreamEntry,
    entries,
    milliseconds,
    pairs,
)
from sumgate.store.streams import Stream

GroupInfo = dict[bytes, Any]
"""What XINFO GROUPS says of one group."""


def read_after(
    database: Database, stream: str, after: str, count: int, wait: float
) -> list[StreamEntry]:
    """Waits up to `wait` seconds, which must be less than the socket's time-out."""
    return database.read("XREAD", "COUNT", count, *_block(wait), "STREAMS", stream, after)


def read_group(
    database: Database, stream: str, group: str, name: str, count: int, lease: float, wait: float
) -> list[StreamEntry]:
    """Entries that have been unacknowledged for `lease` seconds, or else new ones."""
    claim = ("XAUTOCLAIM", stream, group, name, milliseconds(lease), "0", "COUNT", count)
    read = ("XREADGROUP", "GROUP", group, name, "COUNT", count, *_block(wait))
    try:
        return entries(database.call(*claim)[1]) or database.read(*read, "STREAMS", stream, ">")
    except StoreError as error:
        if "NOGROUP" not in str(error):
            raise
    database.ensure_group(stream, group)
    return database.read(*read, "STREAMS", stream, ">")


def groups_of(database: Database, stream: str) -> list[GroupInfo]:
    if database.call("TYPE", stream) != b"stream":
        return []
    return [pairs(group) for group in database.call("XINFO", "GROUPS", stream)]


def seconds_behind(database: Database, stream: str, group: GroupInfo, now: float) -> float | None:
    """The age of the oldest entry that the group has not finished; None if it has caught up."""
    oldest = database.call("XPENDING", stream, group[b"name"])[1]
    if not oldest:
        unread = database.call(
            "XRANGE", stream, b"(" + group[b"last-delivered-id"], "+", "COUNT", 1
        )
        oldest = unread and unread[0][0]
    return max(now - seconds_of(oldest.decode()), 0) if oldest else None


def _block(seconds: float) -> tuple[object, ...]:
    """BLOCK 0 would wait for ever."""
    return ("BLOCK", max(milliseconds(seconds), 1)) if seconds > 0 else ()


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


def list_groups(stream: Stream) -> Iterator[Group]:
    database = stream.database
    to_blame = database.call("HGET", database.keys.held_up, stream.name)
    now = int(database.call("TIME")[0])
    for info in groups_of(database, stream.name):
        yield Group(
            stream=stream.name,
            # Consumers choose the names. One that is not UTF-8 must still be removable.
            name=info[b"name"].decode(errors="surrogateescape"),
            consumers=info[b"consumers"],
            unread=_unread(stream, info),
            unacknowledged=info[b"pending"],
            behind_seconds=round(seconds_behind(database, stream.name, info, now) or 0, 1),
            holds_up_intake=info[b"name"] == to_blame,
        )


def remove_group(database: Database, group: Group) -> None:
    """If it held up intake, the workers lift that hold when they next trim the stream."""
    name = group.name.encode(errors="surrogateescape")
    database.script("remove_group", stream=group.stream, group=name)


def _unread(stream: Stream, info: GroupInfo) -> int:
    if info.get(b"lag") is not None:
        return int(min(info[b"lag"], stream.database.call("XLEN", stream.name)))
    # Redis 6.2 keeps no such count, and later versions lose it when an entry is deleted.
    return sum(1 for _ in stream.walk(info[b"last-delivered-id"].decode(), ids_only=True))
