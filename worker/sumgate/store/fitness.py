"""Whether a Redis is set up so that it keeps what it has confirmed.

It asks INFO alone, since managed services deny CONFIG.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sumgate.settings.worker import WorkerSettings
from sumgate.store.database import Database
from sumgate.store.server import info

OLDEST_VERSION = (6, 2)


class Problem(NamedTuple):
    """No worker starts on one that is `fatal`."""

    found: str
    fix: str
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.found}; {self.fix}"


def problems(database: Database, settings: WorkerSettings) -> list[Problem]:
    """Raises `StoreError` for a cluster, and `StoreUnavailable` while Redis cannot be judged."""
    # A cluster refuses keys of several slots. And a Redis that is still reading its append-only
    # file refuses any, while its INFO says that it has no such file.
    keys = database.keys
    database.call("EXISTS", keys.meta, keys.input, keys.output)
    if (facts := info(database)) is None:
        return [Problem("INFO is denied, so persistence and eviction are unchecked", "grant +info")]
    found = [*_persistence(facts, settings.min_replicas), *_eviction(facts)]
    found = [_waived(each, settings) if each.fatal else each for each in found]
    version = facts.get("redis_version", "")
    if version and tuple(int(n) for n in version.split(".")[:2]) < OLDEST_VERSION:
        found.append(Problem(f"version {version} is too old", "use 6.2 or newer", fatal=True))
    return found


def _persistence(facts: dict[str, str], wanted: int) -> Iterator[Problem]:
    replicas = int(facts.get("connected_slaves", wanted))
    if replicas < wanted:
        # Nothing is at risk, since the client confirms nothing meanwhile.
        yield Problem(
            f"it has {replicas} of the {wanted} replicas that SUMGATE_MIN_REPLICAS asks for,"
            " so nothing can be submitted",
            "start a replica",
        )
    elif replicas or facts.get("aof_enabled") != "0" or facts.get("role") == "slave":
        return
    # A master keeps this backlog until an hour after its last replica has left.
    elif facts.get("repl_backlog_active") == "1":
        yield Problem(
            "its replica is away and it has no append-only file, so a restart now loses work",
            f"bring the replica back, or {_setting('appendonly yes')}",
        )
    else:
        found = "it has neither an append-only file nor a replica, so a restart loses work"
        yield Problem(found, _setting("appendonly yes"), fatal=True)


def _eviction(facts: dict[str, str]) -> Iterator[Problem]:
    policy = facts.get("maxmemory_policy", "noeviction")
    if policy == "noeviction" or facts.get("maxmemory") == "0":
        return
    fix = _setting("maxmemory-policy noeviction")
    # These delete only keys with an expiry, and unfinished work has none.
    if policy.startswith("volatile"):
        yield Problem(f"when it is full, {policy} forgets finished documents early", fix)
    else:
        yield Problem(f"when it is full, {policy} deletes unfinished work", fix, fatal=True)


def _waived(loss: Problem, settings: WorkerSettings) -> Problem:
    if settings.volatile_redis:
        return loss._replace(fatal=False)
    return loss._replace(fix=f"{loss.fix} (for throwaway use, set SUMGATE_VOLATILE_REDIS=true)")


def _setting(line: str) -> str:
    # In this order: a Redis that is restarted with appendonly newly on ignores its snapshot.
    return (
        f"run `redis-cli CONFIG SET {line}` and put `{line}` in redis.conf,"
        " or choose that in your provider's settings"
    )
