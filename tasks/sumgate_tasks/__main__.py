"""One of `sumgate worker`'s pools: NAME POOL CONCURRENCY QUEUES."""

import os
import signal
import socket
import sys
import threading
import warnings
from importlib import import_module


def _stop_with_the_supervisor() -> None:
    """Standard input is a pipe from the supervisor, which closes only when that dies."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _import_celery() -> None:
    """It reads some variables at import, such as CELERY_BENCH, which are another app's."""
    theirs = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("CELERY_")}
    import_module("celery.apps.worker")
    import_module("celery.worker.state")
    os.environ.update(theirs)


def _work(name: str, pool: str, concurrency: str, queues: str) -> int:
    from celery.exceptions import SecurityWarning

    from sumgate_tasks.app import app

    # Celery's warnings about root advise its --uid. `sumgate worker` has none, and warns by itself.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # Not through Celery's command line, which also reads APP, LOADER and the like.
    worker = app.Worker(
        hostname=f"{name}-{os.getpid()}@{socket.gethostname()}",
        pool_cls=pool,
        concurrency=int(concurrency),
        queues=queues,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


threading.Thread(target=_stop_with_the_supervisor, daemon=True).start()
_import_celery()
sys.exit(_work(*sys.argv[1:]))
