"""What a claim has that its source has otherwise: for another task or thing, or as the opposite."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from sumgate.rules.inquiry import Doubt, Inquiry, is_person_field, words_in
from sumgate.shapes.shape import Claim
from sumgate.text import figures
from sumgate.text.contradictions import Contradictions
from sumgate.text.dates import Day, days_in, weekdays_in
from sumgate.text.number_words import MONTHS
from sumgate.text.owners import subject_of
from sumgate.text.source import TooManySearches, terms_in

# Under these keys stands what might be, or what is to be done, and not what is.
_ASKING_KEY = re.compile(r"(?i)question|risk|goal|request|expected|질문")
_TASK_KEY = re.compile(r"(?i)action|task|to_?do|step|follow|할.?일")


class Mismatches:
    def __init__(self, inquiry: Inquiry, headlines: Container[str]) -> None:
        self._inquiry, self._headlines = inquiry, headlines
        self._contradictions = Contradictions(inquiry.source)

    def find(self, doubted: list[Claim]) -> Iterator[Doubt]:
        """At most one doubt for each claim that is not `doubted` already."""
        if (self._inquiry.language or "en").partition("-")[0] not in ("en", "ko"):
            return
        places = {(claim.path, claim.span) for claim in doubted}
        with suppress(TooManySearches):
            for claim, words in zip(self._inquiry.claims, self._inquiry.words, strict=False):
                if (claim.path, claim.span) not in places and (doubt := self._doubt(claim, words)):
                    yield doubt

    def _doubt(self, claim: Claim, words: list[str]) -> Doubt | None:
        people = self._people(claim)
        if people or claim.span is None:
            task = _task_terms(claim, words, people)
            if doubt := self._wrong_owner(claim, people, task) or self._wrong_day(claim, task):
                return doubt
        return self._wrong_figure(claim, words) or self._contradiction(claim, words)

    def _people(self, claim: Claim) -> dict[str, str]:
        """Who is to do something, by the path that says so."""
        people = {}
        for path, text in claim.values.items():
            if is_person_field(path):
                people[path] = text
            elif (subject := subject_of(text)) and self._inquiry.owners.is_known(subject):
                people[path] = subject
        return people

    def _wrong_owner(self, claim: Claim, people: dict[str, str], task: list[str]) -> Doubt | None:
        for path, person in people.items():
            if (at := self._inquiry.owners.given_to_another(person, task)) is not None:
                return Doubt("misplaced", claim, path, person, at)
        return None

    def _wrong_day(self, claim: Claim, task: list[str]) -> Doubt | None:
        """A date or weekday that the source has, or that may follow from it, but not for this."""
        calendar, owners = self._inquiry.calendar, self._inquiry.owners
        for path, text in claim.values.items():
            times: list[Day | tuple[str, int]] = [*islice(days_in(text), 3)]
            for when in (*times, *weekdays_in(text).items()):
                if (at := calendar.other_time(when, task, owners)) is None:
                    continue
                if not isinstance(when, Day):
                    return Doubt("misplaced", claim, path, when[0].capitalize(), at)
                rule = "misplaced" if calendar.has(when) else "new_number"
                return Doubt(rule, claim, path, when.text, at)
        return None

    def _wrong_figure(self, claim: Claim, words: list[str]) -> Doubt | None:
        if claim.span is None:
            # An object's values are about each other, and its dates have been checked.
            words = words_in(" ".join(it for it in claim.values.values() if not any(days_in(it))))
        found = figures.misplaced_figure(words, self._inquiry.source)
        return found and _as_written("misplaced", claim, *found)

    def _contradiction(self, claim: Claim, words: list[str]) -> Doubt | None:
        asks, is_task = _role_of(claim.path)
        if asks or claim.text.endswith("?"):
            return None
        states = not is_task and claim.path not in self._headlines
        found = self._contradictions.find(words, states=states)
        return found and _as_written("contradiction", claim, *found)


@lru_cache(maxsize=1000)
def _role_of(path: str) -> tuple[bool, bool]:
    return bool(_ASKING_KEY.search(path)), bool(_TASK_KEY.search(path))


def _task_terms(claim: Claim, words: list[str], people: dict[str, str]) -> list[str]:
    """Without who does it, and when."""
    aside = [*words_in(" ".join(people.values())), *weekdays_in(claim.text), *MONTHS.keys() & words]
    left_out = set(terms_in(aside))
    return [it for it in terms_in(words) if it not in left_out and not it.isdecimal()]


def _as_written(rule: str, claim: Claim, word: str, sentence: int) -> Doubt:
    """With the word as the claim has it: 18,000 for 18000."""
    written = re.compile(r"(?i)(?<![^\W_])" + "[.,]?".join(map(re.escape, word)))
    for path, text in claim.values.items():
        if found := written.search(text):
            return Doubt(rule, claim, path, found[0], sentence)
    return Doubt(rule, claim, next(iter(claim.values)), word, sentence)
