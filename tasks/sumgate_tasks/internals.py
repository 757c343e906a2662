"""The one file that reaches into Celery and kombu, for what they have no setting or signal for.

Check it whenever their versions change. It has three reasons:
- Their Redis transport exits or spins on a Redis that is full, read-only or failing over, and reads
  URLs in its own way. Ours connects as the store does.
- The variables of a team's other Celery app would steer this one. They stay in the environment,
  where users' plug-ins may need them, and are ignored here.
- Only `celery.worker.state` knows how busy a worker is, and stops one that waits for its broker.
"""

import time
from functools import cache
from queue import Empty
from typing import Any

import celery
import click
import kombu
import redis
from celery.app.amqp import AMQP
from celery.app.log import Logging
from celery.loaders.app import AppLoader
from celery.worker import state
from kombu.exceptions import KombuError
from kombu.transport import redis as stock
from kombu.utils.json import dumps

from sumgate.errors import StoreUnavailable
from sumgate.models.work import Queue
from sumgate.runtime.background import RETRY_SECONDS, is_news, log_unavailable
from sumgate.store.connection import explain
from sumgate.store.database import Database
from sumgate_tasks.process import settings

# How soon a consumer notices that its Redis has gone silent.
HEALTH_CHECK_SECONDS = 5


def new_app() -> celery.Celery:
    # `celery worker` goes on to read each option from a variable too: CELERY_WORKER_QUEUES, ...
    if command := click.get_current_context(silent=True):
        command.auto_envvar_prefix = None
    # Without these Celery goes by CELERY_LOADER, and sets up DJANGO_SETTINGS_MODULE's project.
    app = celery.Celery("sumgate", amqp=Messaging, loader=Loader, log=Log, fixups=[])
    # The setting `result_backend` loses to another app's CELERY_RESULT_BACKEND.
    app.backend_cls = "disabled"
    app.conf.broker_transport = f"{__name__}:Transport"
    app.conf.broker_transport_options = {
        "global_keyprefix": _database().keys.celery,
        # With ack emulation, Celery exits when Redis dies while it holds a message.
        "ack_emulation": False,
        "health_check_interval": HEALTH_CHECK_SECONDS,
    }
    return app


def wake(app: celery.Celery, queue: Queue, count: int) -> None:
    try:
        # Wake-ups that nobody has taken yet will do as well as new ones.
        for _ in range(count - _database().call("LLEN", _database().keys.celery + queue)):
            app.send_task(f"sumgate.{queue}", queue=queue.value)
    except (KombuError, redis.RedisError, OSError) as error:
        raise StoreUnavailable(f"cannot use Celery's broker: {type(error).__name__}") from None


def free_slots(worker: Any) -> int:
    return max(int(worker.concurrency) - len(state.reserved_requests), 0)


def ask_to_stop() -> None:
    vars(state)["should_stop"] = 0


@cache
def _database() -> Database:
    return Database(settings(), broker=True)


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


class Loader(AppLoader):
    def read_configuration(self, *_: Any, **__: Any) -> dict[str, Any]:
        """Celery's imports CELERY_CONFIG_MODULE."""
        return {}


class Log(Logging):
    def redirect_stdouts(self, *_: Any, **__: Any) -> None:
        """A pool's process asks for this if it finds CELERY_LOG_REDIRECT."""
