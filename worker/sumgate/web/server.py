"""Listening, and running the application until a signal comes."""

import resource
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress

import uvicorn
from fastapi import FastAPI

from sumgate.errors import SumgateError

_BACKLOG = 2048
# A request may be waiting for an hour. Its caller can ask again.
_SHUTDOWN_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    # Each waiting request holds a socket, and 1,024 is a common limit.
    with suppress(ValueError, OSError):
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536),) * 2)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        raise SumgateError(f"cannot listen on {host} port {port}: {error}") from None
    # Connections inherit it. Without it each answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket, checks: Sequence[Callable[[], None]]) -> None:
    """It ends with the error of the first of the `checks` that raises."""

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            for check in checks:
                check()
            return await super().on_tick(counter)

    config = uvicorn.Config(
        app,
        log_config=None,
        # Addresses hold users' ids.
        access_log=False,
        server_header=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    Server(config).run([listener])
