"""Finds the figures and number words in a text, and which of them make one number."""

import re
from collections.abc import Iterator, Set

from sumgate.judging.text.measuring import may_be_unspaced, nfc
from sumgate.judging.text.number_words import (
    COUNTS,
    JOINED_DIGITS,
    JOINED_SCALES,
    LARGE_ENGLISH,
    SCALES,
)

VALUES = COUNTS | JOINED_DIGITS
ALL_SCALES = SCALES | JOINED_SCALES
NUMBER_WORDS = frozenset(COUNTS | SCALES)

_FIGURE = r"\d{1,30}(?:[.,'’٫٬]\d{1,30}| \d{3}(?!\d)){0,8}"
_SCALE = f"[ -]?(?:(?:{'|'.join(SCALES)})(?![a-z])|{'|'.join(JOINED_SCALES)})"
# Passing over common characters that are no digits is three times quicker than searching.
_NO_DIGITS = r"[\0-/:-\u065f\u0e00-\u0e4f\u1e00-\ua61f\uac00-\uff0f]*\D*"
_NEXT_FIGURE = re.compile(f"{_NO_DIGITS}({_FIGURE})?")
_NEXT_FIGURE_AND_SCALE = re.compile(f"{_NO_DIGITS}(?:({_FIGURE})({_SCALE})?)?")
# Without a counter beside them, these syllables are far more often particles or parts of words.
_KOREAN_DIGITS = "일이삼사오육칠팔구"
_COUNTER = "[십백천만억조월년]"
_JOINED = re.compile(
    "|".join(
        f"{word}(?:(?={_COUNTER})|(?<={_COUNTER}.))" if word in _KOREAN_DIGITS else word
        for word in (*JOINED_DIGITS, *JOINED_SCALES)
    )
)
# Every large English number but eleven. The search is quick for starting with one letter.
_LARGE_ENDING = re.compile("t(?:een|welve|y(?<!ity))")
_ASCII_LETTERS = bytes(n if n > 127 or chr(n).isalpha() else 32 for n in range(256))
_PUNCTUATION = "«»“”‘’–—…।،"
_VARIANTS = {"\xa0": " ", "\u202f": " ", "\u2009": " ", "．": "."}
_LINKS = ("", " ", "-", " and ", " y ", " et ")
_MOST_TERMS = 12

Term = tuple[int, str]
"""Where a figure or word starts, and its text."""


def fold(text: str) -> str:
    """The form in which numbers are looked for."""
    if not text.isascii():
        text = nfc(text)
        for variant, plain in _VARIANTS.items():
            text = text.replace(variant, plain)
    return text.lower()


def plain_figures(text: str) -> list[str] | None:
    """A folded text's figures, found quickly. None if a word may be a number, or part of one."""
    if "eleven" in text or (_LARGE_ENDING.search(text) and any(w in text for w in LARGE_ENGLISH)):
        return None
    figures = []
    for figure, scale in _NEXT_FIGURE_AND_SCALE.findall(text):
        if scale:
            return None
        if figure:
            figures.append(figure)
    return figures


def letters_only(text: str) -> str:
    """The text with a space for all that parts its words, each word in its place."""
    text = text.encode("utf-8", "replace").translate(_ASCII_LETTERS).decode()
    if not text.isascii():
        for mark in _PUNCTUATION:
            text = text.replace(mark, " ")
    return text


def expressions(text: str, letters: str, words: Set[str]) -> Iterator[list[Term]]:
    """Runs of terms that make one number: `twenty-five`, `1억 2천만`.

    `words` are the number words among the text's `letters`.
    """
    run: list[Term] = []
    for term in _terms(text, letters, words):
        if run and not (len(run) < _MOST_TERMS and _continues(text, run[-1], term)):
            yield run
            run = []
        # "m" and "k" are scales only behind a figure.
        if run or term[1] not in SCALES or len(term[1]) > 2:
            run.append(term)
    if run:
        yield run


def _terms(text: str, letters: str, words: Set[str]) -> list[Term]:
    terms = {found.start(1): found[1] for found in _NEXT_FIGURE.finditer(text) if found[1]}
    if may_be_unspaced(text):
        terms |= {found.start(): found[0] for found in _JOINED.finditer(text)}
    padded = f" {letters} "
    for word in words:
        at = -1
        while (at := padded.find(f" {word} ", at + 1)) >= 0:
            terms[at] = word
    return sorted(terms.items())


def _continues(text: str, last: Term, term: Term) -> bool:
    before, word = last[1], term[1]
    link = text[last[0] + len(before) : term[0]]
    if link not in _LINKS:
        return False
    if word in ALL_SCALES:
        # With a space before it, 만 or 조 begins another word, and "m" is a metre.
        return not link if len(word) == 1 else len(link) <= 1
    if before not in ALL_SCALES:
        return COUNTS.get(before, 0) >= 20 and COUNTS.get(word, 20) < 20
    if word in VALUES:
        return VALUES[word] < ALL_SCALES[before] and not (link and word in JOINED_DIGITS)
    figure = word.replace(",", "")
    return before in JOINED_SCALES and figure.isdecimal() and int(figure) < JOINED_SCALES[before]
