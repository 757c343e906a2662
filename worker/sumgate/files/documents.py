"""From a user's file, of any kind, to the documents in it."""

import io
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from sumgate.decoding import UNREADABLE, shown
from sumgate.errors import InvalidChunk, SumgateError, UnreadableFile
from sumgate.files.office import MAX_FILE_BYTES, pdf_text, word_text
from sumgate.files.reading import name_of, read_pieces
from sumgate.files.tables import read_rows
from sumgate.policy.splitting import CHUNK_BYTES, MAX_DOCUMENT_CHARS, TOO_LONG, chunks_of
from sumgate.text.captions import starts_as_captions

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_MARKDOWN = (".md", ".markdown", ".mdx")
_TABLES = (".csv", ".tsv")
# Word keeps an encrypted file in the container of its old format.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class Document:
    name: str
    """The file's; for a row of a table, with `#` and its number."""
    text: str
    markdown: bool = False
    # Only a row has these.
    row: int | None = None
    id: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)

    def chunks(
        self, fields: Mapping[str, Any], chunk_bytes: int = CHUNK_BYTES
    ) -> list[dict[str, Any]]:
        """Its messages, each with the `fields`. Raises `UnreadableFile`."""
        if self.metadata:
            fields = {**fields, "metadata": self.metadata | (fields.get("metadata") or {})}
        try:
            return chunks_of(self.text, fields, chunk_bytes, markdown=self.markdown, name=self.name)
        except InvalidChunk as error:
            # Any other is about one of the caller's fields.
            if not str(error).startswith(self.name):
                raise
            raise UnreadableFile(str(error)) from None


def read_documents(
    path: str,
    data: bytes | None = None,
    *,
    text_column: str | None = None,
    id_column: str | None = None,
    warn: Callable[[str], None],
) -> list[Document]:
    """One document, or one for each row of a table. Raises `UnreadableFile`.

    With `data`, as of an upload, `path` is only a name and nothing is opened. `warn` is told of
    pages and rows that have no text.
    """
    # The name may become an id, which must be text even if the file's name is not.
    name = shown(os.fsencode(name_of(path)))
    kind = path.lower().removesuffix(".gz")
    data = _bytes(path, name) if data is None else data
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes")
    if not data:
        raise UnreadableFile(f"{name} holds no text")
    if data.startswith(_OLD_OFFICE):
        raise UnreadableFile(
            f"{name} is encrypted, or in an old format of Office; save it as DOCX, with no password"
        )
    if data.startswith(b"PK\x03\x04") or kind.endswith(".docx"):
        return [Document(name, word_text(name, data), markdown=True)]
    if data.startswith(b"%PDF-") or kind.endswith(".pdf"):
        return [Document(name, pdf_text(name, data, warn))]
    text = _text(name, data)
    if kind.endswith((".vtt", ".srt")) and "-->" in text and not starts_as_captions(text):
        raise UnreadableFile(f"{name} does not start with WEBVTT or a cue; remove what is above")
    if not (kind.endswith(_TABLES) or (path == "-" and text_column)):
        return [Document(name, text, markdown=kind.endswith(_MARKDOWN))]
    rows = read_rows(name, text, text_column, id_column)
    if not any(row.text for row in rows):
        raise UnreadableFile(f"{name} holds no text")
    if empty := [str(row.number) for row in rows if not row.text]:
        warn(f"{name}: no text in row {', '.join(empty[:20])}{', ...' * (len(empty) > 20)}")
    return [
        Document(f"{name}#{row.number}", row.text, row=row.number, id=row.id, metadata=row.others)
        for row in rows
        if row.text
    ]


def _bytes(path: str, name: str) -> bytes:
    """No more than shows that it is over the limit."""
    data = io.BytesIO()
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            while data.tell() <= MAX_FILE_BYTES and data.write(file.read(2**16)):
                pass
    except OSError as error:
        raise UnreadableFile(f"cannot read {name}: {error.strerror}") from None
    return data.getvalue()


def _text(name: str, data: bytes) -> str:
    """A piece at a time, since gzip may unpack to any size."""
    text, length = io.StringIO(), 0
    try:
        for line, piece in read_pieces(name, data, by_line=False):
            if found := _NOT_TEXT.search(piece):
                line += piece.count("\n", 0, found.start())
                if "\0" in piece[found.start() :].partition("\n")[0]:
                    raise SumgateError(
                        f"{name} is not text: line {line} has a NUL byte; convert it to text first"
                    )
                raise SumgateError(f"{name}, line {line}: {UNREADABLE}")
            length += text.write(piece)
            # The last line is given a line feed if it has none.
            if length > MAX_DOCUMENT_CHARS + 1:
                raise SumgateError(f"{name} {TOO_LONG}")
    except SumgateError as error:
        raise UnreadableFile(str(error)) from None
    return text.getvalue()
