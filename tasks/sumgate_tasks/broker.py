"""kombu's Redis transport, made to outlast a Redis that is full, read-only or failing over.

Its connections come from the store's `Address`, so that a URL means the same to both.
"""

import time
from functools import cache
from queue import Empty
from typing import Any

import kombu
import redis
from celery.app.amqp import AMQP
from kombu.transport import redis as stock
from kombu.utils.json import dumps

from sumgate.runtime.background import RETRY_SECONDS, is_news, log_unavailable
from sumgate.store.address import Address
from sumgate.store.database import Database
from sumgate.store.refusals import explain
from sumgate_tasks.process import settings

# How soon a consumer notices that its Redis has gone silent.
HEALTH_CHECK_SECONDS = 5


@cache
def _database() -> Database:
    return Database(Address(settings(), broker=True), settings().namespace)


def configuration() -> dict[str, Any]:
    return {
        "broker_transport": f"{__name__}:Transport",
        "broker_transport_options": {
            "global_keyprefix": _database().keys.celery,
            # With ack emulation, Celery exits when Redis dies while it holds a message.
            "ack_emulation": False,
            "health_check_interval": HEALTH_CHECK_SECONDS,
        },
    }


class Channel(stock.Channel):
    # A wake-up is not worth putting back at a stop, and kombu dumps it to a file if Redis is down.
    do_restore = False

    def __init__(self, connection: Any, **options: Any) -> None:
        self.connection_class = _database().address.connection_class
        super().__init__(connection, **options)

    def _get_pool(self, asynchronous: bool = False) -> redis.ConnectionPool:
        # kombu extends the class, to hear of a disconnection.
        extended = self._connparams(asynchronous)["connection_class"]  # type: ignore[attr-defined]
        return _database().address.pool(connection_class=extended)

    def _put(self, queue: str, message: Any, **_: Any) -> None:
        """A full Redis refuses a plain LPUSH, and then nobody would be woken to free it."""
        _database().call("LPUSH", self.global_keyprefix + queue, dumps(message))

    def _size(self, queue: str) -> int:
        """kombu's is a transaction, which a full Redis refuses. Wake-ups have no priorities."""
        return int(_database().call("LLEN", self.global_keyprefix + queue))

    def _brpop_read(self, **options: Any) -> Any:
        """A refusal is an outage. Celery would exit, or start its consumer again in a loop."""
        try:
            return super()._brpop_read(**options)  # type: ignore[misc]
        except redis.ResponseError as error:
            log_unavailable(explain(error, _database().address))
            self.client.connection.disconnect()
            time.sleep(RETRY_SECONDS)
            raise Empty from None


class Transport(stock.Transport):
    Channel = Channel
    # A Redis that is busy or has lost its master refuses even the greeting.
    connection_errors = (*stock.Transport.connection_errors, redis.ResponseError)


class Connection(kombu.Connection):
    def __init__(self, hostname: object = None, *args: Any, **options: Any) -> None:
        """The channel goes by the address. Celery's URL may be another app's CELERY_BROKER_URL."""
        super().__init__("redis://unused", *args, **options)

    def ensure_connection(self, errback: Any = None, *args: Any, **options: Any) -> Any:
        """Tries every second, and says so now and then. kombu's pauses grow to 30 s."""

        def tell(error: Exception, interval: float) -> None:
            if errback and is_news("broker"):
                errback(error, interval)

        options.update(interval_start=1, interval_step=0, interval_max=1)
        return super().ensure_connection(tell, *args, **options)

    def as_uri(self, *_: Any, **__: Any) -> str:
        return f"Redis at {_database().address.shown}"


class Messaging(AMQP):
    Connection = Connection
