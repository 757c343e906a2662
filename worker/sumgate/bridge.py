"""The one bridge between blocking code and asyncio.

Work that waits is written once, as `Steps`: blocking code that yields a `Pause` instead of
sleeping. `blocking` carries it out in the caller's thread, and `awaiting` for an event loop.
In the other direction, `result_of` lets blocking code wait for a coroutine.
"""

import asyncio
import contextvars
import os
import threading
import time
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent import futures
from contextlib import closing, suppress
from functools import cache, partial, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Pause(NamedTuple):
    """For so many seconds (None: for ever), or until something is done."""

    seconds: float | None
    until: futures.Future[None] | None = None


Steps = Generator[Pause, None, T]


class _Caller(NamedTuple):
    """The coroutine for which a thread carries out a step."""

    loop: asyncio.AbstractEventLoop
    cancelled: futures.Future[None]


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("caller", default=None)
_starting = threading.Lock()


def blocking(steps: Callable[P, Steps[T]]) -> Callable[P, T]:
    """Makes an ordinary function of steps, which stay at hand in its `__wrapped__`."""

    @wraps(steps)
    def function(*args: P.args, **kwargs: P.kwargs) -> T:
        with closing(steps(*args, **kwargs)) as running:
            while isinstance(step := _advance(running), Pause):
                if step.until:
                    futures.wait([step.until], step.seconds)
                else:
                    time.sleep(step.seconds or 0)
            return step

    return function


def iterating(steps: Callable[P, Iterator[Pause | T]]) -> Callable[P, Iterator[T]]:
    """As `blocking`, for steps that yield items between their pauses."""

    @wraps(steps)
    def items(*args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        for step in steps(*args, **kwargs):
            if isinstance(step, Pause):
                time.sleep(step.seconds or 0)
            else:
                yield step

    return items


async def awaiting(steps: Steps[T], threads: futures.Executor | None = None) -> T:
    """Their result or next item. Each step runs on one of `threads`, or else on a new one."""
    caller = _Caller(asyncio.get_running_loop(), futures.Future())
    context = contextvars.copy_context()
    context.run(_caller.set, caller)
    advance = partial(context.run, _advance, steps)
    while True:
        running: futures.Future[Any] = threads.submit(advance) if threads else in_thread(advance)
        try:
            step: Pause | T = await asyncio.wrap_future(running)
            if not isinstance(step, Pause):
                return step
            if step.until:
                await asyncio.wait([asyncio.wrap_future(step.until)], timeout=step.seconds)
            else:
                await asyncio.sleep(step.seconds or 0)
        except asyncio.CancelledError:
            caller.cancelled.set_result(None)
            # A step that has begun can't be stopped, so tidy up after it.
            running.add_done_callback(lambda _: steps.close())
            raise


def result_of(awaitable: Awaitable[T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Blocks until it has run on `loop`, and cancels it if the caller of `awaiting` is cancelled.

    A user's coroutine names no loop. It runs on that caller's, or else on one kept for users.
    """

    async def awaited() -> T:
        _caller.set(None)  # what it calls in turn is no longer part of the step
        return await awaitable

    caller = _caller.get()
    loop = loop or (caller.loop if caller else background_loop("users"))
    running = asyncio.run_coroutine_threadsafe(awaited(), loop)
    if caller:
        caller.cancelled.add_done_callback(lambda _: running.cancel())
    try:
        return running.result()
    finally:
        running.cancel()  # after Ctrl-C


def background_loop(name: str) -> asyncio.AbstractEventLoop:
    """This process's event loop of that name, which runs in a thread of its own."""
    with _starting:
        return _loop(name, os.getpid())  # a thread does not survive a fork


@cache
def _loop(name: str, _pid: int) -> asyncio.AbstractEventLoop:
    def run() -> None:
        while True:
            # One task's `sys.exit()` reaches whoever waits for it, and must not end the others.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    loop = asyncio.new_event_loop()
    threading.Thread(target=run, name=f"sumgate-{name}", daemon=True).start()
    return loop


def _advance(steps: Steps[T]) -> Pause | T:
    """The next pause, or else the result."""
    try:
        return next(steps)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


def in_thread(function: Callable[[], T]) -> futures.Future[T]:
    """Not on the loop's pool: that is small, and a coroutine that the step awaits may need it."""
    future: futures.Future[T] = futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="sumgate-step", daemon=True).start()
    return future
