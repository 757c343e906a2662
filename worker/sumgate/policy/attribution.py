"""Which run and document a message names, even when it is no valid chunk result."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from sumgate.models import lenient

_ID = re.compile(r'"(document_id|run_id)"\s*:\s*("(?:[^"\\]|\\.){0,6200}"|-?\d{1,1024})')
_NUMBER = re.compile(rb'"chunk_(index|count)"\s*:\s*"?(\d{1,6})')
# Dead letters keep a stream entry's other fields under this prefix.
_SENT = b"sent."
# A raw tab or line break in an id may be the very reason why the message is not JSON.
_ESCAPES = {code: f"\\u{code:04x}" for code in range(0x20)}


class Named(NamedTuple):
    """A message that is one JSON object names one of each at most."""

    documents: set[str]
    runs: set[str]
    # False when the ids were picked out of something else, so that one may be missing.
    whole: bool


def named_in(entry: Mapping[bytes, bytes]) -> Named:
    """`entry` is a stream entry's fields. If it is no chunk, they are searched for ids."""
    data = entry.get(b"data", b"")
    with suppress(ValueError, RecursionError):
        message = json.loads(data)
        if isinstance(message, dict) and "document_id" in message:
            return Named(_ids([message["document_id"]]), _ids([message.get("run_id")]), True)
    found: dict[bytes, list[object]] = {b"document_id": [], b"run_id": []}
    for field, value in entry.items():
        text = value.decode(errors="surrogateescape")  # `_ids` refuses an id with a bad byte.
        if (name := field.removeprefix(_SENT)) in found:
            found[name].append(text)
        for key, literal in _ID.findall(text):
            with suppress(ValueError):
                found[key.encode()].append(json.loads(literal.translate(_ESCAPES)))
    return Named(_ids(found[b"document_id"]), _ids(found[b"run_id"]), False)


class ChunkAddress(NamedTuple):
    run_id: str | None
    document_id: str
    chunk_index: int


def place_in(entry: Mapping[bytes, bytes]) -> ChunkAddress | None:
    """The chunk that a message was meant to be, unless that is in doubt."""
    named = named_in(entry)
    if len(named.documents) != 1 or len(named.runs) > 1:
        return None
    numbers = dict(reversed(_NUMBER.findall(entry.get(b"data", b""))))
    # No later message could stand in for an index that the document does not have.
    index = min(int(numbers.get(b"index", 0)), max(int(numbers.get(b"count", 1)) - 1, 0))
    [document_id] = named.documents
    return ChunkAddress(next(iter(named.runs), None), document_id, index)


def _ids(values: Iterable[object]) -> set[str]:
    ids = set()
    for value in values:
        with suppress(ValueError):
            ids.add(lenient.identifier(value))
    return ids
