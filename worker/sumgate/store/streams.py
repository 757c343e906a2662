"""Going through the streams and the inbox list, in pages of a bounded size.

Operators' commands use this on streams of any length, while workers go on changing them.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from sumgate.store.database import Database, StreamEntry, entries, pairs
from sumgate.store.intake import check_inbox
from sumgate.store.keys import lanes

T = TypeVar("T")

START = "0-0"
PAGE_ENTRIES = 200
PAGE_BYTES = 2**20
_PAGE_LIMITS = {"max_entries": PAGE_ENTRIES, "max_bytes": PAGE_BYTES}


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    left = iter(items)
    while page := list(islice(left, PAGE_ENTRIES)):
        yield page


class Stream:
    def __init__(self, database: Database, name: str) -> None:
        self.database = database
        self.name = name

    def last_id(self) -> str | None:
        found = self.database.call("XREVRANGE", self.name, "+", "-", "COUNT", 1)
        return found[0][0].decode() if found else None

    def get(self, entry_id: str) -> StreamEntry | None:
        found = entries(self.database.call("XRANGE", self.name, entry_id, entry_id))
        return found[0] if found else None

    def has_any_up_to(self, entry_id: str) -> bool:
        return bool(self.database.call("XRANGE", self.name, "-", entry_id, "COUNT", 1))

    def walk(self, after: str = START, *, ids_only: bool = False) -> Iterator[StreamEntry]:
        """Oldest first. It stops at the entry that is last now, however fast the stream grows."""
        last = self.last_id()
        while last and (
            page := self.database.script(
                "page", stream=self.name, after=after, last=last, bare=ids_only, **_PAGE_LIMITS
            )
        ):
            yield from ((name.decode(), pairs(fields)) for name, fields in page)
            after = page[-1][0].decode()

    def erase(self, ids: Iterable[str]) -> int:
        """Returns how many of them were still there."""
        return sum(self.database.script("erase", stream=self.name, ids=page) for page in pages(ids))

    def replace(self, entry_id: str, fields: Sequence[object]) -> bool:
        """Redis can't edit an entry, so the new one goes to the end. False if the old is gone."""
        erased = self.database.script("erase", stream=self.name, ids=[entry_id], replacement=fields)
        return bool(erased)


class Streams:
    """A namespace's streams. Consumer groups read the `published` ones."""

    def __init__(self, database: Database) -> None:
        keys = database.keys
        self.inputs = [Stream(database, name) for name in lanes(keys.input)]
        self.output = Stream(database, keys.output)
        self.requests = Stream(database, keys.requests)
        self.dead = Stream(database, keys.dead)
        self.published = [Stream(database, name) for name in keys.published]

    def published_as(self, name: str) -> list[Stream]:
        """The published stream of this name, with or without its namespace; or none."""
        return [s for s in self.published if name in (s.name, s.name.rpartition(":")[2])]


class Inbox:
    """One pass over the inbox, newest first. If more arrive meanwhile, a message may repeat."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._passed = 0

    def __iter__(self) -> Iterator[bytes]:
        check_inbox(self._database)
        while page := self._database.script("page_inbox", skip=self._passed, **_PAGE_LIMITS):
            self._passed += len(page)
            yield from page

    def erase(self, message: bytes) -> bool:
        """Removes a message that this pass has given. False if a worker took it first."""
        self._passed -= 1
        return bool(self._database.call("LREM", self._database.keys.inbox, -1, message))
