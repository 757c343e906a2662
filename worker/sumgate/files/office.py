"""The text of Word and PDF files."""

import io
import logging
import re
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

from sumgate.errors import UnreadableFile
from sumgate.policy.splitting import MAX_DOCUMENT_CHARS, TOO_LONG
from sumgate.text.sentences import ends_sentence

MAX_FILE_BYTES = 100_000_000
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_SIGNS = {
    f"{_WORD}{tag}": sign
    for tag, sign in {"p": "\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-"}.items()
}
# What tracked changes have removed, and the copy of a text box that is kept for old programs.
_NOT_SHOWN = (f"{_WORD}del", f"{_WORD}moveFrom", "{*}Fallback")
# A line that is this long, beside the longest of its page, was ended by the margin.
_FULL_LINE = 0.7


def word_text(name: str, data: bytes) -> str:
    """As Markdown, with a line for each row of a table."""
    import docx
    from lxml import etree

    try:
        _check_archive(name, zipfile.ZipFile(io.BytesIO(data)))
        body = docx.Document(io.BytesIO(data)).element.body
        etree.strip_elements(body, *_NOT_SHOWN)
        return "\n\n".join(filter(None, _blocks(body)))
    except UnreadableFile:
        raise
    except Exception:  # The libraries raise whatever the damage leads to.
        raise UnreadableFile(f"{name} is a damaged or cut-off Word file") from None


def _check_archive(name: str, archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if sum(member.file_size for member in members) > MAX_FILE_BYTES:
        raise UnreadableFile(f"{name} unpacks to more than the limit of {MAX_FILE_BYTES:,} bytes")
    if any(member.flag_bits & 1 for member in members):
        raise UnreadableFile(f"{name} is encrypted; save a copy without the password")
    if not any(member.filename.startswith("word/") for member in members):
        raise UnreadableFile(
            f"{name} is an archive, but no Word file; unpack it, or save it as DOCX, PDF or CSV"
        )
    # It reads in small steps, so a member that hides its size costs no memory.
    if archive.testzip():
        raise zipfile.BadZipFile


def _blocks(parent: Any) -> Iterator[str]:
    """python-docx's own `text` would leave out tracked insertions, forms and text boxes."""
    for element in parent:
        if element.tag == f"{_WORD}p":
            words = (
                _SIGNS.get(it.tag) or it.text or "" for it in element.iter(f"{_WORD}t", *_SIGNS)
            )
            if text := "".join(words).strip():
                yield _mark(element) + text
        elif element.tag == f"{_WORD}tbl":
            yield "\n".join(_blocks(element))
        elif element.tag == f"{_WORD}tr":
            yield " | ".join(_blocks(element))
        elif element.tag == f"{_WORD}tc":
            yield " ".join(" ".join(_blocks(element)).split())
        else:
            yield from _blocks(element)


def _mark(paragraph: Any) -> str:
    style = paragraph.style or ""
    if heading := re.fullmatch(r"Heading([1-6])|Title", style):
        return "#" * int(heading[1] or 1) + " "
    listed = paragraph.find(f"{_WORD}pPr/{_WORD}numPr") is not None or style.startswith("List")
    return "- " if listed else ""


def pdf_text(name: str, data: bytes, warn: Callable[[str], None]) -> str:
    import pypdf

    # It logs every flaw that it reads past.
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    pages, length = [], 0
    try:
        for page in pypdf.PdfReader(io.BytesIO(data)).pages:
            pages.append(_unwrapped(page.extract_text()))
            if (length := length + len(pages[-1])) > MAX_DOCUMENT_CHARS:
                raise UnreadableFile(f"{name} {TOO_LONG}")
    except UnreadableFile:
        raise
    except pypdf.errors.FileNotDecryptedError:
        raise UnreadableFile(f"{name} is encrypted; save a copy without the password") from None
    except pypdf.errors.LimitReachedError:
        raise UnreadableFile(f"{name} is damaged, or unpacks to more than the limit") from None
    except Exception:
        raise UnreadableFile(f"{name} is a damaged or cut-off PDF") from None
    # A page's number alone is no text.
    blank = [str(n) for n, text in enumerate(pages, 1) if not any(map(str.isalpha, text))]
    if len(blank) == len(pages):
        raise UnreadableFile(f"{name} has no text layer: it may be a scan; run OCR on it first")
    if blank:
        listed = ", ".join(blank[:20]) + ", ..." * (len(blank) > 20)
        warn(f"{name}: no text on page {listed} of {len(pages)}; a scanned page needs OCR")
    return "\n\n".join(pages)


def _unwrapped(page: str) -> str:
    """A PDF has lines and no paragraphs. Left so, every line would count as a sentence."""
    lines = [line.strip() for line in page.split("\n")]
    full = _FULL_LINE * max(map(len, lines))
    ends = (" " if len(line) >= full and not ends_sentence(line) else "\n" for line in lines)
    return "".join(line + end for line, end in zip(lines, ends, strict=True)).strip()
