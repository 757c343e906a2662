"""Which language a source is in."""

import re

from sumgate.language import detector

_UNREADABLE = re.compile("[\x00\ud800-\udfff]")


def language_of(text: str) -> str | None:
    """A resolved tag, or None when it can't be told."""
    found = detector.guess(_UNREADABLE.sub(" ", text[:1000]))
    return found.language if found.reliable else None
