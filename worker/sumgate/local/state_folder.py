"""The folder in which a private Redis keeps a run's work, so that the run can be resumed."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from filelock import lock_descriptor

from sumgate.errors import SumgateError

_LOCK = "sumgate.lock"
# The Redis of a run that was just killed needs a moment to end.
_LOCK_SECONDS = 7


class StateFolder(NamedTuple):
    path: Path
    # The folder is taken for as long as any process has this file open.
    lock: IO[bytes]


@contextmanager
def state_folder(name: str) -> Iterator[StateFolder]:
    path = Path(name).absolute()
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            if not (path / _LOCK).exists() and any(path.iterdir()):
                raise SumgateError(f"--state: {name} holds other files; name a new or empty folder")
            # It will hold sources and answers, which Redis writes readable by all.
            path.chmod(0o700)
            lock = stack.enter_context((path / _LOCK).open("ab"))
            _take(lock, name)
        except OSError as error:
            raise SumgateError(
                f"--state: cannot use {name} as a folder: {error.strerror}"
            ) from None
        yield StateFolder(path, lock)


def _take(lock: IO[bytes], name: str) -> None:
    """The lock is on our own descriptor, so that the private Redis can inherit it."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while not lock_descriptor(lock.fileno(), blocking=False):
        if time.monotonic() > deadline:
            raise SumgateError(f"--state: another run is using {name}")
        time.sleep(0.1)
