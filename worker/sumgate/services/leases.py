"""Keeps a process's claims alive while it works on them."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from sumgate.models.work import Claim
from sumgate.store.store import Store


class Leases:
    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs
        # A back end that ignores its deadline must not hold its job for ever.
        self._longest = 2 * store.settings.model_timeout_seconds + 60
        self._held: dict[str, tuple[Claim, float]] = {}

    @contextmanager
    def holding(self, claim: Claim) -> Iterator[None]:
        self._held[claim.fence] = claim, time.monotonic() + self._longest
        try:
            yield
        finally:
            del self._held[claim.fence]

    def renew(self) -> None:
        now = time.monotonic()
        self._jobs.renew(claim for claim, until in self._held.copy().values() if now < until)

    def hand_back(self) -> int:
        claims = [claim for claim, _ in self._held.copy().values()]
        self._jobs.hand_back(claims)
        return len(claims)
