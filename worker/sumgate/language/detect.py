"""Which language a text is in."""

import re

from sumgate.language import detector, prose, scripts
from sumgate.language.scripts import HAN, KANA, LATIN
from sumgate.language.tags import WRITTEN_IN

_SAMPLE_CHARS = 900
_THREE_WORDS = re.compile(r"(?: [a-z]{2,15}){3} ")
# Japanese has a kana for every few kanji; Chinese borrows one for a name.
_KANJI_FOR_A_KANA = 8
# The lead over every other language that is enough where the detector is not sure.
_CLEAR = 0.8


def language_of(text: str) -> str | None:
    """A resolved tag, or None when it can't be told. The cost does not grow with the text."""
    sample = _sample(text)
    # Plain sentences in Latin script can go to the detector as they are, with nothing set aside.
    if _is_latin(sample) and _THREE_WORDS.search(sample) and "://" not in sample:
        found = detector.guess(sample)
        if found.reliable:
            return found.language
    read = prose.read(sample)
    script = read.main_script()
    if script is None:
        return None
    if script != HAN and len(WRITTEN_IN.get(script, ())) > 1:
        found = detector.guess(prose.joined(read.written_in(script)))
        return found.language if found.is_known() or found.distinctness() >= _CLEAR else None
    return language_in_script(script, read.text)


def language_in_script(script: str, text: str, fallback: str = "zh") -> str | None:
    """The likeliest language of the text's words in that script.

    `fallback` is for Han text that could be Chinese or Japanese.
    """
    if script in (HAN, KANA):
        return _chinese_or_japanese(text, fallback)
    languages = WRITTEN_IN.get(script, [])
    if len(languages) < 2:
        return next(iter(languages), None)
    found = detector.likeliest(text)
    return found if found in languages else None


def _chinese_or_japanese(text: str, fallback: str) -> str:
    text = text[:_SAMPLE_CHARS]
    own = prose.without_asides(text)
    if not scripts.letter_of(HAN, KANA).search(own):
        own = text
    kana = len(scripts.letter_of(KANA).findall(own))
    if kana * _KANJI_FOR_A_KANA > len(scripts.letter_of(HAN).findall(own)):
        return "ja"
    if (scripts.han_language(text) or ("ja" if kana else fallback)) == "ja":
        return "ja"
    variant = scripts.chinese_variant(own)
    return f"zh-{variant}" if variant else "zh"


def _is_latin(text: str) -> bool:
    return text.isascii() or not scripts.has_letter_outside(text, LATIN)


def _sample(text: str) -> str:
    """The start, middle and end: a source may open with a header, a table or a foreign abstract."""
    if len(text) <= _SAMPLE_CHARS:
        return text
    size = _SAMPLE_CHARS // 3
    starts = (0, (len(text) - size) // 2, len(text) - size)
    return " ".join(text[start : start + size] for start in starts)
