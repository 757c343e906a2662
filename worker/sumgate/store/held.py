"""Keeping the list of held chunks true, so that none expires unnoticed."""

from collections.abc import Iterator
from datetime import datetime

from sumgate import clock
from sumgate.models.records import ChunkStatus
from sumgate.policy.history import timestamp
from sumgate.store.changes import expiry_notice
from sumgate.store.counting import Count
from sumgate.store.database import Database, milliseconds
from sumgate.store.lookup import fetch, parked_jobs

SWEPT_AT_ONCE = 500


def sweep_held(database: Database) -> None:
    """One step of a round that never ends. Redis does not say when a key expires."""
    now = timestamp(clock.now())
    database.script("sweep_held", limit=SWEPT_AT_ONCE, timestamp=now, expired=Count.HOLDS_EXPIRED)


def list_earlier_holds(database: Database) -> Iterator[None]:
    """Once for a namespace, adds those that 0.1.0 kept in no list. Yields after each page."""
    if database.call("HEXISTS", database.keys.meta, "held_listed"):
        return
    for page in fetch(database, parked_jobs(database)):
        chunks = [
            {
                "job": job,
                "version": version,
                "since": milliseconds(datetime.fromisoformat(state.attempts[-1].time).timestamp()),
                "notice": expiry_notice(state),
            }
            for job, state, version, _ in page
            if state.status is ChunkStatus.HELD
        ]
        database.script("list_held", chunks=chunks)
        yield
    database.call("HSET", database.keys.meta, "held_listed", 1)
