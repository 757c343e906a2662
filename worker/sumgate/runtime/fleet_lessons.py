"""Shares what one worker has found a model to refuse with all the others."""

import time
from collections.abc import Iterable
from contextlib import suppress

import structlog

from sumgate.backends.dialect import Lessons
from sumgate.errors import StoreError
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

REFRESH_SECONDS = 10


class FleetLessons(Lessons):
    """While Redis is away, a process goes on with what it knows."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._jobs = store.jobs
        self._good_until: dict[str, float] = {}

    def recall(self, identity: str, *, fresh: bool = False) -> frozenset[str]:
        if fresh or self._good_until.get(identity, 0) <= time.monotonic():
            with suppress(StoreError):
                self._known[identity] = self._jobs.lessons(identity)
            self._good_until[identity] = time.monotonic() + REFRESH_SECONDS
        return super().recall(identity)

    def add(self, identity: str, model: str, parts: Iterable[str]) -> None:
        found, news = sorted(parts), True
        with suppress(StoreError):
            news = self._jobs.add_lessons(identity, found)
        super().add(identity, model, found)
        if news:
            log.warning("model_adapted", model=model, without=found)
