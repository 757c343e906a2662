"""Finds the figures and number words in a text, and which of them make one number."""

import re
from collections.abc import Iterator, Set

from sumgate.rules.number_words import COUNTS, JOINED_DIGITS, JOINED_SCALES, SCALES
from sumgate.rules.text import nfc

FIGURE = re.compile(r"\d\d{0,29}(?:[.,'’٫٬]\d{1,30}| \d{3}(?!\d)){0,8}")
VALUES = COUNTS | JOINED_DIGITS
ALL_SCALES = SCALES | JOINED_SCALES
NUMBER_WORDS = frozenset(COUNTS | SCALES)

_ASCII_FIGURE = re.compile(FIGURE.pattern.replace(r"\d", "[0-9]"))
_JOINED = re.compile("|".join([*JOINED_DIGITS, *JOINED_SCALES]))
# Alone, these syllables are far more often particles or parts of words.
_KOREAN_DIGITS = frozenset("일이삼사오육칠팔구")
_KOREAN_COUNTERS = frozenset("십백천만억조월년")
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


def letters_only(text: str) -> str:
    """The text with a space for all that parts its words, each word in its place."""
    text = text.encode(errors="replace").translate(_ASCII_LETTERS).decode()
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
    # Where all digits are ASCII, the search is several times quicker for knowing it.
    figure = _ASCII_FIGURE if text.isascii() else FIGURE
    terms = {found.start(): found[0] for found in figure.finditer(text)}
    if not text.isascii():
        for found in _JOINED.finditer(text):
            at, word = found.start(), found[0]
            if word not in _KOREAN_DIGITS or _KOREAN_COUNTERS & set(text[max(at - 1, 0) : at + 2]):
                terms[at] = word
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
