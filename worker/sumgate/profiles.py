"""From settings to what they name: a shape, checks and a language, for each profile."""

import re
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial, wraps
from itertools import islice

from sumgate.bridge import in_thread
from sumgate.errors import InvalidChunk, SettingsError
from sumgate.language import tags
from sumgate.rules.case import Candidate, Problem
from sumgate.rules.loading import load_rulebook
from sumgate.rules.rule import MOST_FOUND
from sumgate.rules.rulebook import Rulebook
from sumgate.rules.user_checks import UserCheck
from sumgate.settings.all import Settings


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


class _Late(BaseException):
    """No `Exception`, or a check that catches those and tries again would go on for ever."""


def timed(checks: Mapping[str, UserCheck], settings: Settings) -> dict[str, UserCheck]:
    """Gives users' checks a deadline, so that one which hangs holds an answer and not the worker.

    Together they stay well inside the time after which a judge's process is killed.
    """
    seconds = settings.judge_timeout_seconds / 2 / (len(checks) or 1)
    return {rule: wraps(check)(partial(_within, seconds, check)) for rule, check in checks.items()}


def _within(seconds: float, check: UserCheck, candidate: Candidate) -> list[Problem]:
    def run() -> list[Problem]:
        # A generator does its work only while it is read.
        found = check(candidate)
        return list(islice([] if found is None else found, MOST_FOUND))

    # Only the main thread gets signals, and the program may be using the timer itself.
    in_main = threading.current_thread() is threading.main_thread()
    if in_main and sys.platform != "win32" and not signal.getitimer(signal.ITIMER_REAL)[0]:
        # A signal really ends the check, even in a regular expression.
        handler = signal.signal(signal.SIGALRM, _interrupt)
        with suppress(_Late):
            try:
                signal.setitimer(signal.ITIMER_REAL, seconds)
                return run()
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
                signal.signal(signal.SIGALRM, handler)
    # A thread cannot be ended, so a late one is left behind.
    elif wait([outcome := in_thread(partial(copy_context().run, run))], seconds).done:
        return outcome.result()
    raise TimeoutError(f"it took longer than {seconds:g} s")


def _interrupt(*_: object) -> None:
    raise _Late
