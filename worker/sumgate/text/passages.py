"""A source as sentences that can be searched, and the passages that are nearest to a claim.

It compares words, not meaning: the nearest passage may well contradict the claim.
"""

import heapq
import math
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import accumulate, chain
from operator import add

from sumgate.models.verdict import Support
from sumgate.text.compacting import spaced
from sumgate.text.sentences import Span, split_source, stripped
from sumgate.text.terms import is_unspaced, plain, terms_in

_LONGEST_SENTENCE = 400
_PIECE = re.compile(
    rf"(?s).{{{_LONGEST_SENTENCE // 2},{_LONGEST_SENTENCE}}}(?<= )|.{{1,{_LONGEST_SENTENCE}}}"
)
# Up to this many sentences, to read them all is quicker than to index them.
_FEW_SENTENCES = 200
# What stands in more sentences than this leads to none, so a claim costs no more in a long source.
_MOST_PLACES = 100
_MOST_SENTENCES = 3
_TRIED_SENTENCES = 5
# What a neighbouring sentence must add to the score, to be part of the passage.
_LEAST_GAIN = 0.12
_LEAST_SCORE = 0.3


class Passages:
    """Its sentences go by their numbers. One that is very long counts as several."""

    def __init__(self, text: str) -> None:
        self.text = text
        bare, stops = split_source(text)
        if max(map(len, bare)) > _LONGEST_SENTENCE:
            bare, stops = map(list, zip(*_cut_up(bare, stops), strict=True))
        self.sentences: list[str] = list(map(add, bare, stops))
        self.spaced = spaced("\n".join(bare))
        """A sentence a line."""
        self.plain = plain(self.spaced)
        self.lines = self.plain.split("\n")
        """The `plain` form of each of the `sentences`."""
        self._places: dict[str, list[int]] = {}

    @cached_property
    def words(self) -> set[str]:
        """All of its plain words."""
        return set(self.plain.split())

    def has(self, words: str) -> bool:
        """Whether it has these plain words. Unless they end in a space, the last may go on."""
        if len(self.lines) <= _FEW_SENTENCES:
            return _sought(words) in self.plain
        return bool(self._find(words))

    def has_as_written(self, words: str) -> bool:
        if len(self.lines) <= _FEW_SENTENCES:
            return words in self.text
        return any(words in self.sentences[at] for at in self._find(spaced(words).strip()))

    def seems_english(self) -> bool:
        """Only then does the lack of an English word show that it does not say the thing."""
        return self.has("the ")

    def having(self, words: str) -> list[int]:
        """The sentences that have them, unless there are too many to tell anything."""
        places = self._find(words)
        return places if len(places) <= _MOST_PLACES else []

    def hits(self, terms: Iterable[str]) -> Counter[int]:
        """How many of the terms each sentence has."""
        return Counter(chain.from_iterable(map(self.having, dict.fromkeys(terms))))

    def after(self, number: int, count: int) -> range:
        """The numbers of the next sentences."""
        return range(number + 1, min(number + 1 + count, len(self.lines)))

    def asks(self, number: int) -> bool:
        return "?" in self.sentences[number].rstrip()[-3:]

    def support(self, claim: str) -> Support | None:
        """The nearest passage, if it has enough of the claim."""
        return next((it for it in self.nearest(claim) if it.score >= _LEAST_SCORE), None)

    def nearest(self, claim: str, count: int = 1) -> list[Support]:
        """At most `count` passages of one to three sentences, the best first. None overlap."""
        shares = self._shares(claim)
        found: dict[int, set[str]] = defaultdict(set)
        for term in shares:
            for number in self.having(term):
                found[number].add(term)

        def score(numbers: range) -> float:
            terms = set().union(*[found.get(number, ()) for number in numbers])
            # `fsum` gives the same in any order, and that of a set differs between processes.
            return math.fsum(map(shares.__getitem__, terms))

        singles = [range(number, number + 1) for number in sorted(found)]
        tried = heapq.nlargest(count * _TRIED_SENTENCES, singles, key=score)
        # A longer passage has to earn each of its sentences.
        worth = {
            it: score(it) - _LEAST_GAIN * len(it) for one in tried for it in _around(one, found)
        }
        passages: list[Support] = []
        for numbers in sorted(worth, key=worth.__getitem__, reverse=True):
            start, end = self.span(numbers)
            if all(end <= it.start or start >= it.end for it in passages):
                passages.append(Support(start=start, end=end, score=round(score(numbers), 2)))
                if len(passages) == count:
                    break
        return passages

    def sentence(self, claim: str, number: int | None = None) -> Support | None:
        """That sentence as a passage for the claim, or else the one that has half of its terms."""
        terms = set(_terms(claim))
        hits = self.hits(sorted(terms))
        if number is None:
            number = max(hits, key=hits.__getitem__, default=None)
            if number is None or 2 * hits[number] < len(terms):
                return None
        start, end = self.span(range(number, number + 1))
        return Support(start=start, end=end, score=round(hits[number] / (len(terms) or 1), 2))

    def spans(self) -> list[Span]:
        """Of each sentence that is not blank."""
        spans = (self.span(range(number, number + 1)) for number in range(len(self.lines)))
        return [(start, end) for start, end in spans if start < end]

    def span(self, numbers: range) -> Span:
        return stripped(self.text, self._starts[numbers.start], self._starts[numbers.stop])

    def _shares(self, claim: str) -> dict[str, float]:
        """Rare terms count for more. One that the source lacks is like one that it has once."""
        weights = {
            term: _weight(term) * math.log(1 + len(self.lines) / (len(self._find(term)) or 1))
            for term in _terms(claim)
        }
        total = sum(weights.values())
        return {term: weight / total for term, weight in weights.items()}

    def _find(self, words: str) -> list[int]:
        if (places := self._places.get(words)) is None:
            lines, sought = self.lines, _sought(words)
            numbers = range(len(lines)) if len(lines) <= _FEW_SENTENCES else self._look_up(words)
            places = self._places[words] = [at for at in numbers if sought in lines[at]]
        return places

    def _look_up(self, words: str) -> list[int]:
        """The sentences that may have these words, by the longest of them."""
        keys, places = self._index
        start = max(_keys(words), key=len, default="")
        alike = keys[bisect_left(keys, start) : bisect_left(keys, start + "\U0010ffff")]
        return sorted(set().union(*map(places.__getitem__, alike)))

    @cached_property
    def _index(self) -> tuple[list[str], dict[str, list[int]]]:
        places = defaultdict(list)
        for number, line in enumerate(self.lines):
            for key in _keys(line):
                places[key].append(number)
        return sorted(places), places

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.sentences))]


