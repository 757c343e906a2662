"""Runs the whole pipeline once, on private servers and a real `sumgate worker`."""

import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from typing import IO, Protocol

from sumgate.client import Client, Result
from sumgate.errors import StoreUnavailable, SumgateError
from sumgate.intake.reading import Message
from sumgate.runtime.private.feed import Feed, LineIndex
from sumgate.runtime.private.ollama import private_model
from sumgate.runtime.private.processes import Child, ChildEnded, running
from sumgate.runtime.private.redis_server import private_redis
from sumgate.runtime.private.setup import Setup
from sumgate.store.store import Store

# Messages in work at once: enough to keep every process busy, and all that Redis holds unjudged.
WINDOW = 2000
_POLL_SECONDS = 0.05
_SINK_SECONDS = 15


class Watcher(Protocol):
    """Is told what happens during a run. `log` is called from another thread."""

    def started(self) -> None: ...
    def sent(self, count: int, *, ended: bool) -> None: ...
    def results(self, results: list[Result]) -> None: ...
    def dead_letter(self, line: int | None, error: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def log(self, line: bytes) -> None: ...


def run_pipeline(messages: Iterator[Message], setup: Setup, watcher: Watcher) -> Exception | None:
    """Returns the error that cut the input short, if any. The messages before it are finished."""
    # Read one first, so that a missing or empty file causes no download.
    if (first := next(messages, None)) is None:
        return None
    with ExitStack() as stack:
        checks: list[Callable[[], None]] = []
        if setup.local_model is not None:
            model = stack.enter_context(private_model(setup.local_model))
            setup.use_model(model.url, model.name)
            checks.append(model.server.check)
        url = stack.enter_context(private_redis())
        setup.use_redis(url)
        setup.export()
        settings = setup.settings()
        checks.append(stack.enter_context(_private_worker(watcher.log)).check)
        run = _Run(
            Feed(chain([first], messages)),
            LineIndex(stack.enter_context(tempfile.TemporaryFile())),
            stack.enter_context(Client(url, max_backlog=sys.maxsize)),
            stack.enter_context(closing(Store(settings))),
            watcher,
        )
        watcher.started()
        try:
            while run.step():
                for check in checks:
                    check()
            run.report_dead_letters()
            run.wait_for_sinks()
        except StoreUnavailable:
            raise SumgateError("the private Redis has stopped answering") from None
        return run.feed.failure


class _Run:
    def __init__(
        self, feed: Feed, lines: LineIndex, client: Client, store: Store, watcher: Watcher
    ) -> None:
        self.feed = feed
        self._lines = lines
        self._client = client
        self._store = store
        self._watcher = watcher
        self._last_read = "0"

    def step(self) -> bool:
        """Sends what there is room for and passes results on. False when all has ended."""
        pending = self._store.pending()
        in_work = pending.input + pending.jobs
        if self.feed.ended and not in_work:
            if not pending.timeouts:
                self._read()
                return False
            # The input is over, so the chunks that documents still wait for will not come.
            self._store.expire_timeouts()
        sent = self._send(WINDOW - in_work)
        self._read(block=0 if sent else _POLL_SECONDS)
        return True

    def report_dead_letters(self) -> None:
        line_of = self._lines.finder(letter.data for letter in self._client.dead_letters())
        for letter in self._client.dead_letters():
            self._watcher.dead_letter(line_of(letter.data), letter.error)

    def wait_for_sinks(self) -> None:
        deadline = time.monotonic() + _SINK_SECONDS
        while any(lag is not None for lag in self._store.events.lags(time.time()).values()):
            if time.monotonic() > deadline:
                self._watcher.warn(f"a sink had not taken all events after {_SINK_SECONDS} s")
                return
            time.sleep(_POLL_SECONDS)

    def _send(self, room: int) -> int:
        taken, batch = self.feed.take(room), []
        for message in taken:
            if message.error:
                self._watcher.dead_letter(message.line, message.error)
            else:
                self._lines.add(message)
                batch.append(message.data)
        if batch:
            self._client.submit_raw(batch)
        self._watcher.sent(len(taken), ended=self.feed.ended)
        return len(taken)

    def _read(self, block: float = 0) -> None:
        while results := self._client.read(self._last_read, block=block):
            self._last_read, block = results[-1].id, 0
            self._watcher.results(results)


class _Worker:
    def __init__(self, child: Child, logs: IO[bytes], on_log: Callable[[bytes], None]) -> None:
        self._child = child
        self._failure: Exception | None = None
        self.reader = threading.Thread(target=self._read, args=(logs, on_log), daemon=True)
        self.reader.start()

    def check(self) -> None:
        """Raises if the worker has ended, or if its log could not be written."""
        self._child.check()
        self.check_log()

    def check_log(self) -> None:
        if self._failure:
            raise self._failure

    def _read(self, logs: IO[bytes], on_log: Callable[[bytes], None]) -> None:
        with logs:
            for line in logs:
                try:
                    on_log(line)
                except ChildEnded as ended:  # why is on standard error, not in the log
                    self._failure = self._failure or self._child.ending(str(ended))
                except Exception as error:  # reading goes on, or the worker would block
                    self._failure = error


@contextmanager
def _private_worker(on_log: Callable[[bytes], None]) -> Iterator[_Worker]:
    """Runs `sumgate worker` until the block ends. `on_log` gets its log, in another thread."""
    # Celery's own variables outrank its configuration, and may name the user's broker.
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("CELERY_")}
    read_end, write_end = os.pipe()
    with (
        os.fdopen(write_end, "wb") as logs,
        running(
            "the worker",
            # -P: a file in the user's folder must not stand in for a module of the same name.
            lambda _: [sys.executable, "-P", "-m", "sumgate", "worker"],
            environment=lambda _: inherited,
            stdout=logs,
        ) as child,
    ):
        logs.close()
        worker = _Worker(child, os.fdopen(read_end, "rb"), on_log)
        yield worker
    worker.reader.join(5)
    worker.check_log()
