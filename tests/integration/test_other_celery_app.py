"""A team's own Celery app shares the environment, and steers nothing here."""

import pytest

from support.pipeline import story
from support.texts import COPY, chunk

THEIRS = {
    "CELERY_RESULT_BACKEND": "django-db",
    "CELERY_BROKER_URL": "nowhere://",
    "CELERY_BROKER_READ_URL": "nowhere://",
    "CELERY_BROKER_WRITE_URL": "nowhere://",
    "CELERY_CONFIG_MODULE": "their_project.celeryconfig",
    "CELERY_LOADER": "their_project.Loader",
    "CELERY_WORKER_QUEUES": "emails",
    "CELERY_WORKER_EXCLUDE_QUEUES": "judge",
    "CELERY_WORKER_POOL": "gevent",
    "CELERY_LOG_LEVEL": "INFO",
    "CELERY_LOG_REDIRECT": "1",
    "DJANGO_SETTINGS_MODULE": "their_project.settings",
}
# Celery has read these before it imports an app, so only `sumgate worker` can keep them out.
READ_AT_IMPORT = {"CELERY_BENCH": "1", "CELERY_BENCH_EVERY": "1", "CELERY_APP": "their_project"}

SINK = """
import os, pathlib

class Sink:
    def __init__(self, settings):
        pathlib.Path("seen").write_text(os.environ["CELERY_BROKER_URL"])

    def emit(self, events):
        pass
"""


@pytest.mark.parametrize(
    ("command", "variables"),
    [
        (("sumgate", "worker"), THEIRS | READ_AT_IMPORT),
        (("celery", "-A", "sumgate_tasks.app", "worker"), THEIRS),
    ],
    ids=["sumgate", "celery"],
)
def test_its_variables_reach_plug_ins_and_steer_nothing(pipeline, command, variables):
    (pipeline.folder / "theirs.py").write_text(SINK)
    worker = pipeline.start(command=command, env=variables, sinks="stdout,theirs:Sink")
    assert story(pipeline.finish(chunk(COPY)))[-1] == ("generated", None)
    assert worker.stop() == 0
    assert [line for line in worker.lines() if line["level"] == "error"] == []
    assert (pipeline.folder / "seen").read_text() == "nowhere://"
