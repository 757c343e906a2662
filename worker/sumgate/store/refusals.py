"""From redis-py's errors to ours, which name the cause and say whether waiting can help."""

import re

import redis
from redis.exceptions import AskError, ClusterError
from redis.sentinel import MasterNotFoundError

from sumgate.errors import RedisOutage, StoreError, StoreFull, StoreUnavailable
from sumgate.store.address import Address
from sumgate.store.sentinels import NoSentinel, SentinelRefusal

_READ_ONLY = (
    RedisOutage.READ_ONLY,
    "is a read-only replica (READONLY); work waits for the failover to end. If none is under way,"
    " name the master in {variable}",
)
_CODES = {
    "READONLY": _READ_ONLY,
    "LOADING": (RedisOutage.LOADING, "is loading its data (LOADING); work waits for that"),
    "MASTERDOWN": (
        RedisOutage.MASTER_DOWN,
        "is a replica that has lost its master (MASTERDOWN); work waits for a master",
    ),
    "BUSY": (
        RedisOutage.BUSY,
        "is busy with a script (BUSY); work waits for it to end, or for SCRIPT KILL",
    ),
    "MISCONF": (
        RedisOutage.DISK,
        "cannot write to its disk (MISCONF); work waits until that is mended",
    ),
    "NOREPLICAS": (
        RedisOutage.NO_REPLICAS,
        "has fewer replicas than its min-replicas-to-write (NOREPLICAS); work waits for them",
    ),
}
# Redis 6.2 puts a script's code in the middle of the message, as every version does for EXEC.
_CODE = re.compile(rf"(?:^|: -?)(OOM|{'|'.join(_CODES)}) ")
# What blocked clients, WAIT and redis-py's Sentinel say of a master that has become a replica.
_DEMOTED = ("instance state changed", "used with replica instances", "master is now a slave")
# What only a cluster says: to a command, to a script, and to the choice of a database.
_CLUSTER = re.compile(r"cluster (mode|node)|hash to the same slot")


def explain(error: redis.RedisError, address: Address) -> StoreError:
    where = f"Redis at {address.shown}"
    # A pipeline's error quotes the command, and with it users' text.
    message = str(error).rpartition("caused error: ")[2]
    found = _CODE.search(f"{error.status_code} ") or _CODE.search(message)
    code = found[1] if found else "READONLY" if any(s in message for s in _DEMOTED) else None
    if code == "OOM":
        return StoreFull(
            f"{where} is out of memory (OOM), so it refuses new work; what it has is still judged"
            " and can be read. Read the results, raise maxmemory, or wait for the retention"
        )
    if code:
        cause, words = _CODES[code]
        return StoreUnavailable(f"{where} {words.format(variable=address.variable)}", cause)
    if isinstance(error, ClusterError | AskError) or _CLUSTER.search(message):
        return StoreError(
            f"{where} is in cluster mode, which sumgate cannot use; name a server that has"
            f" `cluster-enabled no`, or Sentinel, in {address.variable}"
        )
    if "DB index is out of range" in message:
        return StoreError(
            f"{where} lacks the database in {address.variable}; name another, and a server that is"
            " not in cluster mode"
        )
    if isinstance(error, redis.AuthenticationError | redis.exceptions.AuthorizationError):
        return StoreError(f"{where} refused the user or password in {address.variable}")
    if isinstance(error, SentinelRefusal):
        return StoreError(f"{where}: {message}")
    if isinstance(error, MasterNotFoundError) and not isinstance(error, NoSentinel):
        return StoreUnavailable(f"{where}: {message}", RedisOutage.MASTER_DOWN)
    if isinstance(error, redis.ConnectionError | redis.TimeoutError):
        # While the sentinels answer, a master that does not is about to be replaced.
        replaceable = address.fails_over and not isinstance(error, NoSentinel)
        return StoreUnavailable(
            f"cannot reach {where} ({address.variable}): {message}",
            RedisOutage.MASTER_DOWN if replaceable else RedisOutage.UNREACHABLE,
        )
    kind = StoreUnavailable if message.startswith("UNBLOCKED") else StoreError
    return kind(f"{where}: {message}")