def _cut_up(sentences: list[str], stops: list[str]) -> Iterator[tuple[str, str]]:
    """Speech recognisers may write no stop at all."""
    for sentence, stop in zip(sentences, stops, strict=True):
        *firsts, last = (
            _PIECE.findall(sentence) if len(sentence) > _LONGEST_SENTENCE else [sentence]
        )
        yield from ((piece, "") for piece in firsts)
        yield last, stop


def _terms(text: str) -> list[str]:
    return terms_in(plain(spaced(text)).split())


def _sought(words: str) -> str:
    """With a space in front, it is found only at the start of a word."""
    return words if is_unspaced(words) else " " + words


def _keys(line: str) -> list[str]:
    """Its words. Where words are not spaced, one may start at any character."""
    words = line.split()
    runs = () if line.isascii() else [word for word in words if is_unspaced(max(word))]
    return [*words, *(run[at : at + 3] for run in runs for at in range(len(run)))]


def _around(one: range, found: dict[int, set[str]]) -> Iterator[range]:
    """The sentence, and each passage around it whose first and last sentences have a term."""
    for size in range(1, _MOST_SENTENCES + 1):
        for start in range(one.start, one.start - size, -1):
            if start in found and start + size - 1 in found:
                yield range(start, start + size)


def _weight(term: str) -> float:
    """Short words are mostly grammar, and the pieces of unspaced words overlap."""
    return 0.4 if is_unspaced(term) or term.endswith(" ") else 1


def supporting_spans(source: str, fields: Mapping[str, str]) -> dict[str, Support]:
    """The span of the source that best supports each field, if any does."""
    passages = Passages(source)
    return {path: span for path, text in fields.items() if (span := passages.support(text))}


def sentences_of(text: str) -> list[str]:
    """None is too long for a verifier."""
    return list(filter(None, map(str.strip, Passages(text).sentences)))


def count_terms(text: str) -> float:
    """About how many words it has that say something, in any script."""
    return sum(map(_weight, set(_terms(text))))
