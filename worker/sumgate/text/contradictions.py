"""Finds a claim that has its passage's words, but says the opposite. In English and Korean.

Words can be denied in many ways. So a negation counts only against a close passage, and not if the
other side has anything that may mean "not".
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from sumgate.text import claim_words
from sumgate.text.claim_words import KOREAN_NEGATIONS, MAY_DENY, NEGATIONS, UNSURE
from sumgate.text.source import PAUSE, Source, clauses_in, term_of, terms_in

_NEGATED = re.compile(r" (?:not|no|never) +(?=((?:\w+ +){1,4}))")
_KOREAN_NEGATION = re.compile("|".join(KOREAN_NEGATIONS))
_KOREAN_NEGATED = re.compile(rf" (\w+) +(?:안 |못 |{_KOREAN_NEGATION.pattern})")
# After these, "not" denies nothing.
_IDIOMS = frozenset({"only", "just", "matter", "doubt", "least", "less", "more", "sure", "clear"})
_HAVING = frozenset({"has", "have", "had", "is", "are", "was", "were", "be", "with"})
_CHANGE_OF_MIND = re.compile(r" (?:after all|actually|scratch that|second thought|결국|아무래도) ")
_PREFIXES = ("un", "dis", "non", "in", "im")
_MOST_NEGATIONS = 2000
_MOST_TRIED = 8
# Of the terms around a negation, the share that one sentence has if it is close. A looser one counts
# only if the source has most of them somewhere, and denies nothing wherever two of them meet.
_CLOSE_SHARE, _KNOWN_SHARE = 0.66, 0.7
_OPEN = frozenset({"if", "whether", "why", "until", "unless", "unclear"})


def _forms(entry: str) -> set[str]:
    word, *irregular = entry.split("/")
    if len(word) <= 2:
        return {word}
    stem = word.removesuffix("e")
    return {word, f"{word}s", f"{stem}ed", f"{stem}ing", *irregular}


def _opposites() -> dict[str, tuple[set[str], set[str]]]:
    """For each word, those that mean the same and those that exclude it."""
    table: dict[str, tuple[set[str], set[str]]] = {}
    for line in claim_words.OPPOSITES.replace("\n    ", " ").split("\n"):
        meanings = [
            {it for entry in part.split() for it in _forms(entry)} for part in line.split("|")
        ]
        for meaning in meanings:
            for word in meaning:
                same, other = table.setdefault(word, (set(), set()))
                same |= meaning
                other |= set().union(*meanings) - meaning
    return table


_OPPOSITES = _opposites()


class Contradiction(NamedTuple):
    word: str
    """The claim's word that is denied, or that denies."""
    sentence: int


class Denial(NamedTuple):
    word: str
    denied: list[str]
    """The words that it is about, the nearest first."""
    subject: list[str]
    """The other terms near it."""


