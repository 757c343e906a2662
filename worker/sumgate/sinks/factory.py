"""Builds the sinks that the settings name."""

from inspect import iscoroutinefunction

from sumgate import plugins
from sumgate.errors import SettingsError, needs_extra
from sumgate.settings.all import Settings
from sumgate.sinks.base import Sink
from sumgate.sinks.file import FileSink
from sumgate.sinks.stdout import StdoutSink


def build_sinks(settings: Settings) -> dict[str, Sink]:
    return {name: _build(name, settings) for name in settings.sinks}


def _build(name: str, settings: Settings) -> Sink:
    if name == "stdout":
        return StdoutSink()
    if name == "file":
        return FileSink(settings.sink_file)
    if name == "otlp":
        return _otlp()
    if ":" in name:
        return _plugged(name, settings)
    raise SettingsError(
        f"SUMGATE_SINKS: {name!r} is not stdout, file, otlp or package.module:factory"
    )


def _otlp() -> Sink:
    try:
        from sumgate.sinks.otlp import OtlpSink
    except ImportError:
        raise SettingsError(needs_extra("SUMGATE_SINKS: otlp", "otlp")) from None
    return OtlpSink()


def _plugged(name: str, settings: Settings) -> Sink:
    sink: Sink = plugins.build("SUMGATE_SINKS", name, settings)
    emit = getattr(sink, "emit", None)
    # A coroutine would never be awaited, and its events would count as shipped.
    if not callable(emit) or iscoroutinefunction(emit):
        raise SettingsError(
            f"SUMGATE_SINKS: {name!r} must return an object with a plain method emit(events)"
        )
    return sink
