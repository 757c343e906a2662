"""What a target's tag asks of a field."""

from functools import lru_cache
from typing import NamedTuple

from sumgate.judging.language import detector, tags
from sumgate.judging.language.known import WRITTEN_IN


class Target(NamedTuple):
    code: str
    scripts: tuple[str, ...]
    variant: str | None
    """`Hans` or `Hant`, if one kind of Chinese was asked for."""
    reported_as: tuple[str, ...]
    owns_its_script: bool
    """No other known language is written in it."""


@lru_cache(maxsize=512)
def target_of(tag: str) -> Target:
    language, script = tags.language_in(tag), tags.script_of(tag)
    chinese = language.code == "zh"
    scripts = (script,) if script and not chinese else language.scripts
    return Target(
        code=language.code,
        scripts=scripts,
        variant=script if chinese else None,
        reported_as=detector.reported_as(language.code),
        owns_its_script=all(len(WRITTEN_IN[each]) == 1 for each in scripts),
    )
