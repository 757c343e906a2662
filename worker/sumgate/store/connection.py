"""From a URL, in redis-py's spelling or Celery's, to connections; and why one has failed."""

import re
from typing import Any
from urllib.parse import urlsplit

import redis
from pydantic import SecretStr
from redis.connection import parse_url, to_bool
from redis.exceptions import AskError, ClusterError
from redis.sentinel import (
    MasterNotFoundError,
    Sentinel,
    SentinelConnectionPool,
    SentinelManagedConnection,
    SentinelManagedSSLConnection,
)

from sumgate.errors import RedisOutage, SettingsError, StoreError, StoreFull, StoreUnavailable
from sumgate.settings.worker import WorkerSettings, each_url

# A sentinel that is silent for this long is passed over.
SENTINEL_SECONDS = 2
SENTINEL_PORT = 26379
# A URL that is shared with an application may ask for other replies, less patience, or retries.
_FIXED: dict[str, Any] = {
    "decode_responses": False,
    "encoding": "utf-8",
    "protocol": 2,
    "socket_timeout": 10,  # a blocking read must stay well under this
    "max_connections": 10_000,
    # A command whose reply was lost may have run, and a script must not run twice.
    "retry": None,
    "retry_on_timeout": False,
    "retry_on_error": (),
}


class Address:
    """One server, or the master that some sentinels name. Raises `SettingsError`."""

    def __init__(self, settings: WorkerSettings, *, broker: bool = False) -> None:
        own = settings.broker_url if broker else None
        self.variable = "SUMGATE_BROKER_URL" if own else "SUMGATE_REDIS_URL"
        urls = each_url((own or settings.redis_url).get_secret_value())
        parts = [urlsplit(url) for url in urls]
        self.shown = ", ".join(each.netloc.rpartition("@")[2] or each.path for each in parts)
        self.fails_over = parts[0].scheme == "sentinel"
        self._sentinels: Sentinels | None = None
        try:
            self._options = {"socket_connect_timeout": 5} | _options(urls) | _FIXED
            self.connection_class: Any = self._options.pop("connection_class", redis.Connection)
            if self.fails_over:
                hosts = [(each.hostname or "", each.port or SENTINEL_PORT) for each in parts]
                self._use_sentinels(hosts, settings)
            elif self.connection_class is not redis.SSLConnection and self._tls_options():
                raise ValueError("options for TLS need rediss://")
            self.pool().make_connection()
        except (ValueError, TypeError, redis.RedisError) as error:
            raise SettingsError(f"{self.variable}: {error}") from None

    def pool(self, **options: Any) -> redis.ConnectionPool:
        options = self._options | {"connection_class": self.connection_class} | options
        if self._sentinels:
            return SentinelConnectionPool(self._sentinels.master, self._sentinels, **options)  # type: ignore[no-untyped-call]
        return redis.ConnectionPool(**options)

    def close(self) -> None:
        if self._sentinels:
            self._sentinels.close()

    def _tls_options(self) -> dict[str, Any]:
        return {name: value for name, value in self._options.items() if name.startswith("ssl")}

    def _use_sentinels(self, hosts: list[tuple[str, int]], settings: WorkerSettings) -> None:
        if not settings.redis_master:
            raise ValueError("sentinel:// needs the master's name in SUMGATE_REDIS_MASTER")
        self.shown = f"{settings.redis_master} (Sentinel at {self.shown})"
        for name in ("host", "port"):
            self._options.pop(name, None)
        # As in kombu, any option for TLS turns it on.
        asked = to_bool(self._options.pop("ssl", None))  # type: ignore[no-untyped-call]
        tls = self._tls_options()
        secure = bool(asked or tls)
        self.connection_class = (
            SentinelManagedSSLConnection if secure else SentinelManagedConnection
        )
        password = (settings.sentinel_password or SecretStr("")).get_secret_value()
        login = {"username": settings.sentinel_user, "password": password or None}
        self._sentinels = Sentinels(hosts, settings.redis_master, ssl=secure, **tls, **login)


def _options(urls: list[str]) -> dict[str, Any]:
    """Among sentinels, a password, database or option counts on whichever URL has it first."""
    options: dict[str, Any] = {}
    for url in reversed(urls):
        url = re.sub(r"(?i)^(redis\+)?socket:", "unix:", re.sub(r"(?i)^sentinel:", "redis:", url))
        options |= parse_url(url)  # type: ignore[no-untyped-call]
    if "virtual_host" in options:
        options["db"] = int(options.pop("virtual_host"))
    if "ssl_cert_reqs" in options:
        level = re.sub(r"^(ssl\.)?cert_", "", options["ssl_cert_reqs"].lower())
        if level not in ("required", "optional", "none"):
            raise ValueError("ssl_cert_reqs must be CERT_REQUIRED, CERT_OPTIONAL or CERT_NONE")
        options["ssl_cert_reqs"] = level
    return options


