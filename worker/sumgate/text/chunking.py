"""Cuts a long text or Markdown document into chunks that a model can summarise."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from semantic_text_splitter import MarkdownSplitter, TextSplitter

# How many chunks' worth of text the splitter is shown at a time.
_WINDOW_CHUNKS = 16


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


def split_document(text: str, chunk_bytes: int, *, markdown: bool) -> list[str]:
    """Chunks of up to about `chunk_bytes` of UTF-8, in order. Only white space is lost.

    Each cut is at the largest boundary that fits: section, paragraph, sentence.
    Bytes follow a model's tokens across scripts far better than characters do.
    """
    kind = MarkdownSplitter if markdown else TextSplitter
    splitter = kind.from_callback(_size, chunk_bytes)
    marked = _AFTER_KOREAN_SENTENCE.sub(_SENTENCE_BREAK, text)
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
