"""One of `sumgate worker`'s pools: NAME POOL CONCURRENCY QUEUES."""

import os
import signal
import sys
import threading
import warnings

from celery.exceptions import SecurityWarning

from sumgate_tasks.app import app


def _stop_with_the_supervisor() -> None:
    """Standard input is a pipe from the supervisor, which closes only when that dies."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


# Celery's warnings about root advise its own --uid. `sumgate worker` has none, and warns by itself.
warnings.filterwarnings("ignore", category=SecurityWarning)
name, pool, concurrency, queues = sys.argv[1:]
threading.Thread(target=_stop_with_the_supervisor, daemon=True).start()
app.worker_main(
    [
        "worker",
        f"--hostname={name}-{os.getpid()}@%h",
        f"--pool={pool}",
        f"--concurrency={concurrency}",
        f"--queues={queues}",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    ]
)
