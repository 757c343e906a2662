"""What a sink is."""

from collections.abc import Sequence
from typing import Any, Protocol

from sumgate.errors import SumgateError


class Sink(Protocol):
    """Each sink has its own thread and its own place in the event stream."""

    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        """Return once the events are safe. After an exception they are offered again."""


class SinkError(SumgateError):
    """A sink could not take events. Its message is logged, so it quotes none of them."""


class EventsRefused(SinkError):
    """The sink took all but `count` events, which it never will. None is offered again."""

    def __init__(self, message: str, count: int) -> None:
        super().__init__(message)
        self.count = count
