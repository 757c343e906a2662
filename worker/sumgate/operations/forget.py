"""Erasing a document from everything that sumgate keeps in Redis."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from sumgate import jsontext
from sumgate.intake.attribution import Named, named_in
from sumgate.store.operations import streams
from sumgate.store.operations.chunks import read_document, remove_document, runs_with
from sumgate.store.operations.runs import mark_run
from sumgate.store.store import Store


@dataclass
class Forgotten:
    document_id: str
    # Those in which it had stored chunks; None stands for no run.
    runs: list[str | None] = field(default_factory=list)
    unread: int = 0
    chunks: int = 0
    records: int = 0
    requests: int = 0
    dead_letters: int = 0
    events: int = 0
    # Dead letters and unread messages in which no document id can be read. They are kept.
    unattributed: int = 0


class Forgetting:
    """In every run, unless one is named. It is safe to do again, after a crash too."""

    def __init__(
        self, store: Store, document_id: str, run_id: str | None, *, dry_run: bool
    ) -> None:
        self._store = store
        self._database = store.database
        self._document_id = document_id
        self._run_id = run_id
        self._dry_run = dry_run
        self._found = Forgotten(document_id)

    def run(self) -> Forgotten:
        """In the order in which text moves, so that none slips to a place that is done."""
        keys, found = self._store.keys, self._found
        self._inbox()
        self._input()
        self._state()
        found.records = self._erase(keys.output, self._entries(keys.output))
        found.requests = self._erase(keys.requests, self._entries(keys.requests))
        found.dead_letters = self._erase(keys.dead, self._entries(keys.dead))
        self._events()
        return found

    def _is_ours(self, named: Named) -> bool:
        self._found.unattributed += not named.documents
        if self._document_id not in named.documents:
            return False
        # A message that was cut off before its run id may be of any run.
        return self._run_id is None or self._run_id in named.runs or not (named.whole or named.runs)

    def _entries(self, stream: str) -> Iterator[str]:
        walked = streams.walk(self._database, stream)
        return (name for name, fields in walked if self._is_ours(named_in(fields)))

    def _erase(self, stream: str, ids: Iterable[str]) -> int:
        return sum(1 for _ in ids) if self._dry_run else streams.erase(self._database, stream, ids)

    def _inbox(self) -> None:
        inbox = streams.Inbox(self._database)
        for message in inbox:
            named = named_in({b"data": message})
            if self._is_ours(named) and (self._dry_run or inbox.erase(message)):
                self._count_unread(named)

    def _input(self) -> None:
        stream = self._store.keys.input
        for name, fields in streams.walk(self._database, stream):
            named = named_in(fields)
            if self._is_ours(named) and self._erase(stream, [name]):
                self._count_unread(named)

    def _count_unread(self, named: Named) -> None:
        """Or `wait --expect` would wait for it for ever."""
        self._found.unread += 1
        for run_id in () if self._dry_run else named.runs:
            mark_run(self._store, run_id, "forgotten_unread")

    def _state(self) -> None:
        runs = [self._run_id]
        if self._run_id is None:
            runs += sorted(runs_with(self._database, self._document_id))
        for run_id in runs:
            if document := read_document(self._database, run_id, self._document_id):
                self._found.runs.append(run_id)
                self._found.chunks += (
                    document.arrived if self._dry_run else remove_document(self._store, document)
                )

    def _events(self) -> None:
        """They stay, without their text, so that sinks and reports lose no figures."""
        stream = self._store.keys.events
        for name, fields in streams.walk_with_replacements(self._database, stream):
            lines = fields[b"lines"].split(b"\n") if b"lines" in fields else []
            cleaned = [self._clean(line) for line in lines]
            if changed := sum(old != new for old, new in zip(lines, cleaned, strict=True)):
                entry = ["count", len(cleaned), "lines", b"\n".join(cleaned)]
                if self._dry_run or streams.replace(self._database, stream, name, entry):
                    self._found.events += changed

    def _clean(self, line: bytes) -> bytes:
        event = cast("dict[str, Any]", jsontext.loads(line))
        if event["document_id"] != self._document_id or self._run_id not in (None, event["run_id"]):
            return line
        bare = _without_text(event)
        return line if bare == event else jsontext.dumps(bare)


def _without_text(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Of an event, an attempt or a finding."""
    bare = {}
    for name, value in fields.items():
        if name in ("attempts", "findings", "warnings"):
            bare[name] = [_without_text(inner) for inner in value]
        elif name not in ("source", "answer", "evidence"):
            bare[name] = value
    return bare | {"metadata": {}} if "metadata" in bare else bare
