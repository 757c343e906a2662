"""The stream of committed events. Each sink reads it through a consumer group of its own."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from sumgate import jsontext
from sumgate.store.changes import dead_letter_commands
from sumgate.store.counting import SEPARATOR, Count
from sumgate.store.encoding import Damaged, events_in, pack
from sumgate.store.keys import SINK_GROUP_PREFIX
from sumgate.store.streams import START, Stream, StreamEntry, entries

# All workers read under one name, so that those that end leave no stale consumers in Redis.
CONSUMER = "shipper"
# An entry is one commit's events, which can be several hundred.
PAGE = 10


class Parcel(NamedTuple):
    """Events that a worker has leased for one sink, and the ids of their stream entries."""

    ids: list[str]
    events: list[dict[str, Any]]


class Events(Stream):
    def take(self, sink: str, wait: float) -> Parcel:
        return self._parcel(self.read_group(SINK_GROUP_PREFIX + sink, CONSUMER, PAGE, wait))

    def renew(self, sink: str, parcel: Parcel) -> Parcel:
        """Extends the lease. Returns the events that nobody has shipped or trimmed meanwhile."""
        claim = ("XCLAIM", self.name, SINK_GROUP_PREFIX + sink, CONSUMER, 0, *parcel.ids)
        return self._parcel(entries(self._database.call(*claim)))

    def done(self, sink: str, parcel: Parcel) -> None:
        self.acknowledge(SINK_GROUP_PREFIX + sink, *parcel.ids)

    def count_dropped(self, sink: str, count: int) -> None:
        field = Count.EVENTS_DROPPED + SEPARATOR + sink
        self._database.call("HINCRBY", self._keys.counts, field, count)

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
        while (replaced := self._database.call("HGET", self._keys.meta, "replaced")) != before:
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
        script = self._database.script
        return bool(script("erase", stream=self.name, ids=[entry_id], replacement=commands))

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
