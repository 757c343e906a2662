"""Field names that are nearly right. Ignoring `ouput` in silence would pay for a new answer."""

import inspect
import warnings
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice

from sumgate.errors import MisspeltField

_MAX_NAME = 64
# A message whose keys are data must not cost its judge much time.
_MAX_UNKNOWN = 100
_OURS = ("sumgate", "pydantic")


def resembled(name: str, among: Iterable[str]) -> str | None:
    """The name that this one may be a misspelling of."""
    folded = {known[:_MAX_NAME].lower(): known for known in among}
    close = get_close_matches(name[:_MAX_NAME].lower(), folded, 1, 0.7)
    return folded[close[0]] if close else None


# A producer's messages all have the same names.
_remembered = lru_cache(1024)(resembled)


def near_misses(given: Collection[object], known: frozenset[str]) -> dict[str, str]:
    """Each unknown name that is close to a missing field's. `source_id` beside `source` is not."""
    unknown = (name[:_MAX_NAME] for name in given if isinstance(name, str) and name not in known)
    meant = ((name, _remembered(name, known)) for name in islice(unknown, _MAX_UNKNOWN))
    return {name: field for name, field in meant if field and field not in given}


def warn_of(misspelt: Mapping[str, str]) -> None:
    """The warnings point at the caller's own line."""
    if not misspelt:
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _OURS:
        frame, level = frame.f_back, level + 1
    for name, field in misspelt.items():
        message = f"the unknown field {name!r} is ignored; did you mean {field!r}?"
        warnings.warn(message, MisspeltField, stacklevel=level)
