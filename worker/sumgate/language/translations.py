"""Checks a translated field again, before anything is written."""

import re
from itertools import groupby, pairwise

from sumgate.language import prose
from sumgate.language.audit import later_mismatch
from sumgate.language.field import Fit, LanguageSettings, Target, examine, target_of
from sumgate.language.names import Source
from sumgate.language.scripts import LATIN

_LEFT_OVER_WORDS = 5


def stray_words(text: str, target: str, source: str, rules: LanguageSettings) -> str | None:
    """Those of a text that is not in another language altogether."""
    stray = examine(text, target_of(target), Source(source), rules).stray
    return stray.evidence if stray else None


def prove(text: str, original: str, target: str, source: str, rules: LanguageSettings) -> bool:
    """Whether `text`, a translation of `original`, is in the target language."""
    wanted, context = target_of(target), Source(source)
    after = examine(text, wanted, context, rules)
    if after.fit in (Fit.MISMATCH, Fit.UNKNOWN) or later_mismatch(text, wanted, context, rules):
        return False
    if after.fit is Fit.MATCH:
        left = _left_over(text, original)
        if _is_untranslated(left, text, wanted):
            return False
        enough = sum(not prose.is_capitalised(word) for word in left) >= _LEFT_OVER_WORDS
        return (
            not enough
            or examine(prose.joined(left), wanted, context, rules).fit is not Fit.MISMATCH
        )
    before = examine(original, wanted, context, rules)
    if before.fit is Fit.NO_LANGUAGE and not before.stray:
        return True
    # A few words cannot be told by themselves. They pass if they are in the target's script, are
    # not the original's, and do not lean to its language.
    words = {word.text.casefold() for word in prose.read(text).written_in(*wanted.scripts)}
    old = {word.text.casefold() for word in prose.read(original).words}
    if before.stray:
        return bool(words)
    return bool(words - old) and (after.language is None or after.language != before.language)


def _left_over(text: str, original: str) -> list[prose.Word]:
    """The longest stretch of the original's words that a half-done translation still has."""
    pairs = set(pairwise(word.text for word in prose.read(original).words))
    shared = groupby(
        pairwise(word for word in prose.read(text).words if not word.aside),
        key=lambda pair: (pair[0].text, pair[1].text) in pairs,
    )
    longest = max((list(run) for kept, run in shared if kept), key=len, default=[])
    return [first for first, _ in longest[:1]] + [second for _, second in longest]


def _is_untranslated(left: list[prose.Word], text: str, target: Target) -> bool:
    """In another script than the target's, a few words are enough, unless they are a term."""
    foreign = [word for word in left if word.script not in target.scripts]
    ordinary = [word.text for word in foreign if not prose.is_capitalised(word)]
    if len(ordinary) < 2 or any(word.script != LATIN for word in foreign):
        return len(ordinary) >= 2
    grammar = any(word in prose.GRAMMAR for word in ordinary)
    # A Korean or Japanese sentence ends in its verb, and not in a term.
    if target.code in ("ko", "ja") and re.search(f"{re.escape(ordinary[-1])}[.!?。]", text[-40:]):
        return True
    last = text.rstrip(" .!?。").endswith(ordinary[-1])
    return grammar and len(ordinary) >= (3 if last else 4)
