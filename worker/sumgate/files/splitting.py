"""Splits a text or Markdown file into chunks that the worker is to summarise."""

import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from semantic_text_splitter import MarkdownSplitter, TextSplitter

from sumgate.decoding import UNREADABLE, shown
from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.reading import Message, name_of, read_pieces
from sumgate.jsontext import dumps
from sumgate.models.chunk import MAX_CHUNKS
from sumgate.models.lenient import well_formed

CHUNK_BYTES = 4000
MIN_CHUNK_BYTES = 200
MAX_DOCUMENT_CHARS = 20_000_000
_TOO_LONG = f"is over the limit of {MAX_DOCUMENT_CHARS:,} characters; cut it into several documents"
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_CONVERT = "convert it to text or Markdown first"
# How many chunks' worth of text the splitter is shown at a time.
_WINDOW_CHUNKS = 16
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
    # Neither shows in an editor, but both would move the cuts: spaces on an empty line hide the
    # paragraph's end, and decomposed Hangul hides the sentence's.
    return unicodedata.normalize("NFC", _TRAILING_SPACE.sub("", text))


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
    cuts = list(_starts(splitter, marked, chunk_bytes * _WINDOW_CHUNKS))
    pieces = (text[start:end] for start, end in pairwise([0, *cuts[1:], len(text)]))
    return [chunk.strip() for chunk in _join_scraps(pieces, chunk_bytes // 8) if chunk.strip()]


def _starts(splitter: TextSplitter | MarkdownSplitter, text: str, window: int) -> Iterator[int]:
    """Where the chunks start. For each one, the splitter may read all the text that it is shown."""
    at = 0
    while at < len(text):
        end = at + window
        starts = [at + start for start, _ in splitter.chunk_indices(text[at:end])]
        # The window's end may have cut the last chunk short, so the next window begins with it.
        at = starts.pop() if end < len(text) and starts and starts[-1] > at else end
        yield from starts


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
