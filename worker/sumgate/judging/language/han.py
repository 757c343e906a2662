"""Tells Simplified Chinese, Traditional Chinese and Japanese apart by their Han characters.

Each has a national character set that lists the forms in everyday use, and Python has the codecs.
"""

from functools import cache
from typing import NamedTuple

# Big5 lacks these, but Hong Kong writes them.
_ALSO_TRADITIONAL = frozenset("着咔啰")
# Chinese grammar, in characters that Japanese has too but does not string together without kana.
_CHINESE_GRAMMAR = frozenset("的了是在也他她我這將與被把於為")
_LONGEST_KANJI_ONLY = 24


class _Forms(NamedTuple):
    simplified: frozenset[str]
    traditional: frozenset[str]
    japanese: frozenset[str]
    not_japanese: frozenset[str]
    rare_in_japanese: frozenset[str]


def variant_of(text: str) -> str | None:
    """`Hans` or `Hant`; None when the text reads the same in both."""
    forms, found = _forms(), set(text)
    simplified, traditional = len(found & forms.simplified), len(found & forms.traditional)
    if simplified == traditional:
        return None
    return "Hans" if simplified > traditional else "Hant"


def language_of(text: str) -> str | None:
    """Of Han text without kana: `zh`, `ja`, or None when it could be either."""
    forms, found = _forms(), set(text)
    japanese, chinese = len(found & forms.japanese), len(found & forms.not_japanese)
    if japanese > chinese:
        return "ja"
    hints = len(found & _CHINESE_GRAMMAR) + len(found & forms.rare_in_japanese)
    length = sum("\u3400" <= character <= "\u9fff" for character in text)
    if chinese or (not japanese and (hints > 1 or length > _LONGEST_KANJI_ONLY)):
        return "zh"
    return None


def is_hanja(word: str) -> bool:
    """Korean has these characters too."""
    return b"?" not in word.encode("cp949", "replace")


@cache
def _forms() -> _Forms:
    high, low = range(0xA1, 0xFF), range(0x40, 0x7F)
    mainland = _listed("gb2312", range(0xB0, 0xF8), *high)
    taiwan = _listed("big5", range(0xA4, 0xFA), *low, *high)
    japan = _listed("euc_jp", range(0xB0, 0xF5), *high)
    # Each set starts with its common characters. Its rare ones include the other sets' forms.
    common_mainland = _listed("gb2312", range(0xB0, 0xD8), *high)
    common_taiwan = _listed("big5", range(0xA4, 0xC7), *low, *high)
    common_japan = _listed("euc_jp", range(0xB0, 0xD0), *high)
    return _Forms(
        simplified=((mainland - taiwan) | (common_mainland - common_taiwan)) - _ALSO_TRADITIONAL,
        traditional=common_taiwan - mainland,
        japanese=common_japan - mainland - taiwan,
        not_japanese=(mainland | common_taiwan) - japan,
        rare_in_japanese=common_taiwan - common_japan - mainland,
    )


def _listed(codec: str, rows: range, *cells: int) -> frozenset[str]:
    # The spaces keep an unassigned cell from swallowing the next.
    data = b"  ".join(bytes((row, cell)) for row in rows for cell in cells)
    return frozenset(c for c in data.decode(codec, "ignore") if "\u3400" <= c <= "\u9fff")
