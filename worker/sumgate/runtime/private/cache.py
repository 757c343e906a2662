"""The user's cache of fetched programs and imported models."""

import fcntl
import hashlib
import os
import re
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from sumgate.errors import SumgateError, needs_extra


def announce(message: str) -> None:
    print(f"sumgate: {message}", file=sys.stderr, flush=True)


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(base).absolute() / "sumgate"


def entry_name(label: str, identity: str) -> str:
    """A name that a person recognises, that is safe in a path, and that only `identity` gets."""
    readable = "-".join(re.findall(r"[a-z0-9]+", label.lower()[:60])) or "entry"
    return f"{readable}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:8]}"


def once(marker: Path, make: Callable[[], None], *, intact: Callable[[], bool]) -> None:
    """Calls `make` unless an earlier call finished and its result is still `intact`.

    The marker is written last, so an interrupted call counts for nothing. The lock is the
    kernel's, so it ends with its holder.
    """
    if marker.exists() and intact():
        return
    try:
        marker.parent.mkdir(parents=True, exist_ok=True)
        with marker.with_suffix(".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                announce(f"waiting for another process that is preparing {marker.stem}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            if not (marker.exists() and intact()):
                marker.unlink(missing_ok=True)
                make()
                marker.touch()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SumgateError(
            f"cannot write to the cache, which XDG_CACHE_HOME can move: {error}"
        ) from None


def require_extra(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise SumgateError(needs_extra(purpose, "local"))
