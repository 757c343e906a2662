"""Committed events, as a sink's shipper reads them."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from sumgate import jsontext
from sumgate.store.database import Database, StreamEntry, entries
from sumgate.store.groups import groups_of, read_group, seconds_behind
from sumgate.store.keys import SINK_GROUP_PREFIX

# Who holds an entry never matters, so all workers share a name and none is left behind.
CONSUMER = "shipper"
# An entry is one commit's events, which can be several hundred.
PAGE = 10


class Parcel(NamedTuple):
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
        """What is left of it: another worker may have shipped some, or retention dropped them."""
        claim = ("XCLAIM", self._stream, SINK_GROUP_PREFIX + sink, CONSUMER, 0, *parcel.ids)
        return _parcel(entries(self._database.call(*claim)))

    def done(self, sink: str, parcel: Parcel) -> None:
        self._database.call("XACK", self._stream, SINK_GROUP_PREFIX + sink, *parcel.ids)

    def lags(self, now: float) -> dict[str, float | None]:
        """For each sink, the age of the oldest event that it has not shipped, if there is one."""
        lags = {}
        for group in groups_of(self._database, self._stream):
            name = group[b"name"].decode(errors="replace")
            if name.startswith(SINK_GROUP_PREFIX):
                behind = seconds_behind(self._database, self._stream, group, now)
                lags[name.removeprefix(SINK_GROUP_PREFIX)] = behind
        return lags

    def retained(self) -> Iterator[dict[str, Any]]:
        """Every event that Redis still has, oldest first."""
        for entry in self._database.scan(self._stream, PAGE):
            yield from _unpack(entry)


def _parcel(found: list[StreamEntry]) -> Parcel:
    return Parcel([name for name, _ in found], [e for entry in found for e in _unpack(entry)])


def _unpack(entry: StreamEntry) -> list[dict[str, Any]]:
    lines = entry[1].get(b"lines", b"")
    return cast("list[dict[str, Any]]", jsontext.loads(b"[" + lines.replace(b"\n", b",") + b"]"))
