"""Bringing a namespace of format 1 or 2 up to date, once.

There, held chunks expired, and nothing kept the revisions of what had expired.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from sumgate.models.records import ChunkStatus
from sumgate.store.database import Database, milliseconds, pages
from sumgate.store.documents import Documents, StoredChunk
from sumgate.store.keys import job_name


def upgrade(database: Database, documents: Documents) -> Iterator[None]:
    """Yields after each page. Several workers may do it at once, while work goes on."""
    keys = database.keys
    if database.call("HEXISTS", keys.meta, "upgraded"):
        return
    # Format 2's hash with each held chunk's version.
    notices = f"{keys.held}-notices"

    def step(
        chunks: Iterable[StoredChunk] = (), names: Sequence[str] = (), listed: Sequence[str] = ()
    ) -> None:
        about = [_about(chunk) for chunk in chunks]
        database.script("upgrade", chunks=about, documents=names, listed=listed, notices=notices)

    # The held chunks first, since they may be about to expire.
    for chunks in documents.fetch(documents.parked()):
        step(chunks=chunks)
        yield
    for jobs in pages(database.members(keys.held)):
        step(listed=jobs)
    for names in pages(database.names_under(keys.document)):
        step(names=names)
        counts = database.call_all(("HGET", keys.document + name, "count") for name in names)
        # A document's only chunk has the document's revision.
        several = ((name, int(n)) for name, n in zip(names, counts, strict=True) if int(n or 0) > 1)
        for chunks in documents.fetch(job_name(name, i) for name, n in several for i in range(n)):
            step(chunks=chunks)
            yield
        yield
    database.call("UNLINK", notices)
    database.call("HDEL", keys.held_up, keys.dead)
    database.call("HSET", keys.meta, "upgraded", 1)


def _about(chunk: StoredChunk) -> dict[str, object]:
    state = chunk.state
    about = {"job": chunk.job, "version": chunk.version, "revision": state.revision}
    if state.status is ChunkStatus.HELD:
        since = datetime.fromisoformat(state.attempts[-1].time).timestamp()
        about["held_since"] = milliseconds(since)
    return about
