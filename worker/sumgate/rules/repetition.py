"""Repetition: a character or phrase loops within one line. Repeats across points are cleaned."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from sumgate.models.verdict import Finding, Reason
from sumgate.rules.text import excerpt, nfc
from sumgate.settings.rules import RuleSettings

# 3,000,000,000 and 10.0.0.0 are one word each. More than eight groups are no number.
_NUMBER = re.compile(r"\d(?:[-.,:/'’\u066b\u066c\u00a0\u202f\u2009]\d+| 000\b){1,7}")
_NOT_DIGIT = re.compile(r"\D")
_JOINER = "0"
_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Variation_Selector}\u20e3]]"
_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibt}]"
_WORD = regex.compile(rf"(?V1){_LETTER}+")
_UNSPACED = regex.compile(_SCRIPTS)
_UNIT = regex.compile(rf"(?V1)[{_LETTER}&&{_SCRIPTS}--\p{{N}}]|\p{{N}}+|[{_LETTER}--{_SCRIPTS}]+")
_ASCII_WORDS = bytes(n if chr(n).isalnum() else 32 for n in range(256)).lower()


class Loop(NamedTuple):
    rule: str
    phrase: str
    repeats: int
    limit: int


def find_repetition(field: str | None, text: str, rules: RuleSettings) -> list[Finding]:
    """The first loop in a field, if it has one."""
    for line in text.splitlines():
        if loop := find_loop(line, rules):
            return [
                Finding(
                    reason=Reason.REPEATED,
                    rule=loop.rule,
                    field=field,
                    measured=loop.repeats,
                    limit=loop.limit,
                    evidence=excerpt(loop.phrase),
                )
            ]
    return []


def find_loop(line: str, rules: RuleSettings) -> Loop | None:
    line = nfc(line.strip())
    if len(line) >= rules.loop_characters and not line.strip(line[0]):
        return Loop("character_loop", line[0], len(line), rules.loop_characters)

    limit = rules.loop_repeats
    joined = _NUMBER.sub(lambda number: _NOT_DIGIT.sub(_JOINER, number[0]), line)
    words = _words(joined)
    longest = len(words) if rules.long_loop else rules.loop_phrase_words
    for start, period, repeats in _cycles(words, limit, longest):
        rule = "phrase_loop" if period <= rules.loop_phrase_words else "long_loop"
        return Loop(rule, " ".join(words[start : start + period]), repeats, limit)

    if rules.unspaced_loop and not line.isascii() and _UNSPACED.search(line):
        units = _UNIT.findall(joined.lower())
        for start, period, repeats in _cycles(units, limit, len(units)):
            phrase = "".join(units[start : start + period])
            if period * repeats >= rules.unspaced_loop_chars and _UNSPACED.search(phrase):
                return Loop("unspaced_loop", phrase, repeats, limit)
    return None


def _words(line: str) -> list[str]:
    if line.isascii():
        return line.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(line.lower())


def _cycles(items: Sequence[str], times: int, longest: int) -> Iterator[tuple[int, int, int]]:
    """Start, period and count of what stands `times` times back to back, shortest period first.

    A loop of period p holds a multiple of p in its first turn, so only those are looked at:
    n log n steps in all, where a regular expression with a back-reference takes n squared.
    """
    size = len(items)
    repeated = size - len(set(items))
    for period in range(1, min(longest, size // times, repeated // (times - 1)) + 1):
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
