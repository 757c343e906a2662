"""JSON as sumgate writes it: one line of UTF-8 that is safe to print."""

import json
import re

from pydantic_core import PydanticSerializationError, from_json, to_json

# JSON allows these raw, but terminals act on them and some readers split lines at them.
_ACTIVE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def dumps(value: object) -> bytes:
    """Encode plain values. Pass models through `model_dump()` first."""
    try:
        return to_json(value)
    except (PydanticSerializationError, UnicodeEncodeError):
        # A lone surrogate in a producer's metadata can only be written as an escape.
        return json.dumps(value, separators=(",", ":")).encode()


def loads(data: bytes) -> object:
    """Decode what `dumps` wrote."""
    try:
        return from_json(data)
    except ValueError:
        return json.loads(data)


def printable(data: bytes) -> bytes:
    """The same JSON, with characters that a terminal would act on escaped."""
    if data.isascii() and b"\x7f" not in data:
        return data
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()
