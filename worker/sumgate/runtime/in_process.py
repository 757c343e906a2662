"""`gate` and `agate`: the worker's policy and calls for one chunk, in the caller's process."""

import asyncio
import contextvars
import inspect
import threading
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from concurrent.futures import CancelledError, Future
from contextlib import closing
from dataclasses import replace
from types import EllipsisType
from typing import Any

from pydantic import BaseModel

from sumgate.backends.factory import SharedBackends, with_generator
from sumgate.backends.own_function import FunctionGenerator
from sumgate.errors import SettingsError
from sumgate.judgment import rulebook_of
from sumgate.models.calls import ChatRequest
from sumgate.models.records import Cause, ChunkRecord
from sumgate.models.state import ChunkState, Health
from sumgate.models.work import Entry, Known, Role
from sumgate.policy import admission
from sumgate.policy.chunks import ChunkChange, record_of
from sumgate.policy.outages import NEEDS_A_PERSON
from sumgate.policy.parsing import build_chunk
from sumgate.profiles import Profiles
from sumgate.rules.user_checks import UserCheck
from sumgate.runtime.calling import Outcome, attempt
from sumgate.runtime.model_calls import Work, plan_call
from sumgate.settings.all import Settings
from sumgate.settings.load import load_profile, load_settings
from sumgate.shapes.shape import ShapeName
from sumgate.timed_checks import timed

Generate = Callable[[ChatRequest], object]

# A worker can wait a day for its model. A caller is waiting for an answer.
OUTAGE_SECONDS = 30

_BACKENDS = SharedBackends()
# Set for the thread that does an `agate`'s work.
_AWAITER: contextvars.ContextVar["_Awaiter | None"] = contextvars.ContextVar("awaiter")


def gate(
    source: str,
    *,
    generate: Generate | None = None,
    output: str | dict[str, Any] | list[Any] | BaseModel | EllipsisType | None = ...,
    finish_reason: str | None = None,
    language: str | None = None,
    instructions: str | None = None,
    shape: ShapeName | None = None,
    checks: Iterable[UserCheck | str] = (),
    severity: Mapping[str, str] | None = None,
    profile: str | None = None,
    metadata: Mapping[Any, Any] | None = None,
    outage_seconds: float = OUTAGE_SECONDS,
    **settings: object,
) -> ChunkRecord:
    """Summarise `source`, or mend `output`, until it is accepted, held or failed.

    `generate` takes a `ChatRequest` and returns text or a reply; without it the configured model
    is called. Further keywords are settings, such as `max_attempts=2`, and beat all others.

    Raises `InvalidChunk` and `SettingsError` before any call, and whatever `generate` raises.
    A `CallFailed` is not raised: it is treated as the worker treats it.
    """
    own, profiles = _profiles(
        profile, shape, checks, severity, settings | {"outage_seconds": outage_seconds}
    )
    fields: dict[str, Any] = {"document_id": "gate", "source": source, "language": language}
    fields |= {"instructions": instructions, "finish_reason": finish_reason}
    if isinstance(output, BaseModel):
        fields["output"] = profiles[None].rulebook.shape.written(output)
    elif output is not ...:
        fields["output"] = output
    chunk = build_chunk(fields, own)
    chunk.metadata = dict(metadata or {})
    if not (generate or chunk.answered or own.has_generator):
        raise SettingsError(
            "there is no model to ask: pass generate=, or set SUMGATE_MODEL_URL and SUMGATE_MODEL"
        )

    with closing(_AWAITER.get(None) or _Awaiter()) as awaiter:
        backends = _BACKENDS.of(own)
        if generate:
            function = FunctionGenerator(lambda request: awaiter.call(generate, request))
            backends = with_generator(backends, function, own)
            # To the policy it is a plug-in, whose model has no name.
            own = own.model_copy(update={"generator": "caller:generate", "model": None})
            profiles = Profiles(own, profiles[None].rulebook)
        entry = Entry(f"{time.time_ns() // 10**6}-0", None, None, 1)
        change = admission.admit(chunk, entry, Known(), profiles, time.time())
        state, servers = change.state, defaultdict[Role, Health](Health)
        assert isinstance(state, ChunkState)
        while change.queue:
            awaiter.sleep(change.delay)
            opened = ChunkChange(state, None, own)
            call = plan_call(Work(state, state.metadata, profiles[None], backends))
            if isinstance(call, Cause):
                outcome = Outcome(cause=call)
            else:
                health = servers[call.role]
                outcome = attempt(state, call, health, own)
                if outcome.report and outcome.report.telling and not outcome.report.failure:
                    servers[call.role] = Health(successes=health.successes + 1)
            cause = outcome.cause or _hopeless(outcome, state, own)
            now = time.time()
            change = opened.fail(cause, now) if cause else opened.route(now, outcome.delay)
    state.profile = profile
    return record_of(state)


