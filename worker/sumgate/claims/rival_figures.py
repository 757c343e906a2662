"""Finds a figure that the source has, but gives to something else than the claim does."""

import re
from collections.abc import Iterator

from sumgate.claims.arithmetic import YEAR
from sumgate.claims.figures import COUNTED
from sumgate.text.compacting import spaced
from sumgate.text.number_words import (
    COUNTS,
    FEW_ENGLISH,
    JOINED_SCALES,
    LARGE_ENGLISH,
    SMALL_ENGLISH,
)
from sumgate.text.passages import Passages
from sumgate.text.terms import (
    FIRST_HANGUL,
    JOINING,
    KOREAN_JOINING,
    term_of,
    terms_in,
    words_and_pauses,
)

_DIGIT = re.compile("[0-9]")
_COUNTS = {it: f"{COUNTS[it]:.0f}" for it in FEW_ENGLISH | SMALL_ENGLISH | LARGE_ENGLISH}
_WORDS = {figure: word for word, figure in _COUNTS.items()}
_COUNT = re.compile(rf"(?i)(?<![\w-])(?:{'|'.join(sorted(_COUNTS))})(?![\w-])")
_CLAUSE_END = re.compile(
    rf"[,;](?!\d)| (?:{'|'.join(sorted(JOINING))}) |(?:{'|'.join(KOREAN_JOINING)}) "
)
_MOST_RIVALS = 3
# In a longer claim, words do not tell what a figure is about.
_LONGEST_CLAIM = 120


def misplaced_figure(
    text: str, words: list[str], claim: str, source: Passages
) -> tuple[str, int] | None:
    """The text's one figure, and the sentence that has another for what its claim is about."""
    has_none = _COUNTS.keys().isdisjoint(words) and not _DIGIT.search(text)
    if has_none or len(claim) > _LONGEST_CLAIM or len(found := _figures_in(text)) != 1:
        return None
    [(figure, word)] = found
    # The sentences that have the claim's figure.
    homes = sorted(source.hits([spaced(figure), f"{_WORDS.get(figure, figure)} "]))
    if YEAR.fullmatch(figure) or not homes:
        return None
    kind = _kind(word)
    terms = {it for it in terms_in(words_and_pauses(_COUNT.sub("", claim))) if not it.isdecimal()}
    # A 47-year-old boat says nothing of a 37-year-old man.
    terms -= {kind, "old"}
    places = dict.fromkeys([*homes, *dict(source.hits(sorted(terms)).most_common(_MOST_RIVALS))])
    for at in places:
        for rival in _rivals(source.sentences[at], figure, kind):
            if rival in dict(_figures_in(claim)):
                continue
            own = [it for home in homes for it in _about(source.sentences[home], figure, terms)]
            # Within one sentence, a single word tells its two halves apart.
            fewest = 1 if at in homes else 2
            for shared in _about(source.sentences[at], rival, terms):
                # The rival has all the terms that the figure has anywhere, and more.
                if own and len(shared) >= fewest and all(it < shared for it in own):
                    written = figure if figure in text else _COUNT.findall(text)[0]
                    return written + word[:1] if word[:1] in JOINED_SCALES else written, at
    return None


def _rivals(sentence: str, figure: str, kind: str) -> list[str]:
    """Its other figures that count the same."""
    kinds = {other: _kind(word) for other, word in _figures_in(sentence)}
    own = kinds.pop(figure, None)
    # In "north costs 18,000 euros and south 26,500", the second has no unit of its own.
    bare = [it for it in kinds if own is not None and "" in (own, kinds[it])]
    beside = [it for it in bare if own == kinds[it] or len(it) == len(figure)]
    return [it for it in kinds if kinds[it] == kind != "" or it in beside]


def _about(sentence: str, figure: str, terms: set[str]) -> Iterator[set[str]]:
    """For each of its clauses with the figure, which of the terms that has."""
    for clause in _CLAUSE_END.split(sentence):
        if figure in dict(_figures_in(clause)):
            yield terms.intersection(terms_in(spaced(clause).split()))


def _figures_in(text: str) -> list[tuple[str, str]]:
    """Each with the word after it. Also those that are written as a word."""
    text = _COUNT.sub(lambda it: _COUNTS[it[0].lower()], text)
    return [it for it in COUNTED.findall(text) if it[0]]


def _kind(word: str) -> str:
    """What a figure counts, by the word after it."""
    if word in ("%", "percent", "per"):
        return "%"
    return word[:1] if word >= FIRST_HANGUL else term_of(word.lower())
