"""Takes a field in the forms that producers send it. No error quotes the value."""

import inspect
import json
import re
import warnings
from collections.abc import Collection, Container, Iterable, Mapping
from difflib import get_close_matches
from enum import StrEnum
from functools import lru_cache
from itertools import islice

from sumgate.errors import MisspeltField

_SURROGATE = re.compile("[\ud800-\udfff]")
_EXACT_FLOATS = 2**53
_MAX_FAILURE = 2000
# A message whose keys are data must not cost its judge much time.
_MAX_NAME, _MAX_UNKNOWN = 64, 100


class Finish(StrEnum):
    """Why an answer ended. The values are OpenAI's and vLLM's."""

    STOPPED = "stop"  # by the model itself
    REFUSED = "content_filter"
    CUT = "length"  # at the token limit, or in a loop
    ABORTED = "abort"


# Providers name these as they like, so parts of words are looked for. The first match wins.
_FINISHES = {
    Finish.REFUSED: "filter|safety|recitation|refus|prohibit|block|spii|guardrail|moderat"
    "|sensitive|toxic|policy",
    Finish.CUT: "length|max.*token|limit$|contextwindow|repetition|truncat",
    Finish.ABORTED: "abort|error|insufficient|malformed",
    Finish.STOPPED: "^(finishreason)?(stop|endturn|eos|complete)",
}


@lru_cache(maxsize=64)
def finish_of(finish_reason: str | None) -> Finish | None:
    """The meaning of a `finish_reason`, a server's or a producer's, in any spelling."""
    letters = re.sub("[^a-z]", "", (finish_reason or "")[:256].lower())
    return next((kind for kind, words in _FINISHES.items() if re.search(words, letters)), None)


def given(fields: object, always: Container[str] = ()) -> object:
    """Without the optional fields that are null or empty text, as exports write a missing one."""
    if not isinstance(fields, dict):
        return fields
    return {name: it for name, it in fields.items() if it not in (None, "") or name in always}


def well_formed(value: str) -> str:
    """Half of a surrogate pair, left by cutting UTF-16 text, becomes U+FFFD."""
    try:
        value.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", value)
    return value


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("must be text")
    return well_formed(value)


def filled(value: object) -> str:
    if not (found := text(value)) or found.isspace():
        raise ValueError("is blank")
    return found


def identifier(value: object) -> str:
    # Data frames turn a column of whole numbers into floats.
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise ValueError("must be text or a whole number")
    # `str` of a member of a text enum would be its name.
    written = value if isinstance(value, str) else str(value)
    if (found := filled(written)) != written:
        # Mending it could make two ids one.
        raise ValueError("holds a lone surrogate")
    return found


def number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number, not a boolean")
    return value


def answer(value: object) -> str:
    """A parsed answer is written out again, and judged like any other."""
    if not isinstance(value, str | dict | list):
        raise ValueError("must be text, an object or null")
    try:
        return text(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    except RecursionError:
        raise ValueError("is nested too deeply to be read") from None
    except TypeError:
        raise ValueError("holds a value that JSON cannot express") from None


def failure(value: object) -> str:
    """A server's error object becomes `code: message`."""
    if not isinstance(value, str | dict):
        raise ValueError("must be text or an object")
    if isinstance(value, dict):
        inner = value["error"] if isinstance(value.get("error"), dict) else value
        parts = (inner.get("code") or inner.get("type"), inner.get("message"))
        value = ": ".join(str(part) for part in parts if part) or value
    return answer(value)[:_MAX_FAILURE]


def resembled(name: str, among: Iterable[str]) -> str | None:
    """The name that this one may be a misspelling of."""
    folded = {known[:_MAX_NAME].lower(): known for known in among}
    close = get_close_matches(name[:_MAX_NAME].lower(), folded, 1, 0.7)
    return folded[close[0]] if close else None


# A producer's messages all have the same names.
_remembered = lru_cache(1024)(resembled)


def near_misses(names: Collection[object], known: frozenset[str]) -> dict[str, str]:
    """Each unknown name that is close to a missing field's. `source_id` beside `source` is not.

    Ignoring `ouput` in silence would pay for a new answer.
    """
    unknown = (name[:_MAX_NAME] for name in names if isinstance(name, str) and name not in known)
    meant = ((name, _remembered(name, known)) for name in islice(unknown, _MAX_UNKNOWN))
    return {name: field for name, field in meant if field and field not in names}


def warn_of(misspelt: Mapping[str, str]) -> None:
    """The warnings point at the caller's own line."""
    for name, field in misspelt.items():
        frame, level = inspect.currentframe(), 1
        while frame and re.match(r"(sumgate|pydantic)\b", frame.f_globals.get("__name__", "")):
            frame, level = frame.f_back, level + 1
        message = f"the unknown field {name!r} is ignored; did you mean {field!r}?"
        warnings.warn(message, MisspeltField, stacklevel=level)
