"""The stream of committed events. Each sink reads it through a consumer group of its own."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

from sumgate import jsontext
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.damage import Damaged, bury_events, decoding
from sumgate.store.database import Database, StreamEntry, entries
from sumgate.store.groups import groups_of, read_group, seconds_behind
from sumgate.store.keys import SINK_GROUP_PREFIX
from sumgate.store.packing import is_packed, pack
from sumgate.store.streams import START, Stream

# All workers read under one name, so that those that end leave no stale consumers in Redis.
CONSUMER = "shipper"
# An entry is one commit's events, which can be several hundred.
PAGE = 10
# Sinks and `forget` count on these.
_IN_EVERY = {"event", "event_id", "timestamp", "level", "run_id", "document_id"}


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
        return self._parcel(found)

    def renew(self, sink: str, parcel: Parcel) -> Parcel:
        """Extends the lease. Returns the events that nobody has shipped or trimmed meanwhile."""
        claim = ("XCLAIM", self._stream, SINK_GROUP_PREFIX + sink, CONSUMER, 0, *parcel.ids)
        return self._parcel(entries(self._database.call(*claim)))

    def done(self, sink: str, parcel: Parcel) -> None:
        self._database.call("XACK", self._stream, SINK_GROUP_PREFIX + sink, *parcel.ids)

    def count_dropped(self, sink: str, count: int) -> None:
        field = Count.EVENTS_DROPPED + SEPARATOR + sink
        self._database.call("HINCRBY", self._database.keys.counts, field, count)

    def lags(self, now: float) -> dict[str, float | None]:
        """For each sink, the age of the oldest event that it has not shipped, if there is one."""
        lags = {}
        for group in groups_of(self._database, self._stream):
            if group[b"name"].startswith(SINK_GROUP_PREFIX.encode()):
                sink = group[b"name"].decode().removeprefix(SINK_GROUP_PREFIX)
                lags[sink] = seconds_behind(self._database, self._stream, group, now)
        return lags

    def retained(self) -> Iterator[dict[str, Any] | None]:
        """Every event that Redis still has, oldest first, and None for each damaged entry."""
        for entry in self._database.scan(self._stream, PAGE):
            try:
                yield from _unpack(entry)
            except Damaged:
                yield None

    def rewrite(self, edit: Callable[[dict[str, Any]], dict[str, Any]], *, dry_run: bool) -> int:
        """Replaces each event by what `edit` returns for it. Returns how many changed."""
        stream, total = Stream(self._database, self._stream), 0
        for entry in self._walk_with_replacements(stream):
            events = self._events_of(entry, bury=not dry_run) or []
            edited = [edit(event) for event in events]
            if changed := sum(old != new for old, new in zip(events, edited, strict=True)):
                lines = b"\n".join(map(jsontext.dumps, edited))
                lines = pack(lines) if is_packed(entry[1][b"lines"]) else lines
                fields = ["count", len(edited), "lines", lines]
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

    def _parcel(self, found: list[StreamEntry]) -> Parcel:
        parcel = Parcel([], [])
        for entry in found:
            if (events := self._events_of(entry)) is not None:
                parcel.ids.append(entry[0])
                parcel.events.extend(events)
        return parcel

    def _events_of(self, entry: StreamEntry, *, bury: bool = True) -> list[dict[str, Any]] | None:
        """None if it is damaged."""
        try:
            return _unpack(entry)
        except Damaged as damage:
            if bury:
                bury_events(self._database, entry[0], damage)
            return None


def _unpack(entry: StreamEntry) -> list[dict[str, Any]]:
    with decoding("an entry of the events", entry[1].get(b"lines", b"")) as lines:
        events = cast("list[Any]", jsontext.loads(b"[" + lines.replace(b"\n", b",") + b"]"))
        if not all(isinstance(event, dict) and event.keys() >= _IN_EVERY for event in events):
            raise ValueError
        return events
