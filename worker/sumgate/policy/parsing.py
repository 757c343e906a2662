"""From a message's bytes to a chunk result, or to an error that names what is wrong."""

import json
import math
from typing import Any, NoReturn

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sumgate.errors import InvalidChunk
from sumgate.language import tags
from sumgate.models.chunk import FIELDS, ChunkResult
from sumgate.models.lenient import kind_of
from sumgate.models.misspelling import near_misses, resembled
from sumgate.settings.worker import IntakeSettings

# Plainer words for pydantic's error types.
_PLAINLY = {
    "missing": "is required",
    "int_type": "must be a whole number",
    "int_parsing": "must be a whole number",
    "int_from_float": "must be a whole number",
    "dict_type": "must be an object",
    "model_type": "must be an object",
}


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
    return (
        f"the message is over the limit of {limits.max_message_bytes:,} bytes "
        "(SUMGATE_MAX_MESSAGE_BYTES)"
    )


def not_utf8(offset: int) -> str:
    return f"the message is not UTF-8: see byte {offset + 1}"


def parse_fields(text: str, limits: IntakeSettings) -> dict[str, Any]:
    """The message's JSON object, with its fields unchecked."""
    if not isinstance(value := parse_json(text, limits), dict):
        raise InvalidChunk(f"the message must be one JSON object, not {kind_of(value)}")
    return value


def parse_json(text: str, limits: IntakeSettings) -> object:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        cause = _slip(error) or error.msg.removesuffix(" at")
        place = f"its line {error.lineno}, " if error.lineno > 1 else ""
        raise InvalidChunk(
            f"the message is not JSON: {cause} at {place}column {error.colno}"
        ) from None
    except RecursionError:
        raise InvalidChunk(f"the message {_too_deep(limits.max_nesting)}") from None
    except ValueError:
        raise InvalidChunk("the message holds a number with too many digits") from None


def build_chunk(fields: dict[str, Any], limits: IntakeSettings) -> ChunkResult:
    for name, value in fields.items():
        # An answer that is too deep is the model's fault, and is left to the judgment.
        if isinstance(value, dict | list) and name != "output":
            _check_nested(name, value, limits.max_nesting)
    plain = fields.keys() <= FIELDS
    try:
        # Given unknown fields, the model would warn in this process, and not where they were sent.
        known = fields if plain else {name: fields[name] for name in FIELDS & fields.keys()}
        chunk = ChunkResult.model_validate(known)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
        raise InvalidChunk("; ".join(_describe(each, fields) for each in problems)) from None
    if len(chunk.source) > limits.max_source_chars and not chunk.split:
        raise InvalidChunk(
            f"source: {len(chunk.source):,} characters are over the limit of "
            f"{limits.max_source_chars:,} (SUMGATE_MAX_SOURCE_CHARS)"
        )
    if chunk.language is not None and (tag := tags.resolve(chunk.language)) != chunk.language:
        chunk.language = tag
    if not plain:
        chunk.misspelt = near_misses(fields, FIELDS)
    return chunk


def _slip(error: json.JSONDecodeError) -> str | None:
    """Names what people often leave in a file, where the parser's own words would not."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos : error.pos + 3]
    if rest.startswith(("#", "//", "/*")):
        return "a comment"
    if rest == "```":
        return "a Markdown fence"
    if rest.startswith(("'", "“")):
        return "the wrong kind of quotation mark"
    if rest.strip() == "," or (before.endswith(",") and rest.startswith(("}", "]"))):
        return "a comma with nothing after it"
    return None


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidChunk(f"the message is not JSON: it holds {name}; send null instead")


def _check_nested(name: str, value: object, limit: int) -> None:
    """Refuses what is too deep, counting the message as the first level, or is infinite."""
    level: list[Any] = [value]
    for _ in range(limit - 1):
        inner: list[Any] = []
        for holder in level:
            for item in holder.values() if isinstance(holder, dict) else holder:
                if isinstance(item, dict | list):
                    inner.append(item)
                elif isinstance(item, float) and not math.isfinite(item):
                    # 1e999 reads as infinity, which could not be written back.
                    raise InvalidChunk(f"{_shown(name)}: holds a number that is out of range")
        if not inner:
            return
        level = inner
    raise InvalidChunk(f"{_shown(name)}: {_too_deep(limit)}")


def _too_deep(limit: int) -> str:
    return f"is nested deeper than the limit of {limit} (SUMGATE_MAX_NESTING)"


def _shown(name: str) -> str:
    return name if name in FIELDS else "an unknown field"


def _describe(problem: ErrorDetails, fields: dict[str, Any]) -> str:
    message = _PLAINLY.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
    message = message.replace("Input should", "must").replace("String should", "must")
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        unknown = [key for key in list(fields)[:100] if key not in FIELDS]
        if close := resembled(name, unknown):
            message += f" (the message has {close[:40]!a})"
    return f"{name}: {message}" if name else message
