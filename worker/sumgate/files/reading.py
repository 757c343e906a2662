"""Opens a file as text and cuts it into records, without ever holding all of it."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

from sumgate.decoding import encoding_of
from sumgate.errors import InvalidChunk, SumgateError, UnreadableFile
from sumgate.policy.parsing import not_utf8, oversized, parse_fields
from sumgate.settings.worker import IntakeSettings

_PIECE_CHARS = 2**16
_GZIP = b"\x1f\x8b"
_ARRAY_START = re.compile(r"\s*\[\s*(?:\{|\Z)")
_EMPTY_ARRAY = re.compile(r"\s*\[\s*\]\s*")
# A string, a bracket or comma, or a run of anything else. A string's `end` is its closing quote,
# the end of the piece, or None if the line ends inside it.
_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+(?P<end>"|\\?\Z)?|[\[\]{},]|[^"\[\]{},]+')

Piece = tuple[int, str]
"""A line's number and all or part of it. A line's last piece ends in a line feed."""


class Message(NamedTuple):
    """One record of a file."""

    line: int
    """Where it starts, from 1."""
    text: str = ""
    error: str | None = None
    """Why the record could not be read. It then has no text."""

    @property
    def data(self) -> bytes:
        """The record as it is sent to Redis."""
        return self.text.encode()

    def fields(self, limits: IntakeSettings) -> dict[str, Any]:
        """Raises `InvalidChunk`."""
        if self.error:
            raise InvalidChunk(self.error)
        return parse_fields(self.text, limits)


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def open_bytes(path: str) -> Iterator[io.BufferedReader]:
    """`-` is standard input. Raises `UnreadableFile`."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            yield file
    except OSError as error:
        raise UnreadableFile(f"cannot read {name_of(path)}: {error.strerror}") from None


@contextmanager
def open_text(path: str, data: bytes | None = None) -> Iterator[io.TextIOWrapper]:
    """Bytes that are not text come as lone surrogates, so that they spoil only their own line.

    With `data`, that is the content, and `path` only its name. Raises `UnreadableFile`.
    """
    with open_bytes(path) if data is None else io.BufferedReader(io.BytesIO(data)) as raw:
        try:
            file: Any = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(_GZIP) else raw
            encoding = encoding_of(file.peek(4))
            errors = "surrogateescape" if encoding.startswith("utf-8") else "surrogatepass"
            with io.TextIOWrapper(file, encoding, errors) as text:
                yield text
        except (EOFError, zlib.error, gzip.BadGzipFile, UnicodeError) as error:
            what = f"{encoding.upper()} text" if isinstance(error, UnicodeError) else "gzip data"
            raise UnreadableFile(f"{name_of(path)}: the {what} is cut off or damaged") from None


def read_pieces(path: str) -> Iterator[Piece]:
    line, ended = 1, True
    try:
        with open_text(path) as text:
            while piece := text.readline(_PIECE_CHARS):
                if len(piece) < _PIECE_CHARS and not piece.endswith("\n"):
                    piece += "\n"
                # Files joined with `cat` have a byte order mark at each joint.
                yield line, piece.removeprefix("\ufeff") if ended else piece
                ended = piece.endswith("\n")
                line += ended
    except UnreadableFile as error:
        raise UnreadableFile(f"{error} near line {line}" if line > 1 else str(error)) from None
    if not ended:
        yield line, "\n"


def read_records(path: str, limits: IntakeSettings) -> Iterator[Message]:
    """JSON lines end at each line feed, so that one bad line cannot swallow the next.

    The records of an array or of pretty-printed objects end at their closing brackets. The first
    two lines tell which the file is.
    """
    pieces = read_pieces(path)
    filled = (piece for piece in pieces if piece[1].strip())
    if (first := next(filled, None)) is None:
        return
    head, start = [first], first[1]
    bracketed = bool(_ARRAY_START.match(start))
    # A first line that looks whole is not held back: a pipe may bring the second much later.
    if not bracketed and start.endswith("\n") and not start.rstrip().endswith("}"):
        if second := next(filled, None):
            head.append(second)
            bracketed = start.lstrip()[0] == "{" and second[1].lstrip()[0] in '",'
        elif _EMPTY_ARRAY.fullmatch(start):
            return
    if bracketed:
        yield from _values(chain(head, pieces), name_of(path), limits)
    else:
        yield from _lines(chain(head, pieces), limits)


def checked(line: int, text: str, limits: IntakeSettings) -> Message:
    """The record, unless it could not be sent as UTF-8 within the size limit."""
    try:
        if len(text) > limits.max_message_bytes or len(text.encode()) > limits.max_message_bytes:
            return Message(line, error=oversized(limits))
    except UnicodeEncodeError as error:
        return Message(line, error=not_utf8(len(text[: error.start].encode())))
    return Message(line, text)


def _lines(pieces: Iterator[Piece], limits: IntakeSettings) -> Iterator[Message]:
    for line, piece in pieces:
        text = piece
        while not piece.endswith("\n"):
            _, piece = next(pieces)
            if len(text) <= limits.max_message_bytes:
                text += piece
        if not text.isspace() or len(text) > limits.max_message_bytes + 1:
            yield checked(line, text.removesuffix("\n"), limits)


def _values(pieces: Iterator[Piece], name: str, limits: IntakeSettings) -> Iterator[Message]:
    """Goes by brackets alone. A streaming parser would give up on the file at one bad record."""
    record = io.StringIO()
    array_line = record_line = depth = 0
    for line, mark, token in _tokens(pieces, name):
        if record_line and not depth and mark in ",]}":
            # An item without brackets, such as a number, ends only at what follows it.
            yield checked(record_line, record.getvalue(), limits)
            record_line = 0
        if not record_line:
            if mark == "," or token.isspace():
                continue
            if mark == ("]" if array_line else "["):
                array_line = 0 if array_line else line
                continue
            if mark == "}" or (mark != "{" and not array_line):
                raise SumgateError(f"{name}, line {line}: an object should start here")
            record, record_line = io.StringIO(), line
        if record.tell() <= limits.max_message_bytes:
            record.write(token)
        depth += (mark in "[{") - (mark in "]}")
        if not depth and mark in "]}":
            yield checked(record_line, record.getvalue(), limits)
            record_line = 0
    if record_line or array_line:
        what = "record" if record_line else "array"
        raise SumgateError(
            f"{name}, line {record_line or array_line}: the {what} is never closed; "
            "the file may be cut off"
        )


def _tokens(pieces: Iterator[Piece], name: str) -> Iterator[tuple[int, str, str]]:
    """Each token's line, first character and text. A string across pieces is a token in each."""
    reopening = ""
    for line, piece in pieces:
        for found in _TOKEN.finditer(reopening + piece):
            token, end = found[0], found["end"]
            if token[0] == '"' and end is None:
                raise SumgateError(f"{name}, line {line}: a text has no closing quote")
            yield line, token[0], token[len(reopening) :]
            # If the piece ended inside a string, the next starts inside one, even mid-escape.
            reopening = "" if end in (None, '"') else '"' + end
