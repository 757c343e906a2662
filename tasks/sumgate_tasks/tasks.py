"""The tasks. None has arguments: each works on its queue for a moment, and returns."""

from sumgate.models.work import Queue
from sumgate_tasks.app import app
from sumgate_tasks.process import settings, work_on


@app.task(name="sumgate.judge", time_limit=settings().judge_timeout_seconds)
def judge() -> None:
    work_on(Queue.JUDGE)


@app.task(name="sumgate.regenerate")
def regenerate() -> None:
    work_on(Queue.REGENERATE)


@app.task(name="sumgate.translate")
def translate() -> None:
    work_on(Queue.TRANSLATE)


@app.task(name="sumgate.finalize")
def finalize() -> None:
    work_on(Queue.FINALIZE)
