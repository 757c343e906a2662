"""Finds a character or phrase that stands several times back to back in one line."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import compress, islice, pairwise
from operator import eq
from typing import NamedTuple

import regex

from sumgate.settings.rules import RuleSettings
from sumgate.text.compacting import signs_to_spaces
from sumgate.text.measuring import may_be_unspaced, nfc, translate_ascii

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


_Finder = Callable[[str, RuleSettings], Iterator[Loop]]


def find_loop(line: str, rules: RuleSettings) -> Loop | None:
    """The first loop in a line whose rule is on."""
    return next((loop for _, loop in loops_in([line], rules) if not rules.is_off(loop.rule)), None)


def loops_in(lines: list[str], rules: RuleSettings) -> Iterator[tuple[int, Loop]]:
    """Each rule's first loop in each line, with the line's index. The lines hold no newlines.

    A loop is one rule's alone: the rules after it see only its first turn.
    """
    text, times = nfc("\n".join(lines)), rules.loop_repeats
    runs, unspaced = _has_room_for_a_run(text), may_be_unspaced(text)
    for at, rough in enumerate(_rough(text).split("\n") if lines else ()):
        words = rough.split()
        if len(words) < 2 and (loop := _find_one_character(nfc(lines[at]), rules)):
            yield at, loop
            continue
        finders: list[_Finder] = []
        if _repeated_pairs(words) >= times - 1 and any(cycles(words, times)):
            finders += _find_phrases, _find_long_phrases
        if runs:
            finders.append(_find_runs)
        span = rules.unspaced_loop_chars
        if unspaced and may_be_unspaced(rough) and any(cycles("".join(words), times, span)):
            finders.append(_find_unspaced)
        line = nfc(lines[at]) if finders else ""
        for find in finders:
            if loops := list(find(line, rules)):
                yield at, loops[0]
                line = _with_first_turns(line, loops)


def _with_first_turns(line: str, loops: list[Loop]) -> str:
    """With spaces for the later turns, so that all else keeps its place."""
    characters = list(line)
    for loop in loops:
        second = loop.start + len(loop.phrase)
        characters[second : loop.end] = " " * (loop.end - second)
    return "".join(characters)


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


def _find_phrases(line: str, rules: RuleSettings) -> Iterator[Loop]:
    """Words that loop: `and then and then and then`."""
    return _loops("phrase_loop", _WORD, line, rules.loop_repeats, longest=rules.loop_phrase_words)


def _find_long_phrases(line: str, rules: RuleSettings) -> Iterator[Loop]:
    """Whatever words still loop once the short phrases are gone."""
    return islice(_loops("long_loop", _WORD, line, rules.loop_repeats), 1)


def _find_unspaced(line: str, rules: RuleSettings) -> Iterator[Loop]:
    """Characters that loop in a script without spaces: `会议会议会议`."""
    times, span = rules.loop_repeats, rules.unspaced_loop_chars
    first = islice(_loops("unspaced_loop", _UNSPACED_LETTER_OR_WORD, line, times, span), 1)
    return (loop for loop in first if _UNSPACED.search(loop.phrase))


def _find_runs(line: str, rules: RuleSettings) -> Iterator[Loop]:
    """Characters that loop inside one long word of a spaced script: `hahahaha…`."""
    for run in _RUN.finditer(line) if _has_room_for_a_run(line) else ():
        for first, period, repeats in islice(cycles(run[0], rules.loop_repeats, _RUN_CHARS), 1):
            start = run.start() + first
            phrase = line[start : start + period]
            yield Loop("run_loop", phrase, repeats, start, start + period * repeats)


def _loops(
    rule: str, token: regex.Pattern[str], line: str, times: int, span: int = 0, longest: int = 0
) -> Iterator[Loop]:
    """Each loop of tokens."""
    places = [found.span() for found in token.finditer(line)]
    tokens = [line[start:end].lower() for start, end in places]
    for first, period, repeats in cycles(tokens, times, span, longest):
        start = places[first][0]
        phrase = line[start : places[first + period - 1][1]]
        yield Loop(rule, phrase, repeats, start, places[first + period * repeats - 1][1])


def cycles(
    items: Sequence[Hashable], times: int, span: int = 0, longest: int = 0
) -> Iterator[tuple[int, int, int]]:
    """Start, length and count of each phrase that stands at least `times` times in a row.

    Short phrases come first. `span` is the fewest items that all its turns must have together,
    and `longest`, if given, the most that one turn may have.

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
    for period in range(1, min(size // times, repeated // (times - 1), longest or size) + 1):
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
