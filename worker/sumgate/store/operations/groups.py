"""The consumer groups on the streams that sumgate publishes."""

from collections.abc import Iterator
from typing import NamedTuple

from sumgate.store.database import Database, pairs
from sumgate.store.groups import GroupInfo, groups_of, seconds_behind
from sumgate.store.operations.streams import walk


class Group(NamedTuple):
    stream: str
    name: str
    consumers: int
    unread: int
    unacknowledged: int
    # The age of the oldest entry that it has not finished.
    behind_seconds: float
    holds_up_intake: bool


def groups(database: Database) -> Iterator[Group]:
    held_up = pairs(database.call("HGETALL", database.keys.held_up))
    now = int(database.call("TIME")[0])
    for stream in database.keys.published:
        for info in groups_of(database, stream):
            name = info[b"name"]
            yield Group(
                stream=stream,
                # So that a name which is not UTF-8 can still be given back to `remove_group`.
                name=name.decode(errors="surrogateescape"),
                consumers=info[b"consumers"],
                unread=_unread(database, stream, info),
                unacknowledged=info[b"pending"],
                behind_seconds=round(seconds_behind(database, stream, info, now) or 0, 1),
                holds_up_intake=held_up.get(stream.encode()) == name,
            )


def remove_group(database: Database, group: Group) -> None:
    """Trimming, and with it lifting a hold on intake, is left to the workers' settings."""
    name = group.name.encode(errors="surrogateescape")
    database.script("remove_group", stream=group.stream, group=name)


def _unread(database: Database, stream: str, info: GroupInfo) -> int:
    # Redis 6.2 keeps no such count, and later ones lose it when an entry is deleted.
    if info.get(b"lag") is not None:
        return int(min(info[b"lag"], database.call("XLEN", stream)))
    return sum(1 for _ in walk(database, stream, info[b"last-delivered-id"].decode(), bare=True))
