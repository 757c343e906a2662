"""The Celery app and its tasks: `celery -A sumgate_tasks.app worker`.

Redis holds the work, and Celery's messages are only wake-ups, so losing one loses nothing.
No task has arguments: each works on its queue for a moment, and returns.
"""

import sys
from typing import Any
from urllib.parse import quote, urlsplit

import kombu
from celery import Celery
from redis.connection import parse_url

from sumgate.errors import SumgateError
from sumgate.models.work import Queue
from sumgate.settings.all import Settings
from sumgate.store.keys import Keys
from sumgate_tasks import lifecycle
from sumgate_tasks.process import settings, work_on


def _broker(settings: Settings) -> dict[str, Any]:
    """The Redis URL in kombu's spelling, with TLS certificates checked, which kombu would skip."""
    url = (settings.broker_url or settings.redis_url).get_secret_value()
    parts, options = urlsplit(url), parse_url(url)  # type: ignore[no-untyped-call]
    database = options.get("db", 0)
    # The user and password may have been in the query, where kombu does not look.
    user, password = (quote(options.get(name, ""), safe="") for name in ("username", "password"))
    login = f"{user}:{password}@" if user or password else ""
    if parts.scheme == "unix":
        return {"broker_url": f"redis+socket://{login}{parts.path}?virtual_host={database}"}
    tls = {name: value for name, value in options.items() if name.startswith("ssl_")}
    return {
        "broker_url": f"{parts.scheme}://{login}{parts.netloc.rpartition('@')[2]}/{database}",
        "broker_use_ssl": parts.scheme == "rediss" and {"ssl_cert_reqs": "required"} | tls,
    }


def _build(settings: Settings) -> Celery:
    app = Celery("sumgate")
    app.conf.update(
        **_broker(settings),
        broker_transport_options={
            "global_keyprefix": Keys.under(settings.namespace).celery,
            # With ack emulation, Celery exits when Redis dies while it holds a message.
            "ack_emulation": False,
            # Without a time-out, a worker can stop consuming after a reconnect.
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_publish_retry=False,
        task_queues=[kombu.Queue(queue.value) for queue in Queue],
        task_default_queue=Queue.JUDGE.value,
        task_ignore_result=True,
        # These two make a busy worker leave wake-ups to an idle one.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_proc_alive_timeout=30,
    )
    app.steps["worker"].add(lifecycle.Watcher)
    return app


try:
    app = _build(settings())
except SumgateError as error:
    sys.exit(lifecycle.unfit(error))


@app.task(name="sumgate.judge", time_limit=settings().judge_timeout_seconds)
def judge() -> None:
    work_on(Queue.JUDGE)


@app.task(name="sumgate.regenerate")
def regenerate() -> None:
    work_on(Queue.REGENERATE)


@app.task(name="sumgate.translate")
def translate() -> None:
    work_on(Queue.TRANSLATE)


@app.task(name="sumgate.verify")
def verify() -> None:
    work_on(Queue.VERIFY)


@app.task(name="sumgate.finalize")
def finalize() -> None:
    work_on(Queue.FINALIZE)