class Contradictions:
    def __init__(self, source: Source) -> None:
        self._source = source

    def find(self, words: list[str], *, states: bool = True) -> Contradiction | None:
        """Unless the claim `states` something, it is a heading or a task: "Make it work"."""
        if not words[-1:] or words[-1].endswith(("는가", "할까", "는지", "인가", "나요")):
            return None
        for denial in _denials(words) if _OPEN.isdisjoint(words) else ():
            if (at := self._affirming(denial)) is not None:
                return Contradiction(" ".join([denial.word, *denial.denied[:1]]), at)
        return self._lost_negation(words, states) or self._opposite(words)

    def _affirming(self, denial: Denial) -> int | None:
        """The sentence that says what the claim denies, if none near it denies anything."""
        source, denied = self._source, terms_in(denial.denied)
        if denied[0] in self._denied or not (about := source.hits(denied)):
            return None
        terms = {*denied, *denial.subject}
        hits = source.hits(terms)
        best = max(about, key=lambda at: hits[at] + about[at])
        is_known = sum(bool(source.having(it)) for it in terms) >= _KNOWN_SHARE * len(terms)
        if hits[best] >= max(2, min(3, len(terms)), _CLOSE_SHARE * len(terms)):
            near = [at for at in hits if hits[at] >= hits[best]]
        elif hits[best] >= 3 and is_known:
            near = [at for at in hits if hits[at] >= 2]
        else:
            return None
        return None if any(map(self._may_deny, near)) else best

    def _may_deny(self, at: int) -> bool:
        """A question is denied by its answer."""
        source = self._source
        answers = source.after(at, 2) if source.sentences[at].endswith("?") else []
        return any(_is_negative(source.words(it)) for it in (at, *answers))

    @cached_property
    def _denied(self) -> set[str]:
        """The terms that stand right by one of the source's negations."""
        text = self._source.plain
        after = _NEGATED.findall(text)[:_MOST_NEGATIONS]
        terms = {term for words in after for term in terms_in(words.split())[:1]}
        if not text.isascii():
            terms.update(terms_in(_KOREAN_NEGATED.findall(text)[:_MOST_NEGATIONS]))
        return terms

    def _lost_negation(self, words: list[str], states: bool) -> Contradiction | None:
        shared = self._denied.intersection(map(term_of, words))
        if not shared or _is_negative(words) or not UNSURE.isdisjoint(words):
            return None
        for clause in clauses_in(words):
            terms = set(terms_in(clause))
            if len(terms) < 2 or terms.isdisjoint(shared):
                continue
            hits = self._source.hits(terms)
            enough = max(2, 0.75 * len(terms)) if states else len(terms)
            for at in (at for at, count in hits.items() if count >= enough):
                for denial in _denials(self._source.words(at)):
                    word = _affirmed(denial, clause)
                    if word and self._stands(at, term_of(word), hits):
                        return Contradiction(word, at)
        return None

    def _stands(self, at: int, term: str, hits: Counter[int]) -> bool:
        """Whether a sentence's denial of this term is meant, and is the source's last word."""
        source = self._source
        words = source.words(at)
        if source.sentences[at].endswith("?") or not UNSURE.isdisjoint(words):
            return False
        if terms_in(words).count(term) > 1:
            return False
        others = [it for it in source.having(term) if it != at and 2 * hits[it] >= hits[at]]
        if _CHANGE_OF_MIND.search(source.lines[at]):
            others = [it for it in others if it > at]
        return all(_denials(source.words(it)) or source.sentences[it][-1:] == "?" for it in others)

    @cached_property
    def _words(self) -> set[str]:
        words = set(self._source.plain.split())
        return words if self._source.plain.isascii() else set(map(_key, words))

    def _opposite(self, words: list[str]) -> Contradiction | None:
        keys = words if all(map(str.isascii, words)) else list(map(_key, words))
        for place, key in enumerate(keys):
            if key in _OPPOSITES:
                same, other = _OPPOSITES[key]
            elif key.startswith(_PREFIXES[:3]) and len(key) > 6 and key not in self._words:
                same, other = {key}, {key.removeprefix(it) for it in _PREFIXES[:3]} - {key}
            else:
                continue
            if (rivals := other & self._words) and other.isdisjoint(keys):
                at = self._with_rival(words, place, same, rivals)
                if at is not None:
                    return Contradiction(words[place], at)
        return None

    def _with_rival(
        self, words: list[str], place: int, same: set[str], rivals: set[str]
    ) -> int | None:
        """The sentence that has a rival between the same words, if none as close has the word."""
        source = self._source
        before, after = _around(words, place)
        near = {*before[-4:], *after[:4]}
        is_new = same.isdisjoint(self._words)
        found, closest, agreeing = None, 0, 0
        for at, count in source.hits(near).most_common(_MOST_TRIED):
            theirs = source.words(at)
            for its, key in enumerate(map(_key, theirs)):
                if key in same:
                    # In "sales rose and costs fell", each verb speaks for its own clause.
                    has_both = not rivals.isdisjoint(map(_key, theirs))
                    agreeing = max(agreeing, _shared(near, theirs, its) if has_both else count + 1)
                elif key in rivals and _replaces(
                    words, place, theirs, its, count / len(near), is_new
                ):
                    if (shared := _shared(near, theirs, its)) > closest:
                        found, closest = at, shared
        return found if closest > agreeing else None


