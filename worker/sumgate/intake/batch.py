"""Joins an OpenAI Batch output or error file with the chunks' sources, by `custom_id`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.intake.batch_answers import ANSWER_FIELDS, answer_in, is_batch_line
from sumgate.intake.forms import read_records
from sumgate.intake.message import Message
from sumgate.intake.parsing import decode
from sumgate.intake.pieces import name_of
from sumgate.jsontext import dumps
from sumgate.models.lenient import identifier
from sumgate.settings.intake import IntakeSettings


def join(path: str, sources: str, limits: IntakeSettings) -> Iterator[Message]:
    """The Batch file's lines in order, then the sources that none of them answered."""
    if path == sources == "-":
        raise SumgateError("only one of the Batch file and its sources can be standard input")
    try:
        # A nameless database is a temporary file: Batch files are unordered, and sources large.
        with closing(sqlite3.connect("", check_same_thread=False)) as index:
            index.execute("CREATE TABLE sources (id BLOB PRIMARY KEY, line INT, data BLOB)")
            index.execute("CREATE TABLE answered (id BLOB PRIMARY KEY)")
            yield from _fill(index, sources, limits)
            for message in read_records(path, limits):
                try:
                    yield Message(message.line, _joined(index, message, sources, limits))
                except InvalidChunk as error:
                    yield message._replace(error=str(error))
            yield from _unanswered(index, path, sources)
    except sqlite3.Error as error:
        raise SumgateError(f"cannot keep the sources in a temporary file: {error}") from None


def _fill(index: sqlite3.Connection, sources: str, limits: IntakeSettings) -> Iterator[Message]:
    """Gives the lines that cannot be read."""
    for message in read_records(sources, limits):
        place = f"{name_of(sources)}, line {message.line}"
        try:
            fields = decode(message.data, limits)
            _refuse_other_files(fields, place)
            key = _key(fields, "document_id" if fields.get("custom_id") is None else "custom_id")
        except InvalidChunk as error:
            yield message._replace(error=f"{place}: {error}")
            continue
        if earlier := index.execute("SELECT line FROM sources WHERE id = ?", (key,)).fetchone():
            raise SumgateError(
                f"{place}: {_named(key)} is on line {earlier[0]} too; give each source its own"
            )
        index.execute("INSERT INTO sources VALUES (?, ?, ?)", (key, message.line, message.data))


def _refuse_other_files(fields: dict[str, Any], place: str) -> None:
    if is_batch_line(fields):
        raise SumgateError(f"{place}: this is Batch output; --sources takes the chunks' sources")
    if "source" not in fields and "body" in fields and "custom_id" in fields:
        raise SumgateError(
            f"{place}: this is a Batch request, in which the source cannot be told from the "
            "prompt; --sources takes lines with custom_id and source"
        )


def _joined(
    index: sqlite3.Connection, message: Message, sources: str, limits: IntakeSettings
) -> bytes:
    line = decode(message.data, limits)
    if not is_batch_line(line):
        raise InvalidChunk("not a line of a Batch file: it needs custom_id, and response or error")
    key = _key(line, "custom_id")
    found = index.execute("SELECT data FROM sources WHERE id = ?", (key,)).fetchone()
    if not found:
        raise InvalidChunk(f"{_named(key)} has no source in {name_of(sources)}")
    index.execute("INSERT OR IGNORE INTO answered VALUES (?)", (key,))
    given = decode(found[0], limits)
    chunk = {name: given[name] for name in given if name not in (*ANSWER_FIELDS, "custom_id")}
    if chunk.get("document_id") is None:
        chunk["document_id"] = key.decode()
    try:
        return dumps(chunk | answer_in(line))
    except RecursionError:
        raise InvalidChunk(f"{_named(key)} is nested too deeply to be read") from None


def _unanswered(index: sqlite3.Connection, path: str, sources: str) -> Iterator[Message]:
    query = "SELECT id, line FROM sources WHERE id NOT IN answered ORDER BY rowid"
    for key, line in index.execute(query):
        error = f"{name_of(sources)}, line {line}: {_named(key)} has no answer in {name_of(path)}"
        # Not the source's line itself: sent on, that would ask the worker for a first attempt.
        yield Message(line, dumps({"custom_id": key.decode()}), error)


def _key(fields: dict[str, Any], name: str) -> bytes:
    if fields.get(name) is None:
        raise InvalidChunk("custom_id: is required")
    try:
        return identifier(fields[name]).encode()
    except ValueError as error:
        raise InvalidChunk(f"{name}: {error}") from None


def _named(key: bytes) -> str:
    return f"custom_id {key.decode()[:200]!r}"
