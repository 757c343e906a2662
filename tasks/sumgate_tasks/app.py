"""The Celery app and its tasks: `celery -A sumgate_tasks.app worker`.

Redis holds the work, and Celery's messages are only wake-ups, so losing one loses nothing.
No task has arguments: each works on its queue for a moment, and returns.
"""

from typing import Any

import kombu

from sumgate.models.work import Queue
from sumgate_tasks import lifecycle
from sumgate_tasks.internals import new_app
from sumgate_tasks.process import settings, this_process

with lifecycle.or_exit():
    app = new_app()
app.steps["worker"].add(lifecycle.Threads)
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


def _add_task(queue: Queue) -> None:
    limit: Any = settings().judge_timeout_seconds if queue is Queue.JUDGE else None

    @app.task(name=f"sumgate.{queue}", time_limit=limit)
    def work() -> None:
        this_process().work_on(queue)


for _queue in Queue:
    _add_task(_queue)
