"""JSON as sumgate writes it: one line of UTF-8 that is safe to print.

The standard library is needed because the faster ones refuse half of a surrogate pair, which
a producer's `metadata` may hold and must get back.
"""

import json
import re
from typing import Any

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError, from_json, to_json, to_jsonable_python

# `default` writes what a Python producer may put in `metadata`: dates, UUIDs, sets, models.
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), check_circular=False, default=to_jsonable_python
)
_REPLACEMENT = "\ufffd".encode()
# JSON allows these raw, but terminals act on them and some readers split lines at them.
_ACTIVE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def dumps(value: object) -> bytes:
    """Encode plain values. Pass models through `model_dump()` first."""
    # Nothing is lost: UTF-8 lacks only the surrogates, and Python's escape for one is also JSON's.
    return _ENCODER.encode(value).encode(errors="backslashreplace")


def dumps_own(value: object) -> bytes:
    """As `dumps` but quicker, for sumgate's own records, states and events, whose keys are text."""
    try:
        data = to_json(value)
    except PydanticSerializationError:
        return dumps(value)
    # In a key, it replaces half of a pair instead of refusing it.
    return data if data.isascii() or _REPLACEMENT not in data else dumps(value)


def dumps_model(model: BaseModel, *, exclude_defaults: bool = False) -> bytes:
    """As `dumps_own`, without the plain values in between."""
    try:
        data = model.__pydantic_serializer__.to_json(model, exclude_defaults=exclude_defaults)
    except PydanticSerializationError:
        data = _REPLACEMENT
    if data.isascii() or _REPLACEMENT not in data:
        return data
    return dumps(model.model_dump(exclude_defaults=exclude_defaults))


def loads_own(data: bytes) -> Any:
    """As `json.loads` but quicker, for what `dumps_own` wrote."""
    try:
        return from_json(data)
    except ValueError:
        return json.loads(data)


def printable(data: bytes) -> bytes:
    """The same JSON, with characters that a terminal would act on escaped."""
    if data.isascii() and b"\x7f" not in data:
        return data
    return _ACTIVE.sub(lambda found: f"\\u{ord(found[0]):04x}", data.decode()).encode()
