"""Cuts a file into records: JSON lines, or arrays and objects laid out in any way."""

import re
from collections.abc import Iterator
from itertools import chain

from sumgate.errors import SumgateError
from sumgate.intake.message import Collector, Message
from sumgate.intake.pieces import Piece, name_of, read_pieces
from sumgate.settings.intake import IntakeSettings

_ARRAY_START = re.compile(rb"\s*\[\s*(?:\{|\Z)")
_EMPTY_ARRAY = re.compile(rb"\s*\[\s*\]\s*")
_BETWEEN = re.compile(rb"[\s,]*")
_TO_STRUCTURE = re.compile(rb'[^"\[\]{},]*')
_TO_STRING_END = re.compile(rb'(?:[^"\\\n]++|\\.)*+')


def read_records(path: str, limits: IntakeSettings) -> Iterator[Message]:
    """The start of the file decides its form, so that one bad line cannot swallow the next."""
    pieces = read_pieces(path)
    filled = (piece for piece in pieces if piece[1].strip())
    if (first := next(filled, None)) is None:
        return
    head, start = [first], first[1]
    laid_out = bool(_ARRAY_START.match(start))
    if not laid_out and start.endswith(b"\n") and not start.rstrip().endswith(b"}"):
        if second := next(filled, None):
            head.append(second)
            laid_out = start.lstrip()[:1] == b"{" and second[1].lstrip()[:1] in (b'"', b",")
        elif _EMPTY_ARRAY.fullmatch(start):
            return
    if laid_out:
        yield from _Values(chain(head, pieces), name_of(path), limits)
    else:
        yield from _lines(chain(head, pieces), limits)


def _lines(pieces: Iterator[Piece], limits: IntakeSettings) -> Iterator[Message]:
    for line, piece in pieces:
        record = Collector(line, limits)
        while not piece.endswith(b"\n"):
            record.add(piece)
            _, piece = next(pieces)
        record.add(piece[:-1])
        message = record.message()
        if message.error or message.data.strip():
            yield message


class _Values:
    """Finds where each value ends by its brackets alone; the parser judges what is inside."""

    def __init__(self, pieces: Iterator[Piece], name: str, limits: IntakeSettings) -> None:
        self._pieces = pieces
        self._name = name
        self._limits = limits
        self._line, self._piece, self._at = 0, b"", 0

    def __iter__(self) -> Iterator[Message]:
        array_line = 0
        while mark := self._next_mark():
            if mark == b"[" and not array_line:
                array_line = self._line
                self._at += 1
            elif mark == b"]" and array_line:
                array_line = 0
                self._at += 1
            elif mark == b"{" or (array_line and mark != b"}"):
                yield self._value()
            else:
                raise self._broken(self._line, "an object should start here")
        if array_line:
            raise self._broken(array_line, "the array is never closed; the file may be cut off")

    def _next_mark(self) -> bytes:
        while not (mark := self._skip(_BETWEEN)):
            if not self._advance():
                break
        return mark

    def _value(self) -> Message:
        record, start = Collector(self._line, self._limits), self._at
        depth, quoted = 0, False
        while True:
            mark = self._skip(_TO_STRING_END if quoted else _TO_STRUCTURE)
            if quoted and mark and self._piece[self._at : self._at + 2] in (b"\n", b"\\\n"):
                raise self._broken(self._line, "a text has no closing quote")
            if mark in (b"", b"\\"):
                record.add(self._piece[start:])
                if not self._advance():
                    raise self._broken(record.line, "the record is never closed")
                # A backslash at the end of a piece escapes the first byte of the next.
                start, self._at = 0, len(mark)
                continue
            if not depth and mark in b",]}":
                break
            self._at += 1
            quoted ^= mark == b'"'
            depth += (mark in b"[{") - (mark in b"]}")
            if not depth and mark in b"]}":
                break
        record.add(self._piece[start : self._at])
        return record.message()

    def _skip(self, pattern: re.Pattern[bytes]) -> bytes:
        """Moves past the pattern. Gives the byte that stopped it: none at the end of a piece."""
        if found := pattern.match(self._piece, self._at):
            self._at = found.end()
        return self._piece[self._at : self._at + 1]

    def _advance(self) -> bool:
        self._line, self._piece = next(self._pieces, (self._line, b""))
        self._at = 0
        return bool(self._piece)

    def _broken(self, line: int, cause: str) -> SumgateError:
        return SumgateError(f"{self._name}, line {line}: {cause}")
