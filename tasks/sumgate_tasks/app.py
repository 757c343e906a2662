"""The Celery app and its tasks: `celery -A sumgate_tasks.app worker`.

Redis holds the work, and Celery's messages are only wake-ups, so losing one loses nothing.
No task has arguments: each works on its queue for a moment, and returns.
"""

import sys

import kombu

from sumgate.errors import SumgateError
from sumgate.models.work import JOB_QUEUES, Queue
from sumgate_tasks import lifecycle
from sumgate_tasks.internals import App, new_app
from sumgate_tasks.process import settings, work_on


def _build() -> App:
    app = new_app()
    app.conf.update(
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_publish_retry=False,
        # Declaring is a write, which a full Redis refuses, and wake-ups need no exchange.
        task_queues=[kombu.Queue(queue.value, no_declare=True) for queue in Queue],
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
    app.steps["worker"].add(lifecycle.Threads)
    return app


try:
    app = _build()
except SumgateError as error:
    sys.exit(lifecycle.unfit(error))


@app.task(name="sumgate.judge", time_limit=settings().judge_timeout_seconds)
def judge() -> None:
    work_on(Queue.JUDGE)


def _add_job_task(queue: Queue) -> None:
    @app.task(name=f"sumgate.{queue}")
    def job() -> None:
        work_on(queue)


for _queue in JOB_QUEUES:
    _add_job_task(_queue)