async def agate(source: str, **options: Any) -> ChunkRecord:
    """`gate` for asyncio, with the same arguments. Cancelling it cancels `generate`.

    An async `generate` runs on the caller's loop. All else runs in a thread, and never blocks it.
    """
    awaiter = _Awaiter(asyncio.get_running_loop())
    record: Future[ChunkRecord] = Future()
    record.set_running_or_notify_cancel()

    def work() -> None:
        _AWAITER.set(awaiter)
        try:
            record.set_result(gate(source, **options))
        except BaseException as error:
            # asyncio's futures refuse a StopIteration, and would wait for ever.
            stop = isinstance(error, StopIteration)
            record.set_exception(RuntimeError("generate raised StopIteration") if stop else error)

    # Not the loop's pool: it is small, and `generate` may need it while this thread waits.
    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=[work], name="sumgate-gate", daemon=True).start()
    with closing(awaiter):
        return await asyncio.wrap_future(record)


def _profiles(
    name: str | None,
    shape: ShapeName | None,
    checks: Iterable[UserCheck | str],
    severity: Mapping[str, str] | None,
    overrides: dict[str, object],
) -> tuple[Settings, Profiles]:
    """One profile's settings as if they were the only ones, and the caller's rules on top."""
    own = load_settings(**overrides) if name is None else load_profile(name, **overrides)
    if own is None:
        own = Profiles(load_settings())[name].settings  # raises, naming those that there are
    has_profiles = bool(name or own.profiles)
    own = own.model_copy(update={"profiles": {}})
    if own.generator == "producer":
        own = own.model_copy(update={"generator": "model"})
    # A severity that is set outside the profiles may be meant for another one's check.
    elsewhere = own.severity if has_profiles else ()
    rulebook = rulebook_of(own, shape, checks, severity, elsewhere)
    rulebook = replace(rulebook, user_checks=timed(rulebook.user_checks, own))
    own = own.model_copy(update={"severity": rulebook.settings.severity})
    return own, Profiles(own, rulebook)


def _hopeless(outcome: Outcome, state: ChunkState, settings: Settings) -> Cause | None:
    """A worker would pause for an operator, or for longer than this caller can wait."""
    report, outage = outcome.report, state.outage
    if not (report and report.failure and outage):
        return None
    left = outage.since + settings.outage_seconds - time.time()
    return Cause.OUTAGE if report.failure in NEEDS_A_PERSON or report.retry_after > left else None


class _Awaiter:
    """Lets blocking code wait: for time to pass, and for what an async `generate` returns."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = loop
        self._runner = asyncio.Runner()  # starts its loop only if it is used
        self._closed = threading.Event()
        self._pending: Future[object] = Future()

    def sleep(self, seconds: float) -> None:
        if self._closed.wait(max(seconds, 0)):
            raise CancelledError

    def call(self, generate: Generate, request: ChatRequest) -> object:
        # In a context without this awaiter, so that `generate` may itself call `gate`.
        token = _AWAITER.set(None)
        try:
            reply = generate(request)
            return self._result(reply) if inspect.isawaitable(reply) else reply
        finally:
            _AWAITER.reset(token)

    def _result(self, reply: Awaitable[object]) -> object:
        async def awaited() -> object:
            return await reply

        if self._loop:
            self._pending = asyncio.run_coroutine_threadsafe(awaited(), self._loop)
            if self._closed.is_set():
                self._pending.cancel()
            return self._pending.result()
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            getattr(reply, "close", lambda: None)()
            raise TypeError("generate is async and a loop is running: use `await sumgate.agate`")
        return self._runner.run(awaited())

    def close(self) -> None:
        self._closed.set()
        self._pending.cancel()
        self._runner.close()
