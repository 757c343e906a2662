"""Which scripts a text is written in."""

import re
from collections.abc import Iterator
from functools import cache

import regex

from sumgate.judging.language.known import LANGUAGES

LATIN = "Latn"
HAN = "Hani"
KANA = "Kana"
HANGUL = "Hang"

# Scripts of languages that cannot be targets, but can be sources and wrong answers.
_OTHERS = ("Khmr", "Mymr", "Sinh", "Tibt", "Thaa", "Mong", "Syrc", "Cher", "Cans", "Tfng", "Nkoo")
_ALL = dict.fromkeys([LATIN, *(s for each in LANGUAGES.values() for s in each.scripts), *_OTHERS])

LETTERS_IN_A_WORD = {HAN: 1.5, KANA: 2, "Thai": 4, "Laoo": 4, "Khmr": 4, "Mymr": 4, "Tibt": 4}
"""For scripts that put no space between words."""

# Ranges with no other script's letter, which `re` passes over much more quickly than `regex`.
_USUAL = {LATIN: "\0-´¶-ɏ\u0300-\u036fḀ-ỿ‐-‧", HANGUL: "가-힣", HAN: "、。一-鿿", "Thai": "ก-๛"}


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


def has_letter_outside(text: str, *scripts: str) -> bool:
    """A letter that is neither theirs nor Latin, or stands in for one, as mathematical ones do."""
    usual, outside = _outside(*scripts)
    return not usual.fullmatch(text) and outside.search(text) is not None


@cache
def _outside(*scripts: str) -> tuple[re.Pattern[str], regex.Pattern[str]]:
    usual = "".join(_USUAL.get(script, "") for script in {LATIN, *scripts})
    outside = rf"[\p{{L}}--{_letters(LATIN, *scripts)}--[ー]]"
    return re.compile(f"[{usual}]*"), regex.compile(outside, regex.V1)
