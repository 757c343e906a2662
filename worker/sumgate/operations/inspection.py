"""What is stored, as the rows that `sumgate show`, `export` and `dead` print."""

import base64
import re
from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from typing import NamedTuple

from sumgate.decoding import shown
from sumgate.errors import BacklogFull, SumgateError
from sumgate.models.records import ANSWERS, ChunkStatus
from sumgate.models.state import ChunkState
from sumgate.models.work import seconds_of
from sumgate.operations.parked import find_document, jobs_of
from sumgate.operations.wording import Row
from sumgate.policy.history import timestamp
from sumgate.policy.parsing import named_in, parse_chunk
from sumgate.policy.publishing import record_of_single
from sumgate.policy.transitions import job_of
from sumgate.store import document_name, job_name
from sumgate.store.documents import refuse
from sumgate.store.store import Store
from sumgate.store.streams import START

_SENT = {"run_id", "document_id", "chunk_index", "chunk_count", "source", "language", "metadata"}
_SENT |= {"instructions", "context"}
_SHOWN = _SENT | {"status", "reason", "cause", "revision", "summary", "attempts", "counted_from"}
_COUNTS = {"warned", "mended"}
# Those that need a person first.
_BY_ATTENTION = ("failed", "held", "open", "accepted", "missing")


class History:
    """A document's rows. Only the chunks that are asked for are read."""

    def __init__(self, store: Store, document_id: str, run_id: str | None) -> None:
        self._store, self._document = store, find_document(store, document_id, run_id)
        self.indexes: dict[str, list[int]] = {standing: [] for standing in _BY_ATTENTION}
        for index, standing in enumerate(store.documents.standings(self._document)):
            self.indexes[standing].append(index)

    def by_attention(self) -> list[int]:
        """The chunks that have come."""
        return [index for standing in _BY_ATTENTION[:-1] for index in self.indexes[standing]]

    def document(self) -> Row:
        store, document = self._store, self._document
        row = {"type": "document", **document._asdict(), "title": None, "attempts": []}
        if closing := store.documents.closing_state(document.name):
            attempts = store.jobs.closing(document.name).attempts() or closing.attempts
            row |= {"title": closing.title, "attempts": [each.model_dump() for each in attempts]}
            row |= closing.model_dump(include=_COUNTS, exclude_defaults=True)
        elif document.chunk_count == 1 and document.status:
            for chunk in chain.from_iterable(store.documents.fetch(document.jobs())):
                row |= record_of_single(chunk.state).model_dump(include=_COUNTS)
        return row | {"chunks": {standing: len(some) for standing, some in self.indexes.items()}}

    def chunks(self, indexes: Iterable[int]) -> Iterator[Row]:
        name = self._document.name
        for page in self._store.documents.fetch(job_name(name, index) for index in indexes):
            yield from (_chunk(chunk.state) for chunk in page)

    def chunk(self, index: int) -> Row:
        [found] = self._store.documents.fetch(jobs_of(self._document, index), damaged=refuse)
        if not found:
            raise SumgateError(f"chunk {index} of this document has not come, or is a dead letter")
        return _chunk(found[0].state)


def _chunk(state: ChunkState) -> Row:
    waits = "producer" if state.awaited else job_of(state).value
    given = {name for name in ("profile", "shape", "support") if getattr(state, name)}
    row = {"type": "chunk", **state.model_dump(include=_SHOWN | given)}
    if state.status in (None, ChunkStatus.FAILED):
        row["summary"] = None
    return row | {"source": state.source or None, "waits_for": None if state.status else waits}


def as_sent(state: ChunkState) -> Row:
    """A chunk as a message without an answer."""
    return state.model_dump(include=_SENT | ({"profile"} if state.profile else set()))


def as_input(state: ChunkState) -> Row:
    """A chunk as input for `judge`, with its last answer, or else its last failed call."""
    fields = as_sent(state)
    answers = [attempt for attempt in state.attempts if attempt.kind in ANSWERS]
    if not answers:
        return fields
    # The answer that the verifier liked best, and that is held, need not be the last.
    answers = [answer for answer in answers if answer.generation <= state.attempts[-1].generation]
    last = next((attempt for attempt in reversed(answers) if attempt.answer), answers[-1])
    fields["output"] = last.answer
    fields |= last.model_dump(include={"finish_reason", "model", "usage"}, exclude_none=True)
    for finding in last.findings:
        if finding.rule == "call_failed":
            fields["error"] = finding.evidence or finding.rule
    return fields


class DeadLetter(NamedTuple):
    """A message that could not be taken. Its bytes are the producer's, and may be anything."""

    id: str
    fields: dict[bytes, bytes]

    @property
    def data(self) -> bytes:
        return self.fields.get(b"data", b"")

    @property
    def error(self) -> str:
        return self.fields.get(b"error", b"").decode()

    def row(self) -> Row:
        named = named_in(self.fields)
        return {
            "id": self.id,
            "time": timestamp(seconds_of(self.id)),
            "run_id": min(named.runs, default=None),
            "document_id": min(named.documents, default=None),
            "bytes": len(self.data),
            "error": self.error,
        }

    def content(self) -> dict[str, str]:
        """Every field as text. A value that is not UTF-8 is given as `<name>_base64`."""
        content = {}
        for field, value in self.fields.items():
            name = shown(field)
            try:
                content[name] = value.decode()
            except UnicodeDecodeError:
                content[f"{name}_base64"] = base64.b64encode(value).decode()
        return content


def dead_letters(store: Store, ids: list[str] | None) -> Iterator[DeadLetter]:
    """Those with these ids, or else all. Raises at once if one of the ids is unknown."""
    found = {name: store.dead.get(_checked_id(name)) for name in ids or ()}
    if unknown := [name for name in found if not found[name]]:
        raise SumgateError(f"there is no dead letter {unknown[0]}")
    return starmap(DeadLetter, filter(None, found.values()) if ids else store.dead.walk())


def dead_letters_after(store: Store, letter_id: str | None) -> Iterator[DeadLetter]:
    """Oldest first. That letter need no longer be there."""
    return starmap(DeadLetter, store.dead.walk(_checked_id(letter_id) if letter_id else START))


def purge_dead_letters(store: Store, ids: list[str] | None) -> int:
    return store.dead.erase(letter.id for letter in dead_letters(store, ids))


def resend_dead_letter(store: Store, letter_id: str) -> None:
    """Puts its message back on the input. One that is plainly still wrong stays, and raises."""
    [letter] = dead_letters(store, [letter_id])
    if letter.fields.keys() - {b"data", b"error"}:
        raise SumgateError("it holds more than a message, so it cannot be sent as it is")
    chunk = parse_chunk(letter.data, store.settings)
    if not store.intake.send([letter.data], [document_name(chunk.run_id, chunk.document_id)]):
        raise BacklogFull("the backlog is full (SUMGATE_MAX_BACKLOG); try again later")
    store.dead.erase([letter_id])


def _checked_id(name: str) -> str:
    if not re.fullmatch(r"[0-9]{1,19}-[0-9]{1,19}", name):
        raise SumgateError(f'ID: "{name}" is not a dead letter\'s id, such as 1767225600000-0')
    return name
