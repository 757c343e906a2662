"""Users' own code, named as `package.module:name`: back ends, sinks, checks and models."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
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


def build(setting: str, path: str, settings: object) -> Any:
    """Call the factory at `path` with the settings."""
    factory = find(setting, path)
    with _blamed_on(setting, path):
        return factory(settings)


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
    late = TimeoutError(f"it took longer than {seconds:g} s")
    if threading.current_thread() is threading.main_thread():
        # A signal really ends the call, even in a regular expression. Other threads get none.
        def interrupt(*_: object) -> None:
            raise late

        handler = signal.signal(signal.SIGALRM, interrupt)
        timer = signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            return function(argument)
        finally:
            signal.setitimer(signal.ITIMER_REAL, *timer)
            signal.signal(signal.SIGALRM, handler)

    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(function(argument))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise late
    return outcome.result()
