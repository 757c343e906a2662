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
from sumgate.files.reading import Message
from sumgate.local.feed import Feed, LineIndex
from sumgate.local.kept_input import KeptInput
from sumgate.local.ollama import private_model
from sumgate.local.processes import Child, ChildEnded, running
from sumgate.local.redis_server import private_redis
from sumgate.local.setup import Setup
from sumgate.local.state_folder import StateFolder, state_folder
from sumgate.models.records import Cause, ChunkStatus
from sumgate.models.work import JOB_QUEUES
from sumgate.operations.parked import Selection, retry
from sumgate.store import lookup
from sumgate.store.overview import resume_queue
from sumgate.store.store import Pending, Store
from sumgate.store.streams import START, Streams

# Messages in work at once: enough to keep every process busy, and all that Redis holds unjudged.
WINDOW = 2000
_POLL_SECONDS = 0.05
_SINK_SECONDS = 15
# Causes that lie in the servers or the settings, which the user may have mended since.
_TRIED_AGAIN = frozenset({Cause.OUTAGE, Cause.NO_MODEL, Cause.NO_TRANSLATOR, Cause.UNKNOWN_PROFILE})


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
        state = None if setup.state is None else stack.enter_context(state_folder(setup.state))
        if setup.local_model is not None:
            model = stack.enter_context(private_model(setup.local_model))
            setup.use_model(model.url, model.name)
            checks.append(model.server.check)
        url = stack.enter_context(private_redis(state))
        setup.use_redis(url)
        setup.export()
        settings = setup.settings()
        store = stack.enter_context(closing(Store(settings)))
        resumption = _Resumption.of(store, watcher) if state else None
        checks.append(stack.enter_context(_private_worker(watcher.log)).check)
        run = _Run(
            Feed(chain([first], messages)),
            LineIndex(stack.enter_context(tempfile.TemporaryFile())),
            stack.enter_context(Client(url, max_backlog=sys.maxsize)),
            store,
            watcher,
            resumption,
            stack.enter_context(_kept_input(state, store)) if state else None,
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


@contextmanager
def _kept_input(state: StateFolder, store: Store) -> Iterator[KeptInput]:
    with (state.path / "input.digests").open("a+b", buffering=0) as file:
        yield KeptInput(file, lambda job: any(lookup.fetch(store.database, [job])))


class _Run:
    def __init__(
        self,
        feed: Feed,
        lines: LineIndex,
        client: Client,
        store: Store,
        watcher: Watcher,
        resumption: "_Resumption | None",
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
        pending = self._store.pending()
        if self._resumption and not self._resumption.is_ready(pending):
            self._read(block=_POLL_SECONDS)
            return True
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


class _Resumption:
    """A run on an earlier one's state. All input is sent again, and Redis knows the duplicates.

    All results are given again too, but of each chunk and document only the one that stands.
    """

    def __init__(self, store: Store) -> None:
        self._streams = Streams(store.database)
        self._earlier_until = _order(self._streams.output.last_id() or START)
        self._unsettled: dict[tuple[str | None, str], Result] = {}
        self._ready = False

    @classmethod
    def of(cls, store: Store, watcher: Watcher) -> "_Resumption | None":
        """None for a state that holds nothing yet. Call it before a worker starts."""
        if not store.database.call("DBSIZE"):
            return None
        store.check_format()
        resumption = cls(store)
        for queue in JOB_QUEUES:
            resume_queue(store, queue)
        failed = Selection(frozenset({ChunkStatus.FAILED}), causes=_TRIED_AGAIN)
        again = sum(1 for _ in retry(store, failed, dry_run=False)[1])
        watcher.warn("resuming" + (f"; failed chunks to try again: {again:,}" if again else ""))
        return resumption

    def is_ready(self, pending: Pending) -> bool:
        """For the input: once the earlier one's is judged, and its dead letters are cleared."""
        if not (self._ready or pending.input):
            dead = self._streams.dead
            dead.erase(name for name, _ in dead.walk(ids_only=True))
            self._ready = True
        return self._ready

    def final(self, results: list[Result]) -> list[Result]:
        return [result for result in results if self._is_final(result)]

    def kept_back(self) -> list[Result]:
        return list(self._unsettled.values())

    def _is_final(self, result: Result) -> bool:
        record = result.record
        if record.type == "chunk":
            return record.cause not in _TRIED_AGAIN or _order(result.id) > self._earlier_until
        # A chunk that is tried again, or that comes only now, would revise it.
        self._unsettled[record.run_id, record.document_id] = result
        if not record.missing:
            del self._unsettled[record.run_id, record.document_id]
        return not record.missing


def _order(entry_id: str) -> list[int]:
    return [int(part) for part in entry_id.split("-")]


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
    read_end, write_end = os.pipe()
    with (
        os.fdopen(write_end, "wb") as logs,
        running(
            "the worker",
            # -P: a file in the user's folder must not stand in for a module of the same name.
            lambda _: [sys.executable, "-P", "-m", "sumgate", "worker"],
            stdout=logs,
        ) as child,
    ):
        logs.close()
        worker = _Worker(child, os.fdopen(read_end, "rb"), on_log)
        yield worker
    worker.reader.join(5)
    worker.check_log()
