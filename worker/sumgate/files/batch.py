"""Joins the results of an OpenAI or Anthropic batch with the chunks' sources, by `custom_id`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.reading import Message, checked, name_of, read_records
from sumgate.jsontext import dumps
from sumgate.models.lenient import identifier
from sumgate.policy.parsing import parse_fields
from sumgate.settings.worker import IntakeSettings

# Fields of a source's line that its chunk does not get: the answer comes from the Batch file.
_DROPPED = ("custom_id", "output", "finish_reason", "model", "usage", "error")
_ANTHROPIC_CUTS = ("max_tokens", "model_context_window_exceeded")


def is_batch_line(fields: dict[str, Any]) -> bool:
    return (
        "custom_id" in fields
        and "source" not in fields
        and not fields.keys().isdisjoint(("response", "error", "result"))
    )


def join(path: str, sources: str, limits: IntakeSettings) -> Iterator[Message]:
    """The Batch file's lines in order, then the sources that none of them answered."""
    if path == sources == "-":
        raise SumgateError("only one of the Batch file and its sources can be standard input")
    try:
        # A nameless database is a temporary file: Batch files are unordered, and sources large.
        with closing(sqlite3.connect("", check_same_thread=False)) as index:
            index.execute("CREATE TABLE sources (id TEXT PRIMARY KEY, line INT, record TEXT)")
            index.execute("CREATE TABLE answered (id TEXT PRIMARY KEY)")
            yield from _fill(index, sources, limits)
            for message in read_records(path, limits):
                try:
                    yield checked(message.line, _joined(index, message, sources, limits), limits)
                except InvalidChunk as error:
                    yield Message(message.line, error=str(error))
            yield from _unanswered(index, path, sources)
    except sqlite3.Error as error:
        raise SumgateError(f"cannot keep the sources in a temporary file: {error}") from None


def _fill(index: sqlite3.Connection, sources: str, limits: IntakeSettings) -> Iterator[Message]:
    """Puts the sources in the index, and yields those that cannot be read."""
    for message in read_records(sources, limits):
        place = f"{name_of(sources)}, line {message.line}"
        try:
            fields = message.fields(limits)
            _refuse_other_files(fields, place)
            key = _key(fields, "document_id" if fields.get("custom_id") is None else "custom_id")
        except InvalidChunk as error:
            yield Message(message.line, error=f"{place}: {error}")
            continue
        if earlier := index.execute("SELECT line FROM sources WHERE id = ?", (key,)).fetchone():
            raise SumgateError(
                f"{place}: {_named(key)} is on line {earlier[0]} too; give each source its own"
            )
        index.execute("INSERT INTO sources VALUES (?, ?, ?)", (key, message.line, message.text))


def _refuse_other_files(fields: dict[str, Any], place: str) -> None:
    if is_batch_line(fields):
        raise SumgateError(f"{place}: this is Batch output; --sources takes the chunks' sources")
    if "source" not in fields and "custom_id" in fields and fields.keys() & {"body", "params"}:
        raise SumgateError(
            f"{place}: this is a Batch request, in which the source cannot be told from the "
            "prompt; --sources takes lines with custom_id and source"
        )


def _joined(
    index: sqlite3.Connection, message: Message, sources: str, limits: IntakeSettings
) -> str:
    line = message.fields(limits)
    if not is_batch_line(line):
        raise InvalidChunk(
            "not a line of a Batch file: it needs custom_id, and response, error or result"
        )
    key = _key(line, "custom_id")
    found = index.execute("SELECT record FROM sources WHERE id = ?", (key,)).fetchone()
    if not found:
        raise InvalidChunk(f"{_named(key)} has no source in {name_of(sources)}")
    index.execute("INSERT OR IGNORE INTO answered VALUES (?)", (key,))
    given = parse_fields(found[0], limits)
    chunk = {name: given[name] for name in given if name not in _DROPPED}
    if chunk.get("document_id") is None:
        chunk["document_id"] = key
    try:
        return dumps(chunk | _answer_in(line)).decode()
    except RecursionError:
        raise InvalidChunk(f"{_named(key)} is nested too deeply to be read") from None


