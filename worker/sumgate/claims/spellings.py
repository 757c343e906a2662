"""Whether a source has a name in another form: inflected, misheard, shortened or translated."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property

from sumgate.claims import name_forms
from sumgate.text.compacting import spaced
from sumgate.text.passages import Passages
from sumgate.text.words import loosely

_CAMEL_CASE = re.compile(r"[a-z]{3}[A-Z]")
_PHRASE = re.compile(r"[A-Z]\w+(?:(?: (?:of|for|and|the|on|de|du|des|la|del|&)){0,2}[ -][A-Z]\w+)+")
_SHORTENED = re.compile(r"[A-Z](?<!\w.)(?:[A-Z]\b|[a-z]{1,5}(?=\.))")
_STRUCK_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
# Two spellings that have this share of their letters in common are of one name.
_ALIKE = 0.88
LONGEST_NAME = 40


class Spellings:
    def __init__(self, source: Passages) -> None:
        self._source = source

    def has_person(self, word: str) -> bool:
        """Strictly, since a wrong owner matters: Marcus is not in March, but Samuel may be Sam."""
        forms = (*_short_forms(word), *other_forms(word, word))
        return any(map(self._has_form, forms)) or self._has_alike(word)

    def has(self, word: str, claim: str) -> bool:
        if _CAMEL_CASE.search(word):
            return _folded(word).removesuffix("s") in self._folded.replace(" ", "")
        if self._source.has(_stem(spaced(word))) or self._has_form(_stem(_folded(word))):
            return True
        if not word.istitle():
            letters = word.removesuffix("s")
            initials = "".join([it[0] for it in self._folded.split()])
            forms = [letters, *other_forms(word, word)]
            return letters.lower() in initials or any(map(self._has_form, forms))
        phrase = next((it for it in _PHRASE.findall(claim) if word in it), word)
        forms = [*_short_forms(word), *other_forms(word, phrase), *_initials(word, phrase)]
        return any(map(self._has_form, forms)) or self._has_alike(word) or self._has_shortened(word)

    def _has_form(self, form: str) -> bool:
        """One with a capital must be just so. Any other may go on, or be part of a compound."""
        if form.islower():
            return (form if len(form) > 4 else f" {form}") in self._folded
        spellings = (form, ".".join(form)) if form.isupper() else (form,)
        written = filter(self._source.has_as_written, spellings)
        return any(self._source.has(spaced(it) + " ") for it in written)

    def _has_alike(self, word: str) -> bool:
        """Misheard, or mistyped."""
        name = _folded(word)
        pieces = self._folded.split(f" {name[0]}")[1:]
        words = {name[0] + piece[:LONGEST_NAME].partition(" ")[0] for piece in pieces}
        # To compare two words is slow, so they must have nearly the same letters.
        alike = [it for it in words if len(set(it) ^ set(name)) < 3]
        return bool(alike and get_close_matches(name, alike, 1, _ALIKE))

    def _has_shortened(self, word: str) -> bool:
        """Calif., Sgt. or TX."""
        shorts = (it.capitalize() for it in self._shortened if it[0] == word[0])
        return any(_is_within(short, word) for short in shorts)

    @cached_property
    def _folded(self) -> str:
        return _folded(self._source.plain)

    @cached_property
    def _shortened(self) -> set[str]:
        return set(_SHORTENED.findall(self._source.text))


def _short_forms(word: str) -> list[str]:
    return [word[:size] + ending for size in range(3, len(word)) for ending in ("", "s")]


def _initials(word: str, phrase: str) -> set[str]:
    """Of any words of the phrase around this one. Department of Justice is DJ or DOJ."""
    words = phrase.replace("-", " ").split()[:10]
    at = words.index(word) if word in words else 0
    first = "".join([it[0] for it in words])
    parts = [first[a:b] for a in range(at + 1) for b in range(max(at + 1, a + 2), len(first) + 1)]
    forms = {*map(str.upper, parts), *("".join(filter(str.isupper, it)) for it in parts)}
    return {it for it in forms if len(it) > 1}


def _is_within(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short)


def other_forms(word: str, phrase: str) -> Iterator[str]:
    """The forms of each group that has this word, alone or in its phrase."""
    name, whole = _folded(word), _folded(phrase)
    for form, group in name_forms.SAME.get(name[:2], ()):
        if word == form or name.startswith(form) or (name in form and form in whole):
            yield from group


def _folded(text: str) -> str:
    """Without case and accents."""
    text = loosely(text)
    for letter, plain in () if text.isascii() else _STRUCK_LETTERS.items():
        text = text.replace(letter, plain)
    return text


def _stem(word: str) -> str:
    """What inflection leaves of a word: ital of italian, моск of москве, рим of риме."""
    if len(word) > 5:
        return word[: max(4, len(word) - 3 - (len(word) > 7))]
    return word[:4].removesuffix("s") if word.isascii() else word[:3]
