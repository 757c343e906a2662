"""How a Redis server is doing now, and which format it holds."""

from dataclasses import dataclass

from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.models.state import FORMAT, PLAIN_FORMAT
from sumgate.store.database import Database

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
    memory = info(database, "memory") or {}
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


def info(database: Database, section: str = "default") -> dict[str, str] | None:
    """None if INFO is not allowed."""
    try:
        lines = database.call("INFO", section).decode(errors="replace").splitlines()
    except StoreUnavailable:
        raise
    except StoreError:
        database.call("EXISTS", database.keys.meta)
        return None
    return dict(line.split(":", 1) for line in lines if ":" in line)
