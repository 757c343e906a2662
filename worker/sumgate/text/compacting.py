"""The compact form of a text, in which two texts are compared: "Don't stop!" is "dontstop".

It is the text's letters, marks and digits, in NFKC and case-folded. Everything else is called a
sign here, and is removed.

One regular expression over the whole text would give the same, but every source passes through
here, and a judgment would take half as long again. So it is done in two quicker steps: ASCII by a
table, and then only those other characters that are not known to stay as they are.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import partial
from unicodedata import normalize

import regex

from sumgate.text.measuring import translate_ascii

_LOWER = bytes(range(256)).lower()
_ASCII_SIGNS = bytes(n for n in range(128) if not chr(n).isalnum())
_ASCII_SIGNS_BUT_NEWLINE = _ASCII_SIGNS.replace(b"\n", b"")
_SENTENCE_ENDS = b".!?\n\r\v\f"
_OTHER_ENDS = "。！？।؟\x85\u2028\u2029"
_BETWEEN_STOPS = re.compile(f"[^{_SENTENCE_ENDS.decode()}{_OTHER_ENDS}]+")
_ASCII_SIGNS_BUT_ENDS = _ASCII_SIGNS.translate(None, _SENTENCE_ENDS)
_LOWER_AND_ENDS_TO_NEWLINES = bytes.maketrans(
    string.ascii_uppercase.encode() + _SENTENCE_ENDS,
    string.ascii_lowercase.encode() + b"\n" * len(_SENTENCE_ENDS),
)

# Variation selectors and keycaps are marks by category, but belong to emoji.
_SIGN = regex.compile(r"(?V1)[[^\p{L}\p{M}\p{N}\n ]\p{Variation_Selector}\u20e3]")
# A usual character is a letter, mark or digit of a common script that case folding leaves alone.
# One that is missing from these ranges costs only time.
_LATIN_AND_CYRILLIC = map(chr, [*range(0x30, 0x250), *range(0x400, 0x460), *range(0x1E00, 0x1F00)])
_LOWER_CASE = "".join(it for it in _LATIN_AND_CYRILLIC if it.isalnum() and it == it.casefold())
_USUAL = f"\n {_LOWER_CASE}\u0300-\u0344ء-يऄ-ॣก-ฺเ-๎ぁ-ゖァ-ヺ一-鿿가-힣"
_NEXT_UNUSUAL_RUN = re.compile(f"[{_USUAL}]*([^{_USUAL}]*)")
# Each `str.replace` reads the whole text, so with more kinds of sign one `sub` is quicker.
_MOST_REPLACES = 16
_nfkc = partial(normalize, "NFKC")


def compact(text: str) -> str:
    return _compact_beyond_ascii(translate_ascii(text, _LOWER, _ASCII_SIGNS))


def compact_lines(lines: Iterable[str]) -> list[str]:
    """The compact form of each line, quicker than one by one. They must hold no newlines."""
    text = translate_ascii("\n".join(lines), _LOWER, _ASCII_SIGNS_BUT_NEWLINE)
    return _compact_beyond_ascii(text).split("\n")


def between_stops(text: str) -> Iterator[str]:
    """The copy rules' sentences: every stop and line break ends one, also that of "Dr."."""
    return (found[0] for found in _BETWEEN_STOPS.finditer(text))


def compact_sentences(text: str) -> list[str]:
    """The compact form of each of `between_stops`, and some empty strings."""
    text = translate_ascii(text, _LOWER_AND_ENDS_TO_NEWLINES, _ASCII_SIGNS_BUT_ENDS)
    return _compact_beyond_ascii(text, _OTHER_ENDS).split("\n")


def signs_to_spaces(text: str) -> str:
    """The text with a space for all but its letters, marks, digits and newlines."""
    return _replace_signs(text, _unusual_in(text), " ")


def _compact_beyond_ascii(text: str, ends: str = "") -> str:
    """The second step. Newlines stay, and each of `ends` becomes one."""
    if text.isascii():
        return text
    unusual = _unusual_in(text)
    if unusual:
        for end in ends:
            text = text.replace(end, "\n")
        text = _replace_signs(text, unusual, "")
        if text.isascii():
            return text
    # NFKC is quick on text that it leaves as it is, and slow on all of a text that it changes. So
    # it goes line by line, and the one common letter that it would split, Thai sara am, is done.
    text = text.replace("\u0e33", "\u0e4d\u0e32")
    lines = text.split("\n")
    normal = list(map(_nfkc, lines))
    if normal != lines:
        # NFKC can bring new signs: ½ becomes a 1, a slash and a 2.
        return signs_to_spaces("\n".join(normal)).replace(" ", "").casefold()
    return text if unusual == unusual.casefold() else text.casefold()


def _unusual_in(text: str) -> str:
    """Each character that may be a sign or a capital, once."""
    found = "".join(_NEXT_UNUSUAL_RUN.findall(text))
    return found and "".join(set(found))


def _replace_signs(text: str, unusual: str, filler: str) -> str:
    signs = _SIGN.findall(unusual) if unusual else []
    if len(signs) > _MOST_REPLACES:
        return _SIGN.sub(filler, text)
    for sign in signs:
        text = text.replace(sign, filler)
    return text
