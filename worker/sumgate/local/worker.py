"""A private `sumgate worker`, and the reading of its log."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

from sumgate.local.processes import Child, ChildEnded, running


class Worker:
    def __init__(self, child: Child, logs: IO[bytes], on_log: Callable[[bytes], None]) -> None:
        self._child = child
        self._failure: Exception | None = None
        self.reader = threading.Thread(target=self._read, args=(logs, on_log), daemon=True)
        self.reader.start()

    def check(self) -> None:
        """Raises if the worker has ended, or if its log could not be written."""
        self._child.check()
        self.check_log()

    def check_log(self) -> None:
        if self._failure:
            raise self._failure

    def _read(self, logs: IO[bytes], on_log: Callable[[bytes], None]) -> None:
        with logs:
            for line in logs:
                try:
                    on_log(line)
                except ChildEnded as ended:  # why is on standard error, not in the log
                    self._failure = self._failure or self._child.ending(str(ended))
                except Exception as error:  # reading goes on, or the worker would block
                    self._failure = error


@contextmanager
def private_worker(on_log: Callable[[bytes], None]) -> Iterator[Worker]:
    """Runs `sumgate worker` until the block ends. `on_log` gets its log, in another thread."""
    read_end, write_end = os.pipe()
    with (
        os.fdopen(write_end, "wb") as logs,
        running(
            "the worker",
            # -P: a file in the user's folder must not stand in for a module of the same name.
            lambda _: [sys.executable, "-P", "-m", "sumgate", "worker"],
            stdout=logs,
        ) as child,
    ):
        logs.close()
        worker = Worker(child, os.fdopen(read_end, "rb"), on_log)
        yield worker
    worker.reader.join(5)
    worker.check_log()
