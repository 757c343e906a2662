"""Where in a text, as it was written, the copied and the repeated parts lie."""

import regex

from sumgate.judging.checks.copying import shared_stretches
from sumgate.judging.text.compacting import compact
from sumgate.judging.text.haystack import searchable
from sumgate.judging.text.loops import find_loop
from sumgate.settings.rules import RuleSettings

Span = tuple[int, int]

_CHARACTER = regex.compile(r"\X")


def shared_spans(text: str, other: str, rules: RuleSettings) -> list[Span]:
    """The stretches of `text` that `other` has too, however they are spaced or cased there."""
    letters, places = [], []
    for character in _CHARACTER.finditer(text):
        for letter in compact(character[0]):
            letters.append(letter)
            places.append(character.span())
    spans: list[Span] = []
    last = -1
    size = rules.retouched_stretch_chars
    for start, end in shared_stretches("".join(letters), searchable(compact(other)), size):
        first = spans.pop()[0] if start == last else places[start][0]
        spans.append((first, places[end - 1][1]))
        last = end
    return spans


def loop_spans(text: str, rules: RuleSettings) -> list[Span]:
    """The first loop on each line of a text in NFC."""
    spans, at = [], 0
    for line in text.splitlines(keepends=True):
        if loop := find_loop(line.rstrip(), rules):
            spans.append((at + loop.start, at + loop.end))
        at += len(line)
    return spans
