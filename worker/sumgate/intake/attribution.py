"""Which run and document a message names, even when it is no valid chunk result."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from sumgate import jsontext
from sumgate.models import lenient

_ID = re.compile(rb'"(document_id|run_id)"\s*:\s*("(?:[^"\\]|\\.){0,6200}"|-?\d{1,1024})')
# Dead letters keep a stream entry's other fields under this prefix.
_SENT = b"sent."


class Named(NamedTuple):
    """A message that is one JSON object names one of each at most."""

    documents: set[str]
    runs: set[str]
    # False when the ids were picked out of something else, so that one may be missing.
    whole: bool


def named_in(entry: Mapping[bytes, bytes]) -> Named:
    """`entry` is a stream entry's fields."""
    data = entry.get(b"data", b"")
    with suppress(ValueError, RecursionError):
        message = jsontext.loads(data)
        if isinstance(message, dict) and "document_id" in message:
            return Named(_ids([message["document_id"]]), _ids([message.get("run_id")]), True)
    found: dict[bytes, list[object]] = {b"document_id": [], b"run_id": []}
    for field, value in entry.items():
        if (name := field.removeprefix(_SENT)) in found:
            found[name].append(value.decode(errors="replace"))
        for name, literal in _ID.findall(value):
            with suppress(ValueError):
                found[name].append(json.loads(literal, strict=False))
    return Named(_ids(found[b"document_id"]), _ids(found[b"run_id"]), False)


def _ids(values: Iterable[object]) -> set[str]:
    ids = set()
    for value in values:
        with suppress(ValueError):
            ids.add(lenient.identifier(value))
    return ids
