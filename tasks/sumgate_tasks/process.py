"""What one process holds. Clients and threads are made on first use, which is after the fork."""

import os
import threading
import time
from functools import cache

from sumgate.models.work import Queue
from sumgate.profiles import Profiles
from sumgate.runtime.background import repeat, survived
from sumgate.runtime.job_runner import JobRunner
from sumgate.runtime.judging import Judge
from sumgate.runtime.leases import Leases
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

# A task takes no new work after this, so that its slot can go to another queue.
JUDGE_SECONDS = 1.0
# Longer than a quick call, or each call would need a wake-up of its own.
JOB_SECONDS = 3.0

settings = cache(load_settings)
# Loaded before the fork, so that a schema that changes on disk reaches no judge half way.
profiles = cache(lambda: Profiles(settings()))


class Process:
    def __init__(self) -> None:
        self.stopping, self.impatient = threading.Event(), threading.Event()
        self.store = Store(settings())
        self.leases = Leases(self.store)
        self._judge = Judge(self.store, profiles())
        self._runner: JobRunner | None = None
        self._starting = threading.Lock()

    def work_on(self, queue: Queue) -> None:
        until = time.monotonic() + (JUDGE_SECONDS if queue is Queue.JUDGE else JOB_SECONDS)

        def go_on() -> bool:
            return time.monotonic() < until and not self.stopping.is_set()

        with survived(queue):
            self.store.server.follow_clock()
            if queue is Queue.JUDGE:
                self._judge.work(go_on)
                return
            with self._starting:
                if self._runner is None:
                    self._runner = JobRunner(self.store, profiles(), self.leases)
                    # Also while it stops, since calls may then still finish.
                    never = threading.Event()
                    repeat("leases", self.leases.renew, never, settings().lease_seconds / 4)
            self._runner.work(queue, go_on)


this_process = cache(Process)
os.register_at_fork(after_in_child=this_process.cache_clear)
