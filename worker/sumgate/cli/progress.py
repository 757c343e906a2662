"""How far a long command has got: a bar on a terminal, and elsewhere a line now and then."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, Progress, SpinnerColumn, TimeElapsedColumn
from rich.text import Text

from sumgate.cli.terminal import console, plain

LINE_SECONDS = 10


class ProgressDisplay:
    """On standard error. Without a terminal, the first line comes after `quiet` seconds."""

    def __init__(self, quiet: float = LINE_SECONDS) -> None:
        self._due = time.monotonic() + quiet
        self._console = console(stderr=True)
        self._bar = Progress(
            SpinnerColumn(), BarColumn(), TimeElapsedColumn(), console=self._console
        )
        self._task = self._bar.add_task("", total=None, start=False)
        self._live = Live(self._bar, console=self._console, transient=True, redirect_stdout=False)

    def start(self) -> None:
        self._bar.start_task(self._task)
        if self._console.is_interactive:
            self._live.start()

    def show(self, *lines: str, done: int | None = None, total: int | None = None) -> None:
        if self._console.is_interactive:
            self._bar.update(self._task, completed=done, total=total)
            self._live.update(Group(self._bar, *(Text(plain(line)) for line in lines)))
        elif time.monotonic() >= self._due:
            self._due = time.monotonic() + LINE_SECONDS
            self.warn("; ".join(lines))

    def warn(self, message: str) -> None:
        if self._console.is_interactive:
            self._console.print(f"sumgate: {plain(message)}", soft_wrap=True)
        else:
            # One write, because a worker's log may be coming down the same stream.
            sys.stderr.write(f"sumgate: {plain(message)}\n")

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Takes the bar off the screen while something else is printed."""
        self.stop()
        yield
        self.start()

    def stop(self) -> None:
        with suppress(OSError):  # after a hang-up there is no terminal
            self._live.stop()
