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
from sumgate.client import Asked, Client, D, Result
from sumgate.operations.inspection import DeadLetter
from sumgate.operations.reviewing import HeldChunk

P = ParamSpec("P")
T = TypeVar("T")

# Each has a connection while it works, for about a millisecond.
THREADS = 4
# A reader holds a thread while Redis has nothing for it, and so does `forget` while it searches.
_READERS = 256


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


class AsyncClient:
    """It has the arguments and the methods of `Client`. Use `await`, and `async for` to iterate."""

    def __init__(
        self,
        redis_url: str | None = None,
        *,
        namespace: str | None = None,
        max_backlog: int | None = None,
        wait: float | None = None,
        redis_master: str | None = None,
        min_replicas: int | None = None,
    ) -> None:
        self._client = Client(
            redis_url,
            namespace=namespace,
            max_backlog=max_backlog,
            wait=wait,
            redis_master=redis_master,
            min_replicas=min_replicas,
        )
        self._threads = ThreadPoolExecutor(THREADS, "sumgate-client")
        self._readers = ThreadPoolExecutor(_READERS, "sumgate-reader")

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

    def consume(self, group: str, *, idle: float | None = None) -> AsyncIterator[Result]:
        return self._follow(Result, group, idle)

    def requests(
        self, group: str = "producers", *, idle: float | None = None
    ) -> AsyncIterator[Asked]:
        return self._follow(Asked, group, idle)

    def held(
        self, document_id: str | int | None = None, run_id: str | int | None = None
    ) -> AsyncIterator[HeldChunk]:
        return self._each(self._client.held(document_id, run_id))

    def dead_letters(self) -> AsyncIterator[DeadLetter]:
        return self._each(self._client.dead_letters())

    async def close(self) -> None:
        await asyncio.to_thread(self._client.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _follow(self, kind: type[D], group: str, idle: float | None) -> AsyncIterator[D]:
        while page := await awaiting(self._client._next_page(kind, group, idle), self._readers):
            for delivery in page:
                yield delivery

    async def _each(self, items: Iterator[T]) -> AsyncIterator[T]:
        turn = partial(next, items, None)
        while (item := await asyncio.wrap_future(self._readers.submit(turn))) is not None:
            yield item
