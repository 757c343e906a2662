"""Whether a merge holds what its parts had and not what they took back, and a title is theirs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from sumgate.language.detect import language_of
from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules import house
from sumgate.rules.case import Case
from sumgate.rules.items import Item, items_of, reversals, stems
from sumgate.rules.remedies import DROP_EXAMPLE, FOLLOW_RULES, Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.shapes.values import Role, below, parts, with_parts
from sumgate.text.measuring import excerpt
from sumgate.text.words import SourceTerms, words_of

KEEP_ALL = Remedy("keep_all", "Keep every item that no later part replaces or answers.")
LEFT_OUT = Rule(
    "left_out",
    Reason.INCOMPLETE,
    "A merge leaves items out of a list that is full",
    FOLLOW_RULES,
    severity=Severity.WARN,
)

# Shares of an item's subject that a merged item must have, to stand for it.
_SAID = 0.6
_REWORDED = 0.4
_ANSWERED = 0.2
_QUOTED_CHARS = 200
_IN_ANY_TITLE = words_of(
    "a and of the summary summaries summarising summarizing overview notes minutes meeting "
    "meetings text document title untitled 요약 회의 회의록 문서"
)


@check(
    Stage.PASSED,
    On.SUMMARIES,
    Rule("lost_content", Reason.INCOMPLETE, "A merge drops what the shape had room for", KEEP_ALL),
    Rule(
        "kept_reversed",
        Reason.UNSUPPORTED,
        "A merge keeps an item that a later part takes back",
        FOLLOW_RULES,
    ),
    LEFT_OUT,
)
def find_bad_merge(case: Case) -> Iterator[Observation]:
    # One in another language is compared once it has been translated.
    if not case.task.parts or _in_another_language(case):
        return
    merge = _Merge(case)
    lost, left_out = [], Counter[str]()
    for item in merge.gone():
        if not merge.has_room_for(item):
            # What is in doubt counts too: a model that must choose drops more than it replaces.
            if item.index is not None:
                left_out[item.path] += 1
        elif not merge.may_have_replaced(item):
            lost.append(item)
    for item in lost[:MOST_FOUND]:
        advice = f"This is missing: {_quoted(item)}."
        field, evidence = item.path or None, excerpt(item.text)
        yield Observation(
            rule="lost_content", field=field, measured=len(lost), evidence=evidence, advice=advice
        )
    for stale, earlier, later in islice(merge.taken_back(), MOST_FOUND):
        advice = f"Leave out {_quoted(earlier)}: {_quoted(later)} replaces it."
        field = below(stale.path, stale.index or 0)
        yield Observation(
            rule="kept_reversed", field=field, evidence=excerpt(stale.text), advice=advice
        )
    for path, count in left_out.items():
        yield Observation(rule="left_out", field=path or None, measured=count)


@check(
    Stage.PASSED,
    On.TITLE | On.TRANSLATED_TITLE | On.SUMMARIES,
    Rule(
        "unrelated_title",
        Reason.UNSUPPORTED,
        "A document's title has none of the document's terms",
        DROP_EXAMPLE,
    ),
)
def find_unrelated_title(case: Case) -> Iterator[Observation]:
    task = case.task
    if task.purpose == "summary" or not task.source or _in_another_language(case):
        return
    about = SourceTerms(f"{task.source}\n{task.context}", case.phrases.common)
    for path in case.fields.headlines:
        words = own_words(title := case.fields.prose.get(path, ""))
        # A title of common words has no stems.
        if title and not any(term in about for term in stems(words) or words):
            yield Observation(rule="unrelated_title", field=path, evidence=excerpt(title))


def own_words(title: str) -> list[str]:
    """Without those that would head any summary."""
    return [word for word in words_of(title) if word not in _IN_ANY_TITLE]


class _Merge:
    """A merge's items beside those of its parts."""

    def __init__(self, case: Case) -> None:
        self._case = case
        tuples = {path for path, role in case.shape.roles(case.value).items() if role == Role.SKIP}
        passed_over = {*case.fields.headlines, *tuples}
        self._given = [it for it in items_of(case.task.parts) if it.path not in passed_over]
        merged = [it for it in items_of([case.value]) if it.path not in passed_over]
        self._origins = {item: _origin(item, self._given) for item in merged}

    def gone(self) -> Iterator[Item]:
        """What is neither in the merge nor plainly taken back. Of prose, a trace will do."""
        replaced = {earlier for earlier, later in reversals(self._given) if self._has(later)}
        listing = {item.part for item in self._given if item.index is not None}
        for item in {it.text: it for it in self._given if it.index is not None}.values():
            if item.text and item not in replaced and not self._has(item):
                yield item
        for part in sorted({item.part for item in self._given} - listing):
            prose = [it for it in self._given if it.part == part and len(it.terms) > 2]
            shares = (it.share_in(merged) for it in prose for merged in self._origins)
            if prose and max(shares, default=0) < _ANSWERED:
                yield min(prose, key=lambda it: len(it.text))

    def may_have_replaced(self, item: Item) -> bool:
        listed = item.index is not None
        return listed and any(stands_for(*pair, item) for pair in self._origins.items())

    def _has(self, item: Item) -> bool:
        return any(stands_for(*it, item) for it in self._origins.items() if _is_like(*it, item))

    def taken_back(self) -> Iterator[tuple[Item, Item, Item]]:
        """A merged item, the part's item that it is, and the later one that reverses that."""
        for earlier, later in reversals(self._given):
            for merged, origin in self._origins.items():
                same = origin and origin.text == earlier.text and merged.path == earlier.path
                updated = merged.revises or merged.denies != earlier.denies
                if same and not updated and merged.figures <= earlier.figures:
                    yield merged, earlier, later

    def has_room_for(self, item: Item) -> bool:
        """Whether the merge would pass with it, in place of an entry that stands for nothing."""
        case = self._case
        there = dict(parts(case.value)).get(item.path)
        if isinstance(there, str):
            there = f"{there} {item.text}"
        elif isinstance(there, list):
            idle = (it for it, origin in self._origins.items() if origin is None)
            spare = next((it.index for it in idle if it.path == item.path), None)
            there = [*(it for at, it in enumerate(there) if at != spare), item.value]
            if case.shape.kind != "object" and 0 < case.task.max_points < len(there):
                return False
        else:
            return True
        value = with_parts(case.value, {item.path: there})
        trial = replace(case, value=value, fields=case.shape.fields(value))
        limits = (*house.find_wrong_counts.find(trial), *house.find_too_long.find(trial))
        return not (case.shape.violations(value) or any(it.rule != "min_items" for it in limits))


