"""Which scripts a text is written in, and whose forms its Han characters have."""

import re
from contextlib import suppress
from functools import cache
from itertools import product
from typing import NamedTuple

import regex

from sumgate.language.tags import LANGUAGES

LATIN = "Latn"
HAN = "Hani"
KANA = "Kana"
HANGUL = "Hang"

# Scripts of languages that cannot be targets, but can be sources and wrong answers.
_OTHERS = ("Khmr", "Mymr", "Sinh", "Tibt", "Thaa", "Mong", "Syrc", "Cher", "Cans", "Tfng", "Nkoo")
_ALL = dict.fromkeys([LATIN, *(s for each in LANGUAGES.values() for s in each.scripts), *_OTHERS])

LETTERS_IN_A_WORD = {HAN: 1.5, KANA: 2, "Thai": 4, "Laoo": 4, "Khmr": 4, "Mymr": 4, "Tibt": 4}
"""The length of a typical word, in scripts that put no space between words."""

# Big5 lacks these, but Hong Kong writes them.
_ALSO_TRADITIONAL = frozenset("着咔啰")
# Chinese grammar, in characters that Japanese has too but does not string together without kana.
_CHINESE_GRAMMAR = frozenset("的了是在也他她我這將與被把於為")
_LONGEST_KANJI_ONLY = 24
# `re` with ranges is many times quicker than `regex` with Unicode's properties. So these list the
# usual letters of the usual scripts, and a text that has others costs only more time.
_USUAL_LATIN = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
_USUAL_SIGNS = "\0-@\\[-`{-©«-´¶-¹»-¿×÷\u2000-\u200b\u2010-\u206f€、-〃〈-】！-＠"
_USUAL = {
    "Arab": "،؛؟ء-ؿف-\u065f",
    "Cyrl": "Ѐ-ҁҊ-ӿ",
    "Deva": "\u0900-\u097f",
    "Grek": "Α-ΡΣ-ώ",
    "Hebr": "א-ת",
    "Thai": "\u0e01-\u0e5b",
    HAN: "一-鿿",
    HANGUL: "가-힣",
    KANA: "ぁ-ゖァ-ヺー",
}
_LATIN_WORD = re.compile(f"[{_USUAL_LATIN}][{_USUAL_LATIN}'’]*")


def _letters(*scripts: str) -> str:
    """A character class of the scripts' letters. `KANA` stands for katakana and hiragana."""
    names = [*scripts, "Hira"] if KANA in scripts else scripts
    return "[[" + "".join(rf"\p{{sc={name}}}" for name in names) + r"]&&\p{L}]"


@cache
def _word(*scripts: str) -> regex.Pattern[str]:
    # Marks, joiners and apostrophes have no script of their own, and continue a word.
    kinds = (rf"{_letters(s)}[{_letters(s)}\p{{M}}\u200c\u200dー'’]*+" for s in scripts)
    return regex.compile(r"(?=\p{L})(?:" + "|".join(kinds) + ")", regex.V1)


def word_pattern(text: str) -> regex.Pattern[str] | re.Pattern[str]:
    """The quickest pattern that finds each run of one script's letters in this text."""
    if (end := _usual_until(text)) == len(text):
        return _LATIN_WORD
    other = script_of(text[end])
    scripts = (HAN, KANA) if other in (HAN, KANA) else (other,)
    if other in _USUAL and not has_letter_outside(text, *scripts):
        return _word(*scripts, LATIN)
    return _word(*_ALL)


@cache
def script_of(letter: str) -> str:
    """Of a word's first letter."""
    found = _any_letter().match(letter)
    return (found and found.lastgroup) or ""


@cache
def _any_letter() -> regex.Pattern[str]:
    return regex.compile("|".join(f"(?P<{s}>{_letters(s)})" for s in _ALL), regex.V1)


@cache
def letter_of(*scripts: str) -> regex.Pattern[str]:
    return regex.compile(_letters(*scripts), regex.V1)


def has_letter_outside(text: str, *scripts: str) -> bool:
    """Whether any letter is neither Latin nor of these scripts. Mathematical letters count too."""
    end = _usual_until(text, *scripts)
    return end < len(text) and _letter_outside(*scripts).search(text, end) is not None


