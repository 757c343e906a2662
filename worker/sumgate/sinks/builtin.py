"""Builds the sinks that the settings name, and holds the two simple ones: stdout and file."""

import fcntl
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sumgate import plugins
from sumgate.errors import SettingsError, needs_extra
from sumgate.logs import json_lines, write_lines
from sumgate.settings.all import Settings
from sumgate.sinks.base import Sink, SinkError


def build_sinks(settings: Settings) -> dict[str, Sink]:
    return {name: _build(name, settings) for name in settings.sinks}


def _build(name: str, settings: Settings) -> Sink:
    if name == "stdout":
        return StdoutSink()
    if name == "file":
        return FileSink(settings.sink_file)
    if name == "otlp":
        try:
            from sumgate.sinks.otlp import OtlpSink
        except ImportError:
            raise SettingsError(needs_extra("SUMGATE_SINKS: otlp", "otlp")) from None
        return OtlpSink()
    if ":" in name:
        plugged: Sink = plugins.build("SUMGATE_SINKS", name, settings, "emit")
        return plugged
    raise SettingsError(
        f"SUMGATE_SINKS: {name!r} is not stdout, file, otlp or package.module:factory"
    )


class StdoutSink:
    """Events as lines of the worker's log."""

    def emit(self, events: Sequence[dict[str, Any]]) -> None:
        try:
            write_lines(json_lines(events))
        except OSError as error:
            raise SinkError(f"cannot write to standard output: {error.strerror}") from None


class FileSink:
    """Events as lines of a file, which several workers may share."""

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
        # Opened each time, so that log rotation needs no signal.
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
