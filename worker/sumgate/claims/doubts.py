"""Holds claims against their source: for what that has nowhere, and then for what it has otherwise.

Every answer comes through here, and most are right. So each kind of detail is first looked for in
the whole answer at once, and a claim is read closely only if it has one that the source does not
have just so.
"""

import re
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sumgate.claims.calendar import Calendar
from sumgate.claims.conversation import Conversation
from sumgate.claims.deadlines import Deadlines
from sumgate.claims.figures import Figures
from sumgate.claims.names import Names
from sumgate.claims.negations import Negations
from sumgate.claims.new_words import is_new, keep_close
from sumgate.claims.opposites import Opposites
from sumgate.claims.owners import Owners, may_give_tasks, subject_of
from sumgate.claims.rival_figures import may_misplace, misplaced_figure, numbers_among
from sumgate.claims.turned_down import TurnedDown
from sumgate.shapes.shape import Claim
from sumgate.text.compacting import spaced
from sumgate.text.dates import may_have_days, weekdays_in
from sumgate.text.links import has_link, links_in
from sumgate.text.number_words import MONTHS
from sumgate.text.passages import Passages
from sumgate.text.terms import plain, terms_in, words_and_pauses

# Of claims with a detail to look into. Each may cost a reading of the source.
_MOST_WEIGHED = 300
_LONGEST_CLAIM = 1500
_PERSON_KEY = re.compile(
    r"(?i)owner|assign|responsible|^(?:who|person|speaker|author|reporter|by)$|_by$|attendee"
    r"|participant|담당|발언자|참석자"
)
# Under these keys stands what might be, or what is to be done, and not what is.
_ASKING_KEY = re.compile(r"(?i)question|risk|goal|request|expected|질문")
_TASK_KEY = re.compile(r"(?i)action|task|to_?do|step|follow|할.?일")
# These report what the source says. Under any other key, the model may be asked for its own words.
_REPORTING_KEY = re.compile(
    r"(?i)^$|summary|overview|tl_?dr|abstract|takeaway|highlight|bullet"
    r"|point|fact|decision|action|task|to_?do|요약|결정|할.?일"
)
_OPEN = frozenset({"if", "whether", "why", "until", "unless", "unclear", "initially", "contrary"})
_QUESTION_ENDS = ("?", "는가", "할까", "는지", "인가", "나요")


class DoubtedDetail(NamedTuple):
    rule: str
    claim: Claim
    field: str
    evidence: str
    sentence: int | None = None
    """The source's sentence that speaks against the claim."""


@dataclass(slots=True)
class _Value:
    """A sentence, or one value of an object."""

    claim: Claim
    path: str
    text: str
    """A ";" replaces a link or a date once it is checked: its parts are no figures or names."""
    line: str
    """Its plain form."""
    words: list[str]

    def doubt(self, rule: str, evidence: str, sentence: int | None = None) -> DoubtedDetail:
        return DoubtedDetail(rule, self.claim, self.path, evidence, sentence)


def novelties(text: str, source: str) -> list[tuple[str, str]]:
    """Rule and evidence for each thing that the source lacks, also in another language."""
    checker = ClaimChecker([Claim("", {"": text}, (0, len(text)))], Passages(source), "", None)
    return [(doubt.rule, doubt.evidence) for doubt in checker.new_details()]


