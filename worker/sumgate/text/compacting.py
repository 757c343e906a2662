"""The two forms in which texts are compared: "Don't stop!" is "don t stop", or "dontstop".

Both have the text's letters, marks and digits, in NFKC and case-folded. All else is called a sign.

One regular expression would give the same, but every source passes through here, and a judgment
would take half as long again. So ASCII is done by a table, and then only those other characters
that are not known to stay as they are.
"""

import re
from unicodedata import normalize

import regex

from sumgate.text.measuring import translate_ascii

_LOWER_AND_SIGNS_TO_SPACES = bytes(
    n if n > 127 or chr(n).isalnum() or chr(n) == "\n" else 32 for n in range(256)
).lower()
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


def spaced(text: str) -> str:
    """With a space for each sign. Newlines stay."""
    text = translate_ascii(text, _LOWER_AND_SIGNS_TO_SPACES)
    if text.isascii():
        return text
    unusual = "".join(set("".join(_NEXT_UNUSUAL_RUN.findall(text))))
    signs = _SIGN.findall(unusual)
    if len(signs) > _MOST_REPLACES:
        text = _SIGN.sub(" ", text)
    for sign in signs[:_MOST_REPLACES]:
        text = text.replace(sign, " ")
    if text.isascii():
        return text
    # NFKC is quick on text that it leaves as it is, and slow on all of a text that it changes. So
    # it goes line by line, and the one common letter that it would split, Thai sara am, is done.
    lines = text.replace("\u0e33", "\u0e4d\u0e32").split("\n")
    normal = [normalize("NFKC", line) for line in lines]
    text = "\n".join(normal)
    if normal != lines:
        # NFKC can bring new signs: ½ becomes a 1, a slash and a 2.
        return _SIGN.sub(" ", text).casefold()
    return text if unusual == unusual.casefold() else text.casefold()


def compact(text: str) -> str:
    return translate_ascii(spaced(text), None, b" \n")


def compact_lines(spaced_text: str) -> list[str]:
    return translate_ascii(spaced_text, None, b" ").split("\n")
