"""Splits a text or Markdown file into chunks that the worker is to summarise."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from semantic_text_splitter import MarkdownSplitter, TextSplitter

from sumgate.errors import InvalidChunk, SumgateError
from sumgate.intake.reading import Message, name_of, read_pieces
from sumgate.jsontext import dumps
from sumgate.models.chunk import MAX_CHUNKS
from sumgate.models.lenient import well_formed

CHUNK_BYTES = 4000
MIN_CHUNK_BYTES = 200
_MARKDOWN = (".md", ".markdown", ".mdx")


def _syllables_ending_in(final: int) -> str:
    """The Hangul syllables with this final consonant. Unicode repeats the finals every 28."""
    return "".join(chr(code) for code in range(0xAC00 + final, 0xD7A4, 28))


_NIEUN, _BIEUP, _SSANGSIOT = (_syllables_ending_in(final) for final in (4, 17, 20))

# The space after a Korean verb ending that closes a sentence. A bare 다 or 요 would also match
# 보다 (than), 마다 (every) and 필요 (need).
_AFTER_KOREAN_SENTENCE = re.compile(
    f"(?:(?<=[{_BIEUP}]니[다까])|(?<=[{_NIEUN}{_SSANGSIOT}이없않하]다)"
    f"|(?<=[{_SSANGSIOT}없][음죠])|(?<=[어아여해세예에네지군까나래게워와봐돼져려]요)) "
)
# Unicode's sentence rules break at this character, and Markdown gives it no meaning.
_SENTENCE_BREAK = "\x85"
# Text pasted from a web page may have no other kind.
_NO_BREAK_SPACE = "\xa0"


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
        if "\0" in piece or (not pieces and piece.startswith("%PDF-")):
            found = "a PDF header" if piece.startswith("%PDF-") else "a NUL byte"
            raise SumgateError(
                f"{name} is not text: line {line} has {found}; convert it to text or Markdown first"
            )
        if well_formed(piece) != piece:
            raise SumgateError(f"{name}, line {line}: not UTF-8; save it as UTF-8")
        pieces.append(piece)
    return _tidied("".join(pieces))


def split_text(text: str, chunk_bytes: int, *, markdown: bool) -> list[str]:
    """A caller's text, cut as a file's would be. Raises `InvalidChunk`."""
    if not isinstance(text, str):
        raise InvalidChunk(f"text: must be a str, not {type(text).__name__}")
    if chunk_bytes < MIN_CHUNK_BYTES:
        raise InvalidChunk(f"chunk_bytes: must be at least {MIN_CHUNK_BYTES}")
    chunks = split_document(_tidied(well_formed(text)), chunk_bytes, markdown=markdown)
    if not chunks:
        raise InvalidChunk("text: is empty")
    return chunks


def _tidied(text: str) -> str:
    # Neither shows in an editor, but both would move the cuts: spaces on an empty line hide the
    # paragraph's end, and decomposed Hangul hides the sentence's.
    lines = (line.rstrip() for line in text.split("\n"))
    return unicodedata.normalize("NFC", "\n".join(lines))


def split_document(text: str, chunk_bytes: int, *, markdown: bool) -> list[str]:
    """Chunks of up to about `chunk_bytes` of UTF-8, in order. Only white space is lost.

    Each cut is at the largest boundary that fits: section, paragraph, sentence.
    Bytes follow a model's tokens across scripts far better than characters do.
    """
    kind = MarkdownSplitter if markdown else TextSplitter
    splitter = kind.from_callback(_size, chunk_bytes)
    marked = _AFTER_KOREAN_SENTENCE.sub(_SENTENCE_BREAK, text.replace(_NO_BREAK_SPACE, " "))
    marked = _break_long_runs(marked, chunk_bytes)
    # The marks keep every position, so the cuts hold for the text itself.
    cuts = [start for start, _ in splitter.chunk_indices(marked)]
    pieces = (text[start:end] for start, end in pairwise([0, *cuts[1:], len(text)]))
    return [chunk.strip() for chunk in _join_scraps(pieces, chunk_bytes // 8) if chunk.strip()]


def _break_long_runs(text: str, length: int) -> str:
    """The splitter takes quadratic time over a run without spaces, such as an embedded image."""

    def broken(run: re.Match[str]) -> str:
        return re.sub(f"(.{{{length - 1}}}).", r"\1 ", run[0])

    return re.sub(rf"(?<!\S)\S{{{length},}}", broken, text)


def _join_scraps(pieces: Iterable[str], least: int) -> list[str]:
    """A heading or a last line by itself has nothing to summarise, and a model would invent it."""
    chunks: list[str] = []
    scrap = ""
    for piece in pieces:
        scrap += piece
        if _size(scrap.strip()) >= least:
            chunks.append(scrap)
            scrap = ""
    return [*chunks[:-1], "".join(chunks[-1:]) + scrap]


def _size(text: str) -> int:
    return len(text.encode())
