"""The stream of committed events. Each sink reads it through a consumer group of its own."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

from sumgate import jsontext
from sumgate.store.database import Database, StreamEntry, entries
from sumgate.store.groups import groups_of, read_group, seconds_behind
from sumgate.store.keys import SINK_GROUP_PREFIX
from sumgate.store.streams import START, Stream

# All workers read under one name, so that those that end leave no stale consumers in Redis.
CONSUMER = "shipper"
# An entry is one commit's events, which can be several hundred.
PAGE = 10


class Parcel(NamedTuple):
    """Events that a worker has leased for one sink, and the ids of their stream entries."""

    ids: list[str]
    events: list[dict[str, Any]]


class Events:
    def __init__(self, database: Database, lease_seconds: float) -> None:
        self._database = database
        self._stream = database.keys.events
        self._lease = lease_seconds

    def take(self, sink: str, wait: float) -> Parcel:
        group = SINK_GROUP_PREFIX + sink
        found = read_group(self._database, self._stream, group, CONSUMER, PAGE, self._lease, wait)
        return _parcel(found)

    def renew(self, sink: str, parcel: Parcel) -> Parcel:
        """Extends the lease. Returns the events that nobody has shipped or trimmed meanwhile."""
        claim = ("XCLAIM", self._stream, SINK_GROUP_PREFIX + sink, CONSUMER, 0, *parcel.ids)
        return _parcel(entries(self._database.call(*claim)))

    def done(self, sink: str, parcel: Parcel) -> None:
        self._database.call("XACK", self._stream, SINK_GROUP_PREFIX + sink, *parcel.ids)

    def lags(self, now: float) -> dict[str, float | None]:
        """For each sink, the age of the oldest event that it has not shipped, if there is one."""
        lags = {}
        for group in groups_of(self._database, self._stream):
            if group[b"name"].startswith(SINK_GROUP_PREFIX.encode()):
                sink = group[b"name"].decode().removeprefix(SINK_GROUP_PREFIX)
                lags[sink] = seconds_behind(self._database, self._stream, group, now)
        return lags

    def retained(self) -> Iterator[dict[str, Any]]:
        """Every event that Redis still has, oldest first."""
        for entry in self._database.scan(self._stream, PAGE):
            yield from _unpack(entry)

    def rewrite(self, edit: Callable[[dict[str, Any]], dict[str, Any]], *, dry_run: bool) -> int:
        """Replaces each event by what `edit` returns for it. Returns how many changed."""
        stream, total = Stream(self._database, self._stream), 0
        for entry in self._walk_with_replacements(stream):
            events = _unpack(entry)
            edited = [edit(event) for event in events]
            if changed := sum(old != new for old, new in zip(events, edited, strict=True)):
                fields = ["count", len(edited), "lines", b"\n".join(map(jsontext.dumps, edited))]
                if dry_run or stream.replace(entry[0], fields):
                    total += changed
        return total

    def _walk_with_replacements(self, stream: Stream) -> Iterator[StreamEntry]:
        """Another rewrite moves entries past the end of our walk, so we go on until none has."""
        database, after, before = self._database, START, object()
        while (replaced := database.call("HGET", database.keys.meta, "replaced")) != before:
            before = replaced
            for entry in stream.walk(after):
                after = entry[0]
                yield entry


def _parcel(found: list[StreamEntry]) -> Parcel:
    return Parcel([name for name, _ in found], [e for entry in found for e in _unpack(entry)])


def _unpack(entry: StreamEntry) -> list[dict[str, Any]]:
    lines = entry[1].get(b"lines", b"")
    return cast("list[dict[str, Any]]", jsontext.loads(b"[" + lines.replace(b"\n", b",") + b"]"))
