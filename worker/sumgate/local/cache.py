"""The user's cache of programs and models, and fetching programs from conda-forge into it."""

import asyncio
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import filelock
import platformdirs

from sumgate.errors import SumgateError, needs_extra


def announce(message: str) -> None:
    print(f"sumgate: {message}", file=sys.stderr, flush=True)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("sumgate").absolute()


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
        with filelock.FileLock(marker.with_suffix(".lock")):
            if not (marker.exists() and intact()):
                marker.unlink(missing_ok=True)
                make()
                marker.touch()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SumgateError(f"cannot write to the cache (see XDG_CACHE_HOME): {error}") from None


def require_extra(module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise SumgateError(needs_extra(purpose, "local"))


def find_or_fetch(program: str, spec: str) -> Path:
    """The `program` on PATH, or else the one in the conda-forge package `spec`."""
    return Path(shutil.which(program) or fetch(spec) / "bin" / program).absolute()


def fetch(spec: str) -> Path:
    """The prefix that holds a package, such as `redis-server=6.2` or `ollama[build=cpu*]`."""
    prefix = cache_folder() / "programs" / entry_name(spec, spec)
    once(prefix.with_suffix(".done"), lambda: _install(spec, prefix), intact=prefix.is_dir)
    return prefix


def _install(spec: str, prefix: Path) -> None:
    require_extra("rattler", f"fetching {spec}, instead of one on PATH,")
    announce(f"fetching {spec} from conda-forge into {prefix}")
    # Packages have their prefix written into them, so they can't be built aside and moved.
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        asyncio.run(_solve_and_link(spec, prefix))
    except Exception as error:  # rattler's exceptions have no common base
        cause = " ".join(str(error).replace("\nCaused by:", ":").split())
        raise SumgateError(f"cannot fetch {spec}; one on PATH would do: {cause}") from None


async def _solve_and_link(spec: str, prefix: Path) -> None:
    """rattler trusts the system's certificates, or SSL_CERT_FILE, and checks packages' hashes."""
    from rattler import Client, Gateway, VirtualPackage, install, solve
    from rattler.networking.middleware import RetryMiddleware

    downloads = cache_folder() / "downloads"
    client = Client([RetryMiddleware(3)])
    gateway, machine = (
        Gateway(cache_dir=downloads / "index", client=client),
        VirtualPackage.detect(),
    )
    records = await solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=machine)
    await install(records, prefix, cache_dir=downloads / "packages", client=client)
