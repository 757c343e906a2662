"""All that decides a verdict: the choice of shape, checks and severities, and each threshold."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, ValidationError

from sumgate.errors import SettingsError
from sumgate.language.field import LanguageSettings
from sumgate.models.settings_group import Names, json_object
from sumgate.models.verdict import Severity
from sumgate.rules import (
    completeness,
    copying,
    house,
    loops,
    reading,
    relatedness,
    support,
    translation,
)
from sumgate.text.cleaning import CleaningSettings


class RuleSettings(
    support.Thresholds,
    LanguageSettings,
    translation.Thresholds,
    relatedness.Thresholds,
    completeness.Thresholds,
    CleaningSettings,
    loops.Thresholds,
    copying.Thresholds,
    house.Thresholds,
    reading.Thresholds,
):
    """The shape, the rules and every threshold of the judgment and the language audit."""

    shape: str = Field(
        "summary",
        description="`summary`, `text`, `bullets`, a JSON Schema's path ending in `.json`, or a "
        "pydantic model as `package.module:Model`.",
    )
    checks: Names = Field((), description="Your own checks, each as `package.module:function`.")
    severity: Annotated[dict[str, Severity], BeforeValidator(json_object)] = Field(
        default_factory=dict,
        description="For a rule's name: `off`, `warn`, `hold` or `regenerate`, as a JSON object.",
    )
    phrases: Names = Field(
        (), description="TOML files with more phrases of refusals, chatter, slots and prompts."
    )
    support: bool = Field(
        False, description="Give each field of an accepted summary its best span of the source."
    )

    def with_severities(self, more: Mapping[str, str] | None) -> Self:
        """`more` is laid over those that are set. Raises `SettingsError`."""
        if not more:
            return self
        try:
            checked = RuleSettings.model_validate({"severity": dict(more)}).severity
        except ValidationError:
            raise SettingsError("severity: each must be off, warn, hold or regenerate") from None
        return self.model_copy(update={"severity": self.severity | checked})

    def is_off(self, rule: str) -> bool:
        return self.severity.get(rule) is Severity.OFF

    def __hash__(self) -> int:
        """pydantic's own hash cannot take the tables. Equal settings still have equal hashes."""
        return hash(tuple(v for v in vars(self).values() if not isinstance(v, dict)))
