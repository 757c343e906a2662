"""From settings to what they name: a shape, checks and a language, for each profile."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sumgate.errors import InvalidChunk, SettingsError
from sumgate.language import tags
from sumgate.rules.loading import load_rulebook
from sumgate.rules.rulebook import Rulebook
from sumgate.settings.all import Settings
from sumgate.timed_checks import timed


@dataclass(frozen=True)
class Profile:
    """One use of sumgate. The settings outside any profile make the one that has no name."""

    name: str | None
    settings: Settings
    rulebook: Rulebook
    language: str | None
    """The resolved target for chunks that name none."""


class Profiles:
    """Raises `SettingsError` for anything that cannot be used, and names its place."""

    def __init__(self, settings: Settings, rulebook: Rulebook | None = None) -> None:
        """With a ready `rulebook`, there is only the profile that has no name."""
        self._profiles: dict[str | None, Profile] = {}
        for name in [None] if rulebook else (None, *settings.profiles):
            with in_profile(name):
                own = settings.of(name)
                self._profiles[name] = Profile(
                    name, own, rulebook or _rulebook(own), _language(own)
                )
        if rulebook:
            return
        checks = {check for profile in self for check in profile.rulebook.user_checks}
        for profile in self:
            with in_profile(profile.name):
                profile.rulebook.verify(checks)

    def __iter__(self) -> Iterator[Profile]:
        return iter(self._profiles.values())

    def __contains__(self, name: str | None) -> bool:
        return name in self._profiles

    def __getitem__(self, name: str | None) -> Profile:
        """Raises `InvalidChunk`."""
        if name in self._profiles:
            return self._profiles[name]
        known = ", ".join(sorted(filter(None, self._profiles)))
        hint = f"the profiles are {known}" if known else "none is set up in sumgate.toml"
        raise InvalidChunk(f"profile: there is no profile of that name; {hint}")


@contextmanager
def in_profile(name: str | None) -> Iterator[None]:
    """Names the profile in what is wrong with its settings."""
    try:
        yield
    except SettingsError as error:
        if not name:
            raise
        # In a profile's table, SUMGATE_SHAPE is spelt `shape`.
        problem = re.sub(r"^SUMGATE_(\w+):", lambda found: f"{found[1].lower()}:", str(error))
        raise SettingsError(f"profile {name!r}: {problem}") from None


def _language(settings: Settings) -> str | None:
    try:
        return tags.resolve(settings.language) if settings.language else None
    except InvalidChunk as error:
        problem = str(error).removeprefix("language: ")
        raise SettingsError(f"SUMGATE_LANGUAGE: {settings.language!r} {problem}") from None


def _rulebook(settings: Settings) -> Rulebook:
    rulebook = load_rulebook(settings)
    return replace(rulebook, user_checks=timed(rulebook.user_checks, settings))
