"""The threshold of the language audit."""

from pydantic import Field

from sumgate.models.settings_group import SettingsGroup


class LanguageSettings(SettingsGroup):
    language_lead: float = Field(
        1.0,
        gt=0,
        description="How far another language must lead the target in the detector's evidence "
        "for a field to be a mismatch. Higher sends fewer short fields to translation.",
    )
