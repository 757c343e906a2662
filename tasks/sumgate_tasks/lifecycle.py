"""Hooks into a Celery worker's life: its log, the checks at start, its threads, and its stop."""

import os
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
from celery.worker import state

from sumgate.backends.factory import build_for_profiles
from sumgate.errors import StoreError, StoreUnavailable, SumgateError
from sumgate.logs import configure_logging
from sumgate.models.work import Queue
from sumgate.runtime import joining, upkeep
from sumgate.runtime.background import repeat, survived
from sumgate.runtime.judging import spare_the_collector
from sumgate.runtime.routes import routes_of
from sumgate.runtime.supervisor import UNFIT
from sumgate.sinks.builtin import build_sinks
from sumgate.store.overview import WorkerInfo
from sumgate_tasks.process import profiles, settings, this_process

log = structlog.get_logger("sumgate.worker")

INBOX_WAIT_SECONDS = 2
FLUSH_SECONDS = 2.5


def unfit(error: SumgateError) -> int:
    """Prints the error. Returns the exit status at which the supervisor does not restart us."""
    print(f"sumgate: {error}", file=sys.stderr)
    return UNFIT


@contextmanager
def _or_exit() -> Iterator[None]:
    """Ends the process at a wrong setting. Celery would log the exception and go on."""
    try:
        yield
    except SumgateError as error:
        sys.exit(unfit(error))


def _consumed_queues(worker: Any) -> list[Queue]:
    return [queue for queue in Queue if queue in worker.app.amqp.queues.consume_from]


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


@signals.worker_init.connect
def _check(sender: Any, **_: Any) -> None:
    queues = _consumed_queues(sender)
    with _or_exit():
        if queues != [Queue.JUDGE]:
            build_for_profiles(settings())
        joining.wait_for_redis(this_process().store)
    if Queue.JUDGE in queues:
        with survived("checking Redis"):
            joining.warn_about_setup(this_process().store)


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
        self._worker = worker
        self._process = this_process()
        self._store = self._process.store
        self._queues = _consumed_queues(worker)
        self._routes = routes_of(settings())
        self._info = WorkerInfo(worker.hostname, socket.gethostname(), list(self._queues))
        self._done = threading.Event()
        self._finishing = threading.Lock()
        self._shipping: list[threading.Thread] = []
        with _or_exit():
            self._sinks = build_sinks(settings())

    def start(self, worker: Any) -> None:
        stopping = self._process.stopping
        introduction = joining.Introduction(self._store, self._info, profiles())
        # Before any work, so that no other worker meets our jobs without knowing of us.
        with survived("introducing"):
            introduction.publish()
            self._store.fleet.announce(self._info, upkeep.HEARTBEAT_SECONDS)
        repeat("introducing", introduction.publish, stopping, joining.PAUSE_SECONDS)
        repeat("dispatch", self._dispatch, stopping)
        if Queue.JUDGE in self._queues:
            repeat("inbox", partial(self._store.intake.drain_inbox, INBOX_WAIT_SECONDS), stopping)
        chores = partial(upkeep.keep_up, self._store, self._info)
        repeat("upkeep", chores, stopping, upkeep.PAUSE_SECONDS)
        for name, sink in self._sinks.items():
            shipper = upkeep.Shipper(self._store, name, sink, self._done)
            self._shipping.append(threading.Thread(target=shipper.run, name=name, daemon=True))
            self._shipping[-1].start()
        threading.Thread(target=self._bound_shutdown, name="shutdown", daemon=True).start()
        log.info("worker_started", **self._info._asdict(), pid=os.getpid())

    def stop(self, worker: Any) -> None:
        """Celery stops this step before the pool, so the running tasks are waited for here."""
        self._process.stopping.set()
        worker.pool.stop()
        self._finish(handed_back=0)

    def terminate(self, worker: Any) -> None:
        self._process.stopping.set()

    def _dispatch(self) -> None:
        slots = self._worker.concurrency
        free = max(slots - len(state.reserved_requests), 0)
        survey = self._store.jobs.survey(self._queues, self._routes, free)
        for queue, count in survey.wake.items():
            self._wake(queue, count, slots)
        self._store.jobs.wait(survey)

    def _wake(self, queue: Queue, count: int, slots: int) -> None:
        app = self._worker.app
        try:
            with app.producer_or_acquire() as producer:
                # Wake-ups that nobody has taken yet will do as well as new ones.
                depth = producer.channel.queue_declare(queue.value).message_count
                for _ in range(min(count, slots) - depth):
                    app.send_task(f"sumgate.{queue}", queue=queue.value, producer=producer)
        except StoreError:
            raise
        except Exception as error:
            raise StoreUnavailable(f"cannot use Celery's broker: {type(error).__name__}") from None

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
            for thread in self._shipping:
                thread.join(max(deadline - time.monotonic(), 0))
            with suppress(StoreError):
                self._store.fleet.announce(self._info, 0)
            log.info("worker_stopped", name=self._info.name, handed_back=handed_back)
