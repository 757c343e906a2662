"""What every worker does besides its tasks: chores, and shipping events."""

import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import structlog

from sumgate.errors import RedisOutage
from sumgate.runtime.background import is_news, survived
from sumgate.sinks.base import EventsRefused, Sink, SinkError
from sumgate.store import server
from sumgate.store.overview import WorkerInfo
from sumgate.store.results import UNREAD
from sumgate.store.store import Store
from sumgate.store.streams import Stream

log = structlog.get_logger(__name__)

PAUSE_SECONDS = 2.0
HEARTBEAT_SECONDS = 10.0

SINK_WAIT_SECONDS = 1.0
LONGEST_SINK_PAUSE_SECONDS = 10.0

# For each stream, what trimming has lost since the last line about it.
_unlogged: Counter[str] = Counter()


def keep_up(store: Store, worker: WorkerInfo) -> None:
    """One round of chores. Each is safe for several workers to do at once."""
    store.fleet.announce(worker, HEARTBEAT_SECONDS)
    store.server.adopt()
    for _ in store.upgrade():
        store.fleet.announce(worker, HEARTBEAT_SECONDS)
    with survived("trimming"):
        redis = store.server.condition()
        _warn_of_memory(redis)
        for stream in (store.results, store.requests, store.events):
            _trim(stream, early=redis.share >= server.TRIM_EARLY)
    store.jobs.end_waits(due_only=True)
    store.intake.check()


def _warn_of_memory(redis: server.Condition) -> None:
    sizes = {"used_bytes": redis.used, "limit_bytes": redis.limit}
    if redis.cause is RedisOutage.FULL:
        if is_news("full"):
            log.error("redis_full", message=str(redis.refusal), **sizes)
    elif redis.share >= server.NEARLY_FULL and is_news("nearly full"):
        log.warning("redis_nearly_full", message="see `sumgate doctor`", **sizes)


def _trim(stream: Stream, *, early: bool) -> None:
    group, lost = stream.trim(early=early)
    _unlogged[stream.name] += lost
    if _unlogged[stream.name] and is_news(f"lost from {stream.name}"):
        log.warning("events_dropped", count=_unlogged.pop(stream.name))
    _warn_of_pause(stream.name, group)


def _warn_of_pause(stream: str, group: str | None) -> None:
    if not (group and is_news(f"slow group {group}")):
        return
    message = (
        "more than SUMGATE_MAX_UNREAD results are past the retention and unread; read them,"
        f" or give them up with `sumgate groups --remove {UNREAD}`"
        if group == UNREAD
        else "this consumer group is more than SUMGATE_MAX_UNREAD entries behind;"
        " let it read, or remove it with `sumgate groups --remove`"
    )
    log.error("intake_paused", stream=stream, group=group, message=message)


class Shipper:
    """Delivers each event to one sink at least once, retrying for as long as the sink fails."""

    def __init__(self, store: Store, name: str, sink: Sink, stop: threading.Event) -> None:
        self._events = store.events
        self._name = name
        self._sink = sink
        self._stop = stop

    def run(self) -> None:
        """Runs until it is told to stop, and then ships what is left."""
        busy = True
        while busy or not self._stop.is_set():
            busy = False
            with survived(f"sink {self._name}"):
                last_round = self._stop.is_set()
                busy = self._ship(0 if last_round else SINK_WAIT_SECONDS) or not last_round

    def _ship(self, wait: float) -> bool:
        """True if something was shipped."""
        parcel = self._events.take(self._name, wait)
        pause = 0.25
        while parcel.ids:
            try:
                self._emit(parcel.events)
            except Exception as error:
                if is_news(f"sink {self._name}"):
                    # Only a SinkError's message is sure to quote no event.
                    message = str(error) if isinstance(error, SinkError) else None
                    log.exception("sink_failed", sink=self._name, message=message)
                if self._stop.wait(pause):
                    break
                pause = min(2 * pause, LONGEST_SINK_PAUSE_SECONDS)
                parcel = self._events.renew(self._name, parcel)
            else:
                self._events.done(self._name, parcel)
                return True
        return False

    def _emit(self, events: Sequence[dict[str, Any]]) -> None:
        try:
            self._sink.emit(events)
        except EventsRefused as refused:
            self._events.count_dropped(self._name, refused.count)
            if is_news(f"sink {self._name} refuses"):
                log.error("sink_failed", sink=self._name, message=str(refused))
