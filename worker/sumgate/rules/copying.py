"""Copy: the answer carries the source. Judged on the raw answer, before any cleaning."""

import re
from collections.abc import Container, Iterator
from itertools import groupby

from sumgate.models.verdict import Observation
from sumgate.rules.case import Case
from sumgate.settings.rules import RuleSettings
from sumgate.text.compacting import compact, compact_sentences
from sumgate.text.haystack import searchable
from sumgate.text.measuring import LINE_BREAKS, excerpt, length_up_to, nfc

_ENDS = "。\x85\u2028\u2029"
_MORE_ENDS = _ENDS + "！？।؟"
_SENTENCE = re.compile(f"[^.!?{LINE_BREAKS}{_MORE_ENDS}]+")
# An answer covers at most this many times its own length of a source.
_MOST_COVER = 1.5


class Overlap:
    """What an answer has of a source, both in compact form."""

    def __init__(self, source: str, answer: str, rules: RuleSettings) -> None:
        self.rules = rules
        enough = max(rules.note_min_chars, rules.retouched_source_chars)
        self.source_length = length_up_to(source, enough)
        self.sentences = compact_sentences(
            source, _MORE_ENDS if rules.more_sentence_ends else _ENDS
        )
        # Each counts once, or a page header would be thirty sentences; "Yes" does not count.
        shortest = rules.copy_sentence_chars
        self.counted = [s for s in dict.fromkeys(self.sentences) if len(s) >= shortest]
        self.counted_chars = sum(map(len, self.counted))
        self.answer = compact(answer)
        # The compact form is blind to a source without letters, such as a row of emoji, and
        # changes where a mark at the source's edge joins its neighbour in the answer.
        whole = source.strip()
        self.verbatim = len(answer) / len(whole) if whole and whole in answer else 0.0
        self.haystack = haystack = searchable(self.answer)
        if self.verbatim:
            self.copied = [True] * len(self.counted)
        else:
            self.copied = [sentence in haystack for sentence in self.counted]

    def is_slight(self) -> bool:
        """The usual case, which no rule can reject: a short answer with none of many sentences."""
        if len(self.counted) < 2 or any(self.copied):
            return False
        return _MOST_COVER * len(self.answer) / self.counted_chars < self.rules.retouched_share

    def ratio(self) -> float:
        """The share of the counted sentences that the answer contains."""
        return sum(self.copied) / len(self.counted) if self.counted else 0.0

    def longest_run(self) -> str:
        """The longest unbroken run of copied sentences, if any has enough of them."""
        fewest = self.rules.pasted_block_sentences
        if sum(self.copied) < fewest:
            return ""
        groups = groupby(zip(self.copied, self.counted, strict=True), key=lambda pair: pair[0])
        runs = ([sentence for _, sentence in group] for copied, group in groups if copied)
        return max(("".join(run) for run in runs if len(run) >= fewest), key=len, default="")

    def coverage(self, at_least: float = 0.0) -> float:
        """The share of the counted text in stretches that the answer has too.

        Gives up, with 0, once `at_least` is out of reach.
        """
        total = self.counted_chars
        # One line of a source made from a template would otherwise cover all the others.
        most = min(total, _MOST_COVER * len(self.answer))
        if not most or most / total < at_least:
            return 0.0
        covered = 0
        size = self.rules.retouched_stretch_chars
        text = "".join(self.counted)
        if total >= size and all(self.copied) and text in self.answer:
            return most / total
        for start, end in shared_stretches(text, self.haystack, size):
            if (covered + total - start) / total < at_least:
                return 0.0
            covered += end - start
        return min(covered, most) / total


def shared_stretches(text: str, other: Container[str], size: int) -> Iterator[tuple[int, int]]:
    """Disjoint spans, in order, of all that lies in `size` characters which `other` has too."""
    last, half = len(text) - size, size // 2
    at, tried = 0, -1
    while tried < last:
        # After a miss more are likely, and one search rules out all windows that hold this piece.
        if at == tried + 1 and text[at + half : at + size] not in other:
            tried = at + half
            at = tried + 1
            continue
        # The latest window that holds the character at `at` reaches furthest.
        start = newest = at if at < last else last
        while start > tried and text[start : start + size] not in other:
            start -= 1
        if start > tried:
            yield at, start + size
            at = start + size
        else:
            at += 1
        tried = newest


def text_to_check(case: Case) -> str:
    """The prose and whatever else the model wrote. A short note's prose is exempt."""
    return " ".join([*(() if is_short_note(case) else case.fields.prose.values()), case.rest])


def is_short_note(case: Case) -> bool:
    """A note has no room to compress: it may come back whole, under a headline of its own."""
    source, rules = case.task.source, case.rules
    longest = rules.note_max_chars
    if not rules.note_min_chars <= length_up_to(source, longest) <= longest:
        return False
    note, (headline, points) = nfc(source), case.fields.headline_and_points()
    if not (1 <= len(points) <= rules.note_max_points and nfc(" ".join(points)) == note):
        return False
    own_headline = 0 < len(nfc(headline.strip())) < len(note) and compact(headline) != compact(note)
    one_line = not any(mark in note for mark in LINE_BREAKS)
    return one_line and (own_headline or not case.fields.headlines)


def find_copy(case: Case) -> Iterator[Observation]:
    if not (case.fields.prose or case.rest):
        return
    overlap = Overlap(case.task.source, text_to_check(case), case.rules)
    if overlap.source_length < case.rules.note_min_chars or overlap.is_slight():
        return
    evidence = None
    for rule, measured, limit in copy_measures(overlap, cut=case.cut, exact=False):
        if measured >= limit:
            evidence = evidence or excerpt(_first_copied(case.task.source, overlap))
            yield Observation(
                rule=rule, measured=round(measured, 3), limit=limit, evidence=evidence
            )


def copy_measures(
    overlap: Overlap, *, cut: bool, exact: bool = True
) -> Iterator[tuple[str, float, float]]:
    """Rule, measure and limit, for each rule that applies. At its limit, an answer is a copy."""
    rules = overlap.rules
    if len(overlap.counted) >= 2:
        yield "copy_ratio", overlap.ratio(), rules.copy_ratio
    else:
        whole = "".join(overlap.sentences)
        contained = whole and whole in overlap.answer
        length = len(overlap.answer) / len(whole) if contained else overlap.verbatim
        yield "one_sentence", length, rules.copy_length_ratio
    if not overlap.counted:
        return
    run = len(overlap.longest_run())
    if rules.pasted_block:
        yield "pasted_block", run / overlap.counted_chars, rules.pasted_block_share
    if rules.cut_off_copy and cut:
        yield "cut_off_copy", run and min(run / len(overlap.answer), 1), rules.cut_off_copy_share
    if rules.retouched and overlap.source_length > rules.retouched_source_chars:
        limit = rules.retouched_share
        yield "retouched", overlap.coverage(0.0 if exact else limit), limit


def _first_copied(source: str, overlap: Overlap) -> str:
    """As the source has it: a sentence that was copied, else one that begins like the answer's."""
    shortest = overlap.rules.copy_sentence_chars
    probe = None if any(overlap.copied) else overlap.rules.retouched_stretch_chars
    for sentence in _SENTENCE.finditer(source):
        letters = compact(sentence[0])
        if len(letters) >= shortest and letters[:probe] in overlap.haystack:
            return sentence[0].strip()
    return source.strip()
