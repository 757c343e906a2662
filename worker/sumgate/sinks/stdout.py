"""Events as lines of the worker's log."""

from collections.abc import Sequence
from typing import Any

from sumgate.logs import render, write_lines


class StdoutSink:
    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        write_lines("".join(f"{render(None, 'info', event)!s}\n" for event in events))
