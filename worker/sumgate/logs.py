"""The worker's log: JSON lines on standard output, Celery's own included."""

import logging
import re
import sys
import threading
import traceback
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import structlog
from pydantic import SecretStr
from structlog.typing import EventDict, Processor

from sumgate.log_writer import LineHandler, json_lines, reserve_closed_outputs
from sumgate.settings.all import Settings

# These speak only of connections and processes. Any other library may quote what it was given, and
# Celery's other loggers quote a task's exception and what it printed.
_NEVER_SEE_TEXT = re.compile(r"(sumgate|kombu|celery\.(apps|worker\.consumer))(\.|$)")
_WARNING_PLACE = re.compile(r".*?:\d+: \w+")


def configure_logging(settings: Settings) -> None:
    reserve_closed_outputs()
    processors: list[Processor] = [
        partial(_with_our_fields, with_text=settings.log_text),
        partial(_masked, secrets=sorted(set(_secrets(dict(settings))), key=len, reverse=True)),
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.add_log_level,
        lambda _logger, _method, event: json_lines([event]).decode(),
    ]
    handler = LineHandler()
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
