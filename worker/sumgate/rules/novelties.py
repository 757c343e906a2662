"""What a claim has that its source has nowhere: links, dates, figures and names."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from sumgate.rules.inquiry import (
    LONGEST_CLAIM,
    MOST_WEIGHED,
    Doubt,
    Inquiry,
    is_person_field,
    words_in,
)
from sumgate.rules.rule import MOST_FOUND
from sumgate.shapes.shape import Claim
from sumgate.text import figures, owners
from sumgate.text.dates import days_in, may_have_days, weekdays_in
from sumgate.text.links import has_link, links_in
from sumgate.text.number_words import MONTHS
from sumgate.text.numbers import new_numbers, stated
from sumgate.text.proper_names import is_new_name, latin_names, new_names
from sumgate.text.source import Source, TooManySearches


def novelties(text: str, source: str) -> list[tuple[str, str]]:
    """Rule and evidence for each thing that the source lacks, also in another language."""
    inquiry = Inquiry([Claim("", {"": text}, (0, len(text)))], Source(source), None)
    return [(doubt.rule, doubt.evidence) for doubt in Novelties(inquiry).find()]


class Novelties:
    """Each sentence, and each value of an object, is a text with a key of its own."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._source = inquiry, inquiry.source
        places = [(claim, path) for claim in inquiry.claims for path in claim.values]
        self._places = {str(number): place for number, place in enumerate(places)}
        self._texts = {key: claim.values[path] for key, (claim, path) in self._places.items()}
        self._all = "\n".join(self._texts.values())

    def find(self) -> Iterator[Doubt]:
        found: list[tuple[str, str, str]] = []
        for kind in (self._links, self._days, self._weekdays, self._figures, self._names):
            with suppress(TooManySearches):
                found += islice(kind(), MOST_WEIGHED)
        for rule, key, evidence in dict.fromkeys(found):
            yield Doubt(rule, *self._places[key], evidence)

    def _take_out(self, key: str, piece: str, left: str = ";") -> None:
        """Once a link or a date is checked, its parts are no figures or names."""
        self._texts[key] = self._texts[key].replace(piece, left)

    def _links(self) -> Iterator[tuple[str, str, str]]:
        if not links_in(self._all):
            return
        links = ((key, link) for key, text in self._texts.items() for link in links_in(text))
        for key, link in list(islice(links, MOST_WEIGHED)):
            self._take_out(key, link)
            if not has_link(self._source.searched(), link):
                yield "new_link", key, link

    def _days(self) -> Iterator[tuple[str, str, str]]:
        calendar = self._inquiry.calendar
        if not may_have_days(self._all):
            return
        days = ((key, day) for key, text in self._texts.items() for day in days_in(text))
        for key, day in list(islice(days, MOST_WEIGHED)):
            is_value = self._places[key][0].span is None
            is_new = day.text not in self._source.text and not calendar.has(day, guessed=is_value)
            # In a sentence nothing calls for a year, so that is still a figure to be checked.
            keeps_year = day.year and not (is_new or is_value or calendar.today)
            self._take_out(key, day.text, f"; {day.year};" if keeps_year else ";")
            if is_new:
                yield "new_number", key, day.text

    def _weekdays(self) -> Iterator[tuple[str, str, str]]:
        for word, weekday in weekdays_in(self._all).items():
            written = word.capitalize()
            if written not in self._source.text:
                is_new = not self._inquiry.calendar.has_weekday(weekday)
                for key in [key for key, text in self._texts.items() if written in text]:
                    self._take_out(key, written)
                    if is_new:
                        yield "new_number", key, written

    def _figures(self) -> Iterator[tuple[str, str, str]]:
        for key, written in islice(new_numbers(self._source.text, self._texts), MOST_WEIGHED):
            numbers = stated(self._texts[key][:LONGEST_CLAIM], in_words=True)
            alike = (it for it in numbers if written.startswith(it.text))
            number = max(alike, key=lambda it: len(it.text), default=None)
            words = words_in(self._places[key][0].text)
            with suppress(TooManySearches):
                if number and figures.follows(number, words, self._source):
                    continue
            yield "new_number", key, written

    def _names(self) -> Iterator[tuple[str, str, str]]:
        source = self._source.text
        names = [name for _, name in new_names(source, self._texts, self._inquiry.language)]
        unmarked = islice(dict.fromkeys(self._unmarked_names()), MOST_WEIGHED)
        absent = (name for name in unmarked if name not in source and owners.names_in(name))
        names += (name for name in islice(absent, 2 * MOST_FOUND) if is_new_name(source, name))
        for name in islice(dict.fromkeys(names), MOST_FOUND):
            rule = "new_number" if name.lower() in MONTHS else "new_name"
            yield from ((rule, key, name) for key, it in self._texts.items() if _has_word(it, name))

    def _unmarked_names(self) -> Iterator[str]:
        """Those that no capital inside a sentence shows."""
        for key, text in self._texts.items():
            if is_person_field(self._places[key][1]):
                yield from owners.names_of_owner(text)
            else:
                yield from owners.opening_name(text, self._source)
        yield from latin_names(self._all)


def _has_word(text: str, word: str) -> bool:
    """Ann is not in Anna. A Korean particle may follow at once."""
    return any(not "a" <= rest[:1] <= "z" for rest in text.split(word)[1:])
