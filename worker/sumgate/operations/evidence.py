"""Where in a text the rules' evidence stands, so that it can be marked for a person."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import regex

from sumgate.models.verdict import Observation, Support
from sumgate.policy.mending import parts_of
from sumgate.rules.copying import shared_stretches
from sumgate.rules.loops import find_loop
from sumgate.rules.settings import RuleSettings
from sumgate.text.caption_places import CaptionPlaces
from sumgate.text.captions import speech_of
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


def passages_in(
    source: str, support: Mapping[str, Support] | None
) -> Callable[[Observation], Span | None]:
    """Gives for a finding the part of the source to compare with."""
    # A finding's passage is in a caption file's speech, but `support` in the file itself.
    places = None if speech_of(source) is source else CaptionPlaces(source)

    def passage_of(seen: Observation) -> Span | None:
        if seen.passage and places:
            return places.span(seen.passage.start, seen.passage.end)
        found = seen.passage or (support or {}).get(seen.field or "")
        return (found.start, found.end) if found else None

    return passage_of


def marks_in_summary(value: Any, findings: Iterable[Observation]) -> dict[str, dict[Span, str]]:
    """By path, the spans of each doubted "claim", and of the "fault" within it.

    The span of an object, or of anything else that is no text, is empty.
    """
    texts = {path: part if isinstance(part, str) else "" for path, part in parts_of(value).items()}
    marks: dict[str, dict[Span, str]] = {}
    for seen in findings:
        path = seen.claim.path if seen.claim else seen.field
        start, end = 0, len(texts.get(path or "", ""))
        if seen.claim and seen.claim.end:
            start, end = seen.claim.start or 0, seen.claim.end
        if path:
            marks.setdefault(path, {}).setdefault((start, end), "claim")
        own = {seen.field: texts[seen.field]} if seen.field in texts else texts
        for at, spans in locate([seen], own).items():
            inside = (it for it in spans if at != path or start <= it[0] < end)
            marks.setdefault(at, {}).update(dict.fromkeys(inside, "fault"))
    return marks
