"""The bootstep that runs in every worker's main process. There is no leader and no beat."""

import os
import socket
import threading
import time
from contextlib import suppress
from functools import partial
from typing import Any

import structlog
from celery import bootsteps
from celery.worker import state

from sumgate.errors import StoreError, StoreUnavailable
from sumgate.models.work import Queue
from sumgate.runtime import upkeep
from sumgate.runtime.background import repeat, survived
from sumgate.runtime.calling import gate_of
from sumgate.runtime.shipping import Shipper
from sumgate.sinks.factory import build_sinks
from sumgate.store.store import WorkerInfo
from sumgate_tasks.lifecycle import consumed_queues, or_exit
from sumgate_tasks.process import settings, this_process

log = structlog.get_logger("sumgate.watcher")

INBOX_WAIT_SECONDS = 2
FLUSH_SECONDS = 2.5


class Watcher(bootsteps.StartStopStep):
    """Wakes this worker's queues, ships events, does the upkeep, and bounds the shutdown."""

    requires = ("celery.worker.components:Pool",)

    def __init__(self, worker: Any, **options: Any) -> None:
        super().__init__(worker, **options)
        self._worker = worker
        self._process = this_process()
        self._store = self._process.store
        self._gates = {queue: gate_of(queue, settings()) for queue in consumed_queues(worker)}
        self._info = WorkerInfo(worker.hostname, socket.gethostname(), list(self._gates))
        self._done = threading.Event()
        self._finishing = threading.Lock()
        self._shipping: list[threading.Thread] = []
        with or_exit():
            self._sinks = build_sinks(settings())

    def start(self, worker: Any) -> None:
        stopping = self._process.stopping
        repeat("dispatch", self._dispatch, stopping)
        if Queue.JUDGE in self._gates:
            repeat("inbox", partial(self._store.intake.drain_inbox, INBOX_WAIT_SECONDS), stopping)
        chores = partial(upkeep.keep_up, self._store, self._info)
        repeat("upkeep", chores, stopping, upkeep.PAUSE_SECONDS)
        for name, sink in self._sinks.items():
            shipper = Shipper(self._store, name, sink, self._done)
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
        survey = self._store.jobs.survey(self._gates, max(slots - len(state.reserved_requests), 0))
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
        except Exception as error:
            raise StoreUnavailable(f"cannot use Celery's broker: {type(error).__name__}") from None

    def _bound_shutdown(self) -> None:
        """Celery would wait for a call for as long as it takes."""
        self._process.stopping.wait()
        log.info("worker_stopping", name=self._info.name)
        if not self._done.wait(settings().shutdown_seconds):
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
                self._store.announce(self._info, 0)
            log.info("worker_stopped", name=self._info.name, handed_back=handed_back)
