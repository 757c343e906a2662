"""Programs: the one on PATH, else conda-forge's build, fetched into the cache without root."""

import asyncio
import shutil
from pathlib import Path

from sumgate.errors import SumgateError
from sumgate.runtime.private.cache import announce, cache_folder, entry_name, once, require_extra


def find_or_fetch(program: str, spec: str) -> Path:
    """The path of `program`. `spec` names its conda-forge package, as for `fetch`."""
    if found := shutil.which(program):
        return Path(found).absolute()
    path = fetch(spec) / "bin" / program
    if not path.exists():
        raise SumgateError(f"conda-forge's {spec} has no program named {program}")
    return path


def fetch(spec: str) -> Path:
    """The prefix that holds a package, such as `redis-server=6.2` or `ollama[build=cpu*]`."""
    name = entry_name(spec, spec)
    prefix = cache_folder() / "programs" / name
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
        raise SumgateError(
            f"cannot fetch {spec} from conda-forge; one on PATH would do: {cause}"
        ) from None


async def _solve_and_link(spec: str, prefix: Path) -> None:
    """rattler trusts the system's certificates, or SSL_CERT_FILE, and checks packages' hashes."""
    from rattler import Client, Gateway, VirtualPackage, install, solve
    from rattler.networking.middleware import RetryMiddleware

    downloads = cache_folder() / "downloads"
    client = Client([RetryMiddleware(3)])
    records = await solve(
        ["conda-forge"],
        [spec],
        gateway=Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", client=client)
