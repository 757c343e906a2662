"""Keeps the variables of a team's other Celery app from steering this one.

They stay in the environment, where users' plug-ins may need them. `broker.Connection` ignores
the broker's URLs, and `internals.App` the result backend.
"""

from typing import Any

import click
from celery.app.log import Logging
from celery.loaders.app import AppLoader


class Loader(AppLoader):
    def read_configuration(self, *_: Any, **__: Any) -> dict[str, Any]:
        """Celery's imports CELERY_CONFIG_MODULE."""
        return {}


class Log(Logging):
    def redirect_stdouts(self, *_: Any, **__: Any) -> None:
        """A pool's process asks for this if it finds CELERY_LOG_REDIRECT."""


# Arguments of the app. Without them Celery goes by CELERY_LOADER, and sets up the project that
# DJANGO_SETTINGS_MODULE names.
OWN_PARTS: dict[str, Any] = {"loader": Loader, "log": Log, "fixups": []}


def take_options_from_the_command_line_only() -> None:
    """`celery worker` reads each of its options from a variable too, such as CELERY_WORKER_QUEUES.

    It does so after it has imported the app.
    """
    if command := click.get_current_context(silent=True):
        command.auto_envvar_prefix = None
