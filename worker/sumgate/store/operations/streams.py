"""Going through streams and the list for an operator, in pages of a bounded size."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from sumgate.store.database import Database, StreamEntry, entries, pairs
from sumgate.store.intake import check_inbox

T = TypeVar("T")

START = "0-0"
PAGE_ENTRIES = 200
PAGE_BYTES = 2**20


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    left = iter(items)
    while page := list(islice(left, PAGE_ENTRIES)):
        yield page


def last_id(database: Database, stream: str) -> str | None:
    found = database.call("XREVRANGE", stream, "+", "-", "COUNT", 1)
    return found[0][0].decode() if found else None


def entry(database: Database, stream: str, entry_id: str) -> list[StreamEntry]:
    """Empty if it is gone."""
    return entries(database.call("XRANGE", stream, entry_id, entry_id))


def holds(database: Database, stream: str, first: str, last: str) -> bool:
    """Whether the stream still has an entry in this range."""
    return bool(database.call("XRANGE", stream, first, last, "COUNT", 1))


def walk(
    database: Database, stream: str, after: str = START, *, bare: bool = False
) -> Iterator[StreamEntry]:
    """Up to the entry that is last now, however fast the stream grows."""
    last = last_id(database, stream)
    limits = {"max_entries": PAGE_ENTRIES, "max_bytes": PAGE_BYTES}
    while last and (
        page := database.script("page", stream=stream, after=after, last=last, bare=bare, **limits)
    ):
        yield from ((name.decode(), pairs(fields)) for name, fields in page)
        after = page[-1][0].decode()


def walk_with_replacements(database: Database, stream: str) -> Iterator[StreamEntry]:
    """Also the entries that anyone's `replace` moves past the end meanwhile."""
    after, before = START, object()
    while (replaced := database.call("HGET", database.keys.meta, "replaced")) != before:
        before = replaced
        for found in walk(database, stream, after):
            after = found[0]
            yield found


def erase(database: Database, stream: str, ids: Iterable[str]) -> int:
    return sum(database.script("erase", stream=stream, ids=page) for page in pages(ids))


def replace(database: Database, stream: str, entry_id: str, fields: Sequence[object]) -> bool:
    """An entry can't be edited, so its replacement goes to the end. False if it is gone."""
    return bool(database.script("erase", stream=stream, ids=[entry_id], replacement=fields))


class Inbox:
    """One pass over the list, newest first. What arrives meanwhile can make a message repeat."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._passed = 0

    def __iter__(self) -> Iterator[bytes]:
        check_inbox(self._database)
        while page := self._database.script(
            "page_inbox", skip=self._passed, max_entries=PAGE_ENTRIES, max_bytes=PAGE_BYTES
        ):
            self._passed += len(page)
            yield from page

    def erase(self, message: bytes) -> int:
        self._passed -= 1
        return int(self._database.call("LREM", self._database.keys.inbox, -1, message))
