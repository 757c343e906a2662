"""The Redis server itself: how it is set up, how it is doing, its clock and its stored format."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from sumgate import clock
from sumgate.decoding import shown
from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.models.state import FORMAT
from sumgate.store.connection import Address
from sumgate.store.database import StorePart, milliseconds

OLDEST_VERSION = (6, 2)
# Shares of maxmemory. From the first there are warnings; from the second, acknowledged results go.
NEARLY_FULL = 0.8
TRIM_EARLY = 0.9


class Condition(NamedTuple):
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


class Risk(NamedTuple):
    """No worker starts on one that is `fatal`."""

    found: str
    fix: str
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.found}; {self.fix}"


class RedisServer(StorePart):
    @property
    def address(self) -> Address:
        return self._database.address

    def condition(self) -> Condition:
        """Raises if Redis does not even answer reads."""
        refusal = None
        try:
            # A write that changes nothing, since there is no such key.
            self._database.call_if_room("SET", self._keys.wake, 1, "XX")
        except StoreUnavailable as error:
            if error.cause is RedisOutage.UNREACHABLE:
                raise
            # A replica that has lost its master says so only to a read.
            self._call("EXISTS", self._keys.meta)
            refusal = error
        except StoreError:
            pass  # A user who may only read learns nothing from it.
        memory = self._info("memory") or {}
        names = ("used_memory", "mem_not_counted_for_evict", "maxmemory", "total_system_memory")
        used, spared, limit, machine = (int(memory.get(name, 0)) for name in names)
        return Condition(refusal, used - spared, limit, machine)

    def problems(self) -> list[Risk]:
        """Ways in which it could lose what it has confirmed.

        Raises `StoreError` for a cluster, and `StoreUnavailable` while Redis cannot be judged.
        """
        # A cluster refuses keys of several slots. And a Redis that is still reading its append-only
        # file refuses any, while its INFO says that it has no such file.
        self._call("EXISTS", self._keys.meta, self._keys.input, self._keys.output)
        if (facts := self._info("default")) is None:
            return [Risk("INFO is denied, so persistence and eviction are unknown", "grant +info")]
        found = list(_risks(facts, self._settings.min_replicas))
        if self._settings.volatile_redis:
            found = [each._replace(fatal=False) for each in found]
        version = facts.get("redis_version", "")
        if version and tuple(int(n) for n in version.split(".")[:2]) < OLDEST_VERSION:
            found.append(Risk(f"version {version} is too old", "use 6.2 or newer", fatal=True))
        return found

    def check_format(self) -> int:
        """Returns the stored one, and refuses a newer one than ours."""
        stored = int(self._call("HGET", self._keys.meta, "format") or 0)
        if stored > FORMAT:
            raise StoreError(
                f"Redis at {self.address.shown} holds state in format {stored}, which is newer than"
                f" this sumgate's format {FORMAT}; upgrade sumgate"
            )
        return stored

    def adopt(self) -> None:
        """For a worker: stops workers of an older format, and makes its retention everyone's."""
        if self.check_format() < FORMAT:
            self._call("HSET", self._keys.meta, "format", FORMAT)
        retention = milliseconds(self._settings.retention_seconds)
        self._call("HSET", self._keys.meta, "retention", retention)

    def follow_clock(self) -> None:
        asked = time.time()
        seconds, microseconds = map(int, self._call("TIME"))
        clock.follow(seconds + microseconds / 1e6, asked, time.time())

    def replicate(self) -> None:
        """Returns once no failover can undo what was written so far."""
        self._database.replicate("it is done, but a failover could still undo it")

    def is_empty(self) -> bool:
        return not self._call("DBSIZE")

    def _info(self, section: str) -> dict[str, str] | None:
        """None if INFO is not allowed. CONFIG is never asked, since managed services deny it."""
        try:
            lines = shown(self._call("INFO", section)).splitlines()
        except StoreUnavailable:
            raise
        except StoreError:
            self._call("EXISTS", self._keys.meta)
            return None
        return dict(line.split(":", 1) for line in lines if ":" in line)


def _risks(facts: dict[str, str], wanted: int) -> Iterator[Risk]:
    replicas = int(facts.get("connected_slaves", wanted))
    if replicas < wanted:
        # Nothing is at risk, since the client confirms nothing meanwhile.
        found = f"it has {replicas} of the {wanted} replicas that SUMGATE_MIN_REPLICAS asks for"
        yield Risk(f"{found}, so nothing can be submitted", "start a replica")
    elif not replicas and facts.get("aof_enabled") == "0" and facts.get("role") != "slave":
        # A master keeps this backlog until an hour after its last replica has left.
        away = facts.get("repl_backlog_active") == "1"
        found = "its replica is away" if away else "it has no replica"
        found += " and it has no append-only file, so a restart loses work"
        yield Risk(found, _setting("appendonly yes"), fatal=not away)
    policy = facts.get("maxmemory_policy", "noeviction")
    if policy != "noeviction" and facts.get("maxmemory") != "0":
        # The volatile ones delete only keys with an expiry, and unfinished work has none.
        fatal = not policy.startswith("volatile")
        loss = "deletes unfinished work" if fatal else "forgets finished documents early"
        fix = _setting("maxmemory-policy noeviction")
        yield Risk(f"when it is full, {policy} {loss}", fix, fatal)


def _setting(line: str) -> str:
    # In this order: a Redis that is restarted with appendonly newly on ignores its snapshot.
    return (
        f"run `redis-cli CONFIG SET {line}` and put `{line}` in redis.conf or your provider's"
        " settings (for throwaway use, set SUMGATE_VOLATILE_REDIS=true)"
    )
