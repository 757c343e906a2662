"""Asking sentinels for the master, and saying why if they name none."""

from typing import Any

import redis
from redis.sentinel import MasterNotFoundError, Sentinel

# A sentinel that is silent for this long is passed over.
TIMEOUT_SECONDS = 2


class NoSentinel(MasterNotFoundError):
    """None of them answers."""


class SentinelRefusal(MasterNotFoundError):
    """They answer, and waiting will not change what they say."""


class Sentinels(Sentinel):
    def __init__(self, hosts: list[tuple[str, int]], master: str, **options: Any) -> None:
        timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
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
        if all(isinstance(error, redis.AuthenticationError) for error in errors):
            raise SentinelRefusal(
                "the sentinels refuse the login; check SUMGATE_SENTINEL_PASSWORD and"
                " SUMGATE_SENTINEL_USER"
            )
        if all(isinstance(error, redis.ResponseError) for error in errors):
            raise SentinelRefusal(f"SENTINEL MASTERS is refused; are these sentinels? {errors[0]}")
        raise NoSentinel(f"no sentinel answers: {errors[0]}")
