"""Hooks into a Celery worker's life: its log, the checks at start, its threads, and its stop."""

import faulthandler
import os
import signal
import socket
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import billiard.util
import structlog
from celery import bootsteps, signals
from celery.exceptions import CPendingDeprecationWarning

from sumgate.backends.factory import build_for_profiles
from sumgate.errors import StoreError, SumgateError
from sumgate.logs import configure_logging
from sumgate.models.work import Queue
from sumgate.runtime import upkeep
from sumgate.runtime.background import in_background, repeat, spare_the_collector, survived
from sumgate.runtime.job_runner import routes_of
from sumgate.runtime.supervisor import UNFIT
from sumgate.sinks.builtin import build_sinks
from sumgate.store.fleet import WorkerInfo
from sumgate_tasks import internals
from sumgate_tasks.process import profiles, settings, this_process

log = structlog.get_logger("sumgate.worker")

FLUSH_SECONDS = 2.5


@contextmanager
def or_exit() -> Iterator[None]:
    """Ends the process at a wrong setting. Celery would log the exception and go on."""
    try:
        yield
    except SumgateError as error:
        print(f"sumgate: {error}", file=sys.stderr)
        sys.exit(UNFIT)


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Unless this is connected, Celery wraps standard output in its own lines."""
    # The pool's logger would write plain lines to standard error.
    billiard.util.get_logger().propagate = True


@signals.celeryd_init.connect
def _log_json_only(instance: Any, **_: Any) -> None:
    configure_logging(settings())
    instance.quiet = True
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)


@signals.worker_process_init.connect
def _tune(**_: Any) -> None:
    spare_the_collector()


class Threads(bootsteps.StartStopStep):
    """The threads of a worker's main process.

    They send wake-ups for its queues, ship events, do the upkeep and limit how long a shutdown
    takes. Every worker runs them, so there is no leader and no Celery beat.
    """

    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self._worker, self._done, self._finishing = worker, threading.Event(), threading.Lock()
        self._shippers: list[threading.Thread] = []
        self._interrupted = False
        self._queues = [queue for queue in Queue if queue in worker.app.amqp.queues.consume_from]
        self._info = WorkerInfo(worker.hostname, socket.gethostname(), list(self._queues))
        with or_exit():
            self._process, self._sinks = this_process(), build_sinks(settings())
            if self._queues != [Queue.JUDGE]:
                build_for_profiles(settings())
            risks = upkeep.wait_for_redis(self._process.store)
        for risk in risks if Queue.JUDGE in self._queues else ():
            log.warning("redis_unsafe", message=risk)

    def start(self, worker: Any) -> None:
        # Celery's own handlers write plain lines into the JSON log, dump variables that hold users'
        # text, and try to kill the tasks, which fails for threads.
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, self._on_signal)
        faulthandler.register(signal.SIGUSR1)

        store, stopping = self._process.store, self._process.stopping
        chores = upkeep.Upkeep(store, self._info, profiles())
        # Before any work, so that no other worker meets our jobs without knowing of us.
        with survived("introducing"):
            chores.introduce()
        repeat("introducing", chores.introduce, stopping, upkeep.PAUSE_SECONDS / 2)
        repeat("upkeep", chores.do_chores, stopping, upkeep.PAUSE_SECONDS)
        routes, wake = routes_of(settings()), partial(internals.wake, worker.app)
        repeat(
            "dispatch",
            lambda: store.jobs.dispatch(self._queues, routes, internals.free_slots(worker), wake),
            stopping,
        )
        if Queue.JUDGE in self._queues:
            repeat("inbox", store.intake.drain_inbox, stopping)
        for name, sink in self._sinks.items():
            self._shippers.append(
                in_background(name, partial(upkeep.ship, store, name, sink, self._done))
            )
        in_background("shutdown", self._bound_shutdown)
        log.info("worker_started", **self._info._asdict(), pid=os.getpid())

    def stop(self, worker: Any) -> None:
        """Celery stops this step before the pool, so the running tasks are waited for here."""
        self._process.stopping.set()
        worker.pool.stop()
        self._finish(handed_back=0)

    def terminate(self, worker: Any) -> None:
        self._process.stopping.set()

    def _on_signal(self, number: int, _frame: object) -> None:
        """Stops gently. A second Ctrl-C, or SIGQUIT, hands back the calls at once."""
        internals.ask_to_stop()
        self._process.stopping.set()
        if number == signal.SIGQUIT or (number == signal.SIGINT and self._interrupted):
            self._process.impatient.set()
        self._interrupted |= number == signal.SIGINT

    def _bound_shutdown(self) -> None:
        """Hands back unfinished calls and exits at the deadline. Celery would wait for ever."""
        self._process.stopping.wait()
        log.info("worker_stopping", name=self._info.name)
        self._process.impatient.wait(settings().shutdown_seconds)
        if not self._done.is_set():
            handed_back = 0
            with survived("handing back"):
                handed_back = self._process.leases.hand_back()
            self._finish(handed_back)
            os._exit(0)

    def _finish(self, handed_back: int) -> None:
        with self._finishing:
            if self._done.is_set():
                return
            self._done.set()
            deadline = time.monotonic() + FLUSH_SECONDS
            for thread in self._shippers:
                thread.join(max(deadline - time.monotonic(), 0))
            with suppress(StoreError):
                self._process.store.fleet.announce(self._info, 0)
            log.info("worker_stopped", name=self._info.name, handed_back=handed_back)
