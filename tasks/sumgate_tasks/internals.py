"""The one place that reaches into Celery, for what it has no setting or signal for.

Check it when Celery's version changes, and with it the transport in `broker`.
"""

import faulthandler
import signal
from functools import cached_property
from typing import Any

import celery
import celery.apps.worker
from celery.worker import state

from sumgate_tasks.process import this_process


class Worker(celery.apps.worker.Worker):
    def install_platform_tweaks(self, worker: Any) -> None:
        """A signal stops gently. A second Ctrl-C, or SIGQUIT, hands back the calls at once.

        Celery's own handlers write plain lines into the JSON log, and try to kill the tasks, which
        fails for threads. They have no switch.
        """
        process, heard = this_process(), set[int]()

        def stop(number: int, _frame: object) -> None:
            # Only this flag also ends a worker that is waiting for its broker.
            vars(state)["should_stop"] = 0
            process.stopping.set()
            if number == signal.SIGQUIT or (number == signal.SIGINT and number in heard):
                process.impatient.set()
            heard.add(number)

        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
            signal.signal(number, stop)
        faulthandler.register(signal.SIGUSR1)


class App(celery.Celery):
    """Celery's constructor takes a class for each of its parts but these two."""

    # The setting `result_backend` loses to another app's CELERY_RESULT_BACKEND.
    backend_cls = "disabled"

    @cached_property
    def Worker(self) -> Any:
        return self.subclass_with_self(Worker)