class NoSentinel(MasterNotFoundError):
    """None of them answers."""


class SentinelRefusal(MasterNotFoundError):
    """They answer, and waiting will not change what they say."""


class Sentinels(Sentinel):
    def __init__(self, hosts: list[tuple[str, int]], master: str, **options: Any) -> None:
        timeouts = {"socket_timeout": SENTINEL_SECONDS, "socket_connect_timeout": SENTINEL_SECONDS}
        super().__init__(hosts, sentinel_kwargs=options | timeouts | {"protocol": 2})
        self.master = master

    def discover_master(self, service_name: str) -> tuple[str, int]:
        """redis-py's gives one error for every cause, and reorders a list that threads share."""
        known: set[str] = set()
        errors: list[redis.RedisError] = []
        asked = self.sentinels
        for sentinel in asked:
            try:
                masters: Any = sentinel.sentinel_masters()
            except redis.RedisError as error:
                errors.append(error)
                continue
            state = masters.get(service_name)
            if state and self.check_master_state(state, service_name):  # type: ignore[no-untyped-call]
                self.sentinels = [sentinel, *(other for other in asked if other is not sentinel)]
                return state["ip"], state["port"]
            known |= masters.keys()
        if service_name in known:
            raise MasterNotFoundError("its master is down, and no replica has taken over yet")
        if len(errors) < len(asked):
            kind = NoSentinel if errors else SentinelRefusal
            names = ", ".join(sorted(known)) or "none"
            raise kind(f"no sentinel knows this SUMGATE_REDIS_MASTER; they know {names}")
        if all(isinstance(it, redis.AuthenticationError | redis.ResponseError) for it in errors):
            hint = "check SUMGATE_SENTINEL_PASSWORD and SUMGATE_SENTINEL_USER"
            raise SentinelRefusal(f"SENTINEL MASTERS is refused; {hint}: {errors[0]}")
        raise NoSentinel(f"no sentinel answers: {errors[0]}")


_OUTAGES = {
    "READONLY": (RedisOutage.READ_ONLY, "is a read-only replica"),
    "LOADING": (RedisOutage.LOADING, "is loading its data"),
    "MASTERDOWN": (RedisOutage.MASTER_DOWN, "is a replica that has lost its master"),
    "BUSY": (RedisOutage.BUSY, "is busy with a script"),
    "MISCONF": (RedisOutage.DISK, "cannot write to its disk"),
    "NOREPLICAS": (RedisOutage.NO_REPLICAS, "has fewer replicas than its min-replicas-to-write"),
}
# Redis 6.2 puts a script's code in the middle of the message.
_CODE = re.compile(rf"(?:^|: -?)(OOM|{'|'.join(_OUTAGES)}) ")
# What blocked clients, WAIT and redis-py's Sentinel say of a master that has become a replica.
_DEMOTED = re.compile("instance state changed|used with replica instances|master is now a slave")
# What a cluster says: to a command, to a script, and to the choice of a database.
_CLUSTER = re.compile("cluster (mode|node)|hash to the same slot|DB index is out of range")


def explain(error: redis.RedisError, address: Address) -> StoreError:
    """Our error names the cause, and its class says whether waiting can help."""
    where = f"Redis at {address.shown}"
    # A pipeline's error quotes the command, and with it users' text.
    message = str(error).rpartition("caused error: ")[2]
    found = _CODE.search(f"{error.status_code} ") or _CODE.search(message)
    code = found[1] if found else _DEMOTED.search(message) and "READONLY"
    if code == "OOM":
        return StoreFull(
            f"{where} is out of memory (OOM), so it refuses new work; what it has is still judged"
            " and can be read. Read the results, raise maxmemory, or wait for the retention"
        )
    if code:
        cause, words = _OUTAGES[code]
        return StoreUnavailable(f"{where} {words} ({code}); work waits until that ends", cause)
    if isinstance(error, ClusterError | AskError) or _CLUSTER.search(message):
        return StoreError(
            f"{where} is in cluster mode or lacks this database; name a single server, or"
            f" Sentinel, and one of its databases in {address.variable}"
        )
    if isinstance(error, redis.AuthenticationError | redis.exceptions.AuthorizationError):
        return StoreError(f"{where} refused the user or password in {address.variable}")
    lost = isinstance(error, redis.ConnectionError | redis.TimeoutError)
    if lost and not isinstance(error, SentinelRefusal):
        # While the sentinels answer, a master that does not is about to be replaced.
        replaceable = address.fails_over and not isinstance(error, NoSentinel)
        cause = RedisOutage.MASTER_DOWN if replaceable else RedisOutage.UNREACHABLE
        return StoreUnavailable(f"cannot reach {where} ({address.variable}): {message}", cause)
    kind = StoreUnavailable if message.startswith("UNBLOCKED") else StoreError
    return kind(f"{where}: {message}")
