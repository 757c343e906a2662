"""What a closing document reads beside its state, and what it adds: see `DocumentStore`."""

from collections.abc import Iterator
from itertools import count

from sumgate import jsontext
from sumgate.models.records import Attempt
from sumgate.models.state import ChunkState, Outcome
from sumgate.store.database import Database
from sumgate.store.documents import Documents, pass_over
from sumgate.store.encoding import Damaged, chunk_state, decoded
from sumgate.store.keys import job_name

_PAGE = 100


class StoredClosing:
    """In the document's hash, `a:NUMBER` is an attempt and `o:START-END` an outcome."""

    def __init__(self, database: Database, documents: Documents, name: str) -> None:
        self._database, self._documents, self._name = database, documents, name
        self._key = database.keys.document + name
        self._read: dict[str, bytes | None] = {}
        self._chunks: dict[int, ChunkState | None] = {}
        self.added: dict[str, bytes] = {}

    def chunks(self) -> Iterator[ChunkState]:
        total = int(self._database.call("HGET", self._key, "count") or 0)
        return filter(None, map(self.chunk, range(total)))

    def chunk(self, index: int) -> ChunkState | None:
        if index not in self._chunks:
            self._chunks[index] = self._decode_chunk(index)
        return self._chunks[index]

    def outcome(self, start: int, end: int) -> Outcome | None:
        field = f"o:{start}-{end}"
        stored = self.added.get(field) or self._database.call("HGET", self._key, field)
        try:
            return decoded(Outcome, stored) if stored else None
        except Damaged as damage:
            pass_over(f"{self._name}:{field}", damage)
            return None

    def attempts(self) -> list[Attempt]:
        found = []
        for number in count(1):
            if not (stored := self.added.get(f"a:{number}") or self._paged("a", number)):
                break
            try:
                found.append(decoded(Attempt, stored))
            except Damaged as damage:
                pass_over(f"{self._name}:a:{number}", damage)
        return found

    def add_outcome(self, start: int, end: int, outcome: Outcome) -> None:
        self.added[f"o:{start}-{end}"] = jsontext.dumps(outcome.model_dump(exclude_defaults=True))

    def add_attempt(self, attempt: Attempt) -> None:
        self.added[f"a:{attempt.number}"] = jsontext.dumps(
            attempt.model_dump(exclude_defaults=True)
        )

    def _decode_chunk(self, index: int) -> ChunkState | None:
        if (stored := self._paged("s", index)) is None:
            return None
        try:
            chunk = chunk_state(stored)
        except Damaged as damage:
            self._documents.bury(job_name(self._name, index), damage)
            return None
        # All chunks can be in memory at once, and these are most of their size.
        chunk.source, chunk.cues = "", []
        for attempt in chunk.attempts:
            attempt.answer = None
        return chunk

    def _paged(self, kind: str, number: int) -> bytes | None:
        """Reads the fields that follow it too."""
        if f"{kind}:{number}" not in self._read:
            fields = [f"{kind}:{each}" for each in range(number, number + _PAGE)]
            found = self._database.call("HMGET", self._key, *fields)
            self._read = dict(zip(fields, found, strict=True))
        return self._read[f"{kind}:{number}"]
