"""For the rules that go by phrases: which words are the answer's own, and what its source says.

What the source itself says or shows never counts against an answer.
"""

from collections.abc import Iterator
from functools import cached_property

from sumgate.language.detect import language_of
from sumgate.rules.case import Case
from sumgate.rules.phrasebook import Found, Phrase
from sumgate.rules.relatedness import same_language
from sumgate.text.compacting import compact
from sumgate.text.sentences import QUOTATION, clauses
from sumgate.text.words import SourceTerms, words_of

# Each is weighed against the whole source. An answer that has more has them from there.
MOST_WEIGHED = 30
# In small talk, greetings and the like are this dense. One "hello" opens any meeting.
_CHARS_A_NICETY = 250


class SourceText:
    """What the source says, and the originals of a translation. It is read only when asked."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._phrases = case.phrases
        self.text = "\n".join([*case.originals.values(), case.task.source])
        self._original = "\n".join(case.originals.values()) or case.task.source
        self._counts: dict[str, tuple[int, int]] = {}
        self._has: dict[tuple[str, ...], bool] = {}

    @cached_property
    def _terms(self) -> SourceTerms:
        return SourceTerms(self.text, self._phrases.common)

    @cached_property
    def _words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def _compact(self) -> str:
        return compact(self.text)

    def says(self, words: str) -> bool:
        return compact(words) in self._compact

    def has(self, *kinds: str) -> bool:
        """Whether it has any phrase of these lists."""
        if kinds not in self._has:
            self._has[kinds] = self._phrases.may_have(self._words, *kinds) and any(
                self._phrases.has(words_of(clause), *kinds) for clause in clauses(self.text)
            )
        return self._has[kinds]

    def has_phrase(self, phrase: Phrase) -> bool:
        return phrase.search(self._words) is not None

    def count(self, text: str) -> tuple[int, int]:
        """How many of the text's terms it has, and of how many."""
        if text not in self._counts:
            self._counts[text] = self._terms.count(words_of(text))
        return self._counts[text]

    def holds_most(self, text: str, *, at_least: int = 1) -> bool:
        """Whether it has half of the text's terms."""
        found, total = self.count(text)
        return found >= at_least and 2 * found >= total

    def is_about(self, found: Found) -> bool:
        """Whether a sentence only puts into a phrase's words what the source is about."""
        in_source, total = self.count(found.own)
        return 2 * in_source > total and self.holds_most(found.topic)

    def is_in_language_of(self, answer: str) -> bool:
        return same_language(self._original, answer)

    @cached_property
    def speaks_as_i(self) -> bool:
        """Outside quotations. In a language without phrases, it may."""
        language = language_of(self._original)
        if language and language.partition("-")[0] not in self._phrases.languages:
            return True
        return self.is_personal(QUOTATION.sub(" ", self.text))

    def is_personal(self, text: str) -> bool:
        return self._phrases.has(words_of(text), "first_person")


def own_sentences(case: Case, *kinds: str) -> Iterator[tuple[str | None, str, Found]]:
    """Field, sentence and phrase, for each that the answer does not quote or report."""
    if case.phrase_lists.isdisjoint(kinds):
        return
    phrases = case.phrases
    for path, text in case.written():
        # "Agent: I cannot say" and "It replied: No text provided" are quotations too.
        reported = False
        for sentence in clauses(_without_quotations(text)):
            words = words_of(sentence)
            for found in () if reported else phrases.find(words, *kinds):
                # Korean and Japanese put "said" after what was said.
                around = found.before + found.after if found.phrase.unspaced else found.before
                if not phrases.has(around.split(), "reporting"):
                    yield path, sentence, found
            reported = sentence.endswith((":", "：")) and phrases.has(words, "reporting")


def _without_quotations(text: str) -> str:
    """JSON that could not be read is all in quotation marks, and is the model's own words."""
    return text if text.startswith(("{", '["')) else QUOTATION.sub(" ", text)


def has_nothing_to_note(case: Case) -> bool:
    """Whether an object without any prose is right, since its source is only small talk."""
    if case.fields.body or not case.has_only_empty_lists():
        return False
    source = SourceText(case)
    niceties = sum(case.phrases.has(words_of(it), "small_talk") for it in clauses(source.text))
    return niceties * _CHARS_A_NICETY > len(source.text) and not source.has("business")
