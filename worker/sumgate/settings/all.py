"""Every setting in one flat model."""

from sumgate.settings.backends import BackendSettings
from sumgate.settings.intake import IntakeSettings
from sumgate.settings.rules import RuleSettings
from sumgate.settings.sinks import SinkSettings
from sumgate.settings.worker import WorkerSettings


class Settings(SinkSettings, BackendSettings, RuleSettings, IntakeSettings, WorkerSettings):
    """Plain values. `sumgate.settings.load.load_settings` fills them from outside."""
