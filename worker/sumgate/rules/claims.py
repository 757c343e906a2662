"""The five rules on claims: whether what an answer says is what its source says.

A claim is a sentence, or an object of a list. They come last, so an answer that they reject has no
other fault, and only its doubted claims need to be written again.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sumgate.models.verdict import Observation, Reason
from sumgate.rules.case import Case
from sumgate.rules.remedies import Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.shapes.claims import Claim, claims_of
from sumgate.text import figures, owners
from sumgate.text.calendar import Calendar
from sumgate.text.contradictions import Contradictions
from sumgate.text.dates import Day, days_in, weekdays_in
from sumgate.text.links import has_link, links_in
from sumgate.text.measuring import excerpt
from sumgate.text.number_words import MONTHS
from sumgate.text.numbers import new_numbers, stated
from sumgate.text.passages import Passages
from sumgate.text.proper_names import is_new_name, latin_names, new_names
from sumgate.text.source import Source, TooManySearches, plain, terms_in

KEEP_TO_SOURCE = Remedy("keep_to_source", "Use only figures and facts that the text states.")

_RULES = (
    (
        "new_number",
        "A claim has a figure or date that the source lacks, and that does not follow from it",
        'The text does not have the figure or date "{}". Use its own, or give none.',
    ),
    (
        "new_name",
        "A claim has a name that the source lacks",
        'The text does not have the name "{}". Use only the names that it has.',
    ),
    (
        "new_link",
        "A claim has a URL or e-mail address that the source lacks",
        'The text does not have the address "{}". Use its own, or give none.',
    ),
    (
        "misplaced",
        "A claim has a figure, date or person that the source has only about something else",
        'The text has "{}" only about something else. Check what belongs here.',
    ),
    (
        "contradiction",
        "A claim has its passage's words with a negation added or lost, or with an opposite",
        'Where you wrote "{}", the text says the opposite. Say what it says.',
    ),
)
_PERSON_KEY = re.compile(
    r"(?i)owner|assign|responsible|^(?:who|person|speaker|author|reporter|by)$|_by$|attendee"
    r"|participant|담당|발언자|참석자"
)
_ASKING_KEY = re.compile(r"(?i)question|risk|goal|request|expected|질문")
_TASK_KEY = re.compile(r"(?i)action|task|to_?do|step|follow|할.?일")
# Beyond these, a claim is only searched for figures, names and links that the source lacks.
_MOST_WEIGHED = 300
_LONGEST_CLAIM = 1500


class Doubt(NamedTuple):
    rule: str
    claim: Claim
    field: str
    evidence: str
    sentence: int | None = None
    """The source's sentence that speaks against it."""


@check(
    Stage.PASSED,
    On.ANSWERS,
    *(
        Rule(name, Reason.UNSUPPORTED, meaning, KEEP_TO_SOURCE, advice=advice)
        for name, meaning, advice in _RULES
    ),
)
def find_false_claims(case: Case) -> Iterator[Observation]:
    task = case.task
    if not task.source:
        return
    source = Source(task.source, task.context)
    inquiry = _Inquiry(claims_of(case.value, case.fields), source, task.language)
    doubts = [
        *inquiry.novelties(),
        *inquiry.mismatches(headlines=case.fields.headlines),
    ]
    passages = Passages(task.source) if doubts else None
    for name, _, _ in _RULES if passages else ():
        for doubt in islice((it for it in doubts if it.rule == name), MOST_FOUND):
            assert passages
            about = doubt.claim.text.replace(doubt.evidence, " ")
            if doubt.sentence is not None:
                about = source.sentences[doubt.sentence]
            yield Observation(
                rule=name,
                field=doubt.field,
                evidence=excerpt(doubt.evidence),
                claim=doubt.claim.place,
                passage=next(iter(passages.nearest(about)), None),
            )


def novelties(text: str, source: str) -> list[tuple[str, str]]:
    """Rule and evidence for each figure, date, link and name that the source lacks.

    The two may be in different languages.
    """
    claim = Claim("", {"": text}, (0, len(text)))
    return [(it.rule, it.evidence) for it in _Inquiry([claim], Source(source), None).novelties()]


