"""What a sink is."""

from collections.abc import Sequence
from typing import Any, Protocol


class Sink(Protocol):
    """Each sink has its own thread and its own place in the event stream."""

    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        """Return once the events are safe. After an exception they are offered again."""
