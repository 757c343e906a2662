"""What `run` and `summarize` do while the pipeline works: show progress, keep its log, and
stop it in good order at a signal.
"""

import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NoReturn

from sumgate.cli.progress import ProgressDisplay
from sumgate.client import Result
from sumgate.errors import SumgateError
from sumgate.local.processes import ChildEnded
from sumgate.operations.outcomes import Tally
from sumgate.operations.wording import counted
from sumgate.settings.all import Settings

_MAX_TROUBLES = 20
# Without a result in between. The worker itself would restart its processes for ever.
_MAX_RESTARTS = 10
# A private Redis is meant to keep nothing, the report at the end names what is not configured,
# and Celery's remarks and the one about root are for those who deploy it.
_UNSAID = ("redis_unsafe", "not_configured", "library_log", "running_as_root")
_UNSHOWN = ("event", "level", "timestamp", "traceback")


class Watch:
    def __init__(
        self, settings: Settings, log: IO[bytes] | None, deliver: Callable[[list[Result]], None]
    ) -> None:
        self.progress = ProgressDisplay()
        self.tally = Tally(settings)
        self.messages = self.dead_letters = 0
        self._log = log
        self._deliver = deliver
        self._troubles: set[str] = set()
        self._restarts = 0

    @property
    def duplicates(self) -> int:
        """Once the run is over: each message ends as a result, a dead letter or a duplicate."""
        return max(self._unaccounted(), 0)

    @property
    def left_over(self) -> int:
        """Once the run is over: at least so many results are from another input's state."""
        return max(-self._unaccounted(), 0)

    def _unaccounted(self) -> int:
        return self.messages - self.dead_letters - self.tally.chunks.total()

    def started(self) -> None:
        self.progress.start()

    def sent(self, count: int, *, ended: bool) -> None:
        self.messages += count
        done = self.tally.chunks.total()
        total = self.messages - self.dead_letters if ended else None
        line = f"{done:,} of {counted(self.messages, 'chunk')} done"
        closing = "; finishing the documents" if done == total else ""
        self.progress.show(line + closing, done=done, total=total)

    def results(self, results: list[Result]) -> None:
        self._restarts = 0
        for result in results:
            if result.record.type != "forgotten":
                self.tally.add(result.record)
        self._deliver(results)

    def dead_letter(self, line: int | None, error: str) -> None:
        self.dead_letters += 1
        self.warn(f"line {line}: {error}" if line else error)

    def warn(self, message: str) -> None:
        self.progress.warn(message)

    def log(self, line: bytes) -> None:
        if self._log is not None:
            try:
                self._log.write(line)
                self._log.flush()
            except BrokenPipeError:
                raise
            except OSError as error:
                raise SumgateError(f"cannot write the log: {error.strerror}") from None
        if trouble := _trouble(line):
            self._pass_on(trouble)

    def _pass_on(self, trouble: dict[str, Any]) -> None:
        self._restarts += trouble["event"] == "pool_restarted"
        if self._restarts > _MAX_RESTARTS:
            raise ChildEnded("the worker's processes keep dying (--log FILE keeps their log)")
        facts = ", ".join(f"{key}={trouble[key]}" for key in trouble if key not in _UNSHOWN)
        message = f"the worker says {trouble['event']}: {facts}"
        is_news = message not in self._troubles and len(self._troubles) < _MAX_TROUBLES
        if is_news and self._log is not sys.stderr.buffer:
            self._troubles.add(message)
            self.warn(message)


@contextmanager
def opened_log(path: str | None, otherwise: IO[bytes] | None = None) -> Iterator[IO[bytes] | None]:
    """Appends, so that a slip of the hand overwrites nothing."""
    with ExitStack() as stack:
        try:
            log = stack.enter_context(Path(path).open("ab", buffering=0)) if path else otherwise
        except OSError as error:
            raise SumgateError(f"cannot write the log {path}: {error.strerror}") from None
        yield log


def _trouble(line: bytes) -> dict[str, Any] | None:
    """What the worker says of its own troubles, such as a wrong key."""
    if b'"error"' in line or b'"warning"' in line:
        with suppress(ValueError):
            event = json.loads(line)
            if isinstance(event, dict) and event.get("level") in ("warning", "error"):
                return None if "event_id" in event or event["event"] in _UNSAID else event
    return None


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