class _Inquiry:
    """One answer's claims, held against one source."""

    def __init__(self, claims: list[Claim], source: Source, language: str | None) -> None:
        self._claims, self._source, self._language = claims, source, language
        self._calendar, self._owners = Calendar(source), owners.Owners(source)
        self._claim_of = {
            str(n): pair
            for n, pair in enumerate((claim, path) for claim in claims for path in claim.values)
        }
        # A link or a date is taken out once it is checked: its parts are no figures or names.
        self._unchecked = {key: claim.values[path] for key, (claim, path) in self._claim_of.items()}
        self._doubted: set[tuple[str, tuple[int, int] | None]] = set()

    def novelties(self) -> Iterator[Doubt]:
        """What the source does not have at all."""
        found = [*self._new_links(), *self._new_dates(), *self._new_figures(), *self._new_names()]
        for rule, key, evidence in dict.fromkeys(found):
            claim, path = self._claim_of[key]
            self._doubted.add((claim.path, claim.span))
            yield Doubt(rule, claim, path, evidence)

    def _new_links(self) -> Iterator[tuple[str, str, str]]:
        links = ((key, link) for key, text in self._unchecked.items() for link in links_in(text))
        for key, link in list(islice(links, _MOST_WEIGHED)):
            self._take_out(key, link)
            if not has_link(self._source.text, link):
                yield "new_link", key, link

    def _new_dates(self) -> Iterator[tuple[str, str, str]]:
        days = ((key, day) for key, text in self._unchecked.items() for day in days_in(text))
        for key, day in list(islice(days, _MOST_WEIGHED)):
            is_value = self._claim_of[key][0].span is None
            if day.text in self._source.text or self._calendar.has(day, guessed=is_value):
                # In prose nothing calls for a year, so that is still a figure to be checked.
                keeps_year = day.year and not is_value and not self._calendar.today
                self._take_out(key, day.text, f"; {day.year};" if keeps_year else ";")
            else:
                self._take_out(key, day.text)
                yield "new_number", key, day.text
        for word, weekday in weekdays_in("\n".join(self._unchecked.values())).items():
            written = word.capitalize()
            is_new = written not in self._source.text and not self._calendar.has_weekday(weekday)
            for key in [key for key, text in self._unchecked.items() if written in text]:
                self._take_out(key, written)
                if is_new:
                    yield "new_number", key, written

    def _take_out(self, key: str, piece: str, left: str = ";") -> None:
        self._unchecked[key] = self._unchecked[key].replace(piece, left)

    def _new_figures(self) -> Iterator[tuple[str, str, str]]:
        for key, written in islice(new_numbers(self._source.text, self._unchecked), _MOST_WEIGHED):
            text = self._unchecked[key]
            number = next(
                (it for it in stated(text, in_words=True) if written.startswith(it.text)), None
            )
            words = plain(self._claim_of[key][0].text[:_LONGEST_CLAIM]).split()
            with suppress(TooManySearches):
                if number and figures.follows(number, words, self._source):
                    continue
            yield "new_number", key, written

    def _new_names(self) -> Iterator[tuple[str, str, str]]:
        source = self._source
        names = {name: None for _, name in new_names(source.text, self._unchecked, self._language)}
        for key, text in islice(self._unchecked.items(), _MOST_WEIGHED):
            if _is_person_field(self._claim_of[key][1]):
                suspects = owners.names_of_owner(text)
            else:
                suspects = [*owners.opening_name(text, source), *latin_names(text)]
            for name in suspects:
                if owners.names_in(name) and is_new_name(source.text, name):
                    names[name] = None
        for name in islice(names, MOST_FOUND):
            rule = "new_number" if name.lower() in MONTHS else "new_name"
            whole = re.compile(rf"(?<![A-Za-z]){re.escape(name)}(?![a-z])")
            yield from (
                (rule, key, name) for key, it in self._unchecked.items() if whole.search(it)
            )

    def mismatches(self, headlines: Sequence[str]) -> Iterator[Doubt]:
        """What the source has otherwise. A claim that is doubted already is left out."""
        claims = (it for it in self._claims if (it.path, it.span) not in self._doubted)
        with suppress(TooManySearches):
            for claim in islice(claims, _MOST_WEIGHED):
                words = plain(claim.text[:_LONGEST_CLAIM]).split()
                doubt = (
                    self._wrong_owner(claim, words)
                    or self._wrong_day(claim, words)
                    or self._wrong_figure(claim, words)
                    or self._contradiction(claim, words, is_headline=claim.path in headlines)
                )
                if doubt:
                    yield doubt

    def _wrong_owner(self, claim: Claim, words: list[str]) -> Doubt | None:
        for path, text in claim.values.items():
            person = text if _is_person_field(path) else owners.subject_of(text)
            if person and (person is text or self._owners.is_known(person)):
                at = self._owners.given_to_another(person, self._task_terms(claim, words))
                if at is not None:
                    return Doubt("misplaced", claim, path, person, at)
        return None

    def _wrong_day(self, claim: Claim, words: list[str]) -> Doubt | None:
        """A task's date or weekday that the source names, but not for that task."""
        if claim.span and not self._owners.is_known(owners.subject_of(claim.text) or ""):
            return None
        for path, text in claim.values.items():
            for when in [*islice(days_in(text), 3), *weekdays_in(text).items()]:
                at = self._calendar.other_time(when, self._task_terms(claim, words), self._owners)
                if at is not None:
                    written = when.text if isinstance(when, Day) else when[0].capitalize()
                    is_guess = isinstance(when, Day) and not self._calendar.has(when)
                    return Doubt(
                        "new_number" if is_guess else "misplaced", claim, path, written, at
                    )
        return None

    def _task_terms(self, claim: Claim, words: list[str]) -> list[str]:
        """Without who does it and when."""
        people = (text for path, text in claim.values.items() if _is_person_field(path))
        aside = plain(
            " ".join([*people, owners.subject_of(claim.text) or "", *weekdays_in(claim.text)])
        )
        left_out = {*terms_in(aside.split()), *terms_in(MONTHS.keys() & words)}
        return [it for it in terms_in(words) if it not in left_out and not it.isdecimal()]

    def _wrong_figure(self, claim: Claim, words: list[str]) -> Doubt | None:
        if claim.span is None:
            # An object's values are about each other, and its dates have been checked.
            texts = (self._unchecked[key] for key in self._keys[claim.path])
            words = plain(" ".join(texts)[:_LONGEST_CLAIM].replace(";", "")).split()
        if not (found := figures.misplaced_figure(words, self._source)):
            return None
        return _doubt("misplaced", claim, *found)

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key, (claim, _) in self._claim_of.items():
            keys.setdefault(claim.path, []).append(key)
        return keys

    @cached_property
    def _contradictions(self) -> Contradictions:
        return Contradictions(self._source)

    def _contradiction(self, claim: Claim, words: list[str], *, is_headline: bool) -> Doubt | None:
        is_plain = claim.path.startswith(("points.", "headline"))
        if claim.text.endswith("?") or (not is_plain and _ASKING_KEY.search(claim.path)):
            return None
        states = not is_headline and (is_plain or not _TASK_KEY.search(claim.path))
        found = self._contradictions.find(words, states=states)
        return found and _doubt("contradiction", claim, *found)


def _is_person_field(path: str) -> bool:
    key = path.rstrip("0123456789.").rpartition(".")[2]
    return key != "points" and _PERSON_KEY.search(key) is not None


def _doubt(rule: str, claim: Claim, word: str, sentence: int) -> Doubt:
    """With the word as the claim writes it: 18,000 for 18000."""
    written = re.compile(r"(?i)(?<![^\W_])" + "[.,]?".join(map(re.escape, word)))
    for path, text in claim.values.items():
        if found := written.search(text):
            return Doubt(rule, claim, path, found[0], sentence)
    return Doubt(rule, claim, next(iter(claim.values)), word, sentence)
