"""Copy: the answer carries the source. Judged on the raw answer, before any cleaning."""

from collections.abc import Container, Iterator
from itertools import groupby

from pydantic import Field

from sumgate.models.settings_group import Count, SettingsGroup, Share
from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.remedies import COMPRESS
from sumgate.rules.rule import On, Rule, Scale, Stage, check, gauge
from sumgate.text.compacting import compact, compact_lines
from sumgate.text.haystack import searchable
from sumgate.text.measuring import LINE_BREAKS, excerpt, length_up_to, nfc
from sumgate.text.passages import Passages

# An answer covers at most this many times its own length of a source.
_MOST_COVER = 1.5


class Thresholds(SettingsGroup):
    copy_ratio: Share = Field(
        0.6, description="An answer that holds this share of the source's sentences is a copy."
    )
    copy_sentence_chars: Count = Field(
        12, description="A source sentence with fewer letters and digits is not counted."
    )
    copy_length_ratio: float = Field(
        0.6,
        gt=0,
        description="An answer that holds a one-sentence source is a copy when it is at least "
        "this long, as a share of that source.",
    )
    pasted_block_sentences: Count = Field(
        3, description="The fewest sentences in a run, for a pasted block or a cut-off copy."
    )
    pasted_block_share: Share = Field(
        0.45, description="A run that makes up this share of the source is a pasted block."
    )
    cut_off_copy_share: Share = Field(
        0.7, description="A cut-off answer is a copy when a run makes up this share of it."
    )
    retouched_share: Share = Field(
        0.8, description="An answer that has this share of the source, in stretches, is a copy."
    )
    retouched_stretch_chars: Count = Field(
        12, description="The shortest stretch of shared text that counts as copied."
    )
    retouched_source_chars: Count = Field(
        240, description="Only a longer source is checked for a retouched copy."
    )
    note_min_chars: Count = Field(24, description="A shorter source cannot be copied.")
    note_max_chars: Count = Field(
        240, description="A one-line source up to this length may come back whole as the points."
    )
    note_max_points: Count = Field(4, description="The most points that such a note may become.")


@check(
    Stage.WRITTEN,
    On.SUMMARIES,
    Rule(
        "copy_ratio",
        Reason.COPIED_SOURCE,
        "It has this share of the source's sentences",
        COMPRESS,
        ("copy_ratio", "copy_sentence_chars", "note_min_chars"),
    ),
    Rule(
        "one_sentence",
        Reason.COPIED_SOURCE,
        "It has all of a source of one sentence",
        COMPRESS,
        ("copy_length_ratio", "note_max_chars", "note_max_points"),
    ),
    Rule(
        "pasted_block",
        Reason.COPIED_SOURCE,
        "It has a long run of the source's sentences",
        COMPRESS,
        ("pasted_block_sentences", "pasted_block_share"),
    ),
    Rule(
        "cut_off_copy",
        Reason.COPIED_SOURCE,
        "It was copying when the token limit stopped it",
        COMPRESS,
        ("cut_off_copy_share",),
    ),
    Rule(
        "retouched",
        Reason.COPIED_SOURCE,
        "It is the source with a few words changed",
        COMPRESS,
        ("retouched_share", "retouched_stretch_chars", "retouched_source_chars"),
    ),
)
def find_copy(case: Case) -> Iterator[Observation]:
    # A merge is meant to keep its parts' words.
    if case.task.parts or not (case.fields.prose or case.rest):
        return
    overlap = Overlap(case.source, _text_to_check(case), case.rules)
    if overlap.source_length < case.rules.note_min_chars:
        return
    evidence = None
    for rule, setting, measured in _measures(overlap, cut=case.cut, exact=False):
        if measured >= (limit := getattr(case.rules, setting)):
            evidence = evidence or excerpt(_first_copied(case.source, overlap))
            yield Observation(
                rule=rule, measured=round(measured, 3), limit=limit, evidence=evidence
            )


