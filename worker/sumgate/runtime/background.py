"""Threads that repeat a step until they are stopped, whatever goes wrong in it."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from sumgate.errors import StoreError

log = structlog.get_logger(__name__)

RETRY_SECONDS = 0.5
REMINDER_SECONDS = 30
_last_said: dict[str, float] = {}


def is_news(subject: str) -> bool:
    """True once in REMINDER_SECONDS for a subject, so that a lasting fault can't flood the log."""
    now = time.monotonic()
    if now - _last_said.get(subject, -REMINDER_SECONDS) < REMINDER_SECONDS:
        return False
    _last_said[subject] = now
    return True


def log_unavailable(error: StoreError) -> None:
    if is_news(str(error)):
        log.error("redis_unavailable", error=str(error), cause=getattr(error, "cause", None))


@contextmanager
def survived(doing: str) -> Iterator[None]:
    """Logs a fault instead of raising it. No work is lost: until its commit it stays in Redis."""
    try:
        yield
    except StoreError as error:
        log_unavailable(error)
        time.sleep(RETRY_SECONDS)
    except Exception:
        if is_news(doing):
            log.exception("internal_error", doing=doing)
        time.sleep(RETRY_SECONDS)


def in_background(name: str, work: Callable[[], object]) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread


def repeat(name: str, step: Callable[[], object], stop: threading.Event, pause: float = 0) -> None:
    def loop() -> None:
        while not stop.is_set():
            with survived(name):
                step()
            stop.wait(pause)

    in_background(name, loop)


def spare_the_collector() -> None:
    """A batch is thousands of objects that live until its commit, and no use to look through."""
    gc.freeze()
    gc.set_threshold(50_000)
