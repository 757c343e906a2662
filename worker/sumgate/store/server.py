"""Whether a Redis server can keep sumgate's promises."""

from sumgate.errors import StoreError, StoreUnavailable
from sumgate.models.state import FORMAT, PLAIN_FORMAT
from sumgate.store.database import Database

OLDEST_VERSION = (6, 2)


def check_format(database: Database) -> None:
    """Refuses a newer format, and keeps older workers off what this connection is to write."""
    stored = int(database.call("HGET", database.keys.meta, "format") or PLAIN_FORMAT)
    if stored > FORMAT:
        raise StoreError(
            f"Redis at {database.address} holds state in format {stored}, which is newer than"
            f" this sumgate's format {FORMAT}; upgrade sumgate"
        )
    if stored < database.written_format:
        database.call("HSET", database.keys.meta, "format", database.written_format)


def problems(database: Database) -> list[str]:
    """Each says what to change."""
    try:
        lines = database.call("INFO").decode(errors="replace").splitlines()
    except StoreUnavailable:
        raise
    except StoreError:
        database.call("EXISTS", database.keys.meta)
        return ["INFO is not allowed, so persistence and eviction are unchecked; grant +info"]
    info = dict(line.split(":", 1) for line in lines if ":" in line)
    found = []
    version = info.get("redis_version", "")
    if version and tuple(int(n) for n in version.split(".")[:2]) < OLDEST_VERSION:
        found.append(f"Redis {version} is too old; use 6.2 or newer")
    if info.get("aof_enabled") == "0":
        found.append("persistence is off or partial, so a restart loses work; set appendonly yes")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        found.append(f"eviction ({policy}) can delete work; set maxmemory-policy noeviction")
    return found
