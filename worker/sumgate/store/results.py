"""The output: finding a document's record, and keeping results until they have been read.

A consumer group keeps its own place, and lua/trim.lua goes by that. While the output has no group,
readers leave marks: `read` on each result, and `wait` and `get` on its document. A result is
looked at once, when it passes the retention, and `aged` says how far that has come. If it has no
mark, and is not before the place `passed`, it is listed as overdue and stays until it is read.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from sumgate import jsontext
from sumgate.errors import StoreError
from sumgate.models.records import DocumentRecord, ForgottenRecord
from sumgate.models.work import seconds_of
from sumgate.policy.publishing import record_of_single
from sumgate.store.database import pages
from sumgate.store.documents import Documents, pass_over, read_or
from sumgate.store.encoding import output_record
from sumgate.store.keys import NAME_LENGTH, document_name, job_name
from sumgate.store.streams import Group, Stream, StreamEntry, entries

UNREAD = "unread"
"""Stands for the readers without a group, where groups are named."""


class DocumentEnd(NamedTuple):
    closed: bool
    # When it was last forgotten, on Redis's clock.
    forgotten: bytes | None
    # The id and the error of a dead letter that no later message has made good.
    dead: tuple[str, str] | None


class Results(Stream):
    def endings(self, names: Iterable[str]) -> Iterator[DocumentEnd]:
        """How these documents stand, found without reading the output."""
        for page in pages(names):
            for closed, forgotten, dead in self._script("endings", documents=page):
                yield DocumentEnd(closed > 0, forgotten, dead and tuple(map(bytes.decode, dead)))

    def record(self, name: str) -> DocumentRecord | None:
        """The one that stands. None if the document is unknown or open."""
        fields = ("count", "status", "revision", "record")
        count, status, revision, stored = self._call("HMGET", self._keys.document + name, *fields)
        if count is None:
            # It may have expired before anyone read it. The score is `score_of` in the Lua.
            score = int(name[:13], 16)
            ids = self._call("ZRANGEBYSCORE", self._keys.overdue, score, score)
            return _highest(name, filter(None, map(self.get, ids)))
        if status is None:
            return None
        if int(count) == 1:
            for chunk in chain.from_iterable(Documents(self._database).fetch([job_name(name, 0)])):
                return record_of_single(chunk.state) if chunk.state.status else None
        record = read_or(pass_over, DocumentRecord, name, stored)
        if record and record.revision == int(revision):
            return record
        # It is damaged, or format 1 has left it only in the output.
        return _highest(name, self.walk())

    def newest_documents(self) -> Iterator[DocumentRecord]:
        """Those among the last few hundred results, newest first. Nothing counts as read."""
        before = "+"
        for _ in range(20):
            if page := entries(self._call("XREVRANGE", self.name, before, "-", "COUNT", 20)):
                before = f"({page[-1][0]}"
                yield from _documents_in(page)

    def announce(self, notice: ForgottenRecord) -> None:
        self._call("XADD", self.name, "*", "data", jsontext.dumps_model(notice))

    def mark_passed(self, ids: Sequence[str]) -> None:
        if ids:
            self._mark(ids=ids)

    def mark_returned(self, name: str, revision: int) -> None:
        self._mark(document=name, revision=revision)

    def readers_without_group(self) -> Group | None:
        """They keep results as a group does, while there is none. `unread` are the overdue."""
        if self._group_infos():
            return None
        overdue = self._call("ZCARD", self._keys.overdue)
        first = self._first("-", "+") if overdue else None
        age = self._database.now() / 1000 - seconds_of(first[0]) if first else 0
        held_up = bool(self._call("HEXISTS", self._keys.held_up, self.name))
        return Group(self.name, UNREAD, 0, overdue, 0, round(age, 1), held_up)

    def give_up(self) -> None:
        """Lets results go by age alone, until someone next reads without a group."""
        self._call("HSET", self._keys.meta, "passed", "all", "aged", "0-0")

    def remove_group(self, name: str) -> None:
        """Trimming first notes what it has acknowledged, which stays read and is not overdue."""
        self.trim()
        super().remove_group(name)

    def trim(self, *, early: bool = False) -> tuple[str | None, int]:
        """The group that holds up intake may be `UNREAD`."""
        last, page = None, dict[str, Any]()
        while reply := self._script("age_results", **page):
            aged, old, held_up = reply
            # Or it would never end while results go on ageing.
            last = last or str(old)
            page = {"after": aged, "results": list(map(_about, self._page(aged.decode(), last)))}
            if not page["results"]:
                return UNREAD if held_up else None, 0
        return super().trim(early=early)

    def _mark(self, **what: object) -> None:
        # A reader that can't write still gets its results. They only stay longer.
        with suppress(StoreError):
            self._script("mark_read", **what)


def _documents_in(found: Iterable[StreamEntry]) -> Iterator[DocumentRecord]:
    for _, fields in found:
        data = fields.get(b"data", b"")
        record = data.startswith(b'{"type":"document"') and output_record(data)
        if isinstance(record, DocumentRecord):
            yield record


def _highest(name: str, found: Iterable[StreamEntry]) -> DocumentRecord | None:
    own = (it for it in _documents_in(found) if document_name(it.run_id, it.document_id) == name)
    return max(own, key=lambda record: record.revision, default=None)


def _about(entry: StreamEntry) -> dict[str, object]:
    try:
        record = json.loads(entry[1][b"data"])
        name = document_name(record["run_id"], record["document_id"])
        return {"id": entry[0], "document": name, "notice": bool(record.get("forgotten"))}
    except (ValueError, KeyError, TypeError):
        # Someone else's entry. It is kept like a result, under a name that no document has.
        return {"id": entry[0], "document": "0" * NAME_LENGTH}
