"""Finds a claim that has its passage's words, with a negation added or lost. English and Korean.

Words can be denied in many ways. So a negation counts only against a close passage, and not if the
other side has anything that may mean "not".
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sumgate.claims.word_lists import KEEPS, KOREAN_NEGATIONS, MAY_DENY, UNSURE
from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, clauses_in, term_of, terms_in, words_and_pauses

_NEGATED = re.compile(r" n(?:ot?|ever) +(?=((?:(?!and |but )\w+ ){1,4}))")
_DENIES_IT = re.compile(r" not (\w+) (?:it|them) ")
_KOREAN_DENIES_VERB = re.compile(r" [안못] ([^하합해했할되됩돼])")
_KOREAN_NEGATION = re.compile("|".join(KOREAN_NEGATIONS))
_KOREAN_NEGATED = re.compile(rf" (\w+) +(?:안 |못 |{_KOREAN_NEGATION.pattern})")
# Before these, "not" denies nothing.
_IDIOMS = frozenset(
    """
    only just matter doubt least less more sure clear first
    always exactly fully entirely completely necessarily inherently seem
    """.split()
)
# "May not" and "whether or not" leave a thing open.
_DOUBTS = frozenset({"or", "hard", "may", "might", "if"})
_DENYING = frozenset({"not", "no", "never", "without", "안", "못"})
# A source shows that somebody offers a discount by speaking of the discount.
_HANDS_OVER = frozenset({"offer", "explain", "suggest", "recommend"})
_LEFT_OUT = re.compile(
    r" (?:(?:d(?:id|o|oes) not|never|without) (?:discuss(?:ed|ing)?|talk(?:ed|ing)? about)"
    r"|no (?:mention|discussion) of)((?: (?!and |but |or )\w+){1,6})"
)
_PUTS_OFF = re.compile(" (?:skip|postpon|defer|park |later|next|time|discuss|mention|talk|leave)")
_WISHES = re.compile(" (?:hope|desire|wish|would expect|might|plan was|initially)")
# Here "off" and "out" deny nothing.
_PHRASAL = re.compile(r" (?:sign|roll|carr|sen[dt]|work|sort|hand|kick|fill)\w* (?:off|out)(?= )")
_LIMITS = ("only", "just", "sole", "alone", "single", "merely", "limited")
_HAVING = frozenset({"has", "have", "had", "is", "are", "was", "were", "be", "with"})
_CHANGE_OF_MIND = re.compile(r" (?:after all|actually|scratch that|second thought|결국|아무래도) ")
# Notes have these where people said "we" or "you".
_OF_NOTES = frozenset(terms_in("team group meeting decided agreed customer client user".split()))
_MOST_NEGATIONS = 500
_WORDS_OF_A_SUBJECT = 3
# Of the terms around a negation, the share that one sentence has if it is close. A looser one
# counts only if the source denies nothing wherever two of them meet.
_CLOSE_SHARE = 0.66

Contradiction = tuple[str, int]
"""The claim's word that is denied or that denies, and the source's sentence."""


class Denial(NamedTuple):
    word: str
    denied: list[str]
    """The words that it is about, the nearest first."""
    subject: list[str]
    """The other terms near it."""
    is_act: bool = False
    """Somebody does not do something."""
    rest: Sequence[str] = ()
    """The rest of its clause."""

    @property
    def terms(self) -> list[str]:
        """Those of what it denies. Of 열지 않다, only 열 is the verb."""
        first = self.denied[0]
        return [first[0]] if first[1:] == "지" else terms_in(self.denied)


class Negations:
    """`answer` is the whole of it, as plain text."""

    def __init__(self, source: Passages, answer: str) -> None:
        self._source = source
        self._denied = _denied_in(source.plain)
        self._shared = [it for it in self._denied if it[0] in answer and it[1] in answer]

    def find(self, text: str, line: str, words: list[str], *, states: bool) -> Contradiction | None:
        """`line` is the plain text. Unless it `states` something, it is a heading or a task."""
        is_korean = words[-1] >= FIRST_HANGUL
        if not _DENYING.isdisjoint(words) or (is_korean and _KOREAN_NEGATION.search(line)):
            if found := self._brought_up(line):
                return found
            clauses = clauses_in(all_words := words_and_pauses(text))
            # "Does not think that it is not enough" affirms.
            if any(clause.count("not") > 1 for clause in clauses):
                return None
            for denial in denials(all_words):
                if (at := self._affirming(denial)) is not None:
                    return f"{denial.word} {denial.denied[0]}", at
            return None
        # The terms of the claim that the source denies somewhere.
        shared = {first[1:] for first, second in self._shared if first in line and second in line}
        if shared and not (MAY_DENY.search(_PHRASAL.sub("", line)) or KEEPS.search(line)):
            # "Needs to" leaves a thing open, unless the need is what the source denies.
            is_open = not shared.issuperset(map(term_of, UNSURE.intersection(words)))
            return None if is_open else self._lost_negation(text, shared, states)
        return self._only(words) if " only " in line and " only one " not in line else None

    def _brought_up(self, line: str) -> Contradiction | None:
        """That a thing was not discussed, a sentence about it refutes, unless it puts that off."""
        for found in _LEFT_OUT.finditer(line):
            terms = set(terms_in(found[1].split())[:3])
            for at, count in self._source.hits(terms).most_common(1):
                if count == len(terms) and not _PUTS_OFF.search(self._source.lines[at]):
                    return found[0].removesuffix(found[1]).strip(), at
        return None

    def _words(self, at: int) -> list[str]:
        return words_and_pauses(self._source.sentences[at])

    def _affirming(self, denial: Denial) -> int | None:
        """The sentence that says what the claim denies, if none near it denies anything."""
        if f" {denial.terms[0]}" in dict(self._denied):
            return None
        near = self._speaking_of(denial)
        if not near or _WISHES.search(self._source.lines[near[0]]):
            return None
        if self._source.asks(near[0]):
            # A question may be settled many turns later.
            near += [*self._source.having(denial.terms[0]), *self._source.after(near[0], 5)]
        return None if any(self._may_deny(at, denial) for at in near) else near[0]

    def _speaking_of(self, denial: Denial) -> list[int]:
        """The sentences that could bear a denial out, the closest first, if one is close."""
        source, denied = self._source, denial.terms
        if not (about := source.hits(denied)):
            return []
        terms = {*denied, *denial.subject} - _OF_NOTES
        hits, having = source.hits(sorted(terms)), source.having(denied[0])
        best = max(about, key=lambda at: hits[at] + about[at])
        closest = [at for at in hits if hits[at] >= hits[best]]
        if len(denial.rest) > 2 and (said := source.having(" ".join([*denial.rest, ""]))):
            return [said[-1], *(at for at in having if at > said[-1])]
        if best in having and hits[best] >= max(2, min(3, len(terms)), _CLOSE_SHARE * len(terms)):
            return [best, *closest]
        # That somebody did something, a source shows by speaking of it in whatever words.
        if hits[best] >= 2 and denial.is_act:
            return [best, *closest, *having]
        if hits[best] >= 3 and denial.word != "without":
            return [best, *(at for at in hits if hits[at] >= 2)]
        return []

    def _may_deny(self, at: int, denial: Denial) -> bool:
        """A question is denied by its answer, and so is a bare subject: "Parking."

        The words that are denied deny nothing themselves.
        """
        source = self._source
        is_bare = len(source.sentences[at].rpartition(": ")[2].split()) <= _WORDS_OF_A_SUBJECT
        answers = source.after(at, 2) if is_bare or source.asks(at) else ()
        words = "".join([source.lines[it] for it in (at, *answers)]).split()
        rest = " ".join(["", *(it for it in words if it not in denial.denied), ""])
        is_kept = KEEPS.search(rest) and at not in source.having(denial.terms[0])
        return bool(is_kept or MAY_DENY.search(rest))

    def _lost_negation(self, text: str, shared: set[str], states: bool) -> Contradiction | None:
        for clause in clauses_in(words_and_pauses(text)):
            terms = set(terms_in(clause)) - _OF_NOTES
            if len(terms) < 2 or terms.isdisjoint(shared):
                continue
            hits = self._source.hits(sorted(terms))
            enough = max(2, 0.75 * len(terms)) if states else len(terms)
            for at in [at for at in hits if self._counts(at, terms, hits[at]) >= enough]:
                for denial in denials(self._words(at)):
                    word = _affirmed(denial, clause)
                    if word and self._stands(at, term_of(word), hits):
                        return word, at
        return None

    def _counts(self, at: int, terms: set[str], own: int) -> int:
        """How many terms a sentence has. If two, the one before it may name what it speaks of."""
        if own < 2 or at == 0:
            return own + self._refers_back(at, terms)
        return sum(map("".join(self._source.lines[at - 1 : at + 1]).__contains__, terms))

    def _refers_back(self, at: int, terms: set[str]) -> bool:
        """Whether it has the claim's only other term too: as "it", or as a Korean verb's stem."""
        if len(terms) != 2:
            return False
        if verb := _KOREAN_DENIES_VERB.search(self._source.lines[at]):
            return any(term[0] == verb[1] and term not in self._source.lines[at] for term in terms)
        found = _DENIES_IT.search(self._source.lines[at])
        return bool(found and term_of(found[1]) in terms and all(map(self._source.has, terms)))

    def _stands(self, at: int, term: str, hits: Counter[int]) -> bool:
        """Whether a sentence's denial of this term is meant, and is the source's last word."""
        source = self._source
        if self._is_unsure(at, term) or source.lines[at].count(f" {term}") > 1:
            return False
        others = [it for it in source.having(term) if it != at and 2 * hits[it] >= hits[at]]
        if _CHANGE_OF_MIND.search(source.lines[at]):
            others = [it for it in others if it > at]
        return all(any(denials(self._words(it))) or self._is_unsure(it, term) for it in others)

    def _is_unsure(self, at: int, term: str) -> bool:
        """An English hedge reaches to the end of its sentence, unless a "but" ends it."""
        line = self._source.lines[at]
        before = line.partition(f" {term}")[0].rpartition(" but ")[2] if term.isascii() else line
        hedged = UNSURE.intersection(before.split())
        return self._source.asks(at) or any(term_of(it) != term for it in hedged)

    def _only(self, words: list[str]) -> Contradiction | None:
        """ "Only health insurance" denies the rest of what the source lists."""
        source, place = self._source, words.index("only")
        before, after = terms_in(words[:place]), terms_in(words[place:])
        if not after or any(map(source.has, _LIMITS)):
            return None
        hits = source.hits(before[-3:] + after[:3])
        for at in source.having(after[0]):
            items = [terms_in(it) for it in clauses_in(self._words(at))]
            is_listed = any(after[0] in (*it[:1], *it[-2:]) for it in items)
            others = [it for it in items if 0 < len(it) <= 2 and it[0] not in before + after]
            if hits[at] >= 2 and is_listed and len(others) >= 2:
                return "only", at
        return None


def _denied_in(text: str) -> list[tuple[str, str]]:
    """The first two terms that each negation of a plain text denies, as starts of words."""
    denied = _NEGATED.findall(text)
    if "다" in text or "요" in text:
        denied += _KOREAN_NEGATED.findall(text)
    terms = [terms_in(words.split()) for words in set(denied[:_MOST_NEGATIONS])]
    return [(f" {it[0]}", f" {it[:2][-1]}") for it in terms if it]


def denials(words: list[str]) -> Iterator[Denial]:
    for place, word in enumerate(words):
        if word not in _DENYING and not word.startswith(KOREAN_NEGATIONS):
            continue
        before = words[max(place - 8, 0) : place]
        if word.isascii():
            rest = clauses_in(words[place + 1 : place + 9])[0]
            denied = list(filter(term_of, rest))[:4]
            is_idiom = not (_IDIOMS.isdisjoint(rest[:2]) and _DOUBTS.isdisjoint(before[-1:]))
            # In "No. 1" it is a number.
            if denied and not is_idiom and not denied[0].isdecimal():
                is_act = before[-1:] in (["do"], ["does"], ["did"])
                yield Denial(word, denied, terms_in(before)[-3:], is_act, rest)
                if is_act and denied[1:] and denied[0] in _HANDS_OVER:
                    yield Denial(word, denied[1:], [], is_act)
        elif own := list(filter(term_of, clauses_in(before)[-1])):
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
    is_verb = word == head or word.endswith(("ed", "en", "s")) or head.startswith(word)
    return word if is_verb else None
