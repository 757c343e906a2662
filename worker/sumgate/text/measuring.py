"""The forms and measures of text that the rules share."""

import re
from functools import partial
from unicodedata import east_asian_width, normalize

import regex

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import EVIDENCE_CHARS

LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"

# NFC joins at most this many characters into one.
_MOST_COMPOSED = 4
_SPACED_SCRIPTS = re.compile("[\0-\u0dff\u1e00-\u2e7f]*")
_NO_WIDTH = regex.compile(r"\u200d\p{So}|[\p{Mn}\p{Me}\p{Cf}\p{Emoji_Modifier}]")

nfc = partial(normalize, "NFC")


def length_up_to(text: str, enough: int) -> int:
    """The length after NFC, exact up to `enough`. Any longer text gives some larger number.

    This spares normalising a whole source only to learn that it is longer than a limit.
    """
    return len(text) if len(text) > _MOST_COMPOSED * enough else len(nfc(text))


def may_be_unspaced(text: str) -> bool:
    """False if the text surely has no Thai, Chinese, Japanese, Korean or the like.

    Those scripts do not always part their words with spaces, and take slower searches.
    """
    return not text.isascii() and not _SPACED_SCRIPTS.fullmatch(text)


def translate_ascii(text: str, table: bytes | None, delete: bytes = b"") -> str:
    """As `bytes.translate`, for a table that changes only ASCII. All else stays as it is.

    `str.translate` and `re.sub` do the same, but are many times slower on a long text.
    """
    data = text.encode("utf-8", "surrogatepass")
    return data.translate(table, delete).decode("utf-8", "surrogatepass")


def width(text: str) -> int:
    """Display columns: two for a wide character, none for a combining one."""
    if text.isascii():
        return len(text)
    seen = _NO_WIDTH.sub("", nfc(text))
    classes = list(map(east_asian_width, seen))
    return len(seen) + classes.count("W") + classes.count("F")


def excerpt(text: str) -> str:
    """The text, cut short enough to be a finding's evidence."""
    return well_formed(text if len(text) <= EVIDENCE_CHARS else text[: EVIDENCE_CHARS - 1] + "…")
