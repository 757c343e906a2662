"""Finds the passages of a source that are nearest to a claim, by the terms that they share.

It compares words, not meaning: the nearest passage may well contradict the claim.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from unicodedata import normalize

import regex

from sumgate.models.verdict import Support
from sumgate.text.sentences import sentence_spans

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
_UNSPACED_ALPHABETS = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TERM = regex.compile(
    rf"(?V1)(\d+(?:[.,]\d+)*)|([{_UNSPACED}]+)|([{_UNSPACED_ALPHABETS}]+)|(\p{{Hangul}}+)"
    rf"|([[\p{{L}}\p{{M}}]--[{_UNSPACED}{_UNSPACED_ALPHABETS}\p{{Hangul}}]]+)"
)
_FILLED = re.compile(r"\S(?:.*\S)?", re.DOTALL)
_STEM_LETTERS = 5
_LONGEST_SENTENCE = 400
_MOST_SENTENCES = 3
# A term leads to its first sentences only, so a claim costs no more in a longer source.
_MOST_PLACES = 40
_TRIED_SENTENCES = 5
# What a neighbouring sentence must add to the score, to be part of the passage.
_LEAST_GAIN = 0.12
# Short words are mostly grammar.
_SHORT_WORD_WEIGHT = 0.2
_LEAST_SCORE = 0.3


class Passages:
    """A source, read once, to be asked about any number of claims."""

    def __init__(self, source: str) -> None:
        self._spans = list(_sentences(source))
        self._terms = [_terms(source[start:end]) for start, end in self._spans]
        self._places: dict[str, list[int]] = defaultdict(list)
        for number, terms in enumerate(self._terms):
            for term in terms:
                self._places[term].append(number)

    def support(self, claim: str) -> Support | None:
        """The nearest passage, if it has enough of the claim."""
        return next((it for it in self.nearest(claim) if it.score >= _LEAST_SCORE), None)

    def nearest(self, claim: str, count: int = 1) -> list[Support]:
        """At most `count` passages of one to three sentences, the best first. None overlap."""
        weights = {term: weight * self._rarity(term) for term, weight in _terms(claim).items()}
        total = sum(weights.values())
        shares = {term: weight / total for term, weight in weights.items()}
        scores: dict[int, float] = defaultdict(float)
        for term, share in shares.items():
            for number in self._places.get(term, [])[:_MOST_PLACES]:
                scores[number] += share
        tried = heapq.nlargest(count * _TRIED_SENTENCES, scores, key=lambda it: (scores[it], -it))
        grown = [self._grown(number, shares) for number in tried]
        # A longer passage has to earn each of its sentences.
        grown.sort(key=lambda it: _LEAST_GAIN * len(it[0]) - it[1])
        found: list[Support] = []
        for numbers, score in grown:
            start, end = self._spans[numbers[0]][0], self._spans[numbers[-1]][1]
            if len(found) < count and all(end <= it.start or start >= it.end for it in found):
                found.append(Support(start=start, end=end, score=round(score, 2)))
        return found

    def _rarity(self, term: str) -> float:
        """A term that the source lacks counts like one that it has once."""
        return math.log(1 + max(len(self._spans), 1) / len(self._places.get(term) or [0]))

    def _grown(self, number: int, shares: dict[str, float]) -> tuple[range, float]:
        """The sentence with those of its neighbours that add enough, and their score."""
        numbers = range(number, number + 1)
        score = self._score(numbers, shares)
        while len(numbers) < _MOST_SENTENCES:
            before = range(max(numbers.start - 1, 0), numbers.stop)
            after = range(numbers.start, min(numbers.stop + 1, len(self._spans)))
            wider = max(after, before, key=lambda it: self._score(it, shares))
            if (higher := self._score(wider, shares)) < score + _LEAST_GAIN:
                break
            numbers, score = wider, higher
        return numbers, score

    def _score(self, numbers: range, shares: dict[str, float]) -> float:
        terms = {term for number in numbers for term in self._terms[number]}
        # `fsum` gives the same in any order, and that of a set differs between processes.
        return math.fsum(shares.get(term, 0) for term in terms)


def supporting_spans(source: str, fields: Mapping[str, str]) -> dict[str, Support]:
    """The span of the source that best supports each field, if any does."""
    passages = Passages(source)
    return {path: span for path, text in fields.items() if (span := passages.support(text))}


def _sentences(text: str) -> Iterator[tuple[int, int]]:
    """Where each starts and ends. One that is very long is cut, at a space if there is one."""
    for start, end in sentence_spans(text, scraped=True):
        while start < end:
            stop = end
            if end - start > _LONGEST_SENTENCE:
                limit = start + _LONGEST_SENTENCE
                stop = text.rfind(" ", limit - _LONGEST_SENTENCE // 2, limit) + 1 or limit
            if filled := _FILLED.search(text, start, stop):
                yield filled.span()
            start = stop


def _terms(text: str) -> dict[str, float]:
    """Numbers, stems of words, and runs of characters where words are not spaced; with weights."""
    terms: dict[str, float] = {}
    for number, pairs, triples, korean, word in _TERM.findall(normalize("NFKC", text)):
        if number:
            terms[number.replace(",", "").replace(".", "")] = 1
        elif word:
            stem = word.casefold()[:_STEM_LETTERS].removesuffix("s")
            short = len(word) <= 3 and not word.isupper()
            terms[stem] = _SHORT_WORD_WEIGHT if short or len(word) == 1 else 1
        elif korean:
            terms[korean[:2]] = 1 if len(korean) > 1 else _SHORT_WORD_WEIGHT
        else:
            run, size = (pairs, 2) if pairs else (triples, 3)
            terms |= {run[at : at + size]: 1 / size for at in range(max(len(run) - size, 0) + 1)}
    return terms


def sentences_of(text: str) -> list[str]:
    """None is too long for a verifier."""
    return [text[start:end] for start, end in _sentences(text)]


def count_terms(text: str) -> float:
    """About how many words it has, in any script. Short ones count for little."""
    return sum(_terms(text).values())
