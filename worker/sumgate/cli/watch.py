"""While a long command works: show progress, keep the worker's log, and stop well at a signal."""

import json
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, NoReturn

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from sumgate.cli.terminal import complain, console
from sumgate.client import Result
from sumgate.errors import SumgateError
from sumgate.local.processes import ChildEnded
from sumgate.operations.outcomes import Tally
from sumgate.operations.wording import counted, plain

_LINE_SECONDS = 10
# Without a result in between. The worker itself would restart its processes for ever.
_MAX_RESTARTS = 10
# A private Redis is meant to keep nothing, the report at the end names what is not configured,
# and Celery's remarks and the one about root are for those who deploy it.
_UNSAID = ("redis_unsafe", "not_configured", "library_log", "running_as_root")
_UNSHOWN = ("event", "level", "timestamp", "traceback")


class ProgressDisplay:
    """On standard error: a live line, or without a terminal one now and then after `quiet` s."""

    def __init__(self, quiet: float = _LINE_SECONDS) -> None:
        self._due = time.monotonic() + quiet
        self._spinner, screen = Spinner("dots"), console(stderr=True)
        self._live = Live(self._spinner, console=screen, transient=True, redirect_stdout=False)

    def show(self, *lines: str) -> None:
        if self._live.console.is_interactive:
            self._spinner.update(text=Text("\n".join(map(plain, lines))))
            self._live.start(refresh=True)
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + _LINE_SECONDS
            complain("; ".join(lines))

    def stop(self) -> None:
        """Takes the line off the screen, until the next is shown."""
        with suppress(OSError):  # after a hang-up there is no terminal
            self._live.stop()


class Watch:
    """Is told what happens during a private run."""

    def __init__(self, log: IO[bytes] | None, deliver: Callable[[list[Result]], None]) -> None:
        self.progress, self.tally = ProgressDisplay(), Tally()
        self.messages = self.dead_letters = self._restarts = 0
        self._log, self._deliver = log, deliver
        self._said = set(_UNSAID)

    def started(self) -> None:
        self.progress.show("starting")

    def sent(self, count: int) -> None:
        self.messages += count
        self.progress.show(
            f"{self.tally.chunks.total():,} of {counted(self.messages, 'chunk')} done"
        )

    def results(self, results: list[Result]) -> None:
        self._restarts = 0
        for result in results:
            self.tally.add(result.record)
        self._deliver(results)

    def dead_letter(self, line: int | None, error: str) -> None:
        self.dead_letters += 1
        complain(f"line {line}: {error}" if line else error)

    def warn(self, message: str) -> None:
        complain(message)

    def log(self, line: bytes) -> None:
        """Keeps it, and passes on what the worker says of its own troubles, such as a wrong key."""
        try:
            if self._log:
                self._log.write(line)
                self._log.flush()
            event = json.loads(line) if b'"error"' in line or b'"warning"' in line else None
        except ValueError:
            return
        except BrokenPipeError:
            raise
        except OSError as error:
            raise SumgateError(f"cannot write the log: {error.strerror}") from None
        if not isinstance(event, dict) or event.get("level") not in ("warning", "error"):
            return
        self._restarts += event["event"] == "pool_restarted"
        if self._restarts > _MAX_RESTARTS:
            raise ChildEnded("the worker's processes keep dying (--log FILE keeps their log)")
        is_news = "event_id" not in event and event["event"] not in self._said
        if is_news and self._log is not sys.stderr.buffer:
            self._said.add(event["event"])
            facts = ", ".join(f"{key}={it}" for key, it in event.items() if key not in _UNSHOWN)
            complain(f"the worker says {event['event']}: {facts}")


def opened_log(
    path: str | None, otherwise: IO[bytes] | None = None
) -> AbstractContextManager[IO[bytes] | None]:
    """Appends, so that a slip of the hand overwrites nothing."""
    try:
        return Path(path).open("ab", buffering=0) if path else nullcontext(otherwise)
    except OSError as error:
        raise SumgateError(f"cannot write the log {path}: {error.strerror}") from None


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """Unwinds the block, then dies of the signal, which is how shells and make learn of it."""
    received: list[int] = []

    def stop(number: int, _frame: object) -> NoReturn:
        received.append(number)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        # Under nohup, SIGHUP stays ignored.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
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
