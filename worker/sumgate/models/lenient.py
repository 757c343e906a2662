"""Takes a field in the forms that producers send it. No error quotes the value."""

import json
import re
from collections.abc import Container
from enum import StrEnum
from functools import lru_cache

_SURROGATE = re.compile("[\ud800-\udfff]")
_EXACT_FLOATS = 2**53
_MAX_FAILURE = 2000


def given(fields: object, always: Container[str] = ()) -> object:
    """Without the optional fields that are null or empty text, as exports write a missing one."""
    if not isinstance(fields, dict):
        return fields
    return {
        name: value
        for name, value in fields.items()
        if (value is not None and value != "") or name in always
    }


def well_formed(value: str) -> str:
    """Half of a surrogate pair, left by cutting UTF-16 text, becomes U+FFFD."""
    return value if value.isascii() or _encodable(value) else _SURROGATE.sub("\ufffd", value)


def text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"must be text, not {kind_of(value)}")
    return well_formed(value)


def filled(value: object) -> str:
    found = text(value)
    if not found or found.isspace():
        raise ValueError("is blank")
    return found


def identifier(value: object) -> str:
    # Data frames turn a column of whole numbers into floats.
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return str(int(value))
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    if not isinstance(value, str):
        raise ValueError(f"must be text or a whole number, not {kind_of(value)}")
    if not _encodable(value):
        # Mending it could make two ids one.
        raise ValueError("holds a lone surrogate")
    return filled(value)


def number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("must be a whole number, not a boolean")
    return value


def answer(value: object) -> str:
    """A parsed answer is written out again, and judged like any other."""
    if isinstance(value, dict | list):
        return _written(value)
    if not isinstance(value, str):
        raise ValueError(f"must be text, an object or null, not {kind_of(value)}")
    return text(value)


def failure(value: object) -> str:
    """A server's error object becomes `code: message`."""
    if isinstance(value, dict):
        inner = value["error"] if isinstance(value.get("error"), dict) else value
        parts = (inner.get("code") or inner.get("type"), inner.get("message"))
        value = ": ".join(str(part) for part in parts if part) or _written(value)
    if not isinstance(value, str):
        raise ValueError(f"must be text or an object, not {kind_of(value)}")
    return text(value[:_MAX_FAILURE])


def kind_of(value: object) -> str:
    """What JSON calls the value."""
    kinds = {
        type(None): "null",
        bool: "a boolean",
        int: "a number",
        float: "a decimal number",
        str: "text",
        list: "an array",
        dict: "an object",
    }
    return kinds.get(type(value), type(value).__name__)


def _written(value: object) -> str:
    try:
        return text(json.dumps(value, ensure_ascii=False))
    except RecursionError:
        raise ValueError("is nested too deeply to be read") from None
    except TypeError:
        raise ValueError("holds a value that JSON cannot express") from None


def _encodable(value: str) -> bool:
    try:
        value.encode()
    except UnicodeEncodeError:
        return False
    return True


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


def finish_of(finish_reason: str | None) -> Finish | None:
    """The meaning of a `finish_reason`, a server's or a producer's, in any spelling."""
    return _finish_of((finish_reason or "")[:256])


@lru_cache(maxsize=64)
def _finish_of(spelling: str) -> Finish | None:
    letters = re.sub("[^a-z]", "", spelling.lower())
    return next((kind for kind, words in _FINISHES.items() if re.search(words, letters)), None)
