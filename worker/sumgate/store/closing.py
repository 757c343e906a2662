"""What a closing document reads beside its state, and what it adds: see `DocumentStore`."""

from collections.abc import Iterator
from itertools import count, takewhile

from sumgate import jsontext
from sumgate.models.records import Attempt
from sumgate.models.state import ChunkState, Outcome
from sumgate.store.database import PAGE_ENTRIES, Database
from sumgate.store.documents import Documents, pass_over, read_or
from sumgate.store.keys import job_name


class StoredClosing:
    """In the document's hash, `a:NUMBER` is an attempt and `o:START-END` an outcome."""

    def __init__(self, database: Database, documents: Documents, name: str) -> None:
        self._database, self._documents, self._name = database, documents, name
        self._key = database.keys.document + name
        self._page: dict[str, bytes | None] = {}
        self._chunks: dict[int, ChunkState | None] = {}
        self.added: dict[str, bytes] = {}

    def chunks(self) -> Iterator[ChunkState]:
        total = int(self._database.call("HGET", self._key, "count") or 0)
        return filter(None, map(self.chunk, range(total)))

    def chunk(self, index: int) -> ChunkState | None:
        if index not in self._chunks:
            job, stored = job_name(self._name, index), self._field("s", index)
            self._chunks[index] = chunk = read_or(self._documents.bury, ChunkState, job, stored)
            if chunk:
                # All chunks can be in memory at once, and these are most of their size.
                chunk.source, chunk.cues = "", []
                for attempt in chunk.attempts:
                    attempt.answer = None
        return self._chunks[index]

    def outcome(self, start: int, end: int) -> Outcome | None:
        field = f"o:{start}-{end}"
        stored = self.added.get(field) or self._database.call("HGET", self._key, field)
        return read_or(pass_over, Outcome, self._name, stored)

    def attempts(self) -> list[Attempt]:
        stored = takewhile(bool, (self._field("a", number) for number in count(1)))
        return list(filter(None, (read_or(pass_over, Attempt, self._name, it) for it in stored)))

    def add_outcome(self, start: int, end: int, outcome: Outcome) -> None:
        self.added[f"o:{start}-{end}"] = jsontext.dumps_model(outcome, exclude_defaults=True)

    def add_attempt(self, attempt: Attempt) -> None:
        self.added[f"a:{attempt.number}"] = jsontext.dumps_model(attempt, exclude_defaults=True)

    def _field(self, kind: str, number: int) -> bytes | None:
        """Reads those that follow it too."""
        if (field := f"{kind}:{number}") not in self._page:
            fields = [f"{kind}:{each}" for each in range(number, number + PAGE_ENTRIES // 2)]
            found = self._database.call("HMGET", self._key, *fields)
            self._page = dict(zip(fields, found, strict=True))
        return self.added.get(field) or self._page[field]
