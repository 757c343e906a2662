"""Celery's signals: the log's format, the checks at start, and the order to stop."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import billiard.util
import celery.apps.worker
import kombu.transport.virtual
from celery import signals
from celery.exceptions import CPendingDeprecationWarning

from sumgate.backends.factory import build_backends
from sumgate.errors import SumgateError
from sumgate.logs import configure_logging
from sumgate.models.work import Queue
from sumgate.runtime import startup
from sumgate.runtime.background import survived
from sumgate.runtime.judging import spare_the_collector
from sumgate.runtime.supervisor import UNFIT
from sumgate_tasks.process import settings, this_process


def unfit(error: SumgateError) -> int:
    print(f"sumgate: {error}", file=sys.stderr)
    return UNFIT


@contextmanager
def or_exit() -> Iterator[None]:
    """Celery would log the exception and go on."""
    try:
        yield
    except SumgateError as error:
        sys.exit(unfit(error))


def consumed_queues(worker: Any) -> list[Queue]:
    return [queue for queue in Queue if queue in worker.app.amqp.queues.consume_from]


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Unless this is connected, Celery wraps standard output in its own lines."""
    # The pool's logger would write plain lines to standard error.
    billiard.util.get_logger().propagate = True


@signals.celeryd_init.connect
def _log_json_only(instance: Any, **_: Any) -> None:
    configure_logging(settings())
    instance.quiet = True
    # It writes "Warm shutdown" straight to standard output, and has no switch.
    vars(celery.apps.worker)["safe_say"] = lambda *_: None
    # A wake-up is not worth putting back, and kombu dumps it to a file if Redis is down.
    vars(kombu.transport.virtual)["QoS"].restore_at_shutdown = False
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)


@signals.worker_init.connect
def _check(sender: Any, **_: Any) -> None:
    queues = consumed_queues(sender)
    with or_exit():
        if queues != [Queue.JUDGE]:
            build_backends(settings())
        startup.wait_for_redis(this_process().store)
    if Queue.JUDGE in queues:
        with survived("checking Redis"):
            startup.warn_about_setup(this_process().store)


@signals.worker_process_init.connect
def _tune(**_: Any) -> None:
    spare_the_collector()


@signals.worker_shutting_down.connect
def _stop_taking_work(**_: Any) -> None:
    this_process().stopping.set()
