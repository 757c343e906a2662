"""Finds the proper names of an answer that its source has in no form.

A name is a word with a capital where no other word would have one. Nearly all stand in the source
just as they are, so the tests go from the cheapest to the dearest, and few words meet the last.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from itertools import accumulate, islice, pairwise
from unicodedata import normalize

from sumgate.language.detect import language_of
from sumgate.text import name_forms
from sumgate.text.measuring import nfc
from sumgate.text.number_words import MONTHS
from sumgate.text.words import has_unspaced

# Latin, Greek, Cyrillic and Armenian.
_ALPHABETS = map(chr, [*range(0x41, 0x250), *range(0x370, 0x560), *range(0x1E00, 0x1F00)])
_CAPITAL = "[" + "".join(filter(str.isupper, _ALPHABETS)) + "]"
_NAME = rf"{_CAPITAL}(?:(?<=[\w,%)] .)|(?<=\b(?:Mr|Ms|Dr)\. .)|(?<=Mrs\. .))\w+"
_INSIDE_A_SENTENCE = re.compile(f" ({_NAME})")
_RUN_OF_NAMES = re.compile(rf" ({_NAME}(?: [A-Z]\w+){{0,7}})")
_ENDS_IN_A_NAME = re.compile(r"[\w,] ([A-Z][a-z]+)\Z")
_CAMEL_CASE = re.compile(r"[a-z]{3}[A-Z]")
_TWO_CAPITALS = re.compile(r" ([A-Z])[a-z]+ ([A-Z])[a-z]")
_ENGLISH = re.compile(r"(?i) (?:the|and|you|with|that|this|have) ")
_ABSTRACT_NOUN = re.compile(r"[a-z]{3}(?:[ts]ions?|ments?|ities|ity|ness)$")
_LATIN_NAME = re.compile(r"(?<![A-Za-z])[A-Z][a-z]{2,}(?![A-Za-z])")
_WORD = re.compile(r"[^\W\d_]+")
_LINK = r"(?:[ -](?:of|for|and|the|on|de|du|des|la|del|&)){0,2}[ -]"
# The exact class takes long to compile, and these two can do with a rough one.
_SMALL = "a-zß-ÿđά-ώа-џա-ֆ"
_PHRASE = re.compile(rf"\b[^\W\d_{_SMALL}]\w*(?:{_LINK}[^\W\d_{_SMALL}]\w*){{0,7}}")
_NOT_IN_TITLES = re.compile(rf" (?!(?:{name_forms.SMALL_IN_TITLES})\b)[{_SMALL}][^\W\d_]{{2}}")
_ADDRESS = re.compile("|".join(sorted(name_forms.ADDRESSES)))
# For German where another language was asked for, or none.
_GERMAN = re.compile(
    r" (?:und|ist|wird|für|nicht|eine[mnrs]?|auf|mit|dem|im|zu[mr]?|wegen|sich|nach|in der)\b"
)
_KOREAN_NAME = re.compile(
    rf" (?=({name_forms.KOREAN_TITLES}))"
    rf"(?<=\b([{name_forms.KOREAN_SURNAMES}]\w\w)(?<![{name_forms.KOREAN_ENDINGS}]) )"
)
_ACCENTS = re.compile("[\u0300-\u036f\u00ad]+")
_STRUCK_LETTERS = {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
_SPELT_OUT = str.maketrans({"ä": "ae", "ö": "oe", "ø": "oe", "ü": "ue", "å": "aa", "z": "s"})
_SPELT_SHORT = re.compile("(?<=[aou])e|(?<=a)a")
_CAPITALISE_NOUNS = ("de", "lb")
# A Latin name in these may be one that the source spells in its own script.
_WITHOUT_CAPITALS = ("ko", "ja", "zh", "th", "ar", "he", "fa", "hi")
# Each search reads the whole source, so there is a limit to them.
_MOST_SEARCHES = 300
_MOST_MISSING = 40
# Two spellings that have this share of their letters in common are of one name.
_ALIKE = 0.88
_LONGEST_NAME = 40
_SHORTEST_STEM = 4
_LONGEST_ENDING = 3
_CONTEXT_CHARS = 150
_NEAR_CHARS = 40
_SLICE_CHARS = 500
_SAMPLED_WORDS = 10
# Of the answer's ordinary words, the share that is in the source. Under the first, the two are in
# different languages; from the second on, in the same. In between, the detector is asked.
_FOREIGN_SHARE, _NATIVE_SHARE = 0.2, 0.6


def new_names(
    source: str, fields: Mapping[str, str], language: str | None = None
) -> Iterator[tuple[str, str]]:
    """The field's path and the name, for each name that the source lacks.

    `language` is the one that the answer should be in.
    """
    text = "\n".join(fields.values())
    if language == "ko" or (language is None and not text.isascii()):
        yield from _new_korean_names(source, fields)
    if language and language.startswith(_WITHOUT_CAPITALS):
        return
    text = nfc(text)
    # In a heading in title case, a capital marks no name.
    lines = [it for it in text.split("\n") if _NOT_IN_TITLES.search(it) or _ADDRESS.search(it)]
    runs = dict.fromkeys(_RUN_OF_NAMES.findall("\n".join(lines)))
    few = len(runs) <= _MOST_SEARCHES
    if unseen := [run.split() for run in runs if not (few and run in source)]:
        words = dict.fromkeys(word for run in unseen for word in run)
        yield from _new_words(source, fields, text, language, words)
        pairs = dict.fromkeys(pair for run in unseen for pair in pairwise(run))
        yield from _newly_joined(source, fields, text, language, pairs)


def is_new_name(source: str, word: str) -> bool:
    """For a word that is known to be a name. One in another script may be spelt in any way."""
    if word in source or not _shares_script(word, source):
        return False
    if word >= "가":
        return word.removesuffix("님").removesuffix("씨")[-2:] not in source
    if not word[0].isupper() or not _may_be_a_name(word):
        return False
    if not word.isascii() or not word.istitle():
        return not _has_plainly(source, word) and not _Source(source).has_otherwise(word, word)
    # Marcus is not in March, but Samuel may be Sam, and Katherine may be Katharine.
    alike = set(re.findall(rf"\b{word[0].lower()}[a-z]{{1,30}}", _plain(source)))
    name = word.lower()
    is_short = any(name.startswith(it) and len(it) > 2 and it.title() in source for it in alike)
    return (
        not is_short
        and not get_close_matches(name, alike, 1, _ALIKE)
        and not any(map(_Source(source).has_form, _other_forms(word, word)))
    )


def latin_names(text: str) -> list[str]:
    """In Korean, Japanese or Chinese, a Latin word with a capital."""
    if not has_unspaced(text) or 2 * len(text.encode("ascii", "ignore").replace(b" ", b"")) > len(
        text
    ):
        return []
    return _LATIN_NAME.findall(text)[:_MOST_MISSING]


def _shares_script(word: str, source: str) -> bool:
    """Whether half of the source's first letters are in the word's script."""
    letters = "".join(_WORD.findall(source[: 2 * _SLICE_CHARS]))
    script = unicodedata.name(word[0], "").partition(" ")[0]
    sample = letters[:: len(letters) // 50 + 1]
    return 2 * sum(unicodedata.name(it, "").startswith(script) for it in sample) >= len(sample)


def _new_words(
    source: str, fields: Mapping[str, str], text: str, language: str | None, words: Collection[str]
) -> Iterator[tuple[str, str]]:
    if len(words) > _MOST_SEARCHES:
        known = set(_WORD.findall(source))
        words = [word for word in words if word not in known][:_MOST_SEARCHES]
    unseen = (word for word in words if _may_be_a_name(word) and not _has_plainly(source, word))
    missing = list(islice(unseen, _MOST_MISSING))
    # Names are translated too: Deutschland is Germany. So only one language can be compared.
    if not missing or not _shares(text, source, _FOREIGN_SHARE):
        return
    reader, seen = _Source(source), set()
    for path, word, line in islice(_places(fields, missing), _MOST_MISSING):
        # An abbreviation in brackets is the answer's own, for the words before it.
        if sum(map(str.isupper, word)) > 1 and f"({word})" in text:
            continue
        if word in seen or not _stands_out(word, line, language):
            continue
        seen.add(word)
        if not reader.has_otherwise(word, line) and reader.is_in_language_of(line, text):
            yield path, word


def _newly_joined(
    source: str,
    fields: Mapping[str, str],
    text: str,
    language: str | None,
    pairs: Iterable[tuple[str, str]],
) -> Iterator[tuple[str, str]]:
    """One person's first name before another's surname: the source has both, but far apart."""
    for first, last in islice(pairs, _MOST_MISSING):
        name = f"{first} {last}"
        if name.istitle() and _are_apart(source, first, last) and name not in source:
            for path, word, line in islice(_places(fields, [last]), _MOST_MISSING):
                # In "Ada and Ben Okafor", the surname may be Ada's.
                if name in line and f"and {name}" not in line and _stands_out(word, line, language):
                    if _Source(source).is_in_language_of(line, text):
                        yield path, name
                    break


def _are_apart(source: str, first: str, last: str) -> bool:
    """Whether the source never has the two close together, and has another name before `last`."""
    for word in (first, last):
        if not _may_be_a_name(word) or f" {word.lower()}" in source or f" {word}" not in source:
            return False
    if any(_other_forms(first, first)):
        return False
    at, taken = -1, False
    for _ in range(_MOST_SEARCHES):
        if (at := source.find(f" {last}", at + 1)) < 0:
            return taken
        before = source[max(at - _NEAR_CHARS, 0) : at]
        if first in before or first in source[at : at + _NEAR_CHARS]:
            break
        if other := _ENDS_IN_A_NAME.search(before):
            taken |= _may_be_a_name(other[1])
    return False


def _may_be_a_name(word: str) -> bool:
    # One with a digit is a code, such as Q3 or B52.
    if not word.isalpha() or len(word) > _LONGEST_NAME or _ABSTRACT_NOUN.search(word):
        return False
    return word.lower() not in name_forms.NO_NAMES


def _has_plainly(source: str, word: str) -> bool:
    """As it is, with another ending, in lower case, or with stops, as in U.S."""
    if word.isupper():
        return word in source or ".".join(word) in source
    if _CAMEL_CASE.search(word):
        return word.removesuffix("s") in source
    stem = _stem(word)
    return f" {stem.lower()}" in source or stem in source


def _places(fields: Mapping[str, str], words: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each of the words with its field's path, and with what stands near it on its line."""
    for path, field in fields.items():
        field = nfc(field)
        if any(word in field for word in words):
            for found in _INSIDE_A_SENTENCE.finditer(field):
                if found[1] in words:
                    at = found.start()
                    before = field[max(at - _CONTEXT_CHARS, 0) : at].rpartition("\n")[2]
                    yield path, found[1], before + field[at : at + _CONTEXT_CHARS].split("\n")[0]


