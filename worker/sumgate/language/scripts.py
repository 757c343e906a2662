"""Which scripts a text is written in, and whose forms its Han characters have."""

from functools import cache
from itertools import product

import regex

from sumgate.language.tags import WRITTEN_IN

LATIN, HAN, KANA, HANGUL = "Latn", "Hani", "Kana", "Hang"

# Scripts of languages that cannot be targets, but can be sources and wrong answers.
_OTHERS = ("Khmr", "Mymr", "Sinh", "Tibt", "Thaa", "Mong", "Syrc", "Cher", "Cans", "Tfng", "Nkoo")
# Big5 lacks these, but Hong Kong writes them.
_ALSO_TRADITIONAL = frozenset("着咔啰")
# Chinese grammar, in characters that Japanese has too but does not string together without kana.
_CHINESE_GRAMMAR = frozenset("的了是在也他她我這將與被把於為")
_LONGEST_KANJI_ONLY = 24


def _letters(*scripts: str) -> str:
    """A character class of the scripts' letters. `KANA` stands for katakana and hiragana."""
    names = [*scripts, "Hira"] if KANA in scripts else scripts
    return "[[" + "".join(rf"\p{{sc={name}}}" for name in names) + r"]&&\p{L}]"


@cache
def any_word() -> regex.Pattern[str]:
    """Finds each run of one script's letters, in a group that is named after the script."""
    # Marks, joiners and apostrophes have no script of their own, and continue a word.
    kinds = (
        rf"(?P<{it}>{_letters(it)}[{_letters(it)}\p{{M}}\u200c\u200dー'’]*+)"
        for it in dict.fromkeys([LATIN, *WRITTEN_IN, *_OTHERS])
    )
    return regex.compile(r"(?=\p{L})(?:" + "|".join(kinds) + ")", regex.V1)


@cache
def letter_of(*scripts: str) -> regex.Pattern[str]:
    return regex.compile(_letters(*scripts), regex.V1)


@cache
def letter_outside(*scripts: str) -> regex.Pattern[str]:
    """One that is neither Latin nor of these scripts. Mathematical letters count too."""
    return regex.compile(rf"[\p{{L}}--{_letters(LATIN, *scripts)}--[ー]]", regex.V1)


def has_letter_outside(text: str, *scripts: str) -> bool:
    return not text.isascii() and letter_outside(*scripts).search(text) is not None


class _HanForms:
    """Han characters that point to one way of writing, or away from it.

    Mainland China, Taiwan and Japan each have a character set of the forms in everyday use, and
    Python has their codecs.
    """

    def __init__(self) -> None:
        common_china, china = _character_set("gb2312", 0xB0, 0xD8, 0xF8)
        common_taiwan, taiwan = _character_set("big5", 0xA4, 0xC7, 0xFA)
        common_japan, japan = _character_set("euc_jp", 0xB0, 0xD0, 0xF5)
        # Taiwan's set has this one only as a radical, and Japan's likewise.
        for characters in (common_taiwan, taiwan, japan):
            characters.discard("儿")
        self.simplified = ((china - taiwan) | (common_china - common_taiwan)) - _ALSO_TRADITIONAL
        self.only_simplified = common_china - common_taiwan - japan
        self.traditional = common_taiwan - china
        self.japanese = common_japan - china - taiwan
        self.not_japanese = (china | common_taiwan) - japan
        self.rare_in_japanese = common_taiwan - common_japan - china


_han_forms = cache(_HanForms)


def _character_set(codec: str, first: int, first_rare: int, end: int) -> tuple[set[str], set[str]]:
    """The common Han characters of a two-byte character set, which it lists first, and all.

    The numbers are first bytes. The rare characters include the forms of other countries.
    """

    def up_to(row: int) -> set[str]:
        pairs = product(range(first, row), range(0x40, 0xFF))
        found = (bytes(pair).decode(codec, errors="ignore") for pair in pairs)
        return {it for it in found if "\u3400" <= it <= "\u9fff"}

    return up_to(first_rare), up_to(end)


def chinese_variant(text: str) -> str | None:
    """`Hans` or `Hant`; None when the text reads the same in both."""
    forms, found = _han_forms(), set(text)
    lead = len(found & forms.simplified) - len(found & forms.traditional)
    return ("Hans" if lead > 0 else "Hant") if lead else None


def strays_from(variant: str, text: str) -> bool:
    """Whether it also has forms of the other kind of Chinese. One may be in a name."""
    forms, found = _han_forms(), set(text)
    if variant == "Hans":
        return len(found & forms.traditional) > 1
    return len(found & forms.simplified) > 1 or bool(simplified_in(text))


def simplified_in(text: str) -> set[str]:
    """The Simplified Chinese forms that Japanese does not have."""
    return _han_forms().only_simplified.intersection(text)


def han_language(text: str) -> str | None:
    """The language of Han text without kana: `zh`, `ja`, or None when it could be either."""
    forms, found = _han_forms(), set(text)
    japanese, chinese = len(found & forms.japanese), len(found & forms.not_japanese)
    if japanese or chinese:
        return "ja" if japanese > chinese else "zh"
    hints = len(found & _CHINESE_GRAMMAR) + len(found & forms.rare_in_japanese)
    return "zh" if hints > 1 or len(letter_of(HAN).findall(text)) > _LONGEST_KANJI_ONLY else None
