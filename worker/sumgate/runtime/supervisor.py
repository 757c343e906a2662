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
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

import structlog

from sumgate.models.work import Queue
from sumgate.runtime import upkeep
from sumgate.runtime.background import repeat
from sumgate.runtime.routes import routes_of
from sumgate.settings.all import Settings
from sumgate.store.overview import WorkerInfo
from sumgate.store.store import Store

log = structlog.get_logger(__name__)

# A child's exit status when a setting is wrong. Starting it again would not help.
UNFIT = 2
# Beyond SUMGATE_SHUTDOWN_SECONDS: the time to hand back work and ship the last events.
GRACE_SECONDS = 4
# One process judges thousands of chunks a second; the second covers for a hung one.
JUDGES = 2
# Threads beyond the calls at once, for jobs that make none.
SPARE_THREADS = 2
# A pool that has run this long is sound again. One that dies sooner, so often in a row, is failing.
SOUND_SECONDS = 30
FAILING_DEATHS = 3
LONGEST_PAUSE_SECONDS = 30
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@contextmanager
def stoppable() -> Iterator[None]:
    """Lets SIGTERM end the block. A container's first process ignores it without a handler."""
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


class Pool:
    """One Celery worker, started again when it dies: at once, and then after ever longer pauses."""

    def __init__(self, arguments: tuple[str, ...]) -> None:
        self._arguments = arguments
        self._deaths = 0
        self._restart_at: float | None = None
        self.info = WorkerInfo(arguments[0], socket.gethostname(), arguments[-1].split(","))
        self._start()

    @property
    def is_failing(self) -> bool:
        return self._deaths >= FAILING_DEATHS

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.child.returncode is None:
            if now - self._started > SOUND_SECONDS:
                self._deaths = 0
            return
        if self._restart_at is None:
            pause = min(2**self._deaths - 1, LONGEST_PAUSE_SECONDS)
            self._deaths, self._restart_at = self._deaths + 1, now + pause
            status = self.child.returncode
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
    stop: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda received, _: stop.append(received))
    pools = [Pool(arguments) for arguments in _pools(queues, processes, settings)]
    # In a thread, so that a silent Redis delays neither a restart nor the stop.
    stopped = threading.Event()
    repeat("failing", partial(_report, Store(settings), pools), stopped, upkeep.PAUSE_SECONDS)
    status = 0
    while not stop and not status:
        time.sleep(0.2)
        for pool in pools:
            if pool.child.poll() == UNFIT:
                status = UNFIT
            elif not stop:
                pool.keep_running()
    stopped.set()
    _stop([pool.child for pool in pools], settings.shutdown_seconds + GRACE_SECONDS)
    return status


def _report(store: Store, pools: Collection[Pool]) -> None:
    for pool in pools:
        if pool.is_failing:
            store.fleet.announce(pool.info, upkeep.HEARTBEAT_SECONDS, failing=True)


def _pools(queues: Collection[Queue], processes: int, settings: Settings) -> list[tuple[str, ...]]:
    """The arguments of `python -m sumgate_tasks` for each: name, kind, size and queues."""
    pools: list[tuple[str, ...]] = []
    if Queue.JUDGE in queues:
        pools.append(("judge", "prefork", str(processes), Queue.JUDGE))
    if others := [queue for queue in queues if queue is not Queue.JUDGE]:
        # Enough for every server's calls at once, so that a hung one holds up no other.
        servers = {server for route, server in routes_of(settings).items() if route.queue in others}
        threads = max(len(servers - {None}), 1) * settings.max_concurrent_calls + SPARE_THREADS
        pools.append(("calls", "threads", str(threads), ",".join(others)))
    return pools


def _stop(children: Collection["subprocess.Popen[bytes]"], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for child in children:
        child.terminate()
    for child in children:
        try:
            child.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()
