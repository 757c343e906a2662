"""Thresholds and switches of the judgment."""

from sumgate.settings.group import SettingsGroup


class RuleSettings(SettingsGroup):
    """Every threshold of the judgment and the language audit."""
