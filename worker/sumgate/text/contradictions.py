"""Finds a claim that has its passage's words, but says the opposite. In English and Korean.

Words can be denied in many ways. So a negation counts only against a close passage, and not if the
other side has anything that may mean "not".
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import NamedTuple

from sumgate.text import claim_words
from sumgate.text.claim_words import KOREAN_NEGATIONS, MAY_DENY, UNSURE
from sumgate.text.memo import per_word
from sumgate.text.source import PAUSE, Source, clauses_in, term_of, terms_in

_NEGATED = re.compile(r" n(?:ot?|ever) +(?=((?:\w+ +){1,4}))")
_KOREAN_NEGATION = re.compile("|".join(KOREAN_NEGATIONS))
_KOREAN_NEGATED = re.compile(rf" (\w+) +(?:안 |못 |{_KOREAN_NEGATION.pattern})")
# After these, "not" denies nothing.
_IDIOMS = frozenset({"only", "just", "matter", "doubt", "least", "less", "more", "sure", "clear"})
_DENYING = frozenset({"not", "no", "never", "without", "non"})
_LIMITS = re.compile(" (?:only|just|sole|alone|single|merely|limited)")
_HAVING = frozenset({"has", "have", "had", "is", "are", "was", "were", "be", "with"})
_CHANGE_OF_MIND = re.compile(r" (?:after all|actually|scratch that|second thought|결국|아무래도) ")
_KOREAN_QUESTION = ("는가", "할까", "는지", "인가", "나요")
_PREFIX = re.compile(r"^(?:un|dis|non)(?=.{5})")
# These relate two things, which a claim may name in either order.
_RELATING = re.compile("before|prior|ahead|after|following|earlier|later|first|last|old|new")
_TELLING = frozenset({"discu", "menti", "offer", "provi", "sugge", "recom", "shar", "talk"})
_MOST_NEGATIONS = 2000
_MOST_TRIED = 8
# Of the terms around a negation, the share that one sentence has if it is close. A looser one
# counts only if the source denies nothing wherever two of them meet.
_CLOSE_SHARE = 0.66
_OPEN = frozenset({"if", "whether", "why", "until", "unless", "unclear", "initially", "contrary"})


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


@per_word
def _may_have_opposite(word: str) -> bool:
    return word in _OPPOSITES or _PREFIX.match(word) is not None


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
    is_act: bool = False
    """Somebody does not do something."""


class Contradictions:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._is_korean = "다" in source.text or "요" in source.text

    def find(self, words: list[str], *, states: bool = True) -> Contradiction | None:
        """Unless the claim `states` something, it is a heading or a task: "Make it work"."""
        if not words or words[-1].endswith(_KOREAN_QUESTION) or not _OPEN.isdisjoint(words):
            return None
        for denial in _denials(words):
            if (at := self._affirming(denial)) is not None:
                return Contradiction(" ".join([denial.word, *denial.denied[:1]]), at)
        return self._lost_negation(words, states) or self._opposite(words) or self._only(words)

    def _only(self, words: list[str]) -> Contradiction | None:
        """ "Only health insurance" denies the rest of the source's list."""
        if "only" not in words or "not" in words or _LIMITS.search(self._source.plain):
            return None
        before, after = _around(words, words.index("only"))
        hits = self._source.hits(before[-3:] + after[:3])
        for at in self._source.having(after[0]) if after else ():
            items = [terms_in(it) for it in clauses_in(self._source.words(at))]
            is_listed = any(after[0] in (*it[:1], *it[-2:]) for it in items)
            others = [it for it in items if 0 < len(it) <= 2 and it[0] not in after + before]
            if hits[at] >= 2 and is_listed and len(others) >= 2:
                return Contradiction("only", at)
        return None

    def _affirming(self, denial: Denial) -> int | None:
        """The sentence that says what the claim denies, if none near it denies anything."""
        source, denied = self._source, terms_in(denial.denied)
        if denied[0] in self._denied or not (about := source.hits(denied)):
            return None
        terms = {*denied, *denial.subject}
        hits = source.hits(terms)
        best = max(about, key=lambda at: hits[at] + about[at])
        is_close = hits[best] >= max(2, min(3, len(terms)), _CLOSE_SHARE * len(terms))
        if denied[0] in _TELLING and denial.is_act:
            # That something was offered or discussed, a source shows by speaking of it.
            most = max(about.values())
            near = [at for at in about if about[at] == most]
        elif is_close and best in source.having(denied[0]):
            near = [at for at in hits if hits[at] >= hits[best]]
        elif hits[best] >= 3 and denial.word != "without":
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
        if self._is_korean:
            terms.update(terms_in(_KOREAN_NEGATED.findall(text)[:_MOST_NEGATIONS]))
        return terms

    def _lost_negation(self, words: list[str], states: bool) -> Contradiction | None:
        shared = self._denied and self._denied.intersection(map(term_of, words))
        if not shared or not UNSURE.isdisjoint(words) or _is_negative(words):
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
        if self._is_unsure(at) or terms_in(words).count(term) > 1:
            return False
        others = [it for it in source.having(term) if it != at and 2 * hits[it] >= hits[at]]
        if _CHANGE_OF_MIND.search(source.lines[at]):
            others = [it for it in others if it > at]
        return all(_denials(source.words(it)) or self._is_unsure(it) for it in others)

    def _is_unsure(self, at: int) -> bool:
        return self._source.sentences[at].endswith("?") or not UNSURE.isdisjoint(
            self._source.words(at)
        )

    def _opposite(self, words: list[str]) -> Contradiction | None:
        keys = self._keys(words)
        for key in filter(_may_have_opposite, keys):
            same, other = _OPPOSITES.get(key) or ({key}, {_PREFIX.sub("", key)})
            place = keys.index(key)
            if (
                other.isdisjoint(keys)
                and (at := self._rival(words, place, same, other)) is not None
            ):
                return Contradiction(words[place], at)
        return None

    def _keys(self, words: list[str]) -> list[str]:
        """As the table of opposites has them."""
        return [it if it < "가" else it[:2] for it in words] if self._is_korean else words

    @cached_property
    def _words(self) -> set[str]:
        return set(self._keys(self._source.plain.split()))

    def _rival(self, words: list[str], place: int, same: set[str], other: set[str]) -> int | None:
        """The sentence that has an opposite in this word's spot, if none as close has the word."""
        source = self._source
        # Mostly the source has the word just as the claim does.
        for start in (place - 1, place):
            pair = words[max(start, 0) : start + 2]
            if len(pair) == 2 and all(map(term_of, pair)) and f" {' '.join(pair)} " in source.plain:
                return None
        if not (rivals := other & self._words):
            return None
        before, after = _around(words, place)
        beside = [f" {term}" for term in before[-1:] + after[:1]]
        places = sorted({at for rival in rivals for at in source.having(rival)})
        tried = [at for at in places if any(map(source.lines[at].__contains__, beside))]
        near, is_new = {*before[-4:], *after[:4]}, same.isdisjoint(self._words)
        for at in tried[:_MOST_TRIED]:
            theirs = source.words(at)
            for its, key in enumerate(self._keys(theirs)):
                if key not in rivals or not _replaces(words, place, theirs, its, is_new=is_new):
                    continue
                if is_new or _shared(near, theirs, its) > self._agreeing(near, same, rivals):
                    return at
        return None

    def _agreeing(self, near: set[str], same: set[str], rivals: set[str]) -> int:
        """How close the closest sentence is that has the claim's word, or one like it."""
        closest = 0
        for at, count in self._source.hits(near).most_common(_MOST_TRIED):
            theirs = self._source.words(at)
            keys = self._keys(theirs)
            for its in (n for n, key in enumerate(keys) if key in same):
                # In "sales rose and costs fell", each verb speaks for its own clause.
                has_both = not rivals.isdisjoint(keys)
                closest = max(closest, _shared(near, theirs, its) if has_both else count + 1)
        return closest