@gauge(
    copy_ratio=Scale("share of the source's sentences in the answer"),
    copy_length_ratio=Scale(
        "length of an answer that holds a one-sentence source",
        rows=(1.0, 1.5, 2.0, 3.0),
        steps=[n / 10 for n in range(10, 31)],
    ),
    pasted_block_share=Scale("share of the source in one copied run"),
    cut_off_copy_share=Scale("share of a cut-off answer in one copied run"),
    retouched_share=Scale("share of the source in shared stretches"),
)
def measure_copy(case: Case) -> Iterator[tuple[str, float]]:
    overlap = Overlap(case.source, _text_to_check(case), case.rules)
    if overlap.source_length >= case.rules.note_min_chars:
        for rule, setting, measured in _measures(overlap, cut=case.cut):
            if not case.rules.is_off(rule):
                yield setting, measured


def _measures(
    overlap: "Overlap", *, cut: bool, exact: bool = True
) -> Iterator[tuple[str, str, float]]:
    """Rule, setting and measure, for each rule that applies. At its limit, an answer is a copy.

    Unless `exact`, the slowest measure is 0 as soon as it cannot reach its limit.
    """
    rules = overlap.rules
    if len(overlap.counted) >= 2:
        yield "copy_ratio", "copy_ratio", overlap.ratio()
    else:
        whole = "".join(overlap.sentences)
        contained = whole and whole in overlap.answer
        length = len(overlap.answer) / len(whole) if contained else overlap.verbatim
        yield "one_sentence", "copy_length_ratio", length
    if not overlap.counted:
        return
    run = len(overlap.longest_run())
    yield "pasted_block", "pasted_block_share", run / overlap.counted_chars
    if cut:
        yield "cut_off_copy", "cut_off_copy_share", min(run / len(overlap.answer), 1) if run else 0
    if overlap.source_length > rules.retouched_source_chars:
        limit = rules.retouched_share
        yield "retouched", "retouched_share", overlap.coverage(0.0 if exact else limit)


def _first_copied(source: Passages, overlap: "Overlap") -> str:
    """As the source has it: a sentence that was copied, else one that begins like the answer's."""
    shortest = overlap.rules.copy_sentence_chars
    probe = None if any(overlap.copied) else overlap.rules.retouched_stretch_chars
    for sentence, letters in zip(source.sentences, overlap.sentences, strict=True):
        if len(letters) >= shortest and letters[:probe] in overlap.haystack:
            return sentence.strip()
    return source.text.strip()


def _text_to_check(case: Case) -> str:
    """The prose and whatever else the model wrote. A short note's prose is exempt."""
    return " ".join([*(() if _is_short_note(case) else case.fields.prose.values()), case.rest])


def _is_short_note(case: Case) -> bool:
    """A note has no room to compress: it may come back whole, under a headline of its own."""
    source, rules = case.task.source, case.rules
    longest = rules.note_max_chars
    if not rules.note_min_chars <= length_up_to(source, longest) <= longest:
        return False
    note, (headline, points) = nfc(source), case.fields.headline_and_points()
    if not (1 <= len(points) <= rules.note_max_points and nfc(" ".join(points)) == note):
        return False
    own_headline = 0 < len(nfc(headline.strip())) < len(note) and compact(headline) != compact(note)
    one_line = not case.task.captions and not any(mark in note for mark in LINE_BREAKS)
    return one_line and (own_headline or not case.fields.headlines)


class Overlap:
    """What an answer has of a source, both in compact form."""

    def __init__(self, source: Passages, answer: str, rules: Thresholds) -> None:
        self.rules = rules
        enough = max(rules.note_min_chars, rules.retouched_source_chars)
        self.source_length = length_up_to(source.text, enough)
        self.sentences = compact_lines(source.spaced)
        # Each counts once, or a page header would be thirty sentences; "Yes" does not count.
        shortest = rules.copy_sentence_chars
        self.counted = [s for s in dict.fromkeys(self.sentences) if len(s) >= shortest]
        self.counted_chars = sum(map(len, self.counted))
        self.answer = compact(answer)
        # The compact form is blind to a source without letters, such as a row of emoji, and
        # changes where a mark at the source's edge joins its neighbour in the answer.
        whole = source.text.strip()
        self.verbatim = len(answer) / len(whole) if whole and whole in answer else 0.0
        """If the answer has the whole source just as written, how many times as long it is."""
        self.haystack = haystack = searchable(self.answer)
        if self.verbatim:
            self.copied = [True] * len(self.counted)
        else:
            self.copied = [sentence in haystack for sentence in self.counted]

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
