"""Child processes that cannot outlive their owner."""

import os
import re
import subprocess
import sys
import tempfile
import threading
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


@dataclass
class Child:
    name: str
    _guard: "subprocess.Popen[bytes]"
    _output: IO[bytes]
    # What the reader of its standard output raised.
    failure: Exception | None = None

    def output(self) -> str:
        """The end of what it has printed, which may begin in the middle of a character."""
        size = os.fstat(self._output.fileno()).st_size
        tail = os.pread(self._output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
        return _COLOURS_AND_CURSOR.sub("", shown(tail))

    def check(self) -> None:
        """Raises `ChildEnded` unless it is still running, or else its reader's failure."""
        if self._guard.poll() is not None:
            raise self._ended()
        if self.failure:
            raise self.failure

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

    def read_lines(self, on_line: Callable[[bytes], None]) -> None:
        assert self._guard.stdout
        with self._guard.stdout as lines:
            for line in lines:
                try:
                    on_line(line)
                except ChildEnded as ended:  # why is on standard error
                    self.failure = self.failure or ChildEnded(f"{ended}{self._last_words()}")
                except Exception as error:  # reading goes on, or the child would block
                    self.failure = error

    def _ended(self) -> ChildEnded:
        if (status := self._guard.returncode) > 128:
            return ChildEnded(f"{self.name} was killed by signal {status - 128}")
        return ChildEnded(f"{self.name} ended with status {status}{self._last_words()}")

    def _last_words(self) -> str:
        last = self.output().strip().splitlines()[-1:]
        return f": {last[0].strip().removeprefix('sumgate: ')[:500]}" if last else ""


@contextmanager
def running(
    name: str,
    command: Callable[[Path], Sequence[str | Path]],
    *,
    environment: Callable[[Path], Mapping[str, str]] = lambda _: os.environ,
    on_line: Callable[[bytes], None] | None = None,
    grace: float = 5,
    holding: Sequence[IO[bytes]] = (),
) -> Iterator[Child]:
    """Runs a program until the block ends or this process dies.

    `command` and `environment` are given its temporary folder, which goes with the program.
    It has a session of its own, so Ctrl-C reaches only the owner, which stops things in order.
    `on_line` gets its standard output, in another thread.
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
            stdout=subprocess.PIPE if on_line else output,
            stderr=output,
            pass_fds=[watched, *(file.fileno() for file in holding)],
            start_new_session=True,
        )
        child = Child(name, guard, output)
        reader = threading.Thread(target=child.read_lines, args=[on_line], daemon=True)
        if on_line:
            reader.start()
        try:
            yield child
        finally:
            lifeline.close()
            guard.terminate()  # a fork of this process may hold the lifeline too
            guard.wait()
        if on_line:
            reader.join(5)
        if child.failure:
            raise child.failure
