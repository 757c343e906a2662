"""The worker's log: JSON lines on standard output, Celery's own included."""

import errno
import fcntl
import logging
import os
import re
import select
import sys
import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from queue import SimpleQueue
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import structlog
from pydantic import SecretStr
from structlog.typing import EventDict, Processor

from sumgate.jsontext import dumps_own, printable
from sumgate.settings.all import Settings

STDOUT, STDERR = 1, 2
PATIENCE_SECONDS = 1.0
MAX_WAITING_LINES = 1000

# These speak only of connections and processes. Any other library may quote what it was given, and
# Celery's other loggers quote a task's exception and what it printed.
_NEVER_SEE_TEXT = re.compile(r"(sumgate|kombu|celery\.(apps|worker\.consumer))(\.|$)")
_WARNING_PLACE = re.compile(r".*?:\d+: \w+")


def configure_logging(settings: Settings) -> None:
    # A closed output's number would go to the next socket, and the log with it. Read-only, so that
    # writing fails in the pools too, and no event counts as shipped.
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= STDERR:
        os.set_inheritable(spare, True)
    os.close(spare)
    processors: list[Processor] = [
        partial(_with_our_fields, with_text=settings.log_text),
        partial(_masked, secrets=sorted(set(_secrets(dict(settings))), key=len, reverse=True)),
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.add_log_level,
        lambda _logger, _method, event: json_lines([event]).decode(),
    ]
    handler = _LineHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=processors))
    # Libraries at INFO would write a line for every wake-up and every request.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("sumgate").setLevel(logging.INFO)
    logging.captureWarnings(True)
    threading.excepthook = _log_crash
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


def _with_our_fields(_logger: object, _method: str, event: EventDict, with_text: bool) -> EventDict:
    """Also for libraries' records. What may quote users' text is kept only `with_text`."""
    if not event["_from_structlog"]:
        record = event["_record"]
        message = event["event"] if with_text else _without_text(record, event["event"])
        event.update(event="library_log", logger=record.name, message=message)
    if failure := event.pop("exc_info", None):
        event.update(_exception(failure, with_text=with_text))
    if "said" in event and not with_text:
        event["said"] = None
    return event


def _masked(_logger: object, _method: str, event: EventDict, secrets: list[str]) -> EventDict:
    for field in ("message", "error", "said"):
        if isinstance(event.get(field), str):
            for secret in secrets:
                event[field] = event[field].replace(secret, "***")
    return event


def _log_crash(crash: threading.ExceptHookArgs) -> None:
    """Python's own hook would print the exception's message."""
    if crash.exc_value and not isinstance(crash.exc_value, SystemExit):
        logging.getLogger("sumgate").error("a thread crashed", exc_info=crash.exc_value)


def _without_text(record: logging.LogRecord, message: str) -> str:
    """A library's message if it is safe, and else where it was written."""
    if _NEVER_SEE_TEXT.match(record.name):
        return message
    warned = record.name == "py.warnings" and _WARNING_PLACE.match(message)
    place = warned[0] if warned else f"{record.pathname}:{record.lineno}"
    return f"from {place}; SUMGATE_LOG_TEXT=true shows its words"


def _exception(failure: Any, *, with_text: bool) -> dict[str, Any]:
    """An exception's type and place. Its message may quote users' text, so it is optional."""
    error = failure[1] if isinstance(failure, tuple) else sys.exception()
    if not isinstance(error, BaseException):
        return {}
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    } | ({"error": str(error)} if with_text else {})


def _secrets(values: dict[str, Any]) -> Iterator[str]:
    """The keys among the settings, and the passwords in their URLs."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _secrets(value)
        elif isinstance(value, Settings):
            yield from _secrets(dict(value))
        elif isinstance(value, SecretStr):
            secret = value.get_secret_value()
            if name.endswith("_url"):
                parts = urlsplit(secret)
                secret = parts.password or dict(parse_qsl(parts.query)).get("password", "")
            yield from filter(None, (secret, unquote(secret)))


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


class _LineHandler(logging.Handler):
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
