"""The statistical detector. Only this file knows which library it is.

Another library has to give the public functions here, safely from many threads.
"""

from codecs import getincrementaldecoder
from math import log1p, sqrt
from typing import NamedTuple

import eldc

from sumgate.models.lenient import well_formed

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
    text = _start(_readable(text))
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
    return _ENGINE.detect_details(_start(_readable(text))).reliable or guess(text).is_known()


def reported_as(code: str) -> tuple[str, ...]:
    """What the detector answers for text in this language."""
    return _REPORTED_AS.get(code, (code,))


def _readable(text: str) -> str:
    """The library stops at a NUL, and raises on a lone surrogate."""
    return well_formed(text[:READ_BYTES].replace("\0", " "))


def _start(text: str) -> str:
    """The whole characters within the bytes that the library reads."""
    data = text.encode()
    return (
        text
        if len(data) <= READ_BYTES
        else getincrementaldecoder("utf-8")().decode(data[:READ_BYTES])
    )
