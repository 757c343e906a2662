"""Getting lines onto standard output, and saying so when that fails."""

import errno
import fcntl
import logging
import os
import select
import sys
import threading
from contextlib import suppress
from datetime import UTC, datetime
from queue import SimpleQueue

from sumgate.jsontext import dumps

STDOUT, STDERR = 1, 2
PATIENCE_SECONDS = 1.0
MAX_WAITING_LINES = 1000


class _Output:
    """One process's way to standard output. `failure` says why the last write failed."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.failure: str | None = None
        self.lock = threading.Lock()
        self.writer: _Writer | None = None


_output = _Output()
# Celery forks while other threads may be writing, and a child has none of them.
os.register_at_fork(after_in_child=_output.reset)


def stdout_failure() -> str | None:
    return _output.failure


def write_lines(lines: bytes) -> None:
    """Writes to standard output under a lock, or a pipe would mix several processes' lines."""
    with _output.lock:
        try:
            _write(STDOUT, lines)
        except OSError as error:
            _output.failure = error.strerror
            raise
        _output.failure = None


def reserve_closed_outputs() -> None:
    """A closed one's number would go to the next socket, and the log with it."""
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= STDERR:
        # Read-only, so that writing fails in the pools too, and no event counts as shipped.
        os.set_inheritable(spare, True)
    os.close(spare)


class LineHandler(logging.Handler):
    """Logs without ever holding up the work, even when nobody reads standard output."""

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record).encode() + b"\n"
        # No thread can be started while Python exits.
        with suppress(RuntimeError):
            _output.writer = _output.writer or _Writer()
            _output.writer.add(line)


class _Writer:
    """A write to a full pipe blocks, so a thread makes it."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[bytes, threading.Event]] = SimpleQueue()
        self._last: threading.Event | None = None
        self._dropped = 0
        self._diverted = False
        threading.Thread(target=self._run, name="sumgate-log", daemon=True).start()

    def add(self, line: bytes) -> None:
        if self._waiting.qsize() >= MAX_WAITING_LINES:
            self._dropped += 1
            return
        stuck = self._last and not self._last.is_set()
        self._last = written = threading.Event()
        self._waiting.put((line, written))
        # The process may be about to end, and this line to say why.
        written.wait(0 if stuck else PATIENCE_SECONDS)

    def _run(self) -> None:
        told = 0
        while True:
            line, written = self._waiting.get()
            self._deliver(line)
            if missed := self._dropped - told:
                self._deliver(_notice("log_lines_dropped", "warning", count=missed))
                told += missed
            written.set()

    def _deliver(self, line: bytes) -> None:
        try:
            write_lines(line)
            self._diverted = False
        except OSError as error:
            if not self._diverted:
                message = "log lines go to standard error, and the stdout sink's events wait"
                notice = _notice("stdout_failed", "error", error=error.strerror, message=message)
                line, self._diverted = notice + line, True
            with suppress(OSError):
                _write(STDERR, line)


def _notice(event: str, level: str, **fields: object) -> bytes:
    """The writer's own line. Through `logging` it would wait for itself."""
    timestamp = datetime.now(UTC).isoformat().replace("+00:00", "Z")
    return dumps(fields | {"event": event, "timestamp": timestamp, "level": level}) + b"\n"


def _write(descriptor: int, lines: bytes) -> None:
    if (sys.__stdout__ if descriptor == STDOUT else sys.__stderr__) is None:
        # It was closed at the start, so its number may be something else's by now.
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    left = memoryview(lines)
    _file_lock(descriptor, fcntl.LOCK_EX)
    try:
        while left:
            try:
                left = left[os.write(descriptor, left) :]
            except BlockingIOError:
                # Whoever shares the pipe can make it non-blocking for us too.
                select.select([], [descriptor], [])
    finally:
        _file_lock(descriptor, fcntl.LOCK_UN)


def _file_lock(descriptor: int, operation: int) -> None:
    # Not every system can lock a pipe.
    with suppress(OSError):
        fcntl.lockf(descriptor, operation)
