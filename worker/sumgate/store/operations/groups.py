"""The consumer groups on the streams that sumgate publishes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sumgate.store.database import Database, pairs
from sumgate.store.operations.streams import seconds_of, walk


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
        if database.call("TYPE", stream) != b"stream":
            continue
        for info in map(pairs, database.call("XINFO", "GROUPS", stream)):
            name = info[b"name"]
            oldest = _oldest(database, stream, info)
            yield Group(
                stream=stream,
                # So that a name which is not UTF-8 can still be given back to `remove_group`.
                name=name.decode(errors="surrogateescape"),
                consumers=info[b"consumers"],
                unread=_unread(database, stream, info),
                unacknowledged=info[b"pending"],
                behind_seconds=round(max(now - seconds_of(oldest), 0), 1) if oldest else 0,
                holds_up_intake=held_up.get(stream.encode()) == name,
            )


def remove_group(database: Database, group: Group) -> None:
    """Trimming, and with it lifting a hold on intake, is left to the workers' settings."""
    name = group.name.encode(errors="surrogateescape")
    database.script("remove_group", stream=group.stream, group=name)


def _oldest(database: Database, stream: str, info: dict[bytes, Any]) -> str | None:
    if pending := database.call("XPENDING", stream, info[b"name"])[1]:
        return str(pending.decode())
    unread = database.call("XRANGE", stream, b"(" + info[b"last-delivered-id"], "+", "COUNT", 1)
    return unread[0][0].decode() if unread else None


def _unread(database: Database, stream: str, info: dict[bytes, Any]) -> int:
    # Redis 6.2 keeps no such count, and later ones lose it when an entry is deleted.
    if info.get(b"lag") is not None:
        return int(min(info[b"lag"], database.call("XLEN", stream)))
    return sum(1 for _ in walk(database, stream, info[b"last-delivered-id"].decode(), bare=True))
