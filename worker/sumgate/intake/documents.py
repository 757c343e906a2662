"""A text or Markdown file, as chunks that the worker is to summarise."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from sumgate.errors import SumgateError
from sumgate.intake.message import Message
from sumgate.intake.pieces import name_of, read_pieces
from sumgate.intake.splitting import split_document
from sumgate.jsontext import dumps
from sumgate.models.chunk import MAX_CHUNKS

_MARKDOWN = (".md", ".markdown", ".mdx")


@dataclass(frozen=True)
class Document:
    name: str
    chunks: list[str]

    def messages(self, language: str | None, instructions: str | None) -> Iterator[Message]:
        """They have no `output`, so the worker makes the first attempt."""
        for index, source in enumerate(self.chunks):
            fields = {
                "document_id": self.name,
                "chunk_index": index,
                "chunk_count": len(self.chunks),
                "source": source,
                "language": language,
                "instructions": instructions,
            }
            yield Message(0, dumps(fields))


def read_document(path: str, chunk_bytes: int) -> Document:
    name = os.fsencode(name_of(path)).decode(errors="backslashreplace")
    markdown = path.lower().removesuffix(".gz").endswith(_MARKDOWN)
    chunks = split_document(_text(path, name), chunk_bytes, markdown=markdown)
    if not chunks:
        raise SumgateError(f"{name} holds no text")
    if len(chunks) > MAX_CHUNKS:
        raise SumgateError(f"{name} makes more than {MAX_CHUNKS:,} chunks; raise --chunk-bytes")
    return Document(name, chunks)


def _text(path: str, name: str) -> str:
    pieces: list[str] = []
    for line, piece in read_pieces(path):
        if b"\0" in piece or (not pieces and piece.startswith(b"%PDF-")):
            raise SumgateError(f"{name} is not text; convert it to text or Markdown first")
        try:
            pieces.append(piece.decode())
        except UnicodeDecodeError:
            raise SumgateError(f"{name}, line {line}: not UTF-8; save it as UTF-8") from None
    return "".join(pieces)
