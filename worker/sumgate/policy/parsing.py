"""From a message's bytes to a chunk result; or to an error, and the ids that can be made out."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sumgate.errors import InvalidChunk
from sumgate.language import tags
from sumgate.models import lenient
from sumgate.models.chunk import FIELDS, ChunkResult
from sumgate.settings.worker import IntakeSettings

# Plainer words for pydantic's error types, by their first words.
_PLAINLY = {
    "missing": "is required",
    "int": "must be a whole number",
    "dict": "must be an object",
    "model": "must be an object",
}
_ID = re.compile(r'"(document_id|run_id)"\s*:\s*("(?:[^"\\]|\\.){0,6200}"|-?\d{1,1024})')
_NUMBER = re.compile(rb'"chunk_(index|count)"\s*:\s*"?(\d{1,6})')


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidChunk(f"the message is not JSON: it holds {name}; send null instead")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def parse_chunk(data: bytes, limits: IntakeSettings) -> ChunkResult:
    """Raises only `InvalidChunk`. `language` is resolved; the setting is not applied."""
    if len(data) > limits.max_message_bytes:
        raise InvalidChunk(oversized(limits))
    return build_chunk(parse_fields(text_of(data), limits), limits)


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidChunk(not_utf8(error.start)) from None


def oversized(limits: IntakeSettings) -> str:
    limit = limits.max_message_bytes
    return f"the message is over the limit of {limit:,} bytes (SUMGATE_MAX_MESSAGE_BYTES)"


def not_utf8(offset: int) -> str:
    return f"the message is not UTF-8: see byte {offset + 1}"


def parse_fields(text: str, limits: IntakeSettings) -> dict[str, Any]:
    """The message's JSON object, with its fields unchecked."""
    if not isinstance(value := parse_json(text, limits), dict):
        raise InvalidChunk("the message must be one JSON object")
    return value


def parse_json(text: str, limits: IntakeSettings) -> object:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        line = f"its line {error.lineno}, " if error.lineno > 1 else ""
        problem = f"is not JSON: {error.msg.removesuffix(' at')} at {line}column {error.colno}"
    except RecursionError:
        problem = _too_deep(limits.max_nesting)
    except ValueError:
        problem = "holds a number with too many digits"
    raise InvalidChunk(f"the message {problem}")


def build_chunk(fields: dict[str, Any], limits: IntakeSettings) -> ChunkResult:
    for name, value in fields.items():
        # An answer that is too deep is the model's fault, and is left to the judgment.
        if isinstance(value, (dict, list)) and name != "output":
            _check_nested(name if name in FIELDS else "an unknown field", value, limits.max_nesting)
    # Given unknown fields, the model would warn in this process, and not where they were sent.
    known = {name: value for name, value in fields.items() if name in FIELDS}
    try:
        chunk = ChunkResult.model_validate(known)
    except ValidationError as error:
        raise InvalidChunk("; ".join(map(_described, error.errors()))) from None
    if len(chunk.source) > limits.max_source_chars and not chunk.split:
        raise InvalidChunk(
            f"source: {len(chunk.source):,} characters are over the limit of "
            f"{limits.max_source_chars:,} (SUMGATE_MAX_SOURCE_CHARS)"
        )
    if chunk.language is not None:
        chunk.language = tags.resolve(chunk.language)
    if len(known) < len(fields):
        chunk.misspelt = lenient.near_misses(fields, FIELDS)
    return chunk


def _check_nested(name: str, value: object, limit: int) -> None:
    """Refuses what is too deep, counting the message as the first level, or is infinite."""
    level: list[Any] = [value]
    for _ in range(limit - 1):
        inner = [it for each in level for it in (each.values() if isinstance(each, dict) else each)]
        # 1e999 reads as infinity, which could not be written back.
        if any(isinstance(it, float) and not math.isfinite(it) for it in inner):
            raise InvalidChunk(f"{name}: holds a number that is out of range")
        if not (level := [it for it in inner if isinstance(it, (dict, list))]):
            return
    raise InvalidChunk(f"{name}: {_too_deep(limit)}")


def _too_deep(limit: int) -> str:
    return f"is nested deeper than the limit of {limit} (SUMGATE_MAX_NESTING)"


def _described(problem: ErrorDetails) -> str:
    message = _PLAINLY.get(problem["type"].partition("_")[0], problem["msg"])
    message = re.sub("^(Input|String) should", "must", message.removeprefix("Value error, "))
    name = ".".join(map(str, problem["loc"]))
    return f"{name}: {message}" if name else message


class Named(NamedTuple):
    """The ids in a message. One JSON object names one document and one run at most."""

    documents: set[str]
    runs: set[str]
    # False when the ids were picked out of something else, so that one may be missing.
    whole: bool


class ChunkAddress(NamedTuple):
    run_id: str | None
    document_id: str
    chunk_index: int


def named_in(entry: Mapping[bytes, bytes]) -> Named:
    """`entry` is a stream entry's fields. If it is no chunk, they are searched for ids."""
    with suppress(ValueError, RecursionError):
        message = json.loads(entry.get(b"data", b""))
        if isinstance(message, dict) and "document_id" in message:
            return Named(_ids([message["document_id"]]), _ids([message.get("run_id")]), True)
    found: dict[bytes, list[object]] = {b"document_id": [], b"run_id": []}
    for field, value in entry.items():
        text = value.decode(errors="surrogateescape")  # `_ids` refuses an id with a bad byte.
        # Dead letters keep an entry's other fields under this prefix.
        if (name := field.removeprefix(b"sent.")) in found:
            found[name].append(text)
        for key, literal in _ID.findall(text):
            with suppress(ValueError):
                # A raw tab or line break in an id may be the very reason why it is not JSON.
                found[key.encode()].append(json.loads(literal, strict=False))
    return Named(_ids(found[b"document_id"]), _ids(found[b"run_id"]), False)


def place_in(entry: Mapping[bytes, bytes]) -> ChunkAddress | None:
    """The chunk that a message was meant to be, unless that is in doubt."""
    documents, runs, _ = named_in(entry)
    if len(documents) != 1 or len(runs) > 1:
        return None
    numbers = dict(reversed(_NUMBER.findall(entry.get(b"data", b""))))
    # No later message could stand in for an index that the document does not have.
    index = min(int(numbers.get(b"index", 0)), max(int(numbers.get(b"count", 1)) - 1, 0))
    return ChunkAddress(next(iter(runs), None), documents.pop(), index)


def _ids(values: Iterable[object]) -> set[str]:
    ids = set()
    for value in values:
        with suppress(ValueError):
            ids.add(lenient.identifier(value))
    return ids
