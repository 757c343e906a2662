"""Runs the whole pipeline once, on private servers and a real `sumgate worker`."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from typing import NamedTuple, Protocol

from sumgate.client import Client, Result
from sumgate.errors import StoreUnavailable, SumgateError
from sumgate.files.reading import Message
from sumgate.local.feed import Feed, LineIndex
from sumgate.local.ollama import private_model
from sumgate.local.redis_server import private_redis
from sumgate.local.resuming import KeptInput, Resumption, kept_input
from sumgate.local.setup import Setup
from sumgate.local.state_folder import StateFolder, state_folder
from sumgate.local.worker import private_worker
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


class Servers(NamedTuple):
    state: StateFolder | None
    redis_url: str
    # Each raises if its server has ended.
    checks: list[Callable[[], None]]


@contextmanager
def private_servers(setup: Setup) -> Iterator[Servers]:
    """A Redis, and the model if one is asked for. From then on the environment names them."""
    with ExitStack() as stack:
        checks: list[Callable[[], None]] = []
        state = None if setup.state is None else stack.enter_context(state_folder(setup.state))
        if setup.local_model is not None:
            model = stack.enter_context(private_model(setup.local_model))
            setup.use_model(model.url, model.name)
            checks.append(model.server.check)
        url = stack.enter_context(private_redis(state))
        setup.use_redis(url)
        setup.export()
        yield Servers(state, url, checks)


def run_pipeline(messages: Iterator[Message], setup: Setup, watcher: Watcher) -> Exception | None:
    """Returns the error that cut the input short, if any. The messages before it are finished."""
    # Read one first, so that a missing or empty file causes no download.
    if (first := next(messages, None)) is None:
        return None
    with ExitStack() as stack:
        state, url, checks = stack.enter_context(private_servers(setup))
        settings = setup.settings()
        store = stack.enter_context(closing(Store(settings)))
        resumption = Resumption.of(store, watcher.warn) if state else None
        checks.append(stack.enter_context(private_worker(watcher.log)).check)
        run = _Run(
            Feed(chain([first], messages)),
            LineIndex(stack.enter_context(tempfile.TemporaryFile())),
            stack.enter_context(Client(url, max_backlog=sys.maxsize)),
            store,
            watcher,
            resumption,
            stack.enter_context(kept_input(state, store)) if state else None,
        )
        watcher.started()
        try:
            while run.step():
                for check in checks:
                    check()
            if resumption:
                watcher.results(resumption.kept_back())
            run.report_dead_letters()
            run.wait_for_sinks()
        except StoreUnavailable:
            raise SumgateError("the private Redis has stopped answering") from None
        return run.feed.failure


class _Run:
    def __init__(
        self,
        feed: Feed,
        lines: LineIndex,
        client: Client,
        store: Store,
        watcher: Watcher,
        resumption: Resumption | None,
        kept: KeptInput | None,
    ) -> None:
        self.feed = feed
        self._lines = lines
        self._client = client
        self._store = store
        self._watcher = watcher
        self._resumption = resumption
        self._kept = kept
        self._last_read = "0"

    def step(self) -> bool:
        """Sends what there is room for and passes results on. False when all has ended."""
        pending = self._store.fleet.pending()
        if self._resumption and not self._resumption.is_ready(pending):
            self._read(block=_POLL_SECONDS)
            return True
        in_work = pending.input + pending.jobs
        if self.feed.ended and not in_work:
            if not pending.timeouts:
                self._read()
                return False
            # The input is over, so the chunks that documents still wait for will not come.
            self._store.jobs.end_waits()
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
                if self._kept:
                    self._kept.check(message)
                self._lines.add(message)
                batch.append(message.data)
        if batch:
            self._client.submit_raw(batch)
        self._watcher.sent(len(taken), ended=self.feed.ended)
        return len(taken)

    def _read(self, block: float = 0) -> None:
        while results := self._client.read(self._last_read, block=block):
            self._last_read, block = results[-1].id, 0
            self._watcher.results(self._resumption.final(results) if self._resumption else results)
