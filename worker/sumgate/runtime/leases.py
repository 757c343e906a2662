"""Keeps a process's claims alive while it works on them, but not while a back end hangs."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog

from sumgate.errors import StoreError
from sumgate.models.work import ClaimedJob
from sumgate.store.store import Store

log = structlog.get_logger(__name__)


class Leases:
    def __init__(self, store: Store) -> None:
        self._jobs, settings = store.jobs, store.settings
        slowest = max(it.model_timeout_seconds for it in (settings, *settings.profiles.values()))
        self._longest = 2 * slowest + settings.judge_timeout_seconds
        # By their fences, each with the time at which it counts as hung.
        self._held: dict[str, tuple[ClaimedJob, float]] = {}

    @contextmanager
    def holding(self, claim: ClaimedJob) -> Iterator[None]:
        self._held[claim.fence] = claim, time.monotonic() + self._longest
        try:
            yield
        finally:
            del self._held[claim.fence]

    def answered(self, claim: ClaimedJob) -> None:
        """From now on it waits only for Redis, which may take any time."""
        self._held[claim.fence] = claim, math.inf

    def renew(self) -> None:
        held, now = list(self._held.values()), time.monotonic()
        sound = [claim for claim, deadline in held if deadline > now]
        if len(sound) == len(held):
            self._jobs.renew(sound)
            return
        # A thread can't be killed, and the job would hang the others one by one. So the process
        # goes and is started again, and only the hung jobs count a lost lease.
        log.error("call_hung", count=len(held) - len(sound))
        with suppress(StoreError):
            self._jobs.hand_back(sound)
        os._exit(1)

    def hand_back(self) -> int:
        held = list(self._held.values())
        self._jobs.hand_back(claim for claim, _ in held)
        return len(held)
