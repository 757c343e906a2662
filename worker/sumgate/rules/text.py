"""The forms and measures of text that the rules share."""

import re
import string
from unicodedata import east_asian_width, normalize

import regex

EVIDENCE_CHARS = 80
LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"

_MOST_COMPOSED = 4
_ASCII_FOLD = bytes(range(256)).lower()
_ASCII_OTHER = bytes(n for n in range(128) if not chr(n).isalnum())
_ASCII_ENDS = b".!?\n\r\v\f"
_ASCII_FOLD_ENDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _ASCII_ENDS,
    string.ascii_lowercase.encode() + b"\n" * len(_ASCII_ENDS),
)
_ASCII_OTHER_BUT_ENDS = _ASCII_OTHER.translate(None, _ASCII_ENDS)
# Variation selectors and keycaps are marks by category, but belong to emoji.
_OTHER = regex.compile(r"(?V1)[[^\p{L}\p{M}\p{N}]\p{Variation_Selector}\u20e3]+")
_NO_WIDTH = regex.compile(r"\u200d\p{So}|[\p{Mn}\p{Me}\p{Cf}\p{Emoji_Modifier}]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def compact(text: str) -> str:
    """The letters, marks and digits of a text, normalised and case-folded."""
    return _fold(text.encode(errors="ignore").translate(_ASCII_FOLD, _ASCII_OTHER).decode())


def compact_sentences(text: str, ends: str) -> list[str]:
    """Each sentence in compact form. `ends` are the marks beyond ASCII that end one."""
    data = text.encode(errors="ignore").translate(_ASCII_FOLD_ENDS, _ASCII_OTHER_BUT_ENDS)
    text = data.decode()
    if text.isascii():
        return text.split("\n")
    for end in ends:
        text = text.replace(end, "\n")
    # One by one, so that an odd character slows only its own sentence.
    return list(map(_fold, text.split("\n")))


def _fold(text: str) -> str:
    """Finish a text whose ASCII has been dealt with as bytes, which is many times quicker."""
    if text.isascii():
        return text
    if not text.isalnum():
        # Sara am is the one common letter that NFKC changes: with it done, Thai passes quickly.
        text = _OTHER.sub("", text).replace("\u0e33", "\u0e4d\u0e32")
    normal = normalize("NFKC", text)
    return (text if normal == text else _OTHER.sub("", normal)).casefold()


def length_up_to(text: str, enough: int) -> int:
    """The length after NFC. Exact up to `enough`; a far longer text is not normalised for it."""
    return len(text) if len(text) > _MOST_COMPOSED * enough else len(nfc(text))


def nfc(text: str) -> str:
    return normalize("NFC", text)


def width(text: str) -> int:
    """Display columns: two for a wide character, none for a combining one."""
    if text.isascii():
        return len(text)
    seen = _NO_WIDTH.sub("", nfc(text))
    classes = list(map(east_asian_width, seen))
    return len(seen) + classes.count("W") + classes.count("F")


def well_formed(text: str) -> str:
    """The text without lone surrogates, which UTF-8 cannot carry."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def excerpt(text: str) -> str:
    """Short enough to be a finding's evidence."""
    return well_formed(text if len(text) <= EVIDENCE_CHARS else text[: EVIDENCE_CHARS - 1] + "…")
