"""Events as lines of the worker's log."""

from collections.abc import Sequence
from typing import Any

from sumgate.logs import write_lines
from sumgate.sinks.base import json_lines


class StdoutSink:
    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        write_lines(json_lines(events).decode())