def _shared(terms: set[str], words: list[str], place: int) -> int:
    """How many of the terms the clause of this word has."""
    clause = [*clauses_in(words[:place])[-1], *clauses_in(words[place:])[0]]
    return len(terms.intersection(terms_in(clause)))


def _replaces(
    words: list[str], place: int, theirs: list[str], its: int, share: float, is_new: bool
) -> bool:
    """Whether the two words stand in the same spot. `share` of the claim's terms are around both.

    It takes more if the claim's word is not new: the source has it, or one like it, elsewhere.
    """
    if _is_label(words, place, theirs, its):
        return True
    if _is_denied(words, place) or _is_denied(theirs, its):
        return False
    (before, after), (left, right) = _around(words, place), _around(theirs, its)
    sides = (before[-1:] == left[-1:] != []) + (after[:1] == right[:1] != [])
    count = round(share * len({*before[-4:], *after[:4]}))
    is_close = share >= 0.75
    if is_new:
        return (sides > 0 and count >= 2) or (is_close and count >= 4)
    return sides == 2 or (sides > 0 and is_close and count >= 2)


def _is_denied(words: list[str], place: int) -> bool:
    """ "Not cheap" is much the same as "expensive"."""
    return bool(_denials(words[max(place - 9, 0) : place + 3]))


def _is_label(words: list[str], place: int, theirs: list[str], its: int) -> bool:
    """Whether both words are the unit of one figure, or the title of one person."""
    if words[place] in ("mr", "mrs", "ms"):
        return words[place + 1 : place + 2] == theirs[its + 1 : its + 2]
    return place > 0 < its and words[place - 1] == theirs[its - 1] and words[place - 1].isdecimal()


def _key(word: str) -> str:
    """As the table of opposites has it."""
    return word if word < "가" else word[:2]


def _around(words: list[str], place: int) -> tuple[list[str], list[str]]:
    return terms_in(words[:place]), terms_in(words[place + 1 :])


def _is_negative(words: list[str]) -> bool:
    return MAY_DENY.search(f" {' '.join(words)} ") is not None


def _denials(words: list[str]) -> list[Denial]:
    if NEGATIONS.isdisjoint(words) and "non" not in words and all(map(str.isascii, words)):
        return []
    return list(_each_denial(words))


def _each_denial(words: list[str]) -> Iterator[Denial]:
    for place, word in enumerate(words):
        before = words[max(place - 8, 0) : place]
        if word in ("not", "no", "never", "without", "non"):
            rest = clauses_in(words[place + 1 : place + 9])[0]
            denied = list(filter(term_of, rest))[:4]
            if denied and rest[0] not in _IDIOMS and before[-1:] not in (["or"], ["hard"]):
                yield Denial(word, denied, terms_in(before)[-3:])
        elif word in ("안", "못") or word.startswith(KOREAN_NEGATIONS):
            own = [it for it in clauses_in(before)[-1] if it != PAUSE and term_of(it)]
            if own:
                yield Denial(word, own[-1:], terms_in(own[-4:-1]))


def _affirmed(denial: Denial, clause: list[str]) -> str | None:
    """The clause's word for what is denied, if it has all of that. "Renewal" affirms nothing."""
    head, terms = denial.denied[0], terms_in(clause)
    word = next((it for it in clause if term_of(it) == term_of(head)), None)
    if not word or not set(terms_in(denial.denied[:2])) <= set(terms):
        return None
    if not word.isascii():
        return word if clause[-1].endswith(("다", "함", "음", "요")) else None
    if denial.word == "without" or (denial.word == "no" and _HAVING.isdisjoint(clause)):
        return None
    return (
        word if word == head or word.endswith(("ed", "en", "s")) or head.startswith(word) else None
    )