def _shares(text: str, source: str, share: float) -> bool:
    """Whether the source has this share of the text's first lower-case words."""
    if _is_english(text) and _is_english(source):
        return True
    first = text.split(None, 2 * _SAMPLED_WORDS)[: 2 * _SAMPLED_WORDS]
    words = list(filter(str.islower, first))[:_SAMPLED_WORDS]
    # Too few tell nothing, and count as half.
    if len(words) <= 3:
        return share <= 0.5
    hits = accumulate(f" {word} "[:7] in source for word in words)
    return any(count / len(words) >= share for count in hits)


def _is_english(text: str) -> bool:
    """Whether its start has more than one of the commonest words in 200 characters."""
    start = text[:1000]
    return any(islice(_ENGLISH.finditer(start), len(start) // 200, None))


def _stands_out(word: str, line: str, language: str | None) -> bool:
    """Whether its capital marks a name. It does not in German, or in a heading in title case."""
    if line.partition(f" {word}")[0].rpartition(" ")[2].rstrip(".") in name_forms.ADDRESSES:
        return True
    if language in _CAPITALISE_NOUNS or _GERMAN.search(line):
        return False
    # A label such as "Next Steps:" is a heading too.
    label, colon, _ = line.partition(":")
    part = label if colon and word in label else line
    first = _NOT_IN_TITLES.search(part)
    if not first or _NOT_IN_TITLES.search(part, first.end()):
        return bool(first)
    # A long heading may have one slip.
    return sum(map(str.istitle, part.split())) <= 4


def _new_korean_names(source: str, fields: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Hangul has no capitals. Only a full name before a title is plainly one: 김민수 교수."""
    found = [
        (path, name, title)
        for path, field in fields.items()
        for title, name in dict.fromkeys(_KOREAN_NAME.findall(field))
    ]
    for path, name, title in found[:_MOST_MISSING]:
        # A source that lacks the title too is in another language, or speaks of nobody.
        if name[:2] not in source and name[1:] not in source and title in source:
            yield path, name


def _plain(text: str) -> str:
    """Without case and accents."""
    if text.isascii():
        return text.lower()
    # In slices, since normalising a run of marks costs the square of its length.
    slices = (text[at : at + _SLICE_CHARS] for at in range(0, len(text), _SLICE_CHARS))
    text = _ACCENTS.sub("", "".join([normalize("NFKD", it.casefold()) for it in slices]))
    for letter, plain in _STRUCK_LETTERS.items():
        text = text.replace(letter, plain)
    return text


def _stem(word: str) -> str:
    """What inflection leaves of a word: Ital of Italian, Моск of Москве, Рим of Риме."""
    if len(word) > _SHORTEST_STEM + 1:
        return word[: max(_SHORTEST_STEM, len(word) - _LONGEST_ENDING - (len(word) > 7))]
    if word.isascii():
        return word[:_SHORTEST_STEM].removesuffix("s") if len(word) > 2 else word
    return word[: _SHORTEST_STEM - 1]


def _is_within(short: str, long: str) -> bool:
    letters = iter(long)
    return all(letter in letters for letter in short)


def _starts_a_word(text: str, start: str, *, whole: bool = False) -> bool:
    at = -1
    for _ in range(_MOST_SEARCHES):
        if (at := text.find(start, at + 1)) < 0:
            return False
        end = at + len(start)
        if not text[at - 1 : at].isalpha() and not (whole and text[end : end + 1].isupper()):
            break
    return True


class _Source:
    """The forms in which a source may have a name. Each is worked out only when asked for."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _language(self) -> str | None:
        return language_of(self._text)

    @cached_property
    def _plain(self) -> str:
        return _plain(self._text)

    @cached_property
    def _undotted(self) -> str:
        return self._text.replace(".", "")

    @cached_property
    def _initials(self) -> tuple[str, str]:
        """The first letters of all words, and of those with a capital."""
        first = "".join([word[0] for word in self._text.replace("-", " ").split()])
        return first.upper(), "".join(filter(str.isupper, first))

    @cached_property
    def _runs_of_initials(self) -> set[str]:
        return {a + b for a, b in _TWO_CAPITALS.findall(self._text)}

    def is_in_language_of(self, line: str, answer: str) -> bool:
        text = line if len(line) > _CONTEXT_CHARS // 3 else answer
        if _shares(text, self._text, _NATIVE_SHARE):
            return True
        language = language_of(text)
        return language == self._language and language not in _WITHOUT_CAPITALS

    def has_otherwise(self, word: str, line: str) -> bool:
        """Spelt otherwise, under another name, shortened, written out, or as a month's number."""
        lower = word.lower()
        if _CAMEL_CASE.search(word):
            return lower.removesuffix("s") in self._plain.replace(" ", "").replace("-", "")
        if len(word) > _SHORTEST_STEM + 2 and get_close_matches(word, self._like(word), 1, _ALIKE):
            return True
        is_short = (len(word) == 2 and word.isupper()) or (len(word) < 6 and f"{word}.," in line)
        if is_short and self._has_written_out(word):
            return True
        spellings = {lower, lower.translate(_SPELT_OUT), _SPELT_SHORT.sub("", lower)}
        spellings.add(lower.replace("is", "iz"))
        if any(self._has_start(_stem(_plain(each))) for each in spellings):
            return True
        phrase = next((it for it in _PHRASE.findall(line) if word in it), word)
        if any(map(self.has_form, _other_forms(word, phrase))):
            return True
        if month := MONTHS.get(lower):
            date = rf"\d[-/.]0?{month:.0f}[-/.]\d|\b0?{month:.0f}/\d|\d[-/]0?{month:.0f}\b"
            if re.search(date, self._text):
                return True
        if (letters := word.removesuffix("s")).isupper():
            # Its end may be understood: NYPD for "New York police", WWII for "World War".
            return any(letters in it for it in self._initials) or (
                len(letters) == 4 and letters[:2] in self._runs_of_initials
            )
        return self._has_initials_of(word, phrase) or self._has_shortened(word)

    def _like(self, word: str) -> list[str]:
        """What may be this name, misheard or mistyped."""
        return re.findall(rf"{re.escape(word[:2])}\w{{4,30}}", self._text)[:_MOST_SEARCHES]

    def _has_written_out(self, short: str) -> bool:
        """Kentucky for KY, Florida for Fla."""
        letters = "[a-z]{0,7}".join(short.capitalize())
        return re.search(f"[a-z,] {letters}", self._text) is not None

    def _has_initials_of(self, word: str, phrase: str) -> bool:
        """Of any words of the phrase around this one. Department of Justice is DJ or DOJ."""
        if phrase == word:
            return False
        words = _WORD.findall(phrase)
        at = words.index(word) if word in words else 0
        first = "".join(each[0] for each in words)
        parts = [first[a:b] for a in range(at + 1) for b in range(at + 1, len(first) + 1)]
        forms = {*map(str.upper, parts), *("".join(filter(str.isupper, it)) for it in parts)}
        return any(len(it) > 1 and _starts_a_word(self._undotted, it, whole=True) for it in forms)

    def _has_shortened(self, word: str) -> bool:
        """Calif., Sgt., TX, or Fri."""
        rest = r"(?<!\w.)(?:([A-Z])\b|([a-z]{1,5})\.|([a-z]{2})\b)"
        ends = set(re.findall(re.escape(word[0]) + rest, self._text))
        tail = word[1:].lower()
        return any(
            tail.startswith(start) and word.endswith("day")
            if start
            else _is_within(capital.lower() or dotted, tail)
            for capital, dotted, start in ends
        )

    def has_form(self, form: str) -> bool:
        if form.islower():
            return self._has_start(form)
        return _starts_a_word(self._text, form, whole=True)

    def _has_start(self, start: str) -> bool:
        """A long stem may stand anywhere, as in a compound."""
        if len(start) > _SHORTEST_STEM:
            return start in self._plain
        return _starts_a_word(self._plain, start)


def _by_first_letters() -> dict[str, list[tuple[str, list[str]]]]:
    """Each form with its group, under the first two letters of each of its words."""
    index: dict[str, list[tuple[str, list[str]]]] = {}
    for group in name_forms.SAME:
        for form in group:
            for start in {_plain(word)[:2] for word in _WORD.findall(form)}:
                index.setdefault(start, []).append((form, group))
    return index


_FORMS = _by_first_letters()


def _other_forms(word: str, phrase: str) -> Iterator[str]:
    """The forms of each group that has this word, alone or in its phrase."""
    plain, whole = _plain(word), _plain(phrase)
    for form, group in _FORMS.get(plain[:2], ()):
        if word == form or plain.startswith(form) or (plain in form and form in whole):
            yield from group
