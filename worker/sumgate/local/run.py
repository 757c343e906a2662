"""Runs the whole pipeline once, on private servers and a real `sumgate worker`."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import Protocol

from sumgate.bridge import in_thread
from sumgate.client import Client, Result
from sumgate.errors import StoreUnavailable, SumgateError
from sumgate.files.reading import Message
from sumgate.local.ollama import private_model
from sumgate.local.processes import Child, running
from sumgate.local.redis_server import private_redis
from sumgate.local.resuming import Resumption
from sumgate.local.setup import Setup
from sumgate.store.store import Store

# Messages in work at once: enough to keep every process busy, and all that Redis holds unjudged.
WINDOW = 2000
_POLL_SECONDS = 0.05
_SINK_SECONDS = 15


class Watcher(Protocol):
    """Is told what happens during a run. `log` and `dead_letter` are called from other threads."""

    def started(self) -> None: ...
    def sent(self, count: int) -> None: ...
    def results(self, results: list[Result]) -> None: ...
    def dead_letter(self, line: int | None, error: str) -> None: ...
    def warn(self, message: str) -> None: ...
    def log(self, line: bytes) -> None: ...


@contextmanager
def private_servers(setup: Setup) -> Iterator[list[Callable[[], None]]]:
    """A Redis, and the model if one is asked for. From then on the environment names them.

    Gives checks that raise if a server has ended. The client sees to Redis.
    """
    with ExitStack() as stack:
        checks = []
        setup.use_redis(stack.enter_context(private_redis(setup.state)))
        if setup.local_model is not None:
            model = stack.enter_context(private_model(setup.local_model))
            setup.use_model(model.url, model.name)
            checks.append(model.server.check)
        setup.export()
        yield checks


def private_worker(on_log: Callable[[bytes], None]) -> AbstractContextManager[Child]:
    # -P: a file in the user's folder must not stand in for a module of the same name.
    command = [sys.executable, "-P", "-m", "sumgate", "worker"]
    return running("the worker", lambda _: command, on_line=on_log)


def run_pipeline(messages: Iterator[Message], setup: Setup, watcher: Watcher) -> Exception | None:
    """Returns the error that cut the input short, if any. The messages before it are finished."""
    # Read one first, so that a missing or empty file causes no download.
    if (first := next(messages, None)) is None:
        return None
    with ExitStack() as stack:
        checks = stack.enter_context(private_servers(setup))
        store = stack.enter_context(closing(Store(setup.settings())))
        resumption = None
        if setup.state is not None:
            resumption = stack.enter_context(closing(Resumption(setup.state, store, watcher.warn)))
        checks.append(stack.enter_context(private_worker(watcher.log)).check)
        run = _Run(stack.enter_context(Client(max_backlog=WINDOW)), store, watcher, resumption)
        watcher.started()
        try:
            return run.work_off(chain([first], messages), checks)
        except StoreUnavailable:
            raise SumgateError("the private Redis has stopped answering") from None


@dataclass
class _Run:
    client: Client
    store: Store
    watcher: Watcher
    resumption: Resumption | None
    taken: int = 0
    # A dead letter holds only its bytes, so the input's lines are kept by those bytes' hash.
    lines: defaultdict[int, list[int]] = field(default_factory=lambda: defaultdict(list))

    def work_off(
        self, messages: Iterator[Message], checks: list[Callable[[], None]]
    ) -> Exception | None:
        # In a thread, so that waiting for a slow pipe holds up no result.
        sending, told, last_read, done = in_thread(lambda: self._send(messages)), 0, "0", False
        while not done:
            # In this order, or what was sent last could be missed.
            ended, taken, pending = sending.done(), self.taken, self.store.fleet.pending()
            failure = sending.result() if ended else None
            if ended and not (pending.input or pending.jobs):
                done = not pending.timeouts
                # The input is over, so the chunks that documents still wait for will not come.
                self.store.jobs.end_waits()
            self.watcher.sent(taken - told)
            told, block = taken, _POLL_SECONDS
            while results := self.client.read(last_read, block=block):
                last_read, block = results[-1].id, 0
                self.watcher.results(self.resumption.final(results) if self.resumption else results)
            for check in checks:
                check()
        if self.resumption:
            self.watcher.results(list(self.resumption.kept_back.values()))
        for letter in self.client.dead_letters():
            lines = self.lines[hash(letter.data)]
            self.watcher.dead_letter(lines.pop(0) if lines else None, letter.error)
        self._wait_for_sinks()
        return failure

    def _send(self, messages: Iterator[Message]) -> Exception | None:
        """Returns why the input could not be read to its end. The client waits for room."""
        if self.resumption:
            self.resumption.finish_earlier_input()
        while True:
            try:
                if (message := next(messages, None)) is None:
                    return None
            except Exception as error:
                return error
            self.taken += 1
            if message.error:
                self.watcher.dead_letter(message.line, message.error)
                continue
            if self.resumption:
                self.resumption.refuse_if_edited(message)
            self.lines[hash(message.data)].append(message.line)
            self.client.submit_raw([message.data])

    def _wait_for_sinks(self) -> None:
        deadline = time.monotonic() + _SINK_SECONDS
        while any(lag is not None for lag in self.store.events.lags(time.time()).values()):
            if time.monotonic() > deadline:
                self.watcher.warn(f"a sink had not taken all events after {_SINK_SECONDS} s")
                return
            time.sleep(_POLL_SECONDS)
