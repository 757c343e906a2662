"""`Client` for asyncio. Each method is the client's own, run on a few threads.

A pause takes no thread and no connection, so any number of tasks may wait at once.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from sumgate.bridge import awaiting
from sumgate.client import Client

P = ParamSpec("P")
T = TypeVar("T")

# Each has a connection while it works, for about a millisecond.
THREADS = 4
# A reader holds a thread while Redis has nothing for it, and so does `forget` while it searches.
_READERS = 256


def _constructor(
    make: Callable[Concatenate[Client, P], None],
) -> Callable[Concatenate["AsyncClient", P], None]:
    @wraps(make)
    def start(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> None:
        self._client = Client(*args, **kwargs)  # type: ignore[arg-type]
        self._threads = ThreadPoolExecutor(THREADS, "sumgate-client")
        self._readers = ThreadPoolExecutor(_READERS, "sumgate-reader")

    return start


def _awaitable(
    method: Callable[Concatenate[Client, P], T], *, slow: bool = False
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    inner = inspect.unwrap(method)

    @wraps(method)
    async def awaited(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        threads = self._readers if slow else self._threads
        call = partial(inner, self._client, *args, **kwargs)
        if inspect.isgeneratorfunction(inner):
            return await awaiting(call(), threads)  # type: ignore[no-any-return]
        return await asyncio.wrap_future(threads.submit(call))

    return awaited


def _iterable(
    method: Callable[Concatenate[Client, P], Iterator[T]],
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    @wraps(method)
    async def each(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        steps = inspect.unwrap(method)(self._client, *args, **kwargs)
        while (item := await awaiting(steps, self._readers)) is not None:
            yield item

    return each


class AsyncClient:
    """It has the arguments and the methods of `Client`. Use `await`, and `async for` to iterate."""

    _client: Client
    _threads: ThreadPoolExecutor
    _readers: ThreadPoolExecutor

    __init__ = _constructor(Client.__init__)
    submit = _awaitable(Client.submit)
    submit_many = _awaitable(Client.submit_many)
    submit_document = _awaitable(Client.submit_document)
    submit_file = _awaitable(Client.submit_file, slow=True)
    submit_raw = _awaitable(Client.submit_raw)
    get = _awaitable(Client.get)
    has = _awaitable(Client.has)
    wait = _awaitable(Client.wait)
    forget = _awaitable(Client.forget, slow=True)
    read = _awaitable(Client.read, slow=True)
    answer = _awaitable(Client.answer)
    ack = _awaitable(Client.ack)
    accept = _awaitable(Client.accept)
    edit = _awaitable(Client.edit, slow=True)
    regenerate = _awaitable(Client.regenerate)
    reject = _awaitable(Client.reject)
    close = _awaitable(Client.close)
    consume = _iterable(Client.consume)
    requests = _iterable(Client.requests)
    held = _iterable(Client.held)
    dead_letters = _iterable(Client.dead_letters)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
