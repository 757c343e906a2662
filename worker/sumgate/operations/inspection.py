"""Stored documents and chunks as the JSON rows of `sumgate show` and `sumgate export`."""

from collections.abc import Iterator
from typing import Any

from sumgate.errors import SumgateError
from sumgate.models.records import ChunkStatus
from sumgate.models.state import ChunkState
from sumgate.operations.chunks import find_document, jobs_of
from sumgate.policy.routing import ANSWERS
from sumgate.store.operations.chunks import StoredDocument, closing_state, fetch
from sumgate.store.store import Store

# Fields of a chunk's state that only the workers need.
_BOOKKEEPING = {"purpose", "numbered_from", "untranslated", "outage", "fingerprint"}
_BOOKKEEPING |= {"arrived", "requested", "awaited"}


def history(
    store: "Store", document_id: str, chunk_index: int | None, run_id: str | None
) -> Iterator[dict[str, Any]]:
    """A row for the document and one for each of its chunks, or only for the chunk named."""
    document = find_document(store, document_id, run_id)
    if chunk_index is None:
        yield _document(store, document)
    for page in fetch(store.database, jobs_of(document, chunk_index)):
        if chunk_index is not None and not page:
            raise SumgateError(f"chunk {chunk_index} of this document has not come")
        yield from (_chunk(chunk.state) for chunk in page)


def _document(store: "Store", document: "StoredDocument") -> dict[str, Any]:
    row = {"type": "document", **document._asdict(), "title": None, "attempts": []}
    if closing := closing_state(store.database, document.name):
        attempts = [*closing.attempts, *(closing.draft.attempts if closing.draft else [])]
        row |= {"title": closing.title, "attempts": [each.model_dump() for each in attempts]}
    return row


def _chunk(state: "ChunkState") -> dict[str, Any]:
    waits = "producer" if state.awaited else "translate" if state.untranslated else "regenerate"
    row = {"type": "chunk", **state.model_dump(exclude=_BOOKKEEPING)}
    if state.status in (None, ChunkStatus.FAILED):
        row["summary"] = None
    return row | {"source": state.source or None, "waits_for": None if state.status else waits}


def as_input(state: ChunkState) -> dict[str, Any]:
    """A chunk as input for `judge`, with its last answer, or else its last failed call."""
    fields = state.model_dump(
        include={"run_id", "document_id", "chunk_index", "chunk_count"}
        | {"source", "language", "instructions", "metadata"}
    )
    answers = [attempt for attempt in state.attempts if attempt.kind in ANSWERS]
    if not answers:
        return fields
    last = next((attempt for attempt in reversed(answers) if attempt.answer), answers[-1])
    fields["output"] = last.answer
    fields |= last.model_dump(include={"finish_reason", "model", "usage"}, exclude_none=True)
    for finding in last.findings:
        if finding.rule == "call_failed":
            fields["error"] = finding.evidence or finding.rule
    return fields
