"""Reading a stream, alone or as one of a consumer group."""

import time

from sumgate.errors import StoreError
from sumgate.store.database import (
    SOCKET_TIMEOUT_SECONDS,
    Database,
    StreamEntry,
    entries,
    milliseconds,
)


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


def _block(seconds: float) -> tuple[object, ...]:
    """BLOCK 0 would wait for ever."""
    return ("BLOCK", max(milliseconds(seconds), 1)) if seconds > 0 else ()
