"""Chores that every worker does every two seconds. Each is safe to do twice."""

import structlog

from sumgate.runtime.background import is_news, survived
from sumgate.store.store import Store, WorkerInfo

log = structlog.get_logger(__name__)

PAUSE_SECONDS = 2.0
HEARTBEAT_SECONDS = 10.0


def keep_up(store: Store, worker: WorkerInfo) -> None:
    # Apart and first, because trimming works in a full Redis and is what frees it.
    with survived("trimming"):
        for stream in store.keys.published:
            _trim(store, stream)
    store.announce(worker, HEARTBEAT_SECONDS)
    store.expire_timeouts(due_only=True)


def _trim(store: Store, stream: str) -> None:
    group, dropped = store.trim(stream)
    if dropped and is_news("events dropped"):
        log.warning("events_dropped", count=dropped)
    if group and is_news(f"slow group {group}"):
        log.error(
            "intake_paused",
            stream=stream,
            group=group,
            message="this consumer group is more than SUMGATE_MAX_UNREAD entries behind;"
            " let it read, or remove it with `sumgate groups --remove`",
        )
