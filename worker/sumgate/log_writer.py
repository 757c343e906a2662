"""Getting lines onto standard output, and saying so when that fails."""

import errno
import fcntl
import logging
import os
import select
import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from queue import SimpleQueue

from sumgate.jsontext import dumps_own, printable

STDOUT, STDERR = 1, 2
PATIENCE_SECONDS = 1.0
MAX_WAITING_LINES = 1000


class _Output:
    """One process's way to standard output. A full pipe blocks, so a thread writes the log."""

    def __init__(self) -> None:
        self.failure: str | None = None
        self._writing = threading.Lock()
        self._waiting: SimpleQueue[tuple[bytes, threading.Event]] = SimpleQueue()
        self._last_written: threading.Event | None = None
        self._dropped = 0
        self._diverted = False

    def write(self, lines: bytes) -> None:
        with self._writing:
            try:
                _write(STDOUT, lines)
            except OSError as error:
                self.failure = error.strerror
                raise
            self.failure = None

    def log(self, line: bytes) -> None:
        if self._last_written is None:
            threading.Thread(target=self._write_the_log, name="sumgate-log", daemon=True).start()
        if self._waiting.qsize() >= MAX_WAITING_LINES:
            self._dropped += 1
            return
        stuck = self._last_written and not self._last_written.is_set()
        self._last_written = written = threading.Event()
        self._waiting.put((line, written))
        # The process may be about to end, and this line to say why.
        written.wait(0 if stuck else PATIENCE_SECONDS)

    def _write_the_log(self) -> None:
        told = 0
        while True:
            line, written = self._waiting.get()
            self._write_or_divert(line)
            if missed := self._dropped - told:
                self._write_or_divert(_notice("log_lines_dropped", "warning", count=missed))
                told += missed
            written.set()

    def _write_or_divert(self, line: bytes) -> None:
        try:
            self.write(line)
            self._diverted = False
        except OSError as error:
            if not self._diverted:
                message = "log lines go to standard error, and the stdout sink's events wait"
                notice = _notice("stdout_failed", "error", error=error.strerror, message=message)
                line, self._diverted = notice + line, True
            with suppress(OSError):
                _write(STDERR, line)


_output = _Output()
# Celery forks while other threads may be writing, and a child has none of them.
os.register_at_fork(after_in_child=lambda: _Output.__init__(_output))


class LineHandler(logging.Handler):
    """Logs without ever holding up the work, even when nobody reads standard output."""

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record).encode()
        # No thread can be started while Python exits.
        with suppress(RuntimeError):
            _output.log(line)


def json_lines(events: Iterable[Mapping[str, object]]) -> bytes:
    return b"".join(printable(dumps_own(event)) + b"\n" for event in events)


def write_lines(lines: bytes) -> None:
    """Returns once they are on standard output, or raises `OSError`."""
    _output.write(lines)


def stdout_failure() -> str | None:
    """Why the last write failed, if it did."""
    return _output.failure


def reserve_closed_outputs() -> None:
    """A closed one's number would go to the next socket, and the log with it."""
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= STDERR:
        # Read-only, so that writing fails in the pools too, and no event counts as shipped.
        os.set_inheritable(spare, True)
    os.close(spare)


def _notice(event: str, level: str, **fields: object) -> bytes:
    """The writer's own line. Through `logging` it would wait for itself."""
    timestamp = datetime.now(UTC).isoformat().replace("+00:00", "Z")
    return json_lines([fields | {"event": event, "timestamp": timestamp, "level": level}])


def _write(descriptor: int, lines: bytes) -> None:
    """Under a file lock, or a pipe would mix several processes' lines."""
    if (sys.__stdout__ if descriptor == STDOUT else sys.__stderr__) is None:
        # It was closed at the start, so its number may be something else's by now.
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    left = memoryview(lines)
    with suppress(OSError):  # not every system can lock a pipe
        fcntl.lockf(descriptor, fcntl.LOCK_EX)
    try:
        while left:
            try:
                left = left[os.write(descriptor, left) :]
            except BlockingIOError:
                # Whoever shares the pipe can make it non-blocking for us too.
                select.select([], [descriptor], [])
    finally:
        with suppress(OSError):
            fcntl.lockf(descriptor, fcntl.LOCK_UN)
