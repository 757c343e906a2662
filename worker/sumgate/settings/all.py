"""Every setting in one flat model."""

from pydantic import Field

from sumgate.rules.settings import RuleSettings
from sumgate.settings.backends import BackendSettings
from sumgate.settings.worker import IntakeSettings, SinkSettings, WorkerSettings


class Settings(SinkSettings, BackendSettings, RuleSettings, IntakeSettings, WorkerSettings):
    """Plain values. `sumgate.settings.load.load_settings` fills them from outside."""

    profiles: dict[str, "Settings"] = Field(
        default_factory=dict,
        repr=False,
        description="Other settings for messages that name a profile. A JSON object here is laid "
        "over the `[profiles.NAME]` tables of the TOML file.",
    )

    def of(self, profile: str | None) -> "Settings":
        """A profile's settings, or these for none and for one that is no longer set up."""
        return self.profiles.get(profile, self) if profile else self

    @property
    def has_verifier(self) -> bool:
        """Here or in any profile."""
        return any(each.verifier for each in (self, *self.profiles.values()))


PROFILE_SETTINGS = frozenset(
    {*RuleSettings.model_fields, *BackendSettings.model_fields}
    | {"language", "max_attempts", "max_translations", "max_document_points", "max_merge_chars"}
)
"""What a profile may set. The rest belongs to the whole namespace."""
