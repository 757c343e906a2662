"""What one process holds. Clients and threads are made on first use, which is after the fork."""

import os
import threading
import time
from functools import cache

from sumgate.models.work import Queue
from sumgate.profiles import Profiles
from sumgate.runtime.background import repeat, survived
from sumgate.runtime.job_runner import JobRunner, Leases
from sumgate.runtime.judging import Judge
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

# A task takes no new work after this, so that its slot can go to another queue.
JUDGE_SECONDS = 1.0
# Longer than a quick call, or each call would need a wake-up of its own.
JOB_SECONDS = 3.0

settings = cache(load_settings)


@cache
def profiles() -> Profiles:
    """Loaded before the fork, so that a schema that changes on disk reaches no judge half way."""
    return Profiles(settings())


class Process:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        self.impatient = threading.Event()
        self.store = Store(settings())
        self.judge = Judge(self.store, profiles())
        self.leases = Leases(self.store)
        self._jobs: JobRunner | None = None
        self._lock = threading.Lock()

    def jobs(self) -> JobRunner:
        with self._lock:
            if self._jobs is None:
                self._jobs = JobRunner(self.store, profiles(), self.leases)
                pause = settings().lease_seconds / 4
                repeat("leases", self.leases.renew, threading.Event(), pause)
            return self._jobs


this_process = cache(Process)
os.register_at_fork(after_in_child=this_process.cache_clear)


def work_on(queue: Queue) -> None:
    process = this_process()
    until = time.monotonic() + (JUDGE_SECONDS if queue is Queue.JUDGE else JOB_SECONDS)

    def go_on() -> bool:
        return time.monotonic() < until and not process.stopping.is_set()

    with survived(queue):
        process.store.server.follow_clock()
        if queue is Queue.JUDGE:
            process.judge.work(go_on)
        else:
            process.jobs().work(queue, go_on)
