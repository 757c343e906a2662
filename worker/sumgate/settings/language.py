"""Thresholds and switches of the language audit."""

from pydantic import Field

from sumgate.settings.group import SettingsGroup


class LanguageSettings(SettingsGroup):
    language_min_words: int = Field(
        3,
        ge=1,
        description="A field in the target's script needs this many ordinary words, not counting "
        "names and code, before it can be called another language.",
    )
