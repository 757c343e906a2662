"""From a URL, in redis-py's spelling or Celery's, to connections."""

import re
from typing import Any
from urllib.parse import urlsplit

import redis
from pydantic import SecretStr
from redis.connection import parse_url, to_bool
from redis.sentinel import (
    SentinelConnectionPool,
    SentinelManagedConnection,
    SentinelManagedSSLConnection,
)

from sumgate.errors import SettingsError
from sumgate.settings.worker import WorkerSettings, each_url
from sumgate.store.sentinels import Sentinels

# A blocking read must stay well under this.
SOCKET_TIMEOUT_SECONDS = 10
SENTINEL_PORT = 26379
# A URL that is shared with an application may ask for other replies, less patience, or retries.
_FIXED: dict[str, Any] = {
    "decode_responses": False,
    "encoding": "utf-8",
    "protocol": 2,
    "socket_timeout": SOCKET_TIMEOUT_SECONDS,
    "max_connections": 10_000,
    # A command whose reply was lost may have run, and a script must not run twice.
    "retry": None,
    "retry_on_timeout": False,
    "retry_on_error": (),
}
_DEFAULTS: dict[str, Any] = {"socket_connect_timeout": 5}


class Address:
    """One server, or the master that some sentinels name. Raises `SettingsError`."""

    def __init__(self, settings: WorkerSettings, *, broker: bool = False) -> None:
        own = settings.broker_url if broker else None
        self.variable = "SUMGATE_BROKER_URL" if own else "SUMGATE_REDIS_URL"
        urls = each_url((own or settings.redis_url).get_secret_value())
        parts = [urlsplit(url) for url in urls]
        self.shown = ", ".join(each.netloc.rpartition("@")[2] or each.path for each in parts)
        self._sentinels: Sentinels | None = None
        try:
            self._options = _DEFAULTS | _options(urls) | _FIXED
            self.connection_class: type = self._options.pop("connection_class", redis.Connection)
            if parts[0].scheme == "sentinel":
                hosts = [(each.hostname or "", each.port or SENTINEL_PORT) for each in parts]
                self._use_sentinels(hosts, settings)
            elif self.connection_class is not redis.SSLConnection and self._tls_options():
                raise ValueError("options for TLS need rediss://")
            self.pool().make_connection()
        except (ValueError, TypeError, redis.RedisError) as error:
            raise SettingsError(f"{self.variable}: {error}") from None

    @property
    def fails_over(self) -> bool:
        return self._sentinels is not None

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
