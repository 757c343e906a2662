"""`sumgate show`: what happened to a document's chunks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sumgate.cli.operating.options import Chunk, Document, InRun, Json, open_store
from sumgate.cli.terminal import console, print_json
from sumgate.errors import SumgateError

if TYPE_CHECKING:
    from sumgate.models.state import ChunkState
    from sumgate.store.operations.chunks import StoredDocument
    from sumgate.store.store import Store

_BOOKKEEPING = {"purpose", "numbered_from", "untranslated", "outage", "fingerprint"}
_BOOKKEEPING |= {"arrived", "requested", "awaited"}


def show(document: Document, chunk: Chunk = None, run: InRun = None, as_json: Json = False) -> None:
    """Show each attempt at a document's chunks, with its answer and findings.

    With CHUNK, answers are shown in full, and the source too unless the chunk was accepted.
    """
    from sumgate.cli.operating import show_view

    screen = console()
    for row in _rows(open_store(), document, chunk, run):
        if as_json:
            print_json(row)
        else:
            screen.print(show_view.render(row, in_full=chunk is not None))


def _rows(
    store: "Store", document_id: str, chunk_index: int | None, run_id: str | None
) -> Iterator[dict[str, Any]]:
    from sumgate.operations.chunks import find_document, jobs_of
    from sumgate.store.operations.chunks import fetch

    document = find_document(store, document_id, run_id)
    if chunk_index is None:
        yield _document(store, document)
    for page in fetch(store.database, jobs_of(document, chunk_index)):
        if chunk_index is not None and not page:
            raise SumgateError(f"chunk {chunk_index} of this document has not come")
        yield from (_chunk(chunk.state) for chunk in page)


def _document(store: "Store", document: "StoredDocument") -> dict[str, Any]:
    from sumgate.store.operations.chunks import closing_state

    row = {"type": "document", **document._asdict(), "title": None, "attempts": []}
    if closing := closing_state(store.database, document.name):
        attempts = [*closing.attempts, *(closing.draft.attempts if closing.draft else [])]
        row |= {"title": closing.title, "attempts": [each.model_dump() for each in attempts]}
    return row


def _chunk(state: "ChunkState") -> dict[str, Any]:
    from sumgate.models.records import ChunkStatus

    waits = "producer" if state.awaited else "translate" if state.untranslated else "regenerate"
    row = {"type": "chunk", **state.model_dump(exclude=_BOOKKEEPING)}
    if state.status in (None, ChunkStatus.FAILED):
        row["summary"] = None
    return row | {"source": state.source or None, "waits_for": None if state.status else waits}
