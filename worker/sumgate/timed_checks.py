"""Gives users' checks a deadline, so that one which hangs holds an answer and not the worker."""

import signal
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import suppress
from contextvars import copy_context
from functools import partial, wraps
from itertools import islice

from sumgate.bridge import in_thread
from sumgate.rules.case import Candidate, Problem
from sumgate.rules.rule import MOST_FOUND
from sumgate.rules.user_checks import UserCheck
from sumgate.settings.all import Settings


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

    # Only the main thread gets signals, and the program may be using the timer itself.
    in_main = threading.current_thread() is threading.main_thread()
    if in_main and sys.platform != "win32" and not signal.getitimer(signal.ITIMER_REAL)[0]:
        # A signal really ends the check, even in a regular expression.
        handler = signal.signal(signal.SIGALRM, _interrupt)
        with suppress(_Late):
            try:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                return run()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, handler)
    # A thread cannot be ended, so a late one is left behind.
    elif wait([outcome := in_thread(partial(copy_context().run, run))], seconds).done:
        return outcome.result()
    raise TimeoutError(f"it took longer than {seconds:g} s")


def _interrupt(*_: object) -> None:
    raise _Late
