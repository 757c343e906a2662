"""Signals end a run in order: its processes first, then the command."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn


class _Stopped(BaseException):
    pass


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """Unwinds the block, then dies of the signal, which is how shells and make learn of it."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> NoReturn:
        received.append(number)
        raise _Stopped

    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # Under nohup, SIGHUP stays ignored.
    before = {n: signal.signal(n, stop) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    except BrokenPipeError:
        received.append(signal.SIGPIPE)
    finally:
        if received:
            with suppress(OSError):
                sys.stdout.flush()
            signal.signal(received[0], signal.SIG_DFL)
            os.kill(os.getpid(), received[0])
            sys.exit(128 + received[0])  # a container's first process does not die of signals
        for number, handler in before.items():
            signal.signal(number, handler)
