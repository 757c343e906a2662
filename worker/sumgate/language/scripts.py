"""Which scripts a text is written in."""

from collections.abc import Iterator
from functools import cache

import regex

from sumgate.language.known import LANGUAGES

LATIN = "Latn"
HAN = "Hani"
KANA = "Kana"
HANGUL = "Hang"

# Scripts of languages that cannot be targets, but can be sources and wrong answers.
_OTHERS = ("Khmr", "Mymr", "Sinh", "Tibt", "Thaa", "Mong", "Syrc", "Cher", "Cans", "Tfng", "Nkoo")
_ALL = dict.fromkeys([LATIN, *(s for each in LANGUAGES.values() for s in each.scripts), *_OTHERS])

LETTERS_IN_A_WORD = {HAN: 1.5, KANA: 2, "Thai": 4, "Laoo": 4, "Khmr": 4, "Mymr": 4, "Tibt": 4}
"""For scripts that put no space between words."""


def _letters(*scripts: str) -> str:
    names = [*scripts, "Hira"] if KANA in scripts else scripts
    return "[[" + "".join(rf"\p{{sc={name}}}" for name in names) + r"]&&\p{L}]"


@cache
def _word() -> regex.Pattern[str]:
    # Marks, joiners and apostrophes have no script of their own, and continue a word.
    kinds = (rf"(?P<{s}>{_letters(s)}[{_letters(s)}\p{{M}}\u200c\u200dー'’]*)" for s in _ALL)
    return regex.compile(r"(?=\p{L})(?:" + "|".join(kinds) + ")", regex.V1)


def words(text: str) -> Iterator[tuple[str, regex.Match[str]]]:
    """Each run of one script's letters, with that script."""
    return ((found.lastgroup or "", found) for found in _word().finditer(text))


@cache
def letter_of(*scripts: str) -> regex.Pattern[str]:
    return regex.compile(_letters(*scripts), regex.V1)


@cache
def letter_outside(*scripts: str) -> regex.Pattern[str]:
    """Also finds letters that stand in for others, such as the mathematical alphabets."""
    return regex.compile(rf"[\p{{L}}--{_letters(*scripts)}--[ー]]", regex.V1)
