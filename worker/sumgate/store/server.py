"""Whether a Redis server can keep sumgate's promises, and how it is doing now."""

from dataclasses import dataclass

from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.models.state import FORMAT, PLAIN_FORMAT
from sumgate.store.database import Database

OLDEST_VERSION = (6, 2)
# Shares of maxmemory. From the first there are warnings; from the second, acknowledged results go.
NEARLY_FULL = 0.8
TRIM_EARLY = 0.9


@dataclass(frozen=True)
class Condition:
    """`refusal` is what new work would meet. Bytes are 0 where unknown or unlimited."""

    refusal: StoreUnavailable | None
    used: int
    limit: int
    machine: int

    @property
    def cause(self) -> RedisOutage | None:
        return self.refusal.cause if self.refusal else None

    @property
    def stops_workers(self) -> bool:
        return self.cause not in (None, RedisOutage.FULL)

    @property
    def share(self) -> float:
        if self.cause is RedisOutage.FULL:
            return 1
        return self.used / self.limit if self.limit else 0


def condition(database: Database) -> Condition:
    """Raises if Redis does not even answer reads."""
    refusal = None
    try:
        # A write that changes nothing, since there is no such key.
        database.call_if_room("SET", database.keys.wake, 1, "XX")
    except StoreUnavailable as error:
        if error.cause is RedisOutage.UNREACHABLE:
            raise
        # A replica that has lost its master says so only to a read.
        database.call("EXISTS", database.keys.meta)
        refusal = error
    except StoreError:
        pass  # A user who may only read learns nothing from it.
    memory = _info(database, "memory") or {}
    used, spared, limit, machine = (
        int(memory.get(name, 0))
        for name in ("used_memory", "mem_not_counted_for_evict", "maxmemory", "total_system_memory")
    )
    return Condition(refusal, used - spared, limit, machine)


def check_format(database: Database) -> None:
    """Refuses a newer format, and keeps older workers off what this connection is to write."""
    stored = int(database.call("HGET", database.keys.meta, "format") or PLAIN_FORMAT)
    if stored > FORMAT:
        raise StoreError(
            f"Redis at {database.address.shown} holds state in format {stored}, which is newer than"
            f" this sumgate's format {FORMAT}; upgrade sumgate"
        )
    if stored < database.written_format:
        database.call("HSET", database.keys.meta, "format", database.written_format)


def _info(database: Database, section: str = "default") -> dict[str, str] | None:
    """None if INFO is not allowed."""
    try:
        lines = database.call("INFO", section).decode(errors="replace").splitlines()
    except StoreUnavailable:
        raise
    except StoreError:
        database.call("EXISTS", database.keys.meta)
        return None
    return dict(line.split(":", 1) for line in lines if ":" in line)


def problems(database: Database, min_replicas: int) -> list[str]:
    """Each says what to change."""
    if (info := _info(database)) is None:
        return ["INFO is not allowed, so persistence and memory are unchecked; grant +info"]
    found = []
    version = info.get("redis_version", "")
    if version and tuple(int(n) for n in version.split(".")[:2]) < OLDEST_VERSION:
        found.append(f"Redis {version} is too old; use 6.2 or newer")
    if info.get("aof_enabled") == "0":
        found.append("persistence is off or partial, so a restart loses work; set appendonly yes")
    if (policy := info.get("maxmemory_policy", "noeviction")) != "noeviction":
        found.append(f"eviction ({policy}) can delete work; set maxmemory-policy noeviction")
    if (replicas := int(info.get("connected_slaves", min_replicas))) < min_replicas:
        found.append(
            f"Redis has {replicas} of the {min_replicas} replicas that SUMGATE_MIN_REPLICAS asks"
            " for, so nothing can be submitted; start a replica"
        )
    return found