def _usual_until(text: str, *scripts: str) -> int:
    found = _usual(*scripts).match(text)
    return found.end() if found else 0


@cache
def _usual(*scripts: str) -> re.Pattern[str]:
    own = "".join(_USUAL.get(script, "") for script in scripts)
    return re.compile(f"[{_USUAL_LATIN}{_USUAL_SIGNS}{own}]*")


@cache
def _letter_outside(*scripts: str) -> regex.Pattern[str]:
    return regex.compile(rf"[\p{{L}}--{_letters(LATIN, *scripts)}--[ー]]", regex.V1)


class _HanForms(NamedTuple):
    """Han characters that point to one way of writing, or away from it.

    Mainland China, Taiwan and Japan each have a character set of the forms in everyday use, and
    Python has their codecs.
    """

    simplified: set[str]
    traditional: set[str]
    japanese: set[str]
    not_japanese: set[str]
    rare_in_japanese: set[str]
    only_simplified: set[str]


def chinese_variant(text: str) -> str | None:
    """`Hans` or `Hant`; None when the text reads the same in both."""
    forms, found = _han_forms(), set(text)
    simplified, traditional = len(found & forms.simplified), len(found & forms.traditional)
    if simplified == traditional:
        return None
    return "Hans" if simplified > traditional else "Hant"


def strays_from(variant: str, text: str) -> bool:
    """Whether it also has forms of the other kind of Chinese. One may be in a name."""
    forms, found = _han_forms(), set(text)
    if variant == "Hans":
        return len(found & forms.traditional) > 1
    return len(found & forms.simplified) > 1 or bool(simplified_in(text))


def han_language(text: str) -> str | None:
    """The language of Han text without kana: `zh`, `ja`, or None when it could be either."""
    forms, found = _han_forms(), set(text)
    japanese, chinese = len(found & forms.japanese), len(found & forms.not_japanese)
    if japanese > chinese:
        return "ja"
    hints = len(found & _CHINESE_GRAMMAR) + len(found & forms.rare_in_japanese)
    length = sum("\u3400" <= character <= "\u9fff" for character in text)
    if chinese or (not japanese and (hints > 1 or length > _LONGEST_KANJI_ONLY)):
        return "zh"
    return None


def simplified_in(text: str) -> set[str]:
    """The Simplified Chinese forms that Japanese does not have."""
    return _han_forms().only_simplified.intersection(text)


def is_hanja(word: str) -> bool:
    """Whether Korean has all of these Han characters too."""
    try:
        word.encode("cp949")
    except UnicodeEncodeError:
        return False
    return True


@cache
def _han_forms() -> _HanForms:
    common_mainland, mainland = _character_set("gb2312", 0xB0, 0xD8, 0xF8)
    common_taiwan, taiwan = _character_set("big5", 0xA4, 0xC7, 0xFA)
    common_japan, japan = _character_set("euc_jp", 0xB0, 0xD0, 0xF5)
    # Taiwan's set has this one only as a radical, and Japan's likewise.
    for characters in (common_taiwan, taiwan, japan):
        characters.discard("儿")
    return _HanForms(
        simplified=((mainland - taiwan) | (common_mainland - common_taiwan)) - _ALSO_TRADITIONAL,
        traditional=common_taiwan - mainland,
        japanese=common_japan - mainland - taiwan,
        not_japanese=(mainland | common_taiwan) - japan,
        rare_in_japanese=common_taiwan - common_japan - mainland,
        only_simplified=common_mainland - common_taiwan - japan,
    )


def _character_set(codec: str, first: int, first_rare: int, end: int) -> tuple[set[str], set[str]]:
    """The common Han characters of a two-byte character set, and all of them.

    The numbers are first bytes. A set lists its common characters first, and its rare ones include
    the forms of other countries.
    """
    rows: dict[str, int] = {}
    for row, cell in product(range(first, end), range(0x40, 0xFF)):
        with suppress(UnicodeDecodeError):
            character = bytes((row, cell)).decode(codec)
            if "\u3400" <= character <= "\u9fff":
                rows.setdefault(character, row)
    return {character for character, row in rows.items() if row < first_rare}, set(rows)
