"""A private Redis: on loopback, behind a password, with nothing on disk unless asked."""

import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sumgate.local.cache import find_or_fetch
from sumgate.local.processes import Child, ChildEnded, running
from sumgate.local.state_folder import StateFolder

_PORT_TRIES = 3


def redis_binary() -> Path:
    return find_or_fetch("redis-server", "redis-server")


@contextmanager
def private_redis(state: StateFolder | None = None) -> Iterator[str]:
    """Gives the URL of a new Redis, which ends with the block. It is empty but for `state`."""
    binary, password = redis_binary(), secrets.token_hex(16)
    for tries_left in reversed(range(_PORT_TRIES)):
        port = free_port()
        with _server(binary, port, password, state) as server:
            try:
                server.wait_for(lambda: "ready to accept" in server.output().lower() or None)
            except ChildEnded:
                if tries_left:  # another process may have taken the port in between
                    continue
                raise
            yield f"redis://:{password}@127.0.0.1:{port}/0"
            return


@contextmanager
def _server(binary: Path, port: int, password: str, state: StateFolder | None) -> Iterator[Child]:
    def command(scratch: Path) -> list[str | Path]:
        # In a file, because every user of the machine can read a command line.
        config = scratch / "redis.conf"
        config.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
        if state:
            return [binary, config, "--dir", state.path, "--appendonly", "yes"]
        return [binary, config, "--dir", scratch]

    with running("the private Redis", command, holding=[state.lock] if state else []) as server:
        yield server


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
