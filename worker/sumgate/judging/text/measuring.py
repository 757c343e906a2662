"""The forms and measures of text that the rules share."""

import re
from functools import partial
from unicodedata import east_asian_width, normalize

import regex

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import EVIDENCE_CHARS

LINE_BREAKS = "\n\r\v\f\x85\u2028\u2029"

_MOST_COMPOSED = 4
_SPACED_SCRIPTS = re.compile("[\0-\u0dff\u1e00-\u2e7f]*")
_NO_WIDTH = regex.compile(r"\u200d\p{So}|[\p{Mn}\p{Me}\p{Cf}\p{Emoji_Modifier}]")

nfc = partial(normalize, "NFC")


def length_up_to(text: str, enough: int) -> int:
    """The length after NFC. Exact up to `enough`; a far longer text is not normalised for it."""
    return len(text) if len(text) > _MOST_COMPOSED * enough else len(nfc(text))


def may_be_unspaced(text: str) -> bool:
    """A quick look for Thai, Chinese, Korean and the like. It also says yes to some others."""
    return not text.isascii() and not _SPACED_SCRIPTS.fullmatch(text)


def width(text: str) -> int:
    """Display columns: two for a wide character, none for a combining one."""
    if text.isascii():
        return len(text)
    seen = _NO_WIDTH.sub("", nfc(text))
    classes = list(map(east_asian_width, seen))
    return len(seen) + classes.count("W") + classes.count("F")


def excerpt(text: str) -> str:
    """Short enough to be a finding's evidence."""
    return well_formed(text if len(text) <= EVIDENCE_CHARS else text[: EVIDENCE_CHARS - 1] + "…")
