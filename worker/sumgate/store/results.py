"""Keeping results until they have been read.

A consumer group keeps its own place, and lua/trim.lua goes by that. While the output has no group,
readers leave marks: `read` on each result, and `wait` and `get` on its document. A result is
looked at once, when it passes the retention. If it has no mark it is listed as overdue, and stays.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sumgate import jsontext
from sumgate.errors import StoreError
from sumgate.models.work import seconds_of
from sumgate.store.database import Database, entries, milliseconds, pairs
from sumgate.store.groups import Group, groups_of
from sumgate.store.keys import document_name
from sumgate.store.store import Store
from sumgate.store.streams import PAGE_BYTES, PAGE_ENTRIES

UNREAD = "unread"
"""Stands for the readers without a group, where groups are named."""


def mark_passed(database: Database, ids: Sequence[str]) -> None:
    if ids:
        _mark(database, ids=ids)


def mark_returned(database: Database, document: str, revision: int) -> None:
    _mark(database, document=document, revision=revision)


def _mark(database: Database, **what: object) -> None:
    # A reader that can't write still gets its results. They only stay longer.
    with suppress(StoreError):
        database.script("mark_read", **what)


def readers_without_group(database: Database) -> Group | None:
    """They keep results as a group does, while the output has none. `unread` are the overdue."""
    keys = database.keys
    if groups_of(database, keys.output):
        return None
    overdue = database.call("ZCARD", keys.overdue_by_document)
    first = entries(database.call("XRANGE", keys.output, "-", "+", "COUNT", 1)) if overdue else []
    age = int(database.call("TIME")[0]) - seconds_of(first[0][0]) if first else 0
    held_up = bool(database.call("HEXISTS", keys.held_up, keys.output))
    return Group(keys.output, UNREAD, 0, overdue, 0, round(max(age, 0), 1), held_up)


def give_up(database: Database) -> None:
    database.script("give_up_results")


def trim_results(store: Store, *, early: bool) -> str | None:
    """Returns the group that holds up intake, or `UNREAD`."""
    database, settings = store.database, store.settings
    last = None
    while reply := database.script(
        "trim_results",
        retention=milliseconds(settings.retention_seconds),
        max_unread=settings.max_unread,
        limit=PAGE_ENTRIES,
        readers=UNREAD,
    ):
        more, held_up, aged, old = reply
        # Or it would never end while results go on ageing.
        last = last or old
        limits = {"max_entries": PAGE_ENTRIES, "max_bytes": PAGE_BYTES}
        if page := database.script(
            "page", stream=store.keys.output, after=aged, last=last, **limits
        ):
            results = [{"id": name} | _about(pairs(fields)) for name, fields in page]
            database.script("age_results", after=aged, results=results)
        elif not more:
            return UNREAD if held_up else None
    return store.trim(store.keys.output, early=early).slow_group


def _about(fields: dict[bytes, bytes]) -> dict[str, object]:
    try:
        record: Any = jsontext.loads(fields[b"data"])
        name = document_name(record["run_id"], record["document_id"])
        return {"document": name, "notice": bool(record.get("forgotten"))}
    except (ValueError, KeyError, TypeError):
        # Someone else's entry. It is kept like a result, under a name that no document has.
        return {"document": "0"}
