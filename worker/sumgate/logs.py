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

_render = structlog.processors.JSONRenderer(lambda event, **_: printable(dumps(event)).decode())


def write_lines(lines: bytes) -> None:
    """Writes to standard output under a lock, or a pipe would mix several processes' lines."""
    left = memoryview(lines)
    with _lock:
        _file_lock(fcntl.LOCK_EX)
        try:
            while left:
                left = left[os.write(STDOUT, left) :]
        finally:
            _file_lock(fcntl.LOCK_UN)


def configure_logging(settings: Settings) -> None:
    secrets = sorted(set(_secrets(dict(settings))), key=len, reverse=True)

    def tidy(_logger: object, _method: str, event: EventDict) -> EventDict:
        """Gives libraries' records our fields, and masks the settings' secrets."""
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
                _render,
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
    """Logs without ever holding up the work, even when nobody reads standard output.

    A write to a full pipe blocks, so each line is written by a thread that is waited for only
    briefly. Once MAX_STUCK_LINES threads are blocked, further lines are dropped.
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
            write_lines(line.encode() + b"\n")


def _file_lock(operation: int) -> None:
    # Not every system can lock a pipe.
    with suppress(OSError):
        fcntl.lockf(STDOUT, operation)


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
