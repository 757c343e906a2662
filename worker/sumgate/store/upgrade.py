"""Bringing a namespace of format 1 or 2 up to date, once.

There, held chunks expired, and nothing kept the revisions of what had expired.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime

from sumgate.models.records import ChunkStatus
from sumgate.store.database import milliseconds
from sumgate.store.lookup import StoredChunk, document_names, fetch, members, parked_jobs
from sumgate.store.store import Store
from sumgate.store.streams import pages


def upgrade(store: Store) -> Iterator[None]:
    """Yields after each page. Several workers may do it at once, while work goes on."""
    database, keys = store.database, store.keys
    if database.call("HEXISTS", keys.meta, "upgraded"):
        return
    # The held chunks first, since they may be about to expire.
    for chunks in fetch(database, parked_jobs(database)):
        _step(store, chunks=chunks)
        yield
    for jobs in pages(members(database, keys.held)):
        _step(store, listed=jobs)
    for names in pages(document_names(database)):
        _step(store, documents=names)
        counts = database.call_all(("HGET", keys.document + name, "count") for name in names)
        # A document's only chunk has the document's revision.
        several = ((name, int(n)) for name, n in zip(names, counts, strict=True) if int(n or 0) > 1)
        for chunks in fetch(database, (f"{name}:{i}" for name, n in several for i in range(n))):
            _step(store, chunks=chunks)
            yield
        yield
    database.call("UNLINK", _notices(store))
    database.call("HDEL", keys.held_up, keys.dead)
    database.call("HSET", keys.meta, "upgraded", 1)


def _step(
    store: Store,
    chunks: Iterable[StoredChunk] = (),
    documents: Iterable[str] = (),
    listed: Iterable[str] = (),
) -> None:
    store.database.script(
        "upgrade",
        retention=milliseconds(store.settings.retention_seconds),
        chunks=[_about(chunk) for chunk in chunks],
        documents=list(documents),
        listed=list(listed),
        notices=_notices(store),
    )


def _about(chunk: StoredChunk) -> dict[str, object]:
    state = chunk.state
    about = {"job": chunk.job, "version": chunk.version, "revision": state.revision}
    if state.status is ChunkStatus.HELD:
        since = datetime.fromisoformat(state.attempts[-1].time).timestamp()
        about["held_since"] = milliseconds(since)
    return about


def _notices(store: Store) -> str:
    """Format 2's hash with each held chunk's version."""
    return f"{store.keys.held}-notices"
