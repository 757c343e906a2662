"""From a user's file, of any kind, to the documents in it."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from sumgate.decoding import UNREADABLE, shown
from sumgate.errors import InvalidChunk, UnreadableFile
from sumgate.files.office import MAX_FILE_BYTES, pdf_text, word_text
from sumgate.files.reading import name_of, open_bytes, open_text
from sumgate.files.tables import read_rows
from sumgate.policy.splitting import MAX_DOCUMENT_CHARS, TOO_LONG, chunks_of
from sumgate.text.captions import starts_as_captions

_BLOCK = 2**16
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
# Word keeps an encrypted file in the container of its old format.
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


class Document(NamedTuple):
    name: str
    """The file's; for a row of a table, with `#` and its number."""
    text: str
    markdown: bool = False
    # Only a row has these.
    row: int | None = None
    id: str | None = None
    metadata: Mapping[str, str] = {}

    def chunks(self, fields: Mapping[str, Any], size: int | None = None) -> list[dict[str, Any]]:
        """Its messages, each with the `fields`. Raises `UnreadableFile`."""
        if self.metadata:
            fields = {**fields, "metadata": {**self.metadata, **(fields.get("metadata") or {})}}
        try:
            return chunks_of(self.text, fields, size, markdown=self.markdown, name=self.name)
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
    name, kind = shown(os.fsencode(name_of(path))), path.lower().removesuffix(".gz")
    if data is None:
        with open_bytes(path) as file:
            # One read up to the limit would reserve that much memory for any file.
            blocks = iter(partial(file.read, _BLOCK), b"")
            data = b"".join(islice(blocks, MAX_FILE_BYTES // _BLOCK + 1))
    if len(data) > MAX_FILE_BYTES:
        raise UnreadableFile(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes")
    if data.startswith(_OLD_OFFICE):
        raise UnreadableFile(
            f"{name} is encrypted, or in an old format of Office; save it as DOCX, with no password"
        )
    if data.startswith(b"PK\x03\x04") or kind.endswith(".docx"):
        return [Document(name, word_text(name, data), markdown=True)]
    if data.startswith(b"%PDF-") or kind.endswith(".pdf"):
        return [Document(name, pdf_text(name, data, warn))]
    text = _text(name, kind, data)
    if not (kind.endswith((".csv", ".tsv")) or (path == "-" and text_column)):
        return [Document(name, text, markdown=kind.endswith((".md", ".markdown", ".mdx")))]
    rows = [
        Document(f"{name}#{number}", body, row=number, id=key, metadata=others)
        for number, key, body, others in read_rows(name, text, text_column, id_column)
    ]
    if not any(row.text for row in rows):
        raise UnreadableFile(f"{name} holds no text")
    if empty := [str(row.row) for row in rows if not row.text]:
        warn(f"{name}: no text in row {', '.join(empty[:20])}{', ...' * (len(empty) > 20)}")
    return [row for row in rows if row.text]


def _text(name: str, kind: str, data: bytes) -> str:
    with open_text(name, data) as file:
        # No further than the limit, since gzip may unpack to any size.
        text = file.read(MAX_DOCUMENT_CHARS + 1)
    if len(text) > MAX_DOCUMENT_CHARS:
        raise UnreadableFile(f"{name} {TOO_LONG}")
    if found := _NOT_TEXT.search(text):
        line = text.count("\n", 0, found.start()) + 1
        if "\0" in text:
            raise UnreadableFile(f"{name} is not text: line {line} has a NUL byte")
        raise UnreadableFile(f"{name}, line {line}: {UNREADABLE}")
    if kind.endswith((".vtt", ".srt")) and "-->" in text and not starts_as_captions(text):
        raise UnreadableFile(f"{name} does not start with WEBVTT or a cue; remove what is above")
    if kind.endswith(".json") and '"segments"' in text and text.lstrip()[0] not in "{[":
        raise UnreadableFile(f"{name} does not start with its JSON; remove what is around that")
    # Files joined with `cat` have a byte order mark at each joint.
    return text.replace("\n\ufeff", "\n")
