"""A private Redis: on loopback, behind a password, with nothing on disk unless asked."""

import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from filelock import lock_descriptor

from sumgate.errors import SumgateError
from sumgate.local.cache import find_or_fetch
from sumgate.local.processes import ChildEnded, running

_PORT_TRIES = 3
# The Redis of a run that was just killed needs a moment to end.
_LOCK_SECONDS = 7


def redis_binary() -> Path:
    return find_or_fetch("redis-server", "redis-server")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def private_redis(state: str | None = None) -> Iterator[str]:
    """Gives the URL of a new Redis, which ends with the block. It keeps its data in `state`."""
    binary, password = redis_binary(), secrets.token_hex(16)

    def command(port: int, scratch: Path) -> list[str | Path]:
        # In a file, because every user of the machine can read a command line.
        config = scratch / "redis.conf"
        config.write_text(f'bind 127.0.0.1\nport {port}\nrequirepass {password}\nsave ""\n')
        if state is None:
            return [binary, config, "--dir", scratch]
        return [binary, config, "--dir", Path(state).absolute(), "--appendonly", "yes"]

    with ExitStack() as stack:
        locks = [] if state is None else [_take_folder(state, stack)]
        for tries_left in reversed(range(_PORT_TRIES)):
            port = free_port()
            with running("the private Redis", partial(command, port), holding=locks) as server:
                try:
                    server.wait_for(lambda: "ready to accept" in server.output().lower() or None)
                except ChildEnded:
                    if tries_left:  # another process may have taken the port in between
                        continue
                    raise
                yield f"redis://:{password}@127.0.0.1:{port}/0"
                return


def _take_folder(name: str, stack: ExitStack) -> IO[bytes]:
    """It stays taken while any process has the returned file open, as its Redis does."""
    folder, lock_file = Path(name), Path(name, "sumgate.lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not lock_file.exists() and any(folder.iterdir()):
            raise SumgateError(f"--state: {name} holds other files; name a new or empty folder")
        # It will hold sources and answers, which Redis writes readable by all.
        folder.chmod(0o700)
        lock = stack.enter_context(lock_file.open("ab"))
        deadline = time.monotonic() + _LOCK_SECONDS
        while not lock_descriptor(lock.fileno(), blocking=False):
            if time.monotonic() > deadline:
                raise SumgateError(f"--state: another run is using {name}")
            time.sleep(0.1)
    except OSError as error:
        raise SumgateError(f"--state: cannot use {name} as a folder: {error.strerror}") from None
    return lock
