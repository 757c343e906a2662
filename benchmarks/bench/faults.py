"""Two workers, and the faults that the long run deals them and their Redis."""

import random
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import psutil

from support.machine import ROOT
from support.pipeline import Pipeline
from support.servers import Worker, until

LEASE_SECONDS = 2


class Fleet:
    """`steady` is never killed, or its memory would be flat whatever it leaks."""

    def __init__(self, pipeline: Pipeline) -> None:
        # The run holds it while it uses Redis, so that it never has to send anything again.
        self.connection = threading.Lock()
        self._pipeline = pipeline
        self._chance = random.Random(1)
        self.steady, self._victim = self._start(), self._start()
        self._judges(self.steady)

    def faults(self) -> Iterator[Callable[[], None]]:
        """Those that cost seconds are rare, so that a thousand fit into a run."""
        deck = [
            *16 * [self.kill_judge],
            *10 * [self.flush_celery],
            *10 * [self.flush_scripts],
            *5 * [self.cut_connections],
            *3 * [self.freeze],
            *2 * [self.kill_pool],
            *2 * [self.kill_worker],
            self.stop_worker,
            self.kill_redis,
        ]
        while True:
            yield from self._chance.sample(deck, len(deck))

    def kill_judge(self) -> None:
        self._kill_one(self._judges(self._victim))

    def kill_pool(self) -> None:
        self._judges(self._victim)
        self._kill_one(psutil.Process(self._victim.process.pid).children())

    def kill_worker(self) -> None:
        self._victim.kill()
        self._victim = self._start()

    def stop_worker(self) -> None:
        self._victim.stop()
        self.kill_worker()

    def freeze(self) -> None:
        worker = self._chance.choice([self.steady, self._victim])
        worker.signal_all(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1)
        worker.signal_all(signal.SIGCONT)

    def kill_redis(self) -> None:
        with self.connection:
            self._pipeline.server.kill()
            self._pipeline.server.start()

    def cut_connections(self) -> None:
        with self.connection:
            self._pipeline.redis.client_kill_filter(_type="normal")

    def flush_scripts(self) -> None:
        self._pipeline.redis.script_flush()

    def flush_celery(self) -> None:
        for key in self._pipeline.redis.keys(self._pipeline.key("celery:*")):
            self._pipeline.redis.delete(key)

    def _start(self) -> Worker:
        return self._pipeline.start(
            env={"PYTHONPATH": str(ROOT / "tests")}, lease_seconds=LEASE_SECONDS
        )

    def _kill_one(self, processes: list[psutil.Process]) -> None:
        with suppress(psutil.NoSuchProcess):
            self._chance.choice(processes).kill()

    @staticmethod
    def _judges(worker: Worker) -> list[psutil.Process]:
        """Waits for a live one, so that no fault is spent on a worker that is still starting."""

        def alive() -> list[psutil.Process]:
            with suppress(psutil.NoSuchProcess):
                below = (p for p in worker.family() if p.ppid() != worker.process.pid)
                return [p for p in below if p.status() != psutil.STATUS_ZOMBIE]
            return []

        return until(alive)
