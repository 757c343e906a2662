"""Finds a character or phrase that stands several times back to back in one line."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, pairwise
from operator import eq
from typing import NamedTuple

import regex

from sumgate.judging.text.compacting import signs_to_spaces
from sumgate.judging.text.measuring import may_be_unspaced, nfc, translate_ascii
from sumgate.settings.rules import RuleSettings

# 3,000,000,000 and 10.0.0.0 are one word each. More than eight groups are no number.
_NUMBER = r"\d(?:[-.,:/'’\u066b\u066c\u00a0\u202f\u2009]\d+| 000(?!\d)){1,7}"
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Variation_Selector}\u20e3]]"
# Scripts that do not always put spaces between words. In them, each character counts by itself.
_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibt}]"
_UNSPACED = regex.compile(_SCRIPTS)
_UNSPACED_LETTER = rf"[{_LETTER}&&{_SCRIPTS}--\p{{N}}]"
_WORD = regex.compile(rf"(?V1)(?:{_NUMBER}|{_LETTER})++")
_UNSPACED_LETTER_OR_WORD = regex.compile(
    rf"(?V1){_UNSPACED_LETTER}|(?:{_NUMBER}|[{_LETTER}--{_UNSPACED_LETTER}])++"
)
# A run is a stretch without spaces that is longer than any word, and than the zeros of any amount.
_RUN_CHARS = 32
_RUN = regex.compile(rf"(?V1)[\S--{_SCRIPTS}]{{{_RUN_CHARS},}}")
# The start of a line, as far as its spaces are too close together to leave room for a run.
_BEFORE_ANY_RUN = re.compile(f"(?:.{{0,{_RUN_CHARS - 1}}} )*", re.DOTALL)
_ASCII_SIGNS_TO_SPACES = bytes(n if n > 127 or chr(n).isalnum() else 32 for n in range(256))


class Loop(NamedTuple):
    rule: str
    phrase: str
    repeats: int
    start: int
    end: int
    """`start` and `end` are places in the line's NFC form."""


def find_loop(line: str, rules: RuleSettings) -> Loop | None:
    """The first loop in a line: of one character, of words, inside a word, or in unspaced text."""
    line = nfc(line)
    words = _rough_words(line)
    loop = None
    if len(words) < 2:
        loop = _find_one_character(line, rules)
    elif any(cycles(words, rules.loop_repeats)):
        loop = _find_phrase(line, rules)
    if not loop and rules.run_loop:
        loop = _find_run(line, rules.loop_repeats)
    if not loop and rules.unspaced_loop and may_be_unspaced(line):
        loop = _find_unspaced(line, words, rules)
    return loop


def _rough_words(line: str) -> list[str]:
    """The line in lower case, split at every sign, also inside a number such as 1,000,000.

    The exact split is far slower, so it is made only of the few lines whose rough words loop.
    """
    text = translate_ascii(line.lower(), _ASCII_SIGNS_TO_SPACES)
    return (text if text.isascii() else signs_to_spaces(text)).split()


def _find_one_character(line: str, rules: RuleSettings) -> Loop | None:
    """A line of nothing but one character: `!!!!`."""
    bare = line.strip()
    if len(bare) >= rules.loop_characters and not bare.strip(bare[0]):
        return Loop("character_loop", bare[0], len(bare), 0, len(line))
    return None


def _find_phrase(line: str, rules: RuleSettings) -> Loop | None:
    """Words that loop: `and then and then and then`."""
    for period, loop in _loops(_WORD, line, rules.loop_repeats):
        if period <= rules.loop_phrase_words:
            return loop
        return loop._replace(rule="long_loop") if rules.long_loop else None
    return None


def _find_unspaced(line: str, words: list[str], rules: RuleSettings) -> Loop | None:
    """Characters that loop in a script without spaces: `会议会议会议`."""
    times, span = rules.loop_repeats, rules.unspaced_loop_chars
    if any(cycles("".join(words), times, span)):
        for _, loop in _loops(_UNSPACED_LETTER_OR_WORD, line, times, span):
            # A loop of spaced words is left to `_find_phrase`, whose rule may be switched off.
            return loop._replace(rule="unspaced_loop") if _UNSPACED.search(loop.phrase) else None
    return None


def _find_run(line: str, times: int) -> Loop | None:
    """Characters that loop inside one long word of a spaced script: `hahahaha…`."""
    # Searching for a run is slow, and few lines have room for one.
    skipped = _BEFORE_ANY_RUN.match(line)
    if skipped and len(line) - skipped.end() < _RUN_CHARS:
        return None
    for run in _RUN.finditer(line):
        for first, period, repeats in cycles(run[0], times, _RUN_CHARS):
            start = run.start() + first
            phrase = line[start : start + period]
            return Loop("run_loop", phrase, repeats, start, start + period * repeats)
    return None


def _loops(
    token: regex.Pattern[str], line: str, times: int, span: int = 0
) -> Iterator[tuple[int, Loop]]:
    """Each loop of tokens, with the number of tokens in its phrase."""
    places = [found.span() for found in token.finditer(line)]
    for first, period, repeats in cycles([line[a:b].lower() for a, b in places], times, span):
        start = places[first][0]
        phrase = line[start : places[first + period - 1][1]]
        end = places[first + period * repeats - 1][1]
        yield period, Loop("phrase_loop", phrase, repeats, start, end)


def cycles(items: Sequence[Hashable], times: int, span: int = 0) -> Iterator[tuple[int, int, int]]:
    """Start, length and count of each phrase that stands at least `times` times in a row.

    Short phrases come first. `span` is the fewest items that all its turns must have together.

    A loop's first turn, of length p, covers a place that is a multiple of p, so only those places
    are tried: n log n steps in all, where a regular expression with a back-reference takes n².
    """
    size = len(items)
    # After its first turn a loop brings no new pair of neighbours, while ordinary text nearly
    # always does. So the later turns have at most this many items, which rules out most periods.
    repeated = size - len(set(pairwise(items)))
    if repeated < times - 1 or repeated * times < span * (times - 1):
        return
    for period in range(1, min(size // times, repeated // (times - 1)) + 1):
        reach = period * (times - 1)
        end = 0
        alike = map(eq, items[::period], items[reach::period])
        for at in compress(range(0, size, period), alike):
            if at < end or items[at] != items[at + period]:
                continue
            start = end = at
            while start and items[start - 1] == items[start - 1 + period]:
                start -= 1
            while end + period < size and items[end] == items[end + period]:
                end += 1
            count = (end - start) // period + 1
            if count >= times and period * count >= span:
                yield start, period, count
