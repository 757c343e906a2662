"""What live workers say of how they are set up, and the clock that they share."""

import json
import time
from typing import NamedTuple

from sumgate import clock
from sumgate.store.database import Database
from sumgate.store.store import Store, WorkerInfo

# Longer than any outage after which a heartbeat could come before it.
KEPT_SECONDS = 3600


class Setup(NamedTuple):
    fingerprints: dict[str, str]
    clock_ahead: float
    stdout_failure: str | None


def follow_clock(database: Database) -> None:
    asked = time.time()
    seconds, microseconds = map(int, database.call("TIME"))
    clock.follow(seconds + microseconds / 1e6, asked, time.time())


def publish(database: Database, worker: WorkerInfo, setup: Setup) -> None:
    key = database.keys.setup + worker.name
    database.call("SET", key, json.dumps(setup._asdict()), "EX", KEPT_SECONDS)


def live_setups(store: Store) -> list[tuple[WorkerInfo, Setup | None]]:
    """A worker of 0.1.0 has none."""
    workers = store.workers()
    stored = store.database.call_all(("GET", store.keys.setup + w.name) for w in workers)
    return [(worker, text and _read(text)) for worker, text in zip(workers, stored, strict=True)]


def _read(text: bytes) -> Setup:
    # A newer worker may say more.
    fields = json.loads(text)
    return Setup(*(fields[name] for name in Setup._fields))
