"""Gives users' checks a deadline, so that one which hangs holds an answer and not the worker."""

import signal
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from contextvars import copy_context
from functools import partial, wraps
from itertools import islice

from sumgate.bridge import in_thread
from sumgate.rules.case import Candidate, Problem
from sumgate.rules.rule import MOST_FOUND
from sumgate.rules.user_checks import UserCheck
from sumgate.settings.all import Settings

_Run = Callable[[], list[Problem]]


class _Late(BaseException):
    """No `Exception`, or a check that catches those and tries again would go on for ever."""


def timed(checks: Mapping[str, UserCheck], settings: Settings) -> dict[str, UserCheck]:
    """Together they stay well inside the time after which a judge's process is killed."""
    seconds = settings.judge_timeout_seconds / 2 / (len(checks) or 1)
    return {rule: wraps(check)(partial(_within, seconds, check)) for rule, check in checks.items()}


def _within(seconds: float, check: UserCheck, candidate: Candidate) -> list[Problem]:
    def run() -> list[Problem]:
        # A generator does its work only while it is read.
        found = check(candidate)
        return list(islice([] if found is None else found, MOST_FOUND))

    try:
        return _with_alarm(seconds, run) if _has_free_alarm() else _with_thread(seconds, run)
    except _Late:
        raise TimeoutError(f"it took longer than {seconds:g} s") from None


def _has_free_alarm() -> bool:
    """Only the main thread gets signals, and the program may be using the timer itself."""
    in_main = threading.current_thread() is threading.main_thread()
    return in_main and sys.platform != "win32" and not signal.getitimer(signal.ITIMER_REAL)[0]


def _with_alarm(seconds: float, run: _Run) -> list[Problem]:
    """A signal really ends the check, even in a regular expression."""

    def interrupt(*_: object) -> None:
        raise _Late

    handler = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return run()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def _with_thread(seconds: float, run: _Run) -> list[Problem]:
    """A thread cannot be ended, so a late one is left behind."""
    outcome = in_thread(partial(copy_context().run, run))
    if not wait([outcome], seconds).done:
        raise _Late
    return outcome.result()
