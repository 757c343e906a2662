"""One record of a file."""

from typing import NamedTuple

from sumgate.intake.parsing import oversized
from sumgate.settings.intake import IntakeSettings


class Message(NamedTuple):
    line: int
    """Where it starts, from 1."""
    data: bytes
    error: str | None = None
    """What the reader itself knows to be wrong. Such data is no chunk that can be taken."""


class Collector:
    """Puts a record together from pieces, and keeps no more of it than the limit."""

    def __init__(self, line: int, limits: IntakeSettings) -> None:
        self.line = line
        self._limits = limits
        self._pieces: list[bytes] = []
        # One byte more, so that what is kept is still too large wherever it is sent.
        self._room = limits.max_message_bytes + 1

    def add(self, piece: bytes) -> None:
        if self._room > 0:
            self._pieces.append(piece[: self._room])
            self._room -= len(piece)

    def message(self) -> Message:
        error = None if self._room > 0 else oversized(self._limits)
        return Message(self.line, b"".join(self._pieces), error)
