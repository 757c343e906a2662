"""The statistical detector. Only this file knows which library it is.

Another library has to give the public functions here, safely from many threads.
"""

from math import log1p, sqrt
from typing import NamedTuple

import eldc

_SCORES = 8
# A language's own words have a mean weight of about 2.
_TYPICAL = 1.5
_FOREIGN = 0.6

eldc.init()
# An instance of our own: the module's settings belong to whoever else imports it.
_ENGINE = eldc.instance()
_ENGINE.set_scores(_SCORES)

_OURS = {"tl": "fil", "ku": "ckb", "ms": "id", "und": None}
# Languages that the detector cannot tell from a neighbour, and what it calls them.
_REPORTED_AS = {"ms": ("id",), "bs": ("hr",), "sr": ("sr", "hr")}


class Guess(NamedTuple):
    language: str | None
    reliable: bool
    evidence: dict[str, float]
    """For the likeliest languages, best first. A lead of 1 is clear at any length of text."""
    floor: float
    """The most evidence that any other language can have."""
    certainty: float
    """The root of the number of words."""

    def is_known(self) -> bool:
        """The text is in the likeliest language, or in one that is very close to it."""
        best = next(iter(self.evidence.values()), 0.0)
        return self.reliable or (self.certainty > 2 and best >= _TYPICAL * self.certainty)

    def is_foreign_to(self, languages: tuple[str, ...]) -> bool:
        """Hardly any of the words are theirs, whichever language they are."""
        evidence = max(self.evidence.get(code, self.floor) for code in languages)
        return evidence <= _FOREIGN * self.certainty

    def lead_over(self, languages: tuple[str, ...]) -> float:
        best = next(iter(self.evidence.values()), 0.0)
        return best - max(self.evidence.get(code, self.floor) for code in languages)

    def distinctness(self) -> float:
        """The lead over the runner-up. It is small for names, which all languages share."""
        # Filipino borrows English freely, so it is always English's runner-up.
        rivals = (code for code in self.evidence if code not in (self.language, "fil"))
        return self.lead_over((next(rivals, ""),))


def likeliest(text: str) -> str | None:
    """Several times quicker than `guess`."""
    try:
        code: str = _ENGINE.detect(text.replace("\0", " "))
    except UnicodeError:
        code = _ENGINE.detect(_readable(text))
    return _OURS.get(code, code)


def guess(text: str) -> Guess:
    text = _readable(text)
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
    return _ENGINE.detect_details(_readable(text)).reliable or guess(text).is_known()


def reported_as(code: str) -> tuple[str, ...]:
    """What the detector answers for text in this language."""
    return _REPORTED_AS.get(code, (code,))


def _readable(text: str) -> str:
    """The library reads 1,000 bytes, stops at a NUL and raises on a lone surrogate."""
    text = text[:1000].replace("\0", " ")
    return text if text.isascii() else text.encode(errors="replace")[:1000].decode(errors="ignore")
