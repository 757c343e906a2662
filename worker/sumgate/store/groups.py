"""Reading a stream, alone or as one of a consumer group."""

import time
from typing import Any

from sumgate.errors import StoreError
from sumgate.models.work import seconds_of
from sumgate.store.database import (
    SOCKET_TIMEOUT_SECONDS,
    Database,
    StreamEntry,
    entries,
    milliseconds,
    pairs,
)

GroupInfo = dict[bytes, Any]
"""What XINFO GROUPS says of one."""


def read_after(
    database: Database, stream: str, after: str, count: int, wait: float
) -> list[StreamEntry]:
    deadline = time.monotonic() + wait
    while True:
        left = min(deadline - time.monotonic(), SOCKET_TIMEOUT_SECONDS / 2)
        found = database.read("XREAD", "COUNT", count, *_block(left), "STREAMS", stream, after)
        if found or time.monotonic() >= deadline:
            return found


def read_group(
    database: Database, stream: str, group: str, name: str, count: int, lease: float, wait: float
) -> list[StreamEntry]:
    """What a dead consumer left unacknowledged, or else what is new."""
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
