"""The worker's log: JSON lines on standard output, Celery's own included."""

import fcntl
import logging
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import structlog
from pydantic import SecretStr
from structlog.typing import EventDict

from sumgate.jsontext import dumps, printable
from sumgate.settings.all import Settings

STDOUT = 1
PATIENCE_SECONDS = 1.0
MAX_STUCK_LINES = 20
_lock = threading.Lock()


def _renew_lock() -> None:
    global _lock
    _lock = threading.Lock()


# Celery forks while other threads may be writing.
os.register_at_fork(after_in_child=_renew_lock)

render = structlog.processors.JSONRenderer(lambda event, **_: printable(dumps(event)).decode())


def write_lines(text: str, descriptor: int = STDOUT) -> None:
    """Whole lines: a pipe would mix long writes from a worker's several processes."""
    left = memoryview(text.encode())
    with _lock:
        _file_lock(descriptor, fcntl.LOCK_EX)
        try:
            while left:
                left = left[os.write(descriptor, left) :]
        finally:
            _file_lock(descriptor, fcntl.LOCK_UN)


def configure_logging(settings: Settings) -> None:
    secrets = sorted(set(_secrets(dict(settings))), key=len, reverse=True)

    def tidy(_logger: object, _method: str, event: EventDict) -> EventDict:
        if record := event.get("_record"):
            if not event.get("_from_structlog"):
                event.update(event="library_log", logger=record.name, message=event["event"])
            if failure := event.pop("exc_info", None):
                event.update(_exception(failure, with_text=settings.log_text))
        for field in ("message", "error"):
            for secret in secrets if isinstance(event.get(field), str) else ():
                event[field] = event[field].replace(secret, "***")
        return event

    handler = _Handler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                tidy,
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.TimeStamper(fmt="iso"),
                structlog.processors.add_log_level,
                render,
            ]
        )
    )
    # Libraries at INFO would write a line for every wake-up and every request.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("sumgate").setLevel(logging.INFO)
    logging.captureWarnings(True)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )


class _Handler(logging.Handler):
    """With nobody reading, the work still goes on, and events wait in Redis.

    A write to a full pipe blocks, so a thread makes it, and is waited for only briefly.
    """

    _stuck: tuple[threading.Thread, ...] = ()

    def emit(self, record: logging.LogRecord) -> None:
        stuck = tuple(writer for writer in self._stuck if writer.is_alive())
        if len(stuck) < MAX_STUCK_LINES:
            writer = threading.Thread(target=self._write, args=(self.format(record),), daemon=True)
            # No thread can be started while Python exits.
            with suppress(RuntimeError):
                writer.start()
                writer.join(0 if stuck else PATIENCE_SECONDS)
            self._stuck = (*stuck, writer) if writer.is_alive() else stuck

    @staticmethod
    def _write(line: str) -> None:
        with suppress(OSError):
            write_lines(line + "\n")


def _file_lock(descriptor: int, operation: int) -> None:
    # Not every system can lock a pipe.
    with suppress(OSError):
        fcntl.lockf(descriptor, operation)


def _exception(failure: Any, *, with_text: bool) -> dict[str, Any]:
    """Where it happened. Its message may quote a source or an answer."""
    error = failure[1] if isinstance(failure, tuple) else sys.exception()
    if not isinstance(error, BaseException):
        return {}
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames],
    } | ({"error": str(error)} if with_text else {})


def _secrets(values: dict[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _secrets(value)
        elif isinstance(value, SecretStr):
            secret = value.get_secret_value()
            if name.endswith("_url"):
                parts = urlsplit(secret)
                secret = parts.password or dict(parse_qsl(parts.query)).get("password", "")
            yield from filter(None, (secret, unquote(secret)))
