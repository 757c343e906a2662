"""`sumgate worker`: a Celery worker for judging and one for calls, kept running together.

Judging is CPU work and runs in processes, which Celery can kill when a message hangs one.
Calls only wait, and run in threads. Apart, slow calls never delay judging.
"""

import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import structlog

from sumgate.models.work import Queue
from sumgate.runtime.calling import gate_of
from sumgate.settings.all import Settings

log = structlog.get_logger(__name__)

# A child's exit status when a setting is wrong. Starting it again would not help.
UNFIT = 2
# Beyond SUMGATE_SHUTDOWN_SECONDS: the time to hand back work and ship the last events.
GRACE_SECONDS = 4
# One process judges thousands of chunks a second; the second covers for a hung one.
JUDGES = 2
# Threads beyond the calls at once, for jobs that make none.
SPARE_THREADS = 2
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@contextmanager
def stoppable() -> Iterator[None]:
    """Lets SIGTERM end the block. A container's first process ignores it without a handler."""
    previous = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def supervise(queues: Collection[Queue], processes: int, settings: Settings) -> int:
    """Runs the pools until a signal comes, restarting any that dies. Returns the exit status."""
    stop: list[int] = []
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda received, _: stop.append(received))
    children = {pool: _start(pool) for pool in _pools(queues, processes, settings)}
    status = 0
    while not stop and not status:
        time.sleep(0.2)
        for pool, child in children.items():
            if child.poll() == UNFIT:
                status = UNFIT
            elif child.returncode is not None and not stop:
                log.error("pool_restarted", pool=pool[0], status=child.returncode)
                children[pool] = _start(pool)
    _stop(children.values(), settings.shutdown_seconds + GRACE_SECONDS)
    return status


def _pools(queues: Collection[Queue], processes: int, settings: Settings) -> list[tuple[str, ...]]:
    """The arguments of `python -m sumgate_tasks` for each: name, kind, size and queues."""
    pools: list[tuple[str, ...]] = []
    if Queue.JUDGE in queues:
        pools.append(("judge", "prefork", str(processes), Queue.JUDGE))
    if others := [queue for queue in queues if queue is not Queue.JUDGE]:
        # Enough for every gate's calls at once, so that urgent work never waits for a thread.
        gates = {gate_of(queue, settings) for queue in others} - {None}
        threads = max(len(gates), 1) * settings.max_concurrent_calls + SPARE_THREADS
        pools.append(("calls", "threads", str(threads), ",".join(others)))
    return pools


def _start(pool: tuple[str, ...]) -> "subprocess.Popen[bytes]":
    # -P keeps the user's own modules from shadowing ours. The pipe tells the child of our death.
    command = [sys.executable, "-P", "-m", "sumgate_tasks", *pool]
    return subprocess.Popen(command, stdin=subprocess.PIPE)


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