def _origin(merged: Item, given: Sequence[Item]) -> Item | None:
    """The item that it was made from: the one that has most of it, and then least else."""

    def nearness(item: Item) -> tuple[float, ...]:
        agrees = (merged.figures <= item.figures) + (merged.denies == item.denies)
        has = merged.share_in(item)
        extra = len(item.figures - merged.figures) + (item.revises != merged.revises)
        return has >= _SAID and agrees, has, item.share_in(merged), -extra, item.part

    nearest = max(given, key=nearness, default=None)
    if nearest is None or max(merged.share_in(nearest), nearest.share_in(merged)) < _ANSWERED:
        return None
    return nearest


def _is_like(merged: Item, origin: Item | None, item: Item) -> bool:
    return bool(origin and origin.text == item.text) or item.share_in(merged) >= _SAID


def stands_for(merged: Item, origin: Item | None, item: Item) -> bool:
    """It is the item, its reworded twin, or what a later part has put in its place."""
    share, has_figures = item.share_in(merged), item.figures <= merged.figures
    if origin is None or (item.in_series and not has_figures):
        return False
    agrees = item.denies == merged.denies and item.revises <= merged.revises
    answer_lost = origin.asks and not item.asks
    if origin.text == item.text or (share >= _SAID and has_figures and agrees and not answer_lost):
        return True
    if origin.part < item.part:
        # The earlier wording will do, unless the later one corrects or answers it.
        news = item.differs_from(origin) or item.revises > origin.revises or answer_lost
        return share >= _REWORDED and not news
    if origin.revises or item.asks > origin.asks:
        return max(share, item.share_in(origin)) >= _ANSWERED
    return origin.part > item.part and (share >= _REWORDED or merged.share_in(item) >= _SAID)


def _in_another_language(case: Case) -> bool:
    own, given = language_of(case.text), language_of(case.task.source)
    return bool(own and given and own != given and own != case.task.language)


def _quoted(item: Item) -> str:
    """With no quotation mark of its own, so that it stays a quotation."""
    return '"{}"'.format(item.text.replace('"', "'")[:_QUOTED_CHARS])