def _shared(terms: set[str], words: list[str], place: int) -> int:
    """How many of the terms the clause of this word has."""
    clause = [*clauses_in(words[:place])[-1], *clauses_in(words[place:])[0]]
    return len(terms.intersection(terms_in(clause)))


def _replaces(words: list[str], place: int, theirs: list[str], its: int, *, is_new: bool) -> bool:
    """Whether the two words stand in the same spot.

    It takes more if the claim's word is not new: the source has it, or one like it, elsewhere.
    """
    if _is_label(words, place, theirs, its):
        return True
    (before, after), (left, right) = _around(words, place), _around(theirs, its)
    sides = (before[-1:] == left[-1:] != []) + (after[:1] == right[:1] != [])
    near = {*before[-4:], *after[:4]}
    count = len(near.intersection(left + right))
    if not sides or count < 2 or _is_denied(words, place) or _is_denied(theirs, its):
        return False
    if sides == 2:
        return True
    return not _RELATING.fullmatch(words[place]) and count >= (0.4 if is_new else 0.75) * len(near)


def _is_denied(words: list[str], place: int) -> bool:
    """What is not cheap is expensive, and who refuses to include excludes."""
    return _is_negative(words[max(place - 4, 0) : place]) or any(_denials(words[: place + 3][-12:]))


def _is_label(words: list[str], place: int, theirs: list[str], its: int) -> bool:
    """Whether both words are the unit of one figure, or the title of one person."""
    if words[place] in ("mr", "mrs", "ms"):
        return words[place + 1 : place + 2] == theirs[its + 1 : its + 2]
    return place > 0 < its and words[place - 1] == theirs[its - 1] and words[place - 1].isdecimal()


def _around(words: list[str], place: int) -> tuple[list[str], list[str]]:
    return terms_in(words[:place]), terms_in(words[place + 1 :])


def _is_negative(words: list[str]) -> bool:
    return MAY_DENY.search(f" {' '.join(words)} ") is not None


def _denials(words: list[str]) -> list[Denial]:
    if _DENYING.isdisjoint(words) and "".join(words).isascii():
        return []
    return list(_each_denial(words))


@per_word
def _denies(word: str) -> bool:
    return word in _DENYING or word in ("안", "못") or word.startswith(KOREAN_NEGATIONS)


def _each_denial(words: list[str]) -> Iterator[Denial]:
    for place, word in compress(enumerate(words), map(_denies, words)):
        before = words[max(place - 8, 0) : place]
        if word in _DENYING:
            rest = clauses_in(words[place + 1 : place + 9])[0]
            denied = list(filter(term_of, rest))[:4]
            if denied and rest[0] not in _IDIOMS and before[-1:] not in (["or"], ["hard"]):
                is_act = before[-1:] in (["do"], ["does"], ["did"])
                yield Denial(word, denied, terms_in(before)[-3:], is_act)
        else:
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
