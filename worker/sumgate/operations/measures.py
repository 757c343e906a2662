"""For `explain` and `calibrate`: what each threshold measures, and where the faults lie."""

from typing import NamedTuple

import regex

from sumgate.rules.case import Case
from sumgate.rules.copying import Overlap, copy_measures, shared_stretches, text_to_check
from sumgate.rules.house import headline_width
from sumgate.rules.loops import find_loop
from sumgate.rules.relatedness import related_share
from sumgate.rules.settings import RuleSettings
from sumgate.text.compacting import compact
from sumgate.text.haystack import searchable

Span = tuple[int, int]

_CHARACTER = regex.compile(r"\X")

NEVER = 10**9
"""A limit that no answer reaches."""

LOWER_LIMITS = ("unrelated_share",)
"""The settings that reject what lies under them."""

# Past this it is a loop by any setting, and counting on would cost a pass for each step.
_ENOUGH_REPEATS = 12

_COPY_SETTINGS = {
    "copy_ratio": "copy_ratio",
    "one_sentence": "copy_length_ratio",
    "pasted_block": "pasted_block_share",
    "cut_off_copy": "cut_off_copy_share",
    "retouched": "retouched_share",
}

MEANINGS = {
    "copy_ratio": "share of the source's sentences in the answer",
    "copy_length_ratio": "length of an answer that holds a one-sentence source",
    "pasted_block_share": "share of the source in one copied run",
    "cut_off_copy_share": "share of a cut-off answer in one copied run",
    "retouched_share": "share of the source in shared stretches",
    "loop_repeats": "most times that a phrase stands back to back",
    "headline_width": "columns of the headline",
    "unrelated_share": "share of the answer's terms in the source",
}


# The limits that a histogram has rows for, and the finer ones that may be suggested.
_SHARES = ([n / 10 for n in range(1, 11)], [n / 100 for n in range(5, 101)])
_SCALES: dict[str, tuple[list[float], list[float]]] = {
    "copy_length_ratio": ([1.0, 1.5, 2.0, 3.0], [n / 10 for n in range(10, 31)]),
    "loop_repeats": ([*range(2, 9)], [*range(2, 13)]),
    "headline_width": ([*range(20, 201, 20)], [*range(20, 301)]),
}


def candidates(setting: str) -> list[float]:
    """The limits that may be suggested."""
    return _SCALES.get(setting, _SHARES)[1]


def histogram_limits(setting: str) -> list[float]:
    return _SCALES.get(setting, _SHARES)[0]


class Measure(NamedTuple):
    setting: str
    value: float
    limit: float


def rejects(setting: str, value: float, limit: float) -> bool:
    """A headline may be as wide as its limit. Other upper limits reject on being reached."""
    if setting in LOWER_LIMITS:
        return value < limit
    return value > limit if setting == "headline_width" else value >= limit


def measure(case: Case) -> list[Measure]:
    """The measures that apply to this answer, whether they reject it or not."""
    prose, rules = case.fields.prose, case.rules
    if not prose and not case.rest:
        return []
    measures = []
    overlap = Overlap(case.task.source, text_to_check(case), rules)
    if overlap.source_length >= rules.note_min_chars:
        for rule, value, limit in copy_measures(overlap, cut=case.cut):
            if not rules.is_off(rule):
                measures.append(Measure(_COPY_SETTINGS[rule], value, limit))
    repeats = _most_repeats(list(prose.values()) or [case.rest], rules)
    measures.append(Measure("loop_repeats", repeats, rules.loop_repeats))
    if widths := [headline_width(prose[path]) for path in case.fields.headlines if path in prose]:
        measures.append(Measure("headline_width", max(widths), rules.headline_width))
    if prose and (share := related_share(case)) is not None:
        measures.append(Measure("unrelated_share", share, rules.unrelated_share))
    return measures


def _most_repeats(texts: list[str], rules: RuleSettings) -> int:
    lines = [line for text in texts for line in text.splitlines()]
    most = 1
    while most < max(_ENOUGH_REPEATS, rules.loop_repeats):
        probe = rules.model_copy(update={"loop_repeats": most + 1, "loop_characters": NEVER})
        counts = [loop.repeats for line in lines if (loop := find_loop(line, probe))]
        if not counts:
            break
        most = max(counts)
    return most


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
