"""Each threshold's measure of an answer, whether it rejects or not."""

from typing import NamedTuple

from sumgate.judging.answer import Answer
from sumgate.judging.checks.copying import Overlap, copy_measures, text_to_check
from sumgate.judging.checks.headline import headline_width
from sumgate.judging.text.loops import find_loop
from sumgate.settings.rules import RuleSettings

NEVER = 10**9
"""A limit that no answer reaches."""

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
}


class Measure(NamedTuple):
    setting: str
    value: float
    limit: float


def rejects(setting: str, value: float, limit: float) -> bool:
    """A headline may be as wide as its limit. All others reject on reaching theirs."""
    return value > limit if setting == "headline_width" else value >= limit


def measure(source: str, answer: Answer, rules: RuleSettings, *, cut: bool) -> list[Measure]:
    """The measures that apply to this answer."""
    if not answer.values and not answer.rest:
        return []
    headline, points = answer.values.get("headline", ""), answer.values.get("points", [])
    measures = []
    overlap = Overlap(source, text_to_check(source, headline, points, answer.rest, rules), rules)
    if overlap.source_length >= rules.note_min_chars:
        for rule, value, limit in copy_measures(overlap, cut=cut):
            measures.append(Measure(_COPY_SETTINGS[rule], value, limit))
    repeats = _most_repeats([headline, *points] if answer.values else [answer.rest], rules)
    measures.append(Measure("loop_repeats", repeats, rules.loop_repeats))
    if "headline" in answer.values:
        measures.append(Measure("headline_width", headline_width(headline), rules.headline_width))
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
