"""Which language a text is in. Only this file knows the statistical detector, eldc."""

import re
from functools import cached_property
from math import log1p, sqrt

import eldc

from sumgate.language import prose, scripts
from sumgate.language.scripts import HAN, KANA
from sumgate.language.tags import WRITTEN_IN

READ_BYTES = 1000
"""The library reads no more of a text."""
DISTINCT = 0.8
"""The lead over every other language that is enough where the library is not sure."""

_SAMPLE_CHARS = 900
_THREE_WORDS = re.compile(r"(?: [a-z]{2,15}){3} ")
# Japanese has a kana for every few kanji; Chinese borrows one for a name.
_KANJI_FOR_A_KANA = 8
# The library weighs each word for each language. A language's own words average about 2, so a text
# is in it from the first of these averages up, and is foreign to it up to the second.
_TYPICAL, _FOREIGN = 1.5, 0.6
_SCORES = 8
# The library's codes that differ from ours.
_OURS = {"tl": "fil", "ku": "ckb", "ms": "id", "und": None}

eldc.init()
# An instance of our own: the module's settings belong to whoever else imports it.
_ENGINE = eldc.instance()
_ENGINE.set_scores(_SCORES)


def likeliest(text: str) -> str | None:
    code: str = _ENGINE.detect(_readable(text))
    return _OURS.get(code, code)


def is_known(text: str) -> bool:
    return Guess(text).is_known()


class Guess:
    """The likeliest language, with the evidence for it."""

    def __init__(self, text: str) -> None:
        text = _readable(text)
        self._found = _ENGINE.detect_details(text)
        # The noise of a mean falls with the root of the number of words.
        self._certainty = sqrt(len(text.split()))
        self.reliable: bool = self._found.reliable

    @cached_property
    def _evidence(self) -> dict[str, float]:
        """For the likeliest languages, best first. A lead of 1 is clear in any text."""
        # A score is 1 - exp(-mean weight of the words).
        return {
            _OURS.get(code) or code: -log1p(-min(score, 0.999)) * self._certainty
            for code, score in (self._found.scores or {}).items()
        }

    def _best(self, *languages: str | None) -> float:
        """A language that is not listed has at most as much as the last that is."""
        floor = min(self._evidence.values()) if len(self._evidence) == _SCORES else 0.0
        return max(self._evidence.get(code or "", floor) for code in languages)

    @property
    def language(self) -> str | None:
        return next(iter(self._evidence), None)

    def is_known(self) -> bool:
        """The text is in the likeliest language, or in one that is very close to it."""
        return self.reliable or 2 < self._certainty <= self._best(self.language) / _TYPICAL

    def is_foreign_to(self, *languages: str) -> bool:
        return self._best(*languages) <= _FOREIGN * self._certainty

    def lead_over(self, *languages: str) -> float:
        return self._best(self.language) - self._best(*languages)

    def distinctness(self) -> float:
        """The lead over the runner-up. It is small for names, which all languages share."""
        # Filipino borrows English freely, so it is always English's runner-up.
        rivals = (code for code in self._evidence if code not in (self.language, "fil"))
        return self.lead_over(next(rivals, ""))


def language_of(text: str) -> str | None:
    """A resolved tag, or None when it can't be told. The cost does not grow with the text."""
    if len(text) > _SAMPLE_CHARS:
        # Also the middle and end: a source may open with a header, a table or a foreign abstract.
        size = _SAMPLE_CHARS // 3
        middle = (len(text) - size) // 2
        text = " ".join([text[:size], text[middle : middle + size], text[-size:]])
    # Sentences in Latin script alone outweigh any code in them, so nothing need be set aside.
    is_plain = _THREE_WORDS.search(text) and "://" not in text
    if is_plain and not scripts.has_letter_outside(text) and (found := Guess(text)).reliable:
        return found.language
    read = prose.read(text)
    if (script := read.main_script()) is None:
        return None
    if script != HAN and len(WRITTEN_IN.get(script, ())) > 1:
        found = Guess(prose.joined(read.written_in(script)))
        return found.language if found.is_known() or found.distinctness() >= DISTINCT else None
    return language_in_script(script, read.text)


def language_in_script(script: str, text: str, fallback: str = "zh") -> str | None:
    """`fallback` is for Han text that could be Chinese or Japanese."""
    if script in (HAN, KANA):
        return _chinese_or_japanese(text[:_SAMPLE_CHARS], fallback)
    languages = WRITTEN_IN.get(script, [])
    found = languages[0] if len(languages) == 1 else likeliest(text)
    return found if found in languages else None


def _chinese_or_japanese(text: str, fallback: str) -> str:
    own = prose.without_asides(text)
    if not scripts.letter_of(HAN, KANA).search(own):
        own = text
    kana, han = (len(scripts.letter_of(script).findall(own)) for script in (KANA, HAN))
    if kana * _KANJI_FOR_A_KANA > han:
        return "ja"
    if (scripts.han_language(text) or ("ja" if kana else fallback)) == "ja":
        return "ja"
    variant = scripts.chinese_variant(own)
    return f"zh-{variant}" if variant else "zh"


def _readable(text: str) -> str:
    """The library stops at a NUL, and raises on a lone surrogate."""
    text = text[:READ_BYTES].replace("\0", " ")
    return (
        text
        if text.isascii()
        else text.encode(errors="replace")[:READ_BYTES].decode(errors="ignore")
    )