class ClaimChecker:
    """One answer's claims. The `context` is the last part of `source`."""

    def __init__(
        self, claims: list[Claim], source: Passages, context: str, language: str | None
    ) -> None:
        self._claims, self._source, self._language = claims, source, language
        said = [(claim, *it) for claim in claims for it in claim.values.items()]
        texts = [text.replace("\n", " ") for _, _, text in said]
        self._text = "\n".join(texts)
        self._plain = plain(spaced(self._text))
        lines = self._plain.split("\n")
        self._values = [
            _Value(*it, line, line.split()) for it, line in zip(said, lines, strict=False)
        ]
        self._words = set().union(*[value.words for value in self._values])
        self._dated: set[int] = set()
        """The `id` of each claim that may name a day. `new_details` fills it."""
        self._talk = Conversation(source)
        self._calendar = Calendar(source, context)
        self._deadlines = Deadlines(source, self._calendar, self._talk)
        self._figures = Figures(source, context, self._talk)

    def doubts(self, headlines: Container[str]) -> list[DoubtedDetail]:
        doubts = list(self.new_details())
        if (language := (self._language or "en")[:2]) in ("en", "ko"):
            # A new name or figure stands in the wrong place too, which need not be said.
            doubted = {id(doubt.claim) for doubt in doubts}
            for doubt in self._misplaced():
                if id(doubt.claim) not in doubted:
                    doubted.add(id(doubt.claim))
                    doubts.append(doubt)
            doubts += self._contradictions(headlines)
            doubts += self._made_up(headlines, language)
        return doubts

    def new_details(self) -> Iterator[DoubtedDetail]:
        """In this order: links and dates are taken out of the text that the later steps read."""
        yield from self._new_links()
        yield from self._new_dates()
        yield from self._new_figures()
        yield from self._new_names()

    def _new_links(self) -> Iterator[DoubtedDetail]:
        if not links_in(self._text):
            return
        for value in self._values[:_MOST_WEIGHED]:
            for link in links_in(value.text)[:_MOST_WEIGHED]:
                value.text = value.text.replace(link, ";")
                if not has_link(self._source.text, link):
                    yield value.doubt("new_link", link)

    def _new_dates(self) -> Iterator[DoubtedDetail]:
        for value in self._having(may_have_days):
            self._dated.add(id(value.claim))
            is_sentence = value.claim.span is not None
            value.text, new = self._calendar.check(value.text, guessed=not is_sentence)
            yield from (value.doubt("new_number", it) for it in new)

    def _new_figures(self) -> Iterator[DoubtedDetail]:
        for value in self._having(self._figures.may_lack):
            for number in self._figures.new_in(value.text, value.claim.text):
                yield value.doubt("new_number", number)

    def _new_names(self) -> Iterator[DoubtedDetail]:
        names = Names(self._source, self._language, self._talk)
        suspects = names.suspects(self._text)[:_MOST_WEIGHED]
        for value in self._values:
            if _is_person(value.path):
                yield from (value.doubt("new_name", it) for it in names.new_in_owner(value.text))
            elif any(map(value.text.__contains__, suspects)):
                yield from (value.doubt("new_name", it) for it in names.new_in_prose(value.text))

    def _having(self, test: Callable[[str, Collection[str]], bool]) -> list[_Value]:
        """The values whose text and words pass a test, which is first put to the whole answer."""
        if not test(self._text, self._words):
            return []
        return [it for it in self._values if test(it.text, it.words)][:_MOST_WEIGHED]

    def _misplaced(self) -> Iterator[DoubtedDetail]:
        gives_tasks = may_give_tasks(self._text)
        for claim in self._claims[:_MOST_WEIGHED]:
            is_dated = id(claim) in self._dated and self._talk.is_a_transcript
            if gives_tasks or is_dated or claim.span is None or _is_person(claim.path):
                yield from self._wrong_owner_or_day(claim, is_dated=is_dated)
        source, numbers = self._source, numbers_among(self._words)
        for value in self._values[:_MOST_WEIGHED] if numbers else ():
            text = value.text[:_LONGEST_CLAIM]
            # What is left of "April 17 and 18" is no figure.
            is_suspect = ";" not in text and may_misplace(text, value.words, numbers, source)
            if is_suspect and (found := misplaced_figure(text, value.claim.text, source)):
                yield value.doubt("misplaced", *found)

    def _wrong_owner_or_day(self, claim: Claim, *, is_dated: bool) -> Iterator[DoubtedDetail]:
        people = {}
        for path, text in claim.values.items():
            if _is_person(path):
                people[path] = text
            elif (subject := subject_of(text)) and self._talk.is_known(subject):
                people[path] = subject
        if claim.span and not (people or is_dated):
            return
        words = words_and_pauses(claim.text[:_LONGEST_CLAIM])
        aside = [*words_and_pauses(" ".join(people.values())), *weekdays_in(claim.text)]
        left_out = set(terms_in([*aside, *MONTHS.keys() & words]))
        task = [it for it in terms_in(words) if it not in left_out and not it.isdecimal()]
        for path, person in people.items():
            if (at := Owners(self._source, self._talk).given_to_another(person, task)) is not None:
                yield DoubtedDetail("misplaced", claim, path, person, at)
        dated = [it for it in claim.values.items() if may_have_days(it[1], spaced(it[1]).split())]
        # Beside a field for its date, one in the task is that of something else: "the May 4 audit".
        if dated:
            path, text = min(dated, key=lambda it: len(it[1]))
            owner = " ".join(people.values())
            for rule, written, at in self._deadlines.wrong_for(task, owner, text):
                yield DoubtedDetail(rule, claim, path, written, at)

    def _made_up(self, headlines: Container[str], language: str) -> Iterator[DoubtedDetail]:
        values = [
            it
            for it in self._values
            if it.path not in headlines
            and _reports(it.path)
            and is_new(it.words, self._source, language, is_task=_role_of(it.path)[1])
        ]
        if values and keep_close([it.words for it in self._values], self._source, language):
            yield from (value.doubt("new_topic", value.text) for value in values)

    def _contradictions(self, headlines: Container[str]) -> Iterator[DoubtedDetail]:
        negations = Negations(self._source, self._plain)
        opposites = Opposites(self._source, self._plain, self._words)
        turned_down = TurnedDown(self._source)
        for value in self._values:
            text, line, words = value.text, value.line, value.words
            if not words or len(text) > _LONGEST_CLAIM:
                continue
            asks, is_task = _role_of(value.path)
            states = not is_task and value.path not in headlines
            found = negations.find(text, line, words, states=states) or opposites.find(words)
            found = found or (turned_down.find(text, words) if states else None)
            if found and not (asks or text.endswith(_QUESTION_ENDS) or _OPEN.intersection(words)):
                word, sentence = found
                at = value.text.lower().find(word)
                written = value.text[at : at + len(word)] if at >= 0 else word
                yield value.doubt("contradiction", written, sentence)


def _last_key(path: str) -> str:
    return path.rstrip("0123456789.").rpartition(".")[2]


@lru_cache(maxsize=1000)
def _is_person(path: str) -> bool:
    """By its key: `owner`, `assigned_to`."""
    return _PERSON_KEY.search(_last_key(path)) is not None


@lru_cache(maxsize=1000)
def _reports(path: str) -> bool:
    """By its keys: whether it is to say what the source says."""
    return _REPORTING_KEY.search(_last_key(path)) is not None and not _ASKING_KEY.search(path)


@lru_cache(maxsize=1000)
def _role_of(path: str) -> tuple[bool, bool]:
    """By its keys: whether it asks, and whether it is a task."""
    return bool(_ASKING_KEY.search(path)), bool(_TASK_KEY.search(path))
