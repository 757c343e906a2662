"""`sumgate worker`: a Celery worker for judging and one for calls, kept running together.

Judging is CPU work and runs in processes, which Celery can kill when a message hangs one.
Calls only wait, and run in threads. Apart, slow calls never delay judging.
"""

import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Collection

import structlog

from sumgate.models.work import Queue
from sumgate.runtime import upkeep
from sumgate.runtime.background import repeat
from sumgate.runtime.job_runner import routes_of
from sumgate.settings.all import Settings
from sumgate.store.fleet import WorkerInfo
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

# A child's exit status when a setting is wrong. Starting it again would not help.
UNFIT = 2
# Beyond SUMGATE_SHUTDOWN_SECONDS: the time to hand back work and ship the last events.
GRACE_SECONDS = 4
# One process judges a thousand chunks a second; the second covers for a hung one.
JUDGES = 2
# Threads beyond the calls at once, for jobs that make none.
SPARE_THREADS = 2
# A pool that has run this long is sound again. One that dies sooner, so often in a row, is failing.
SOUND_SECONDS = 30
FAILING_DEATHS = 3
LONGEST_PAUSE_SECONDS = 30


class Pool:
    """One Celery worker, started again when it dies: at once, and then after ever longer pauses."""

    def __init__(self, name: str, kind: str, size: int, queues: list[str]) -> None:
        self.info, self.deaths = WorkerInfo(name, socket.gethostname(), queues), 0
        self._arguments = [name, kind, str(size), ",".join(queues)]
        self._restart_at: float | None = None
        self._start()

    def keep_running(self) -> None:
        now, status = time.monotonic(), self.child.poll()
        if status is None and now - self._started > SOUND_SECONDS:
            self.deaths = 0
        elif status not in (None, UNFIT):
            if self._restart_at is None:
                pause = min(2**self.deaths - 1, LONGEST_PAUSE_SECONDS)
                self.deaths, self._restart_at = self.deaths + 1, now + pause
                log.error("pool_restarted", pool=self.info.name, status=status, after_seconds=pause)
            if now >= self._restart_at:
                self._start()

    def _start(self) -> None:
        # -P keeps the user's own modules from shadowing ours. The pipe tells it of our death.
        command = [sys.executable, "-P", "-m", "sumgate_tasks", *self._arguments]
        self.child = subprocess.Popen(command, stdin=subprocess.PIPE)
        self._started, self._restart_at = time.monotonic(), None


def supervise(queues: Collection[Queue], processes: int, settings: Settings) -> int:
    """Runs the pools until a signal comes, restarting any that dies. Returns the exit status."""
    # A container's first process ignores it without a handler.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    store, signals, stopped = Store(settings), list[int](), threading.Event()
    upkeep.wait_for_redis(store)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))

    pools = [Pool("judge", "prefork", processes, [Queue.JUDGE])] if Queue.JUDGE in queues else []
    if others := [queue.value for queue in queues if queue is not Queue.JUDGE]:
        # Enough for every server's calls at once, so that a hung one holds up no other.
        servers = {it for route, it in routes_of(settings).items() if it and route.queue in others}
        threads = max(len(servers), 1) * settings.max_concurrent_calls + SPARE_THREADS
        pools.append(Pool("calls", "threads", threads, others))

    def report() -> None:
        for pool in pools:
            if pool.deaths >= FAILING_DEATHS:
                store.fleet.announce(pool.info, upkeep.HEARTBEAT_SECONDS, failing=True)

    # In a thread, so that a silent Redis delays neither a restart nor the stop.
    repeat("failing", report, stopped, upkeep.PAUSE_SECONDS)
    while not (unfit := any(pool.child.returncode == UNFIT for pool in pools)) and not signals:
        for pool in pools:
            pool.keep_running()
        time.sleep(0.2)
    stopped.set()
    _stop(pools, time.monotonic() + settings.shutdown_seconds + GRACE_SECONDS)
    return UNFIT if unfit else 0


def _stop(pools: list[Pool], deadline: float) -> None:
    for pool in pools:
        pool.child.terminate()
    for pool in pools:
        try:
            pool.child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            pool.child.kill()
            pool.child.wait()
