"""Finds a character or phrase that stands several times back to back in one line."""

import re
from array import array
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress, pairwise
from operator import eq
from typing import NamedTuple

import regex

from sumgate.judging.text.compacting import signs_to_spaces
from sumgate.judging.text.measuring import may_be_unspaced, nfc
from sumgate.settings.rules import RuleSettings

# 3,000,000,000 and 10.0.0.0 are one word each. More than eight groups are no number.
_NUMBER = r"\d(?:[-.,:/'’\u066b\u066c\u00a0\u202f\u2009]\d+| 000(?!\d)){1,7}"
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Variation_Selector}\u20e3]]"
_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibt}]"
_SIGN = rf"[{_LETTER}&&{_SCRIPTS}--\p{{N}}]"
_WORD = regex.compile(rf"(?V1)(?:{_NUMBER}|{_LETTER})++")
_UNIT = regex.compile(rf"(?V1){_SIGN}|(?:{_NUMBER}|[{_LETTER}--{_SIGN}])++")
_UNSPACED = regex.compile(_SCRIPTS)
# Longer than any word, and than the zeros of any amount.
_RUN_CHARS = 32
_RUN = regex.compile(rf"(?V1)[\S--{_SCRIPTS}]{{{_RUN_CHARS},}}")
# Leaps from space to space, as far as there is no run.
_SHORT_WORDS = re.compile(f"(?:.{{0,{_RUN_CHARS - 1}}} )*", re.DOTALL)
_ASCII_WORDS = bytes(n if n > 127 or chr(n).isalnum() else 32 for n in range(256)).lower()


class Loop(NamedTuple):
    rule: str
    phrase: str
    repeats: int
    start: int
    end: int
    """Where it stands in the line's NFC form."""


def find_loop(line: str, rules: RuleSettings) -> Loop | None:
    # A rough split clears nearly every line; the exact one is several times slower.
    if plain := line.isascii():
        rough = line.encode().translate(_ASCII_WORDS)
    else:
        line = nfc(line)
        rough = line.lower().encode("utf-8", "replace").translate(_ASCII_WORDS)
        rough = signs_to_spaces(rough.decode()).encode()
    words, times = rough.split(), rules.loop_repeats
    loop = None
    if len(words) < 2:
        loop = _find_one_character(line, rules)
    elif len(words) - len(set(words)) >= times - 1 and any(cycles(words, times)):
        loop = _find_phrase(line, rules)
    if not loop and len(line) >= _RUN_CHARS and rules.run_loop:
        loop = _find_run(line, times)
    if not loop and not plain and rules.unspaced_loop:
        loop = _find_unspaced(line, rough.decode(), rules)
    return loop


def _find_one_character(line: str, rules: RuleSettings) -> Loop | None:
    bare = line.strip()
    if len(bare) >= rules.loop_characters and not bare.strip(bare[0]):
        return Loop("character_loop", bare[0], len(bare), 0, len(line))
    return None


def _find_phrase(line: str, rules: RuleSettings) -> Loop | None:
    for period, loop in _loops(_WORD, line, rules.loop_repeats):
        if period <= rules.loop_phrase_words:
            return loop
        return loop._replace(rule="long_loop") if rules.long_loop else None
    return None


def _find_unspaced(line: str, rough: str, rules: RuleSettings) -> Loop | None:
    times, span = rules.loop_repeats, rules.unspaced_loop_chars
    if may_be_unspaced(rough) and any(cycles(rough.replace(" ", ""), times, span)):
        for _, loop in _loops(_UNIT, line, times, span):
            # Whole words that loop are for the rules on words, and for their switches.
            ours = _UNSPACED.search(loop.phrase)
            return loop._replace(rule="unspaced_loop") if ours else None
    return None


def _find_run(line: str, times: int) -> Loop | None:
    """Characters that loop inside one word of a spaced script."""
    cleared = _SHORT_WORDS.match(line)
    if cleared and len(line) - cleared.end() < _RUN_CHARS:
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
    """Start, period and count of what stands `times` times in a row, shortest period first.

    `span` is the fewest items that all its turns must have together.

    A loop of period p holds a multiple of p in its first turn, so only those are looked at:
    n log n steps in all, where a regular expression with a back-reference takes n squared.
    """
    size, repeated = len(items), _most_repeated(items)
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


def _most_repeated(items: Sequence[Hashable]) -> int:
    """The most items that a loop's later turns can have.

    They bring no new pair of words, and no new four characters. Ordinary text nearly always does.
    """
    if not isinstance(items, str):
        return len(items) - len(set(pairwise(items)))
    # Each character's low byte will do, and four of those are read as one number.
    low = items.encode("utf-32-le", "surrogatepass")[::4]
    fours: set[int] = set()
    for start in range(min(4, len(low))):
        fours.update(array("I", low[start : len(low) - (len(low) - start) % 4]))
    return len(items) - len(fours)
