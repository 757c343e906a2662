"""The statistical detector. Only this file knows which library it is."""

from typing import NamedTuple

import eldc

eldc.init()
# An instance of our own: the module's settings belong to whoever else imports it.
_ENGINE = eldc.instance()
_ENGINE.set_scores(8)

_OURS = {"tl": "fil", "ku": "ckb"}
# Languages that the detector cannot tell from a neighbour, and what it calls them.
_REPORTED_AS = {"id": ("ms",), "bs": ("hr",), "sr": ("sr", "hr")}


class Guess(NamedTuple):
    language: str | None
    reliable: bool
    scores: dict[str, float]
    """From 0 to 1, for the likeliest languages."""


def likeliest(text: str) -> str | None:
    """Several times quicker than `guess`. Texts hold no NUL and no lone surrogate."""
    code: str = _ENGINE.detect(text)
    return None if code == "und" else _OURS.get(code, code)


def guess(text: str) -> Guess:
    found = _ENGINE.detect_details(text)
    if not found.scores:
        return Guess(None, False, {})
    scores = {_OURS.get(code, code): score for code, score in found.scores.items()}
    return Guess(_OURS.get(found.language, found.language), found.reliable, scores)


def reported_as(code: str) -> tuple[str, ...]:
    """What the detector answers for text in this language."""
    return _REPORTED_AS.get(code, (code,))
