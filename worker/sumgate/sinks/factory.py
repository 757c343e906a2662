"""Builds the sinks that the settings name."""

from sumgate import plugins
from sumgate.errors import SettingsError
from sumgate.settings.all import Settings
from sumgate.sinks.base import Sink
from sumgate.sinks.stdout import StdoutSink


def build_sinks(settings: Settings) -> dict[str, Sink]:
    return {name: _build(name, settings) for name in settings.sinks}


def _build(name: str, settings: Settings) -> Sink:
    if name == "stdout":
        return StdoutSink()
    if ":" not in name:
        raise SettingsError(f"SUMGATE_SINKS: {name!r} is not stdout or package.module:factory")
    sink: Sink = plugins.build("SUMGATE_SINKS", name, settings)
    return sink
