"""Repetition: a character or phrase loops within one line. Repeats across points are cleaned."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from sumgate.models.verdict import Finding, Reason
from sumgate.rules.text import excerpt, nfc
from sumgate.settings.rules import RuleSettings

# 3,000,000,000 and 10.0.0.0 are one word each. More than eight groups are no number.
_NUMBER = r"\d(?:[-.,:/'’\u066b\u066c\u00a0\u202f\u2009]\d+| 000(?!\d)){1,7}"
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Variation_Selector}\u20e3]]"
_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibt}]"
_SIGN = rf"[{_LETTER}&&{_SCRIPTS}--\p{{N}}]"
_WORD = regex.compile(rf"(?V1)(?:{_NUMBER}|{_LETTER})++")
_UNIT = regex.compile(rf"(?V1){_SIGN}|(?:{_NUMBER}|[{_LETTER}--{_SIGN}])++")
_UNSPACED = regex.compile(_SCRIPTS)
_NOT_LETTER = regex.compile(rf"(?V1)[^{_LETTER} ]")
# Longer than any word, and than the zeros of any amount.
_RUN_CHARS = 32
_RUN = regex.compile(rf"(?V1)[\S--{_SCRIPTS}]{{{_RUN_CHARS},}}")
_SPACE_OR_X = bytes(n if n == 32 else ord("x") for n in range(256))
_ASCII_WORDS = bytes(n if n > 127 or chr(n).isalnum() else 32 for n in range(256))


class Loop(NamedTuple):
    rule: str
    phrase: str
    repeats: int
    start: int
    end: int
    """Where it stands in the line's NFC form."""


def find_repetition(field: str | None, text: str, rules: RuleSettings) -> list[Finding]:
    """The first loop in a field, if it has one."""
    for line in text.splitlines():
        if loop := find_loop(line, rules):
            single = loop.rule == "character_loop"
            return [
                Finding(
                    reason=Reason.REPEATED,
                    rule=loop.rule,
                    field=field,
                    measured=loop.repeats,
                    limit=rules.loop_characters if single else rules.loop_repeats,
                    evidence=excerpt(loop.phrase),
                )
            ]
    return []


def find_loop(line: str, rules: RuleSettings) -> Loop | None:
    line = nfc(line)
    bare = line.strip()
    if len(bare) >= rules.loop_characters and not bare.strip(bare[0]):
        return Loop("character_loop", bare[0], len(bare), 0, len(line))

    # A rough split clears nearly every line; the exact one is several times slower.
    rough = line.lower().encode(errors="replace").translate(_ASCII_WORDS).decode()
    if not rough.isascii() and not rough.replace(" ", "").isalnum():
        rough = _NOT_LETTER.sub(" ", rough)
    times = rules.loop_repeats
    if any(_cycles(rough.split(), times)):
        for period, loop in _loops(_WORD, line, times):
            if period <= rules.loop_phrase_words:
                return loop
            if rules.long_loop:
                return loop._replace(rule="long_loop")
            break

    run = _find_run(line, times) if rules.run_loop else None
    return run or (_find_unspaced(line, rough, rules) if rules.unspaced_loop else None)


def _find_unspaced(line: str, rough: str, rules: RuleSettings) -> Loop | None:
    times = rules.loop_repeats
    unspaced = not rough.isascii() and _UNSPACED.search(rough)
    if unspaced and any(_cycles(rough.replace(" ", ""), times)):
        for period, loop in _loops(_UNIT, line, times):
            if period * loop.repeats >= rules.unspaced_loop_chars:
                # Whole words that loop are for the rules on words, and for their switches.
                ours = _UNSPACED.search(loop.phrase)
                return loop._replace(rule="unspaced_loop") if ours else None
    return None


def _find_run(line: str, times: int) -> Loop | None:
    """Characters that loop inside one word of a spaced script."""
    if b"x" * _RUN_CHARS not in line.encode(errors="replace").translate(_SPACE_OR_X):
        return None
    for run in _RUN.finditer(line):
        for first, period, repeats in _cycles(run[0], times):
            if period * repeats >= _RUN_CHARS:
                start = run.start() + first
                phrase = line[start : start + period]
                return Loop("run_loop", phrase, repeats, start, start + period * repeats)
    return None


def _loops(token: regex.Pattern[str], line: str, times: int) -> Iterator[tuple[int, Loop]]:
    """Each loop of tokens, with the number of tokens in its phrase."""
    spans = [found.span() for found in token.finditer(line)]
    for first, period, repeats in _cycles([line[a:b].lower() for a, b in spans], times):
        start = spans[first][0]
        phrase = line[start : spans[first + period - 1][1]]
        end = spans[first + period * repeats - 1][1]
        yield period, Loop("phrase_loop", phrase, repeats, start, end)


def _cycles(items: Sequence[str], times: int) -> Iterator[tuple[int, int, int]]:
    """Start, period and count of what stands `times` times back to back, shortest period first.

    A loop of period p holds a multiple of p in its first turn, so only those are looked at:
    n log n steps in all, where a regular expression with a back-reference takes n squared.
    """
    size = len(items)
    if size - len(set(items)) < times - 1:
        return
    # Each turn after the first repeats its pairs of neighbours, which ordinary text seldom does.
    repeated = size - len(set(pairwise(items)))
    for period in range(1, min(size // times, repeated // (times - 1)) + 1):
        reach = period * (times - 1)
        end = 0
        for at in range(0, size - reach, period):
            if items[at] != items[at + period] or items[at] != items[at + reach] or at < end:
                continue
            start = end = at
            while start and items[start - 1] == items[start - 1 + period]:
                start -= 1
            while end + period < size and items[end] == items[end + period]:
                end += 1
            if end - start >= reach:
                yield start, period, (end - start) // period + 1
