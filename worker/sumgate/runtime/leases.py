"""Keeps a process's claims alive while it works on them."""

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
        self._jobs = store.jobs
        settings = store.settings
        slowest = max(
            each.model_timeout_seconds for each in (settings, *settings.profiles.values())
        )
        self._longest = 2 * slowest + settings.judge_timeout_seconds
        self._held: dict[str, ClaimedJob] = {}
        self._deadlines: dict[str, float] = {}

    @contextmanager
    def holding(self, claim: ClaimedJob) -> Iterator[None]:
        self._held[claim.fence] = claim
        try:
            yield
        finally:
            del self._held[claim.fence]

    @contextmanager
    def watching(self, claim: ClaimedJob) -> Iterator[None]:
        """Around work that must end, whatever a back end does."""
        self._deadlines[claim.fence] = time.monotonic() + self._longest
        try:
            yield
        finally:
            del self._deadlines[claim.fence]

    def renew(self) -> None:
        held, now = self._held.copy(), time.monotonic()
        hung = [fence for fence, deadline in self._deadlines.copy().items() if deadline < now]
        if not hung:
            self._jobs.renew(held.values())
            return
        # A thread can't be killed, and the job would hang the others one by one. So the process
        # goes and is started again, and only the hung jobs count a lost lease.
        log.error("call_hung", count=len(hung))
        with suppress(StoreError):
            self._jobs.hand_back(claim for fence, claim in held.items() if fence not in hung)
        os._exit(1)

    def hand_back(self) -> int:
        held = self._held.copy()
        self._jobs.hand_back(held.values())
        return len(held)
