"""Where in a text the rules' evidence stands, so that it can be marked for a person."""

import re
from collections.abc import Iterable, Mapping
from itertools import product

import regex

from sumgate.models.verdict import Observation
from sumgate.rules.copying import shared_stretches
from sumgate.rules.loops import find_loop
from sumgate.rules.settings import RuleSettings
from sumgate.text.compacting import compact
from sumgate.text.haystack import searchable
from sumgate.text.measuring import nfc

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that overlap as one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start < result[-1][1]:
            start, before = result.pop()
            end = max(end, before)
        result.append((start, end))
    return result


def locate(
    observations: Iterable[Observation], texts: Mapping[str, str]
) -> dict[str, dict[Span, str]]:
    """For each text in which some evidence stands, its places and the rule that saw each."""
    found: dict[str, dict[Span, str]] = {}
    for seen in observations:
        if not (words := nfc(seen.evidence or "").strip(" …").split()):
            continue
        # Not the 5 of 15, nor the Ann of Annual. Spaces and case may have been tidied.
        pattern = r"\s+".join(map(re.escape, words))
        alone = rf"(?i)(?<![0-9a-z])(?<!\d[.,]){pattern}(?![0-9a-z]|[.,]\d)"
        # Cleaning may have moved the field, so its path is only the first place to look.
        paths = sorted(texts, key=lambda path: path != seen.field)
        for search, path in product((alone, pattern), paths):
            if places := [it.span() for it in re.finditer(search, texts[path])]:
                found.setdefault(path, {}).update(dict.fromkeys(places, seen.rule))
                break
    return found


def shared_spans(text: str, other: str, rules: RuleSettings) -> list[Span]:
    """The stretches of `text` that `other` has too, however they are spaced or cased there."""
    letters, places = [], []
    for character in regex.finditer(r"\X", text):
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
