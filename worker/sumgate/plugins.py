"""Users' own code, named as `package.module:name`: back ends, sinks, checks and models."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from inspect import iscoroutinefunction
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar

from sumgate.errors import SettingsError

T = TypeVar("T")
R = TypeVar("R")


def find(setting: str, path: str) -> Any:
    """Import what `path` names. `setting` is named if that fails."""
    # Last, so that a file in the working folder can be named but shadows no library.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with _blamed_on(setting, path):
        return resolve_name(path)


def build(setting: str, path: str, settings: object, method: str) -> Any:
    """Call the factory at `path` with the settings. What it returns must have `method`."""
    factory = find(setting, path)
    with _blamed_on(setting, path):
        built = factory(settings)
    found = getattr(built, method, None)
    # Nobody would await a coroutine, and a sink's events would count as shipped.
    if not callable(found) or iscoroutinefunction(found):
        raise SettingsError(
            f"{setting}: {path!r} must return an object with a plain method {method}()"
        )
    return built


@contextmanager
def _blamed_on(setting: str, path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise SettingsError(
            f"{setting}: cannot load {path!r}: {type(error).__name__}: {error}"
        ) from error


def within(seconds: float, function: Callable[[T], R], argument: T) -> R:
    """Call a user's function, and raise `TimeoutError` if it takes longer."""
    # A signal really ends the call, even in a regular expression. Only the main thread gets one,
    # and the program may be using the timer itself.
    can_signal = threading.current_thread() is threading.main_thread() and sys.platform != "win32"
    call = _with_alarm if can_signal and not signal.getitimer(signal.ITIMER_REAL)[0] else _in_thread
    try:
        return call(seconds, partial(function, argument))
    except _Late:
        raise TimeoutError(f"it took longer than {seconds:g} s") from None


class _Late(BaseException):
    """No `Exception`, or a function that catches those and tries again would go on for ever."""


def _with_alarm(seconds: float, function: Callable[[], R]) -> R:
    def interrupt(*_: object) -> None:
        raise _Late

    handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return function()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _in_thread(seconds: float, function: Callable[[], R]) -> R:
    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    if not wait([outcome], seconds).done:
        raise _Late
    return outcome.result()
