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

Json = dict[str, Any]

# Fields of a source's line that its chunk does not get: the answer comes from the Batch file.
_DROPPED = ("custom_id", "output", "finish_reason", "model", "usage", "error")
_CUT = ("max_output_tokens", "max_tokens", "model_context_window_exceeded")


def is_batch_line(fields: Json) -> bool:
    answered = not fields.keys().isdisjoint(("response", "error", "result"))
    return answered and "custom_id" in fields and "source" not in fields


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
                    chunk = _joined(index, message.fields(limits), sources, limits)
                    yield checked(message.line, dumps(chunk).decode(), limits)
                except (InvalidChunk, RecursionError) as error:
                    yield Message(message.line, error=str(error))
            query = "SELECT id, line FROM sources WHERE id NOT IN answered ORDER BY rowid"
            for key, line in index.execute(query):
                fault = f"custom_id {key[:200]!r} has no answer in {name_of(path)}"
                yield Message(line, error=f"{name_of(sources)}, line {line}: {fault}")
    except sqlite3.Error as error:
        raise SumgateError(f"cannot keep the sources in a temporary file: {error}") from None


def _fill(index: sqlite3.Connection, sources: str, limits: IntakeSettings) -> Iterator[Message]:
    """Puts the sources in the index, and yields those that cannot be read."""
    for message in read_records(sources, limits):
        place = f"{name_of(sources)}, line {message.line}"
        try:
            fields = message.fields(limits)
            key = _key(fields, "document_id" if fields.get("custom_id") is None else "custom_id")
        except InvalidChunk as error:
            yield Message(message.line, error=f"{place}: {error}")
            continue
        # In a request, the source cannot be told from the rest of the prompt.
        is_request = "source" not in fields and fields.keys() & {"body", "params"}
        if is_request or is_batch_line(fields):
            what = "a Batch request" if is_request else "Batch output"
            raise SumgateError(f"{place}: this is {what}; --sources takes custom_id and source")
        if earlier := index.execute("SELECT line FROM sources WHERE id = ?", (key,)).fetchone():
            raise SumgateError(f"{place}: custom_id {key[:200]!r} is on line {earlier[0]} too")
        index.execute("INSERT INTO sources VALUES (?, ?, ?)", (key, message.line, message.text))


def _joined(index: sqlite3.Connection, line: Json, sources: str, limits: IntakeSettings) -> Json:
    if not is_batch_line(line):
        raise InvalidChunk("a Batch line needs custom_id, and response, error or result")
    key = _key(line, "custom_id")
    found = index.execute("SELECT record FROM sources WHERE id = ?", (key,)).fetchone()
    if not found:
        raise InvalidChunk(f"custom_id {key[:200]!r} has no source in {name_of(sources)}")
    index.execute("INSERT OR IGNORE INTO answered VALUES (?)", (key,))
    given = parse_fields(found[0], limits).items()
    chunk = {name: value for name, value in given if name not in _DROPPED and value is not None}
    answer = _anthropic(_object(line["result"])) if "result" in line else _openai(line)
    return {"document_id": key} | chunk | answer


def _key(fields: Json, name: str) -> str:
    if fields.get(name) is None:
        raise InvalidChunk("custom_id: is required")
    try:
        return identifier(fields[name])
    except ValueError as error:
        raise InvalidChunk(f"{name}: {error}") from None


def _openai(line: Json) -> Json:
    response = _object(line.get("response"))
    body = _object(response.get("body"))
    # Data frames write a whole number as 200.0.
    status = str(response.get("status_code") or 200).removesuffix(".0")
    if error := line.get("error") or body.get("error") or (status != "200" and f"HTTP {status}"):
        return {"output": None, "error": error}
    usage = _object(body.get("usage"))
    if "choices" in body:
        choice = next(iter(_objects(body["choices"])), {})
        message, stopped = _object(choice.get("message")), choice.get("finish_reason")
        output, refusal = message.get("content", choice.get("text")), message.get("refusal")
    elif "output" in body:
        parts = [it for item in _objects(body["output"]) for it in _objects(item.get("content"))]
        output, refusal = _text(parts, "output_text", "text"), _text(parts, "refusal", "refusal")
        stopped = _object(body.get("incomplete_details")).get("reason") or "stop"
        names = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
        usage = {names.get(name, name): value for name, value in usage.items()}
    else:
        raise InvalidChunk("response.body: is neither a chat completion nor a response")
    return {
        "output": output,
        "error": f"refusal: {refusal}" if refusal else None,
        "finish_reason": "length" if stopped in _CUT else stopped,
        "model": body.get("model"),
        "usage": usage or None,
    }


def _anthropic(result: Json) -> Json:
    if result.get("type") in ("errored", "canceled", "expired"):
        error = _object(result.get("error"))
        return {"output": None, "error": error.get("error") or error or result["type"]}
    if not (message := _object(result.get("message"))):
        raise InvalidChunk("result: has no message, and is not errored, canceled or expired")
    blocks, stopped = _objects(message.get("content")), message.get("stop_reason")
    # A forced call of a tool is how many ask for an object.
    calls = [block.get("input") for block in blocks if block.get("type") == "tool_use"]
    counts = {k: str(n).removesuffix(".0") for k, n in _object(message.get("usage")).items()}
    usage = {name: int(n) for name, n in counts.items() if n.isdecimal() and len(n) < 20}
    return {
        "output": calls[0] if calls else _text(blocks, "text", "text"),
        "error": "refusal" if stopped == "refusal" else None,
        "finish_reason": "length" if stopped in _CUT else "stop",
        "model": message.get("model"),
        "usage": {
            # Its `input_tokens` leave out what was read from the cache or written to it.
            "prompt_tokens": sum(n for name, n in usage.items() if name.endswith("input_tokens")),
            "completion_tokens": usage.get("output_tokens"),
            "cached_tokens": usage.get("cache_read_input_tokens"),
        },
    }


def _text(parts: list[Json], kind: str, key: str) -> str | None:
    return "".join(str(part.get(key) or "") for part in parts if part.get("type") == kind) or None


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
