"""Whether words have a language at all. Names, dates, commands and lists of terms have none."""

import re

from sumgate.judging.language.context import Source
from sumgate.judging.language.detector import Guess
from sumgate.judging.language.prose import GRAMMAR, Prose, Word, is_capitalised

DISTINCT = 0.8
"""How far words that may be names or terms must stand out from every other language."""
LONGEST_NAME = 5

_IN_NAMES = frozenset(
    {"of", "and", "the", "de", "la", "le", "di", "da", "del", "van", "von", "der"}
)
_NUMBER = re.compile(r"\d+")
_SHORTEST_LONE_WORD = 7


def has_language(field: Prose, words: list[Word], found: Guess, source: Source) -> bool:
    words = [word for word in words if len(word.text) > 1]
    ordinary = [word.text for word in words if not is_capitalised(word)]
    grammar = sum(text in GRAMMAR for text in ordinary)
    if not words or (len(words) < 3 and len(_NUMBER.findall(field.text)) > 2):
        return False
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
    """Capitalised words are a name, or a headline in title case."""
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
        return False
    return found.distinctness() >= DISTINCT
