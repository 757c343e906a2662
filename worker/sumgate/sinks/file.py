"""Events as lines of a file, which several workers may share."""

import fcntl
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sumgate.errors import SettingsError
from sumgate.sinks.base import SinkError, json_lines


class FileSink:
    def __init__(self, path: str) -> None:
        self._path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (it never raises)
        try:
            self.emit([])
        except SinkError as error:
            raise SettingsError(f"SUMGATE_SINK_FILE: {error}") from None

    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        try:
            self._append(json_lines(events))
        except OSError as error:
            raise SinkError(f"cannot append to {self._path}: {error.strerror or error}") from None

    def _append(self, lines: bytes) -> None:
        # Opened each time, so that a rotated file is followed by a new one without a signal.
        with self._path.open("a+b") as file:
            # Not flock: a pool process that is forked meanwhile would keep that lock.
            fcntl.lockf(file, fcntl.LOCK_EX)
            size = os.fstat(file.fileno()).st_size
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                # A crash or a full disk cut a line. Its event is offered again, and must not
                # be glued to the stump.
                file.write(b"\n")
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())
