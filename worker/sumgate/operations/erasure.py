"""Erasing a document from everything that sumgate keeps in Redis."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sumgate.models.records import ForgottenRecord
from sumgate.policy.parsing import Named, named_in
from sumgate.store import document_name
from sumgate.store.counting import FORGOTTEN_UNREAD
from sumgate.store.store import Store
from sumgate.store.streams import Stream


@dataclass
class Forgotten:
    """How much of a document was found in each place."""

    document_id: str
    # The runs in which it had stored chunks. None stands for chunks without a run.
    runs: list[str | None] = field(default_factory=list)
    unread: int = 0
    chunks: int = 0
    records: int = 0
    requests: int = 0
    dead_letters: int = 0
    events: int = 0
    # Dead letters and unread messages in which no document id can be read. They are kept.
    unattributed: int = 0


@dataclass
class Forgetting:
    """Erases a document from every run, or from the one named. It is safe to repeat.

    With `tell`, records on the output ask consumers to erase their copies too.
    """

    store: Store
    document_id: str
    run_id: str | None
    dry_run: bool
    tell: bool = False

    def __post_init__(self) -> None:
        self._found = Forgotten(self.document_id)
        # For each run in which it was seen, the last revision of its record.
        self._revisions = {self.run_id: 0}

    def run(self) -> Forgotten:
        """Goes in the order in which workers move text, so none slips to a place already done."""
        store, found = self.store, self._found
        # First, so that no producer's answer lands in the input once that is clean.
        for run_id in () if self.dry_run else self._runs():
            store.documents.note_forgotten(document_name(run_id, self.document_id))
        self._erase_unread()
        self._erase_state()
        found.records = self._erase(store.results, self._is_our_record)
        found.requests = self._erase(store.requests, self._is_our_entry)
        found.events = store.events.rewrite(self._clean, dry_run=self.dry_run)
        found.dead_letters = self._erase(store.dead, self._is_our_entry)
        if not self.dry_run:
            self._make_known()
            store.server.replicate()
        return found

    def _runs(self) -> list[str | None]:
        others = self.store.runs.having(self.document_id) if self.run_id is None else ()
        return [self.run_id, *sorted(others)]

    def _make_known(self) -> None:
        for run_id, revision in self._revisions.items():
            name = document_name(run_id, self.document_id)
            self.store.documents.note_forgotten(name)
            if self.tell:
                # A document that has expired here had a first revision at least.
                last = self.store.documents.note_forgotten(name, above=max(revision, 1))
                notice = ForgottenRecord(run_id=run_id, document_id=self.document_id, revision=last)
                self.store.results.announce(notice)

    def _saw(self, run_id: str | None, revision: int = 0) -> None:
        self._revisions[run_id] = max(revision, self._revisions.get(run_id, 0))

    def _erase(self, stream: Stream, is_ours: Callable[[Mapping[bytes, bytes]], bool]) -> int:
        ids = (name for name, fields in stream.walk() if is_ours(fields))
        return sum(1 for _ in ids) if self.dry_run else stream.erase(ids)

    def _is_ours(self, named: Named) -> bool:
        self._found.unattributed += not named.documents
        if self.document_id not in named.documents:
            return False
        # A message that was cut off before its run id may be of any run.
        return self.run_id is None or self.run_id in named.runs or not (named.whole or named.runs)

    def _is_our_record(self, fields: Mapping[bytes, bytes]) -> bool:
        record = json.loads(fields[b"data"]) if self._is_ours(named_in(fields)) else None
        # An earlier notice holds no text, and a consumer may not have read it yet.
        if record is None or record.get("forgotten"):
            return False
        self._saw(record["run_id"], record["revision"])
        return True

    def _is_our_entry(self, fields: Mapping[bytes, bytes]) -> bool:
        # The dead letter of a damaged state may have lost its ids, but it names its job.
        run_id = fields[b"run_id"].decode() if b"run_id" in fields else None
        if fields.get(b"job", b"").startswith(document_name(run_id, self.document_id).encode()):
            return self.run_id in (None, run_id)
        named = named_in(fields)
        # Damaged events are of several documents, and ours may be the id that can't be read.
        if b"events" in fields and self.document_id not in named.documents:
            named = named._replace(documents=set())
        return self._is_ours(named)

    def _erase_unread(self) -> None:
        for stream, (name, fields) in self.store.intake.unread({}):
            named = named_in(fields)
            if self._is_ours(named) and (self.dry_run or stream.erase([name])):
                self._count_unread(named)

    def _count_unread(self, named: Named) -> None:
        """Its run counts it too, or `wait --expect` would wait for the message for ever."""
        self._found.unread += 1
        for run_id in () if self.dry_run else named.runs:
            self._saw(run_id)
            self.store.runs.mark(run_id, FORGOTTEN_UNREAD)

    def _erase_state(self) -> None:
        for run_id in self._runs():
            if document := self.store.documents.read(run_id, self.document_id):
                self._saw(run_id, document.revision)
                self._found.runs.append(run_id)
                self._found.chunks += (
                    document.arrived if self.dry_run else self.store.documents.remove(document)
                )

    def _clean(self, event: dict[str, Any]) -> dict[str, Any]:
        """Events stay, without their text, so that sinks and reports lose no figures."""
        ours = event["document_id"] == self.document_id and self.run_id in (None, event["run_id"])
        return _without_text(event) if ours else event


def _without_text(fields: Mapping[str, Any]) -> dict[str, Any]:
    """An event, or an attempt or finding within one, with the user's text taken out."""
    bare: dict[str, Any] = {}
    for name, value in fields.items():
        if name in ("attempts", "findings", "warnings"):
            bare[name] = [_without_text(inner) for inner in value]
        elif name == "review" and value:
            bare[name] = _without_text(value)
        elif name not in ("source", "answer", "evidence", "advice", "note"):
            bare[name] = value
    return bare | {"metadata": {}} if "metadata" in bare else bare
