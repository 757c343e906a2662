"""The items of summaries that are merged, and which of them speak of the same thing.

An item is an entry of a list, with all that is in it, or a sentence of other prose. Words are all
that is compared, so a duplicate that shares none with its twin passes for another item.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sumgate.rules.phrasebook import built_in
from sumgate.shapes.values import below, children, parts
from sumgate.text.passages import sentences_of
from sumgate.text.words import terms_of, words_of

_DAYS = "(?:mon|tues|wednes|thurs|fri|satur|sun)day|[월화수목금토일]요일"
_MONTHS = "january|february|march|april|june|july|august|september|october|november|december"
_DATE = re.compile(rf"\b(?:{_DAYS}|{_MONTHS})|\d{{4}}-\d\d-\d\d|\d+월", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_DENIES = re.compile(
    r"""(?ix) \b(?: not | never | no\ longer | cannot | nicht | kein\w* | pas | não | не )\b
    | n['’]t\b | 않 | 안\ 하 | ない | ません | 不再"""
)
_REVISES = re.compile(
    r"""(?ix) \b(?<!can\ )(?<!may\ )(?: instead | after\ all | no\ longer | rather\ than
      | (?: move[ds] | changed ) \ (?: to | from )
      | cancel | postpon | reschedul | revers | overturn | withdr[ae]w | scrapped | dropped
      | called\ off | put\ off | pushed\ back | stattdessen | abgesagt | verschoben | annul
      | finalement | en\ lugar\ de | aplaz | em\ vez\ de | вместо | отмен | перенес )
    | 대신 | 취소 | 연기 | 철회 | 번복 | 代わり | 中止 | 延期 | 撤回 | 取消 | 改为 | 推迟"""
)
_ASKS = re.compile(r"[?？]|^whether\b", re.IGNORECASE)
_Y_OR_I = re.compile("(?<=..[^aeiou])[yi]$")
_CAPITALISED = re.compile(r"\b[A-ZÀ-Þ]\w+")
_SMALL_WORDS = words_of(
    "all and any are but can did for get had has her him his how its may new not now off one our "
    "out own per put see set she the too try use was who why yet you"
)
_STEM = 5
# Two tasks are not alike for having one owner, or for starting with the same verb.
_NAME_WEIGHT = 0.3
# As many items that differ only in their figures are a series, not one thing and its correction.
_SERIES = 3
# The share of an item's subject that its reversal has.
_SAME_SUBJECT = 0.6
# A term that more items have leads to none of them, so a long document costs no more for each.
_MOST_WITH_A_TERM = 20


@dataclass(eq=False)
class Item:
    part: int
    path: str
    """That of its list, or of its prose."""
    index: int | None
    """In its list. None for a sentence of prose."""
    value: Any
    text: str
    terms: dict[str, float]
    """Its subject, by weight."""
    figures: frozenset[str]
    denies: bool
    revises: bool
    asks: bool
    in_series: bool = False

    def share_in(self, other: "Item") -> float:
        """How much of its subject the other has."""
        shared = sum(weight for term, weight in self.terms.items() if term in other.terms)
        return shared / sum(self.terms.values()) if self.terms else float(self.text == other.text)

    def differs_from(self, other: "Item") -> bool:
        """Whether it has another figure or date for the other's, or denies what that says."""
        return self.denies != other.denies or bool(other.figures and self.figures - other.figures)


def items_of(values: Sequence[Any]) -> list[Item]:
    """In order. A term weighs less the more of these items have it."""
    items = [
        _item(part, path, index, entry)
        for part, value in enumerate(values)
        for path, index, entry in _entries(value)
    ]
    # What is said again word for word is still one thing.
    different = {item.text: item for item in items}.values()
    having = Counter(term for item in different for term in item.terms)
    alike = Counter(frozenset(item.terms) for item in different)
    for item in items:
        item.in_series = alike[frozenset(item.terms)] >= _SERIES
        item.terms = {term: it / max(having[term] - 1, 1) for term, it in item.terms.items()}
    return items


def as_lines(values: Sequence[Any]) -> str:
    """The source that a merge is judged against: an item a line, so that each is one passage."""
    entries = (entry for value in values for _, _, entry in _entries(value, split=False))
    return "\n".join(filter(None, map(_text, entries)))


