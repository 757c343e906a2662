"""From the event stream to one sink, at least once."""

import threading

import structlog

from sumgate.runtime.background import is_news, survived
from sumgate.sinks.base import Sink, SinkError
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

WAIT_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 10.0


class Shipper:
    def __init__(self, store: Store, name: str, sink: Sink, stop: threading.Event) -> None:
        self._events = store.events
        self._name = name
        self._sink = sink
        self._stop = stop

    def run(self) -> None:
        """Until it is stopped and nothing is left."""
        busy = True
        while busy or not self._stop.is_set():
            busy = False
            with survived(f"sink {self._name}"):
                last_round = self._stop.is_set()
                busy = self._ship(0 if last_round else WAIT_SECONDS) or not last_round

    def _ship(self, wait: float) -> bool:
        """True if something was shipped."""
        parcel = self._events.take(self._name, wait)
        pause = 0.25
        while parcel.ids:
            try:
                self._sink.emit(parcel.events)
            except Exception as error:
                if is_news(f"sink {self._name}"):
                    # Another exception's message may quote an event.
                    message = str(error) if isinstance(error, SinkError) else None
                    log.exception("sink_failed", sink=self._name, message=message)
                if self._stop.wait(pause):
                    break
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                parcel = self._events.renew(self._name, parcel)
            else:
                self._events.done(self._name, parcel)
                return True
        return False
