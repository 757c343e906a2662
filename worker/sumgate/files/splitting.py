"""From a text or Markdown document, a file's or a caller's, to the chunks that are sent."""

import io
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from sumgate.decoding import UNREADABLE, shown
from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.reading import Message, name_of, read_pieces
from sumgate.jsontext import dumps
from sumgate.models.chunk import MAX_CHUNKS
from sumgate.models.lenient import well_formed
from sumgate.text.chunking import split_document

CHUNK_BYTES = 4000
MIN_CHUNK_BYTES = 200
MAX_DOCUMENT_CHARS = 20_000_000
_TOO_LONG = f"is over the limit of {MAX_DOCUMENT_CHARS:,} characters; cut it into several documents"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_CONVERT = "convert it to text or Markdown first"
_MARKDOWN = (".md", ".markdown", ".mdx")


# Text pasted from a web page may have no other kind. One that groups digits stays.
_NO_BREAK_SPACE = re.compile(r"\xa0(?!(?<=\d.)\d)")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
# It is tried only at the start of a run of spaces, so a long run is read once.
_TRAILING_SPACE = re.compile(r"(?<![^\S\n])[^\S\n]++$", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    name: str
    chunks: list[str]

    def messages(
        self, language: str | None, instructions: str | None, profile: str | None = None
    ) -> Iterator[Message]:
        """They have no `output`, so the worker makes the first attempt."""
        for index, source in enumerate(self.chunks):
            fields = {
                "document_id": self.name,
                "chunk_index": index,
                "chunk_count": len(self.chunks),
                "source": source,
                "language": language,
                "instructions": instructions,
                "profile": profile,
            }
            yield Message(0, dumps(fields).decode())


def read_document(path: str, chunk_bytes: int) -> Document:
    # The name becomes the document's id, which must be text even if the file's name is not.
    name = shown(os.fsencode(name_of(path)))
    markdown = path.lower().removesuffix(".gz").endswith(_MARKDOWN)
    chunks = split_document(_text(path, name), chunk_bytes, markdown=markdown)
    if not chunks:
        raise SumgateError(f"{name} holds no text")
    if len(chunks) > MAX_CHUNKS:
        raise SumgateError(f"{name} makes more than {MAX_CHUNKS:,} chunks; raise --chunk-bytes")
    return Document(name, chunks)


def _text(path: str, name: str) -> str:
    text, length = io.StringIO(), 0
    for line, piece in read_pieces(path, by_line=False):
        if not length and piece.startswith("%PDF-"):
            raise SumgateError(f"{name} is not text: line 1 has a PDF header; {_CONVERT}")
        if found := _NOT_TEXT.search(piece):
            line += piece.count("\n", 0, found.start())
            if "\0" in piece[found.start() :].partition("\n")[0]:
                raise SumgateError(f"{name} is not text: line {line} has a NUL byte; {_CONVERT}")
            raise SumgateError(f"{name}, line {line}: {UNREADABLE}")
        length += text.write(piece)
        # The last line is given a line feed if it has none.
        if length > MAX_DOCUMENT_CHARS + 1:
            raise SumgateError(f"{name} {_TOO_LONG}")
    return _tidied(text.getvalue())


def split_text(text: str, chunk_bytes: int, *, markdown: bool) -> list[str]:
    """A caller's text, cut as a file's would be. Raises `InvalidChunk`."""
    if not isinstance(text, str):
        raise InvalidChunk(f"text: must be a str, not {type(text).__name__}")
    if len(text) > MAX_DOCUMENT_CHARS:
        raise InvalidChunk(f"text: {_TOO_LONG}")
    if chunk_bytes < MIN_CHUNK_BYTES:
        raise InvalidChunk(f"chunk_bytes: must be at least {MIN_CHUNK_BYTES}")
    chunks = split_document(_tidied(well_formed(text)), chunk_bytes, markdown=markdown)
    if not chunks:
        raise InvalidChunk("text: is empty")
    return chunks


def _tidied(text: str) -> str:
    # None of this shows to a reader, but it would move the cuts: spaces on an empty line hide the
    # paragraph's end, and decomposed Hangul hides the sentence's.
    text = _NO_BREAK_SPACE.sub(" ", _TERMINAL_COLOUR.sub("", text))
    return unicodedata.normalize("NFC", _TRAILING_SPACE.sub("", text))
