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
_BEFORE_ANY_RUN = re.compile(f"(?:.{{0,{_RUN_CHARS - 1}}}[ \n])*", re.DOTALL)
_ASCII_SIGNS_TO_SPACES = bytes(
    n if n > 127 or chr(n).isalnum() or chr(n) == "\n" else 32 for n in range(256)
)
# Up to this length, searching a text for each of its pieces is quicker than counting its pairs.
_SHORT_TEXT = 2000


class Loop(NamedTuple):
    rule: str
    phrase: str
    repeats: int
    start: int
    end: int
    """`start` and `end` are places in the line's NFC form."""


def find_loop(line: str, rules: RuleSettings) -> Loop | None:
    """The first loop in a line: of one character, of words, inside a word, or in unspaced text."""
    return next((loop for _, loop in loops_in([line], rules)), None)


def loops_in(lines: list[str], rules: RuleSettings) -> Iterator[tuple[int, Loop]]:
    """The first loop of each line that has one, with the line's index. They hold no newlines."""
    text, times = nfc("\n".join(lines)), rules.loop_repeats
    runs = rules.run_loop and _has_room_for_a_run(text)
    unspaced = rules.unspaced_loop and may_be_unspaced(text)
    for at, rough in enumerate(_rough(text).split("\n") if lines else ()):
        words, loop = rough.split(), None
        if len(words) < 2:
            loop = _find_one_character(nfc(lines[at]), rules)
        elif _repeated_pairs(words) >= times - 1 and any(cycles(words, times)):
            loop = _find_phrase(nfc(lines[at]), rules)
        if not loop and runs:
            loop = _find_run(nfc(lines[at]), times)
        if not loop and unspaced and may_be_unspaced(rough):
            loop = _find_unspaced(lines[at], words, rules)
        if loop:
            yield at, loop


def _rough(text: str) -> str:
    """In lower case, with a space for every sign, also inside a number such as 1,000,000.

    The exact split into words is far slower, so it is made only of lines whose rough words loop.
    """
    text = translate_ascii(text.lower(), _ASCII_SIGNS_TO_SPACES)
    return text if text.isascii() else signs_to_spaces(text)


def _has_room_for_a_run(text: str) -> bool:
    skipped = _BEFORE_ANY_RUN.match(text)
    return not skipped or len(text) - skipped.end() >= _RUN_CHARS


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
        for _, loop in _loops(_UNSPACED_LETTER_OR_WORD, nfc(line), times, span):
            # A loop of spaced words is left to `_find_phrase`, whose rule may be switched off.
            return loop._replace(rule="unspaced_loop") if _UNSPACED.search(loop.phrase) else None
    return None


def _find_run(line: str, times: int) -> Loop | None:
    """Characters that loop inside one long word of a spaced script: `hahahaha…`."""
    for run in _RUN.finditer(line) if _has_room_for_a_run(line) else ():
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
    # Ordinary text seldom repeats itself, which rules out most periods.
    fewest = max(times - 1, span * (times - 1) // times)
    if isinstance(items, str) and size <= _SHORT_TEXT:
        repeated = _repeated_stretch(items, (fewest + 1) // 2)
    else:
        repeated = _repeated_pairs(items)
    if repeated < fewest:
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


def _repeated_pairs(items: Sequence[Hashable]) -> int:
    """The most items that a loop's later turns can have: they bring no new pair of neighbours."""
    return len(items) - len(set(pairwise(items)))


def _repeated_stretch(text: str, piece: int) -> int:
    """Likewise: each piece of all turns but the last comes again. 0 if no whole piece does."""
    longest = run = 0
    for at in range(0, len(text) - piece, piece):
        run = run + 1 if text.find(text[at : at + piece], at + 1) >= 0 else 0
        if run > longest:
            longest = run
    return longest and longest * piece + 2 * (piece - 1)
