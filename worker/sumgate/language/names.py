"""Whether words have a language at all. Names, dates, commands and lists of terms have none."""

import re
from functools import cached_property

from sumgate.language import scripts
from sumgate.language.detect import Guess, language_of
from sumgate.language.prose import GRAMMAR, Prose, Word, is_capitalised

DISTINCT = 0.8
"""How far words that may be names or terms must stand out from every other language."""
LONGEST_NAME = 5
"""In words."""

_IN_NAMES = frozenset(
    {"of", "and", "the", "de", "la", "le", "di", "da", "del", "van", "von", "der"}
)
_NUMBER = re.compile(r"\d+")
_SHORTEST_LONE_WORD = 7
# Only so many words are looked up in so much of the source, to bound the cost.
_SEARCHED_WORDS = 20
_SEARCHED_CHARS = 20_000


class Source:
    """What the source tells about the words of its summary. Each fact is worked out on demand."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._has: dict[str, bool] = {}

    @cached_property
    def language(self) -> str | None:
        return language_of(self._text)

    def has_script(self, script: str) -> bool:
        if script not in self._has:
            self._has[script] = bool(scripts.letter_of(script).search(self._text))
        return self._has[script]

    def has_phrase(self, text: str) -> bool:
        return text.strip(" .") in self._start

    def uses_as_ordinary(self, words: list[Word]) -> bool:
        """Whether the source has most of these capitalised words in lower case, unlike names."""
        capitalised = [w.text for w in words[:_SEARCHED_WORDS] if is_capitalised(w)]
        long = [text for text in capitalised if len(text) > 3]
        return 2 * sum(f" {text.lower()}" in self._start for text in long) > len(long)

    @cached_property
    def _start(self) -> str:
        return self._text[:_SEARCHED_CHARS]


def has_language(field: Prose, words: list[Word], found: Guess, source: Source) -> bool:
    """`words` are the field's words in one script, and `found` is the detector's guess at them."""
    words = [word for word in words if len(word.text) > 1]
    ordinary = [word.text for word in words if not is_capitalised(word)]
    grammar = sum(text in GRAMMAR for text in ordinary)
    # Hardly any words among several numbers: a date or a row of figures.
    if not words or (len(words) < 3 and len(_NUMBER.findall(field.text)) > 2):
        return False
    # A few words around code must be clearly of one language.
    if field.code_marks and len(ordinary) + 2 * grammar < LONGEST_NAME:
        return len(ordinary) > field.code_marks and found.distinctness() >= 2 * DISTINCT
    if _IN_NAMES.issuperset(ordinary):
        return _is_a_title(field, words, found, source)
    if grammar:
        return True
    if len(words) == 1:
        return found.distinctness() >= 2 * DISTINCT and not source.has_phrase(field.text)
    # Commands and lists of terms start in lower case; sentences and headlines do not.
    if words[0].text[0].islower() and field.text.isascii():
        return found.distinctness() >= DISTINCT
    return len(ordinary) > 3 or found.distinctness() >= DISTINCT / 2


def _is_a_title(field: Prose, words: list[Word], found: Guess, source: Source) -> bool:
    """Whether capitalised words are a headline in title case, and not a name."""
    capitalised = sum(map(is_capitalised, words))
    if len(words) > 1 and source.uses_as_ordinary(words):
        return True
    if capitalised <= LONGEST_NAME and source.has_phrase(field.text):
        return False
    if capitalised <= 3:
        # Title case is an English habit, and so few words around an "of" are a name.
        if capitalised < len(words) or (found.language != "en" and not field.text.isupper()):
            return False
        if len(words) == 1 and len(words[0].text) < _SHORTEST_LONE_WORD:
            return False
    elif 3 * field.text.count(",") >= len(words):
        # So many commas make a list of names.
        return False
    return found.distinctness() >= DISTINCT
