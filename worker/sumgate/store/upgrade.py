"""Bringing a namespace of format 1 or 2 up to date, once.

There, all profiles' jobs shared their lanes, held chunks expired, and nothing kept the revisions
of what had expired.
"""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain

from sumgate.models.records import ChunkStatus
from sumgate.models.work import JOB_QUEUES
from sumgate.store.database import Database, milliseconds, pages
from sumgate.store.documents import Documents, StoredChunk
from sumgate.store.keys import held_label, job_name, lanes


def upgrade(database: Database) -> None:
    """Several workers may do it at once, while work goes on."""
    keys, documents = database.keys, Documents(database)

    def bring_up(jobs: Iterable[str], *, read: bool) -> None:
        for page in pages(jobs):
            chunks = chain.from_iterable(documents.fetch(page if read else ()))
            database.script("upgrade", jobs=page, chunks={it.job: _about(it) for it in chunks})

    if database.call("HEXISTS", keys.meta, "upgraded"):
        return
    bring_up(database.members(*(keys.due + it for it in lanes(*JOB_QUEUES))), read=False)
    # Held chunks come early, since they may be about to expire.
    bring_up(database.members(keys.parked, keys.held), read=True)
    for names in pages(database.names_under(keys.document)):
        # A document's only chunk has the document's revision, so it need not be read.
        bring_up((job_name(name, 0) for name in names), read=False)
        counts = database.call_all(("HGET", keys.document + name, "count") for name in names)
        several = ((name, int(n)) for name, n in zip(names, counts, strict=True) if int(n or 0) > 1)
        bring_up((job_name(name, i) for name, n in several for i in range(n)), read=True)
    database.call("UNLINK", f"{keys.held}-notices")
    database.call("HDEL", keys.held_up, keys.dead)
    database.call("HSET", keys.meta, "upgraded", 1)


def _about(chunk: StoredChunk) -> dict[str, object]:
    state = chunk.state
    about = {"version": chunk.version, "revision": state.revision}
    if state.status is ChunkStatus.HELD:
        since = datetime.fromisoformat(state.attempts[-1].time).timestamp()
        about["held_since"] = milliseconds(since)
        about["held"] = held_label(state.reason, state.document_id, state.profile)
    return about
