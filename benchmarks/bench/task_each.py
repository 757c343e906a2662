"""A baseline: one Celery task for each chunk, with sumgate's judgment, records and log.

It keeps no state, so it does less than sumgate: no duplicates, documents or totals.
"""

import time
from functools import cache

import redis
from celery import Celery, signals

from sumgate import jsontext
from sumgate.models.work import Entry, Known
from sumgate.policy import admission
from sumgate.profiles import Profiles
from sumgate.runtime.background import spare_the_collector
from sumgate.settings.load import load_settings
from sumgate.sinks.builtin import StdoutSink

settings = load_settings()
profiles = Profiles(settings)
app = Celery("baseline", broker=settings.redis_url.get_secret_value())
app.conf.update(task_acks_late=True, task_ignore_result=True)


@signals.setup_logging.connect
def _quiet(**_: object) -> None:
    """No lines of Celery's own for each task."""


@signals.worker_process_init.connect
def _tune(**_: object) -> None:
    spare_the_collector()


@cache
def _redis() -> redis.Redis:
    return redis.Redis.from_url(settings.redis_url.get_secret_value())


@app.task(name="judge")
def judge(message: str) -> None:
    entry = Entry("0-0", message.encode(), len(message), 1)
    chunk = admission.read(entry, settings)
    change = admission.admit(chunk, entry, Known(), profiles, time.time())
    with _redis().pipeline() as together:
        for record in change.records:
            together.xadd(
                f"{settings.namespace}:out", {"data": jsontext.dumps(record.model_dump())}
            )
        together.execute()
    StdoutSink().emit(change.events)