def _unanswered(index: sqlite3.Connection, path: str, sources: str) -> Iterator[Message]:
    query = "SELECT id, line FROM sources WHERE id NOT IN answered ORDER BY rowid"
    for key, line in index.execute(query):
        error = f"{name_of(sources)}, line {line}: {_named(key)} has no answer in {name_of(path)}"
        yield Message(line, error=error)


def _key(fields: dict[str, Any], name: str) -> str:
    if fields.get(name) is None:
        raise InvalidChunk("custom_id: is required")
    try:
        return identifier(fields[name])
    except ValueError as error:
        raise InvalidChunk(f"{name}: {error}") from None


def _named(key: str) -> str:
    return f"custom_id {key[:200]!r}"


def _answer_in(line: dict[str, Any]) -> dict[str, Any]:
    """What a Batch line says, as the fields of a chunk result."""
    if "result" in line:
        return _anthropic_result(_object(line["result"]))
    response = _object(line.get("response"))
    body = _object(response.get("body"))
    # Data frames write a whole number as 200.0.
    status = str(response.get("status_code") or 200).removesuffix(".0")
    if error := line.get("error") or body.get("error") or (status != "200" and f"HTTP {status}"):
        return {"output": None, "error": error}
    if "choices" in body:
        answer = _chat_completion(body)
    elif "output" in body:
        answer = _response(body)
    else:
        raise InvalidChunk("response.body: is neither a chat completion nor a response")
    return answer | {"model": body.get("model")}


def _chat_completion(body: dict[str, Any]) -> dict[str, Any]:
    choice = next(iter(_objects(body["choices"])), {})
    message = _object(choice.get("message"))
    refusal = message.get("refusal")
    return {
        "output": message.get("content", choice.get("text")),
        "error": f"refusal: {refusal}" if refusal else None,
        "finish_reason": choice.get("finish_reason"),
        "usage": body.get("usage"),
    }


def _response(body: dict[str, Any]) -> dict[str, Any]:
    """A batch for /v1/responses."""
    parts = [part for item in _objects(body["output"]) for part in _objects(item.get("content"))]
    texts = [str(part.get("text") or "") for part in parts if part.get("type") == "output_text"]
    refusals = [part.get("refusal") for part in parts if part.get("type") == "refusal"]
    stopped = _object(body.get("incomplete_details")).get("reason") or "stop"
    usage = _object(body.get("usage"))
    return {
        "output": "".join(texts) if texts else None,
        "error": f"refusal: {refusals[0]}" if refusals else None,
        "finish_reason": "length" if stopped == "max_output_tokens" else stopped,
        "usage": {
            "prompt_tokens": usage.get("input_tokens"),
            "completion_tokens": usage.get("output_tokens"),
            **{name: value for name, value in usage.items() if name.endswith("_details")},
        },
    }


def _anthropic_result(result: dict[str, Any]) -> dict[str, Any]:
    if result.get("type") in ("errored", "canceled", "expired"):
        error = _object(result.get("error"))
        return {"output": None, "error": error.get("error") or error or result["type"]}
    if not (message := _object(result.get("message"))):
        raise InvalidChunk("result: has no message, and is not errored, canceled or expired")
    blocks, stopped = _objects(message.get("content")), str(message.get("stop_reason"))
    texts = [str(block.get("text") or "") for block in blocks if block.get("type") == "text"]
    # A forced call of a tool is how many ask for an object.
    calls = [block.get("input") for block in blocks if block.get("type") == "tool_use"]
    counts = {k: str(n).removesuffix(".0") for k, n in _object(message.get("usage")).items()}
    usage = {name: int(n) for name, n in counts.items() if n.isdecimal() and len(n) < 20}
    return {
        "output": calls[0] if calls else "".join(texts) or None,
        "error": "refusal" if stopped == "refusal" else None,
        "finish_reason": "length" if stopped in _ANTHROPIC_CUTS else "stop",
        "model": message.get("model"),
        "usage": {
            # Its `input_tokens` leave out what was read from the cache or written to it.
            "prompt_tokens": sum(n for name, n in usage.items() if name.endswith("input_tokens")),
            "completion_tokens": usage.get("output_tokens"),
            "cached_tokens": usage.get("cache_read_input_tokens"),
        },
    }


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
