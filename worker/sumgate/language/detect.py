"""Which language a text is in. Only this file knows the statistical detector, eldc."""

import re
from math import log1p, sqrt
from typing import NamedTuple

import eldc

from sumgate.language import prose, scripts
from sumgate.language.scripts import HAN, KANA, LATIN
from sumgate.language.tags import WRITTEN_IN
from sumgate.models.lenient import well_formed

_SAMPLE_CHARS = 900
_THREE_WORDS = re.compile(r"(?: [a-z]{2,15}){3} ")
# Japanese has a kana for every few kanji; Chinese borrows one for a name.
_KANJI_FOR_A_KANA = 8
# The lead over every other language that is enough where the detector is not sure.
_CLEAR = 0.8
_SCORES = 8
READ_BYTES = 1000
# The library weighs each word for each language. A language's own words average about 2, so a text
# is in it from the first of these averages up, and is foreign to it up to the second.
_TYPICAL = 1.5
_FOREIGN = 0.6

eldc.init()
# An instance of our own: the module's settings belong to whoever else imports it.
_ENGINE = eldc.instance()
_ENGINE.set_scores(_SCORES)

# The library's codes that differ from ours.
_OURS = {"tl": "fil", "ku": "ckb", "ms": "id", "und": None}
# Languages that the detector cannot tell from a neighbour, and what it calls them.
_REPORTED_AS = {"ms": ("id",), "bs": ("hr",), "sr": ("sr", "hr")}


class Guess(NamedTuple):
    language: str | None
    reliable: bool
    """The library is sure of `language`."""
    evidence: dict[str, float]
    """A score for the likeliest languages, best first. A lead of 1 is clear in any text."""
    floor: float
    """The most that a language which is not in `evidence` can have scored."""
    certainty: float
    """The square root of the number of words. Each score is an average weight times this."""

    def is_known(self) -> bool:
        """The text is in the likeliest language, or in one that is very close to it."""
        best = next(iter(self.evidence.values()), 0.0)
        return self.reliable or (self.certainty > 2 and best >= _TYPICAL * self.certainty)

    def is_foreign_to(self, languages: tuple[str, ...]) -> bool:
        """Hardly any of the words belong to these languages."""
        evidence = max(self.evidence.get(code, self.floor) for code in languages)
        return evidence <= _FOREIGN * self.certainty

    def lead_over(self, languages: tuple[str, ...]) -> float:
        """How far the likeliest language is ahead of the best of these."""
        best = next(iter(self.evidence.values()), 0.0)
        return best - max(self.evidence.get(code, self.floor) for code in languages)

    def distinctness(self) -> float:
        """The lead over the runner-up. It is small for names, which all languages share."""
        # Filipino borrows English freely, so it is always English's runner-up.
        rivals = (code for code in self.evidence if code not in (self.language, "fil"))
        return self.lead_over((next(rivals, ""),))


def likeliest(text: str) -> str | None:
    """The language that `guess` would name, several times quicker."""
    code: str = _ENGINE.detect(_readable(text))
    return _OURS.get(code, code)


def guess(text: str) -> Guess:
    text = _start(text)
    found = _ENGINE.detect_details(text)
    # A score is 1 - exp(-mean weight of the words); its noise falls with the root of their number.
    certainty = sqrt(len(text.split()))
    evidence = {
        _OURS.get(code) or code: -log1p(-min(score, 0.999)) * certainty
        for code, score in (found.scores or {}).items()
    }
    floor = min(evidence.values()) if len(evidence) == _SCORES else 0.0
    return Guess(next(iter(evidence), None), found.reliable, evidence, floor, certainty)


def is_known(text: str) -> bool:
    """As `guess(text).is_known()`, without weighing the evidence where the library is sure."""
    return _ENGINE.detect_details(_start(text)).reliable or guess(text).is_known()


def reported_as(code: str) -> tuple[str, ...]:
    """What the detector answers for text in this language."""
    return _REPORTED_AS.get(code, (code,))


def language_of(text: str) -> str | None:
    """A resolved tag, or None when it can't be told. The cost does not grow with the text."""
    sample = _sample(text)
    # Plain sentences in Latin script can go to the detector as they are, with nothing set aside.
    latin = sample.isascii() or not scripts.has_letter_outside(sample, LATIN)
    if latin and _THREE_WORDS.search(sample) and "://" not in sample:
        found = guess(sample)
        if found.reliable:
            return found.language
    read = prose.read(sample)
    script = read.main_script()
    if script is None:
        return None
    if script != HAN and len(WRITTEN_IN.get(script, ())) > 1:
        found = guess(prose.joined(read.written_in(script)))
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
    found = likeliest(text)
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


def _sample(text: str) -> str:
    """The start, middle and end: a source may open with a header, a table or a foreign abstract."""
    if len(text) <= _SAMPLE_CHARS:
        return text
    size = _SAMPLE_CHARS // 3
    starts = (0, (len(text) - size) // 2, len(text) - size)
    return " ".join(text[start : start + size] for start in starts)


def _readable(text: str) -> str:
    """The library stops at a NUL, and raises on a lone surrogate."""
    text = text[:READ_BYTES].replace("\0", " ")
    return text if text.isascii() else well_formed(text)


def _start(text: str) -> str:
    """The whole characters within the bytes that the library reads."""
    return _readable(text).encode()[:READ_BYTES].decode(errors="ignore")
