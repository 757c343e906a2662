"""How alike two texts of one language are. It compares spelling, so it sees topics, not facts."""

from collections.abc import Container

from sumgate.text.words import SourceTerms, has_unspaced, loosely, words_of

# Counted as found in both texts, since a few words may all be put in other words.
_BENEFIT_OF_DOUBT = 4


def likeness(first: str, second: str, common: Container[str]) -> float:
    """From 0 to 1: the share of their pieces of words that both texts have.

    Pieces match across inflections and compounds, where whole words do not.
    """
    ours, theirs = _pieces(first, common), _pieces(second, common)
    shared = len(ours & theirs) + _BENEFIT_OF_DOUBT
    return shared / ((len(ours) + len(theirs)) / 2 + _BENEFIT_OF_DOUBT)


def share_in(source: SourceTerms, text: str) -> float:
    """From 0 to 1: the share of the text's terms that the source has, with one more as found."""
    found, total = source.count(words_of(text))
    return (found + 1) / (total + 1)


def _pieces(text: str, common: Container[str]) -> set[str]:
    """Three letters in a row; or one and two characters of Chinese, Japanese or Korean."""
    pieces = set()
    for word in words_of(loosely(text)):
        if word not in common:
            run, sizes = (word, (1, 2)) if has_unspaced(word) else (f" {word} ", (3,))
            pieces |= {run[at : at + size] for size in sizes for at in range(len(run) - size + 1)}
    return pieces
