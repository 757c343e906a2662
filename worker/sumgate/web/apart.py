"""Work that runs in another process, which reads the same settings.

In a thread it would hold up every request: splitting a long text keeps Python's lock for seconds.
"""

from functools import cache
from typing import Any

from sumgate.client import Client
from sumgate.models.verdict import Verdict
from sumgate.operations.submissions import judge_message
from sumgate.profiles import Profiles
from sumgate.settings.load import load_settings

# How long a request waits for room in a full backlog.
BACKLOG_SECONDS = 1


def judge(message: bytes) -> Verdict:
    return judge_message(message, _profiles())


def submit_file(
    name: str, data: bytes, fields: dict[str, Any]
) -> tuple[str | list[str], list[str]]:
    """Returns the ids, and the warnings."""
    warnings: list[str] = []
    with Client(wait=BACKLOG_SECONDS) as client:
        return client.submit_file(name, data=data, warn=warnings.append, **fields), warnings


@cache
def _profiles() -> Profiles:
    return Profiles(load_settings())
