"""The output: finding a document's record, and keeping results until they have been read.

A consumer group keeps its own place, and lua/trim.lua goes by that. While the output has no group,
readers leave marks: `read` on each result, and `wait` and `get` on its document. A result is
looked at once, when it passes the retention. If it has no mark it is listed as overdue, and stays.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sumgate import jsontext
from sumgate.errors import StoreError
from sumgate.models.records import DocumentRecord, ForgottenRecord
from sumgate.models.work import seconds_of
from sumgate.policy.publishing import record_of_single
from sumgate.store.database import PAGE_ENTRIES, Database, pages
from sumgate.store.documents import Documents
from sumgate.store.encoding import Damaged, document_record, output_record
from sumgate.store.keys import document_name, job_name
from sumgate.store.streams import Group, Stream, Trimmed, entries

UNREAD = "unread"
"""Stands for the readers without a group, where groups are named."""


class DocumentEnd(NamedTuple):
    closed: bool
    # When it was last forgotten, on Redis's clock.
    forgotten: bytes | None
    # The id and the error of a dead letter that no later message has made good.
    dead: tuple[str, str] | None


class Results(Stream):
    def __init__(self, database: Database, documents: Documents) -> None:
        super().__init__(database, database.keys.output)
        self._documents = documents

    def endings(self, names: Iterable[str]) -> Iterator[DocumentEnd]:
        """How these documents stand, found without reading the output."""
        for page in pages(names):
            for closed, forgotten, letter, error in self._database.script(
                "endings", documents=page
            ):
                yield DocumentEnd(
                    bool(closed), forgotten, letter and (letter.decode(), error.decode())
                )

    def record(self, name: str) -> DocumentRecord | None:
        """The one that stands. None if the document is unknown or open."""
        status, count, revision, stored = self._database.call(
            "HMGET", self._keys.document + name, "status", "count", "revision", "record"
        )
        if status is None:
            return None if count else self._overdue_record(name)
        if int(count) == 1:
            for chunk in chain.from_iterable(self._documents.fetch([job_name(name, 0)])):
                return record_of_single(chunk.state) if chunk.state.status else None
        elif stored:
            with suppress(Damaged):
                if (record := document_record(stored)).revision == int(revision):
                    return record
        return self._last_in_output(name)

    def newest_documents(self) -> Iterator[DocumentRecord]:
        """Those among the last few hundred results, newest first. Nothing counts as read."""
        before = "+"
        for _ in range(20):
            page = entries(self._database.call("XREVRANGE", self.name, before, "-", "COUNT", 20))
            if not page:
                return
            ours = (fields for _, fields in page if b"data" in fields)
            yield from filter(None, map(_document_record, ours))
            before = f"({page[-1][0]}"

    def announce(self, notice: ForgottenRecord) -> None:
        self._database.call("XADD", self.name, "*", "data", jsontext.dumps(notice.model_dump()))

    def mark_passed(self, ids: Sequence[str]) -> None:
        if ids:
            self._mark(ids=ids)

    def mark_returned(self, name: str, revision: int) -> None:
        self._mark(document=name, revision=revision)

    def readers_without_group(self) -> Group | None:
        """They keep results as a group does, while there is none. `unread` are the overdue."""
        if self._group_infos():
            return None
        overdue = self._database.call("ZCARD", self._keys.overdue_by_document)
        first = self._first("-", "+") if overdue else None
        age = self._database.now() / 1000 - seconds_of(first[0]) if first else 0
        held_up = bool(self._database.call("HEXISTS", self._keys.held_up, self.name))
        return Group(self.name, UNREAD, 0, overdue, 0, round(max(age, 0), 1), held_up)

    def give_up(self) -> None:
        """Lets results go by age alone, until someone next reads without a group."""
        self._age_anew("given_up", 1)

    def remove_group(self, name: str) -> None:
        """What it has acknowledged stays read."""
        for info in self._group_infos():
            if info[b"name"] == name.encode(errors="surrogateescape"):
                pending = self._oldest_pending(info)
                read = (
                    _place(pending) - 1 if pending else _place(info[b"last-delivered-id"].decode())
                )
                if read > float(self._database.call("HGET", self._keys.meta, "passed") or 0):
                    self._age_anew("passed", read)
        super().remove_group(name)

    def trim(self, *, early: bool = False) -> Trimmed:
        """The group that holds up intake may be `UNREAD`."""
        terms = {"max_unread": self._database.settings.max_unread, "limit": PAGE_ENTRIES}
        last = None
        while reply := self._database.script("trim_results", readers=UNREAD, **terms):
            more, held_up, aged, old = reply
            # Or it would never end while results go on ageing.
            last = last or old.decode()
            if page := self._page(f"({aged.decode()}", last):
                results = [{"id": name} | _about(fields) for name, fields in page]
                self._database.script("age_results", after=aged, results=results)
            elif not more:
                return Trimmed(UNREAD if held_up else None, 0)
        return super().trim(early=early)

    def _mark(self, **what: object) -> None:
        # A reader that can't write still gets its results. They only stay longer.
        with suppress(StoreError):
            self._database.script("mark_read", **what)

    def _age_anew(self, field: str, value: int) -> None:
        """Changes what counts as read, and has the overdue results looked at again."""
        meta = self._keys.meta
        self._database.call_all([("HSET", meta, field, value), ("HDEL", meta, "aged")], atomic=True)

    def _overdue_record(self, name: str) -> DocumentRecord | None:
        """Of a document that has expired before anyone read it."""
        newest = (f"({name}!", f"({name} ", "BYLEX", "REV", "LIMIT", 0, 1)
        listed = self._database.call("ZRANGE", self._keys.overdue_by_document, *newest)
        entry = self.get(listed[0].split()[-1].decode()) if listed else None
        return _document_record(entry[1]) if entry else None

    def _last_in_output(self, name: str) -> DocumentRecord | None:
        """For a record that is damaged, or that format 1 has left nowhere else."""
        last = None
        for _, fields in self.walk():
            record = _document_record(fields)
            if record and document_name(record.run_id, record.document_id) == name:
                last = record
        return last


def _document_record(fields: dict[bytes, bytes]) -> DocumentRecord | None:
    if not fields[b"data"].startswith(b'{"type":"document"'):
        return None
    record = output_record(fields[b"data"])
    return record if isinstance(record, DocumentRecord) else None


def _place(entry_id: str) -> int:
    """An id as a score, as in lua/include/results.lua."""
    time, _, number = entry_id.partition("-")
    return int(time) * 1000 + min(int(number), 999)


def _about(fields: dict[bytes, bytes]) -> dict[str, object]:
    try:
        record = json.loads(fields[b"data"])
        name = document_name(record["run_id"], record["document_id"])
        return {"document": name, "notice": bool(record.get("forgotten"))}
    except (ValueError, KeyError, TypeError):
        # Someone else's entry. It is kept like a result, under a name that no document has.
        return {"document": "0"}