def reversals(items: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
    """Pairs of entries in one list, of which the later plainly takes the earlier back."""
    before: dict[tuple[str, str], list[Item]] = defaultdict(list)
    for later in items:
        if later.index is None or later.asks or later.in_series:
            continue
        places = [before[later.path, term] for term in later.terms]
        near = (item for found in places if len(found) <= _MOST_WITH_A_TERM for item in found)
        yield from ((it, later) for it in dict.fromkeys(near) if _takes_back(later, it))
        for found in places:
            found.append(later)


def answers(items: Sequence[Item]) -> Iterator[tuple[Item, Item]]:
    """Pairs of a listed question, and a later part's statement that has most of its subject.

    An object is no answer, since it may be the task of finding one.
    """
    asked: dict[str, list[Item]] = defaultdict(list)
    for item in (it for it in items if it.index is not None):
        places = [asked[term] for term in item.terms]
        if item.asks:
            for found in places:
                found.append(item)
        elif isinstance(item.value, str):
            near = (it for found in places if len(found) <= _MOST_WITH_A_TERM for it in found)
            for it in dict.fromkeys(near):
                if it.part < item.part and it.share_in(item) >= _SAME_SUBJECT:
                    yield it, item


def outdated_items(values: Sequence[Any], whole: Any) -> list[str]:
    """The paths in `whole` of each item that is taken back or answered, and of what does so."""
    items = items_of(values)
    clashing = {(it.path, it.text) for pair in (*reversals(items), *answers(items)) for it in pair}
    entries = _entries(whole) if clashing else ()
    return [
        below(path, index)
        for path, index, entry in entries
        if index is not None and (path, _text(entry)) in clashing
    ]


def _takes_back(later: Item, earlier: Item) -> bool:
    if later.part == earlier.part or later.text == earlier.text:
        return False
    shared = earlier.share_in(later)
    if later.revises and not earlier.revises:
        return shared >= _SAME_SUBJECT
    # Records that differ in a date alone may well be of separate events.
    other_date = all(isinstance(it.value, str) and _DATE.search(it.text) for it in (earlier, later))
    differs = later.denies != earlier.denies or (other_date and later.differs_from(earlier))
    return differs and shared == 1 and later.share_in(earlier) >= _SAME_SUBJECT


def _entries(
    value: Any, path: str = "", *, split: bool = True
) -> Iterator[tuple[str, int | None, Any]]:
    if isinstance(value, list):
        yield from ((path, index, entry) for index, entry in enumerate(value))
    elif isinstance(value, dict):
        for key, inner in children(value):
            yield from _entries(inner, below(path, key), split=split)
    elif isinstance(value, str) and split:
        yield from ((path, None, sentence) for sentence in sentences_of(value))
    else:
        yield path, None, value


def _text(entry: Any) -> str:
    """An object is one sentence, so that its values are seen to belong together."""
    if isinstance(entry, str):
        return entry
    leaves = (part for _, part in parts(entry) if type(part) in (str, int, float))
    return " · ".join(filter(None, (str(leaf).rstrip(".") for leaf in leaves)))


def _item(part: int, path: str, index: int | None, entry: Any) -> Item:
    text = _text(entry)
    dates = {date.lower() for date in _DATE.findall(text) if not date[0].isdigit()}
    figures = frozenset(number.replace(",", "").lstrip("0") for number in _NUMBER.findall(text))
    subject = _DENIES.sub(" ", _NUMBER.sub(" ", _DATE.sub(" ", text)))
    words = [word for word in words_of(subject) if not _REVISES.match(word)]
    names = stems([name.lower() for name in _CAPITALISED.findall(subject)])
    terms = {term: _NAME_WEIGHT if term in names else 1.0 for term in stems(words) or words}
    asks = bool(_ASKS.search(text)) or "question" in path.lower()
    denies, revises = bool(_DENIES.search(text)), bool(_REVISES.search(text))
    return Item(part, path, index, entry, text, terms, figures | dates, denies, revises, asks)


def stems(words: list[str]) -> list[str]:
    """Of those that say something. "Pipe" and "pipes" have one, as do "ferry" and "ferries"."""
    short = (word for word in words if len(word) == 3 and word.isascii())
    terms = [*terms_of(words, built_in().common), *(it for it in short if it not in _SMALL_WORDS)]
    cut = (term[:_STEM].removesuffix("s").removesuffix("e") for term in terms)
    return [_Y_OR_I.sub("", term) for term in cut]
