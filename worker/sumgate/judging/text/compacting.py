"""The compact form of a text: its letters, marks and digits, normalised and case-folded.

It is made of every source, so it is written for speed. ASCII is dealt with as bytes, and of the
rest only the unusual characters are looked up.
"""

import re
import string
from collections.abc import Iterable
from functools import partial
from unicodedata import normalize

import regex

_ASCII_FOLD = bytes(range(256)).lower()
_ASCII_OTHER = bytes(n for n in range(128) if not chr(n).isalnum())
_ASCII_OTHER_IN_LINE = _ASCII_OTHER.replace(b"\n", b"")
_ASCII_ENDS = b".!?\n\r\v\f"
_ASCII_FOLD_ENDS = bytes.maketrans(
    string.ascii_uppercase.encode() + _ASCII_ENDS,
    string.ascii_lowercase.encode() + b"\n" * len(_ASCII_ENDS),
)
_ASCII_OTHER_BUT_ENDS = _ASCII_OTHER.translate(None, _ASCII_ENDS)

# Variation selectors and keycaps are marks by category, but belong to emoji.
_SIGN = regex.compile(r"(?V1)[[^\p{L}\p{M}\p{N}\n ]\p{Variation_Selector}\u20e3]")
# Usual: the letters and marks of the common scripts, which case folding leaves as they are.
_CASED = map(chr, [*range(0x30, 0x250), *range(0x400, 0x460), *range(0x1E00, 0x1F00)])
_FOLDED = "".join(it for it in _CASED if it.isalnum() and it == it.casefold())
_USUAL = f"\n {_FOLDED}\u0300-\u0344ء-يऄ-ॣก-ฺเ-๎ぁ-ゖァ-ヺ一-鿿가-힣"
# In runs, or a text in a script that is not listed would become a string for each letter.
_NEXT_UNUSUAL = re.compile(f"[{_USUAL}]*([^{_USUAL}]*)")
# Up to this many kinds of character are replaced one by one, with a pass over the text for each.
_FEW = 16
_nfkc = partial(normalize, "NFKC")


def compact(text: str) -> str:
    text = text.encode("utf-8", "ignore").translate(_ASCII_FOLD, _ASCII_OTHER).decode()
    return text if text.isascii() else _fold(text)


def compact_lines(lines: Iterable[str]) -> list[str]:
    """Of texts without newlines. In one go, it is quicker than `compact` for each."""
    data = "\n".join(lines).encode("utf-8", "ignore").translate(_ASCII_FOLD, _ASCII_OTHER_IN_LINE)
    text = data.decode()
    return (text if text.isascii() else _fold(text)).split("\n")


def compact_sentences(text: str, ends: str) -> list[str]:
    """Each sentence in compact form. `ends` are the marks beyond ASCII that end one."""
    data = text.encode("utf-8", "ignore").translate(_ASCII_FOLD_ENDS, _ASCII_OTHER_BUT_ENDS)
    text = data.decode()
    return (text if text.isascii() else _fold(text, ends)).split("\n")


def signs_to_spaces(text: str) -> str:
    """The text with a space for all but its letters, marks, digits and newlines."""
    unusual = _unusual_in(text)
    return _replace_signs(text, unusual, " ") if unusual else text


def _fold(text: str, ends: str = "") -> str:
    """Finish each line of a text whose ASCII has been dealt with."""
    unusual = _unusual_in(text)
    if unusual:
        for end in ends:
            text = text.replace(end, "\n")
        text = _replace_signs(text, unusual, "")
        if text.isascii():
            return text
    # Sara am is the one common letter that NFKC changes: with it done, Thai passes quickly.
    text = text.replace("\u0e33", "\u0e4d\u0e32")
    # Line by line, so that an odd character slows only its own.
    lines = text.split("\n")
    normal = list(map(_nfkc, lines))
    if normal != lines:
        return signs_to_spaces("\n".join(normal)).replace(" ", "").casefold()
    return text if unusual == unusual.casefold() else text.casefold()


def _unusual_in(text: str) -> str:
    """Each such character once."""
    found = "".join(_NEXT_UNUSUAL.findall(text))
    return found and "".join(set(found))


def _replace_signs(text: str, unusual: str, filler: str) -> str:
    signs = _SIGN.findall(unusual)
    if len(signs) > _FEW:
        return _SIGN.sub(filler, text)
    for sign in signs:
        text = text.replace(sign, filler)
    return text
