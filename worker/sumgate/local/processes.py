"""Child processes that cannot outlive their owner."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from sumgate.decoding import shown
from sumgate.errors import SumgateError

T = TypeVar("T")

_GUARD = Path(__file__).with_name("guard.py")
_TAIL_BYTES = 64 * 1024
_COLOURS_AND_CURSOR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class ChildEnded(SumgateError):
    """A private server or worker ended when it was still needed."""


@dataclass(frozen=True)
class Child:
    name: str
    _guard: "subprocess.Popen[bytes]"
    _output: IO[bytes]

    def output(self) -> str:
        """The end of what it has printed, which may begin in the middle of a character."""
        size = os.fstat(self._output.fileno()).st_size
        tail = os.pread(self._output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
        return _COLOURS_AND_CURSOR.sub("", shown(tail))

    def check(self) -> None:
        """Raises `ChildEnded`, with its last line of output, unless it is still running."""
        if self._guard.poll() is not None:
            raise self._ended()

    def finish(self) -> None:
        """Waits for a program that is meant to end, and raises `ChildEnded` if it failed."""
        if self._guard.wait() != 0:
            raise self._ended()

    def wait_for(self, probe: Callable[[], T | None], seconds: float = 60) -> T:
        """Polls `probe` until it returns something. Raises if the child ends or time runs out."""
        deadline = time.monotonic() + seconds
        while (found := probe()) is None:
            self.check()
            if time.monotonic() > deadline:
                raise SumgateError(f"{self.name} did not start within {seconds:g} s")
            time.sleep(0.01)
        return found

    def ending(self, what: str) -> ChildEnded:
        """An error that says `what` happened, followed by the last line that the child printed."""
        last = self.output().strip().splitlines()[-1:]
        words = f": {last[0].strip().removeprefix('sumgate: ')[:500]}" if last else ""
        return ChildEnded(what + words)

    def _ended(self) -> ChildEnded:
        status = self._guard.returncode
        if status > 128:
            return ChildEnded(f"{self.name} was killed by signal {status - 128}")
        return self.ending(f"{self.name} ended with status {status}")


@contextmanager
def running(
    name: str,
    command: Callable[[Path], Sequence[str | Path]],
    *,
    environment: Callable[[Path], Mapping[str, str]] = lambda _: os.environ,
    stdout: IO[bytes] | None = None,
    grace: float = 5,
    holding: Sequence[IO[bytes]] = (),
) -> Iterator[Child]:
    """Runs a program until the block ends or this process dies.

    `command` and `environment` are given its temporary folder, which goes with the program.
    It has a session of its own, so Ctrl-C reaches only the owner, which stops things in order.
    The files in `holding` stay open until it has ended, even if this process dies first.
    """
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sumgate-")))
        output = stack.enter_context(tempfile.TemporaryFile("a+b"))
        watched, held = os.pipe()
        stack.callback(os.close, watched)
        lifeline = stack.enter_context(os.fdopen(held, "wb"))
        arguments = [str(watched), str(grace), scratch, *command(scratch)]
        guard = subprocess.Popen(
            [sys.executable, "-I", "-S", _GUARD, *arguments],
            env={**environment(scratch), "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=stdout or output,
            stderr=output,
            pass_fds=[watched, *(file.fileno() for file in holding)],
            start_new_session=True,
        )
        try:
            yield Child(name, guard, output)
        finally:
            lifeline.close()
            guard.terminate()  # a fork of this process may hold the lifeline too
            guard.wait()
