"""Finds the names of a claim that its source has in no form.

A name is a word with a capital where no other word would have one.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import filterfalse, islice, pairwise
from unicodedata import is_normalized
from unicodedata import name as name_of

from sumgate.claims import name_forms
from sumgate.claims.conversation import Conversation, names_in
from sumgate.claims.owners import GROUP, subject_of
from sumgate.claims.spellings import LONGEST_NAME, Spellings, other_forms
from sumgate.language.detect import likeliest
from sumgate.text.compacting import spaced
from sumgate.text.measuring import nfc
from sumgate.text.number_words import MONTHS
from sumgate.text.passages import Passages
from sumgate.text.terms import FIRST_HANGUL, terms_in, words_and_pauses
from sumgate.text.words import has_unspaced

# Latin, Greek, Cyrillic and Armenian.
_ALPHABETS = map(chr, [*range(0x41, 0x250), *range(0x370, 0x560), *range(0x1E00, 0x1F00)])
_CAPITAL = "[" + "".join(filter(str.isupper, _ALPHABETS)) + "]"
_SMALL = "[a-zß-ÿđά-ώа-џա-ֆ]"
_RUN_OF_NAMES = re.compile(
    rf" ({_CAPITAL}(?:(?<=[\w,%)] .)|(?<=\b(?:Mr|Ms|Dr)\. .)|(?<=Mrs\. .))\w+(?: [A-Z]\w+){{0,7}})"
)
_LATIN_NAME = re.compile(r"(?<![A-Za-z])[A-Z][a-z]{2,}(?![A-Za-z])")
_KOREAN_NAME = re.compile(
    rf" (?=({name_forms.KOREAN_TITLES}))"
    rf"(?<=\b([{name_forms.KOREAN_SURNAMES}]\w\w)(?<![{name_forms.KOREAN_ENDINGS}]) )"
)
_SPEAKS = re.compile(
    r"\n([A-Z][a-z]+) (?:(?:sa(?:id|ys)|ask(?:ed|s)|told|tells|agree[ds] (?:to|that|with)|promised"
    r"|urged|argued|warned|explained|stated|admitted|insisted|announced"
    r"|volunteered|suggested|proposed|offered|wants|thinks|is responsible|is in charge)\b"
    r"|(will) (?!(?:not )?(?:be|continue|remain|stay|happen|cost|resume|increase|go ahead)\b))"
)
_COMMON_NOUN = re.compile(r"(?:ing|ion|ment|ity|[ae]nce|ship|ware|age|ure|[^aeiou]s|[^ml]es)$")
_ACRONYM = re.compile(r"\b[A-Z][A-Za-z]{0,2}[A-Z]s?\b")
_ABSTRACT_NOUN = re.compile(r"[a-z]{3}(?:[ts]ions?|ments?|ities|ity|ness)$")
_NOT_IN_TITLES = re.compile(rf" (?!(?:{name_forms.SMALL_IN_TITLES})\b){_SMALL}[^\W\d_]{{2}}")
_GERMAN = re.compile(
    r" (?:und|ist|wird|für|nicht|eine[mnrs]?|auf|mit|dem|im|zu[mr]?|wegen|sich|nach|in der)\b"
)
_NAME_BEFORE, _NAME_AFTER = re.compile(r"([A-Z][a-z]+) \Z"), re.compile(r" ([A-Z][a-z]+)")
_CAPITALISE_NOUNS = ("de", "lb")
_WITHOUT_CAPITALS = ("ko", "ja", "zh", "th", "ar", "he", "fa", "hi")

_MOST_NAMES = 30
_NEAR_CHARS = 40
_IN_EVERY_LINE = ""


class Names:
    """`language` is the one that the answer should be in."""

    def __init__(self, source: Passages, language: str | None, talk: Conversation) -> None:
        self._source, self._talk = source, talk
        self._spellings = Spellings(source)
        self._has_capitals = not (language or "").startswith(_WITHOUT_CAPITALS)
        self._is_german = language in _CAPITALISE_NOUNS

    def suspects(self, answer: str) -> list[str]:
        """A piece of each line that may have a name which the source does not have just so."""
        if has_unspaced(answer) or not is_normalized("NFC", answer):
            return [_IN_EVERY_LINE]
        found = [name for name, _ in _SPEAKS.findall(f"\n{answer}")]
        if self._has_capitals:
            found += _RUN_OF_NAMES.findall(answer)
        return list(filterfalse(self._is_there, dict.fromkeys(found)))

    def _is_there(self, words: str) -> bool:
        """Speech recognisers, and some people, write names without capitals."""
        return self._source.has_as_written(words) or self._source.has(f"{words.lower()} ")

    def new_in_owner(self, owner: str) -> list[str]:
        """For a field that names a person, unless it has a group or a whole phrase."""
        words = re.findall(r"\w+", owner.partition("(")[0][:100])
        if len(words) > 6 or GROUP.search(owner):
            return []
        return [word for word in words if self._is_new_person(word)]

    def new_in_prose(self, text: str) -> Iterator[str]:
        text = nfc(text)
        if has_unspaced(text):
            yield from self._new_amid_unspaced(text)
        # A sentence's first word has a capital anyway. It is a name if it does what people do.
        if first := _SPEAKS.match(f"\n{text}"):
            name, will = first.groups()
            is_new = self._is_new_person(name) and not _COMMON_NOUN.search(name)
            # Outside a meeting, things "will" too.
            if is_new and (not will or self._talk.is_a_transcript):
                yield name
        if not self._has_capitals:
            return
        for run in _RUN_OF_NAMES.findall(text)[:_MOST_NAMES]:
            if not self._is_there(run) and self._stands_out(run, text):
                new = self._new_in_run(run.split(), text)
                if new and self._is_in_language_of(text):
                    yield from new

    def _new_amid_unspaced(self, text: str) -> Iterator[str]:
        """Hangul has no capitals, so it takes a title (김민수 교수), or a task in a meeting."""
        source = self._source.text
        for title, name in _KOREAN_NAME.findall(text)[:_MOST_NAMES]:
            # A source that lacks the title too is in another language, or speaks of nobody.
            if name[:2] not in source and name[1:] not in source and title in source:
                yield name
        if (name := subject_of(text)) and not name.isascii():
            given = name[1:] if len(name) == 3 and name[0] in name_forms.KOREAN_SURNAMES else name
            is_name = len(given) == 2 and name_forms.KOREAN_NAME_SYLLABLES.issuperset(given)
            if is_name and self._talk.is_a_transcript and self._is_new_person(name):
                yield name
        latin = _LATIN_NAME.findall(text)[:_MOST_NAMES]
        # Only in a text that is at most half ASCII does a Latin word stand out as a name.
        if latin and 2 * len(text.encode("ascii", "ignore").replace(b" ", b"")) <= len(text):
            yield from (it for it in latin if self._is_new_person(it))

    def _stands_out(self, run: str, text: str) -> bool:
        """Whether its capital marks a name. None does in German, or in a heading in title case."""
        start = f"{text.partition(run)[0][-6:]} {run}".replace(".", "")
        if not name_forms.ADDRESSES.isdisjoint(start.split()):
            return True
        # A label such as "Next Steps:" is a heading too.
        label, colon, _ = text.partition(":")
        part = label if colon and run in label else text
        small = len(list(islice(_NOT_IN_TITLES.finditer(part), 2)))
        # A long heading may have one slip.
        is_title = not small or (small == 1 and sum(map(str.istitle, part.split())) > 4)
        return not (is_title or self._is_german or _GERMAN.search(text))

    def _new_in_run(self, run: list[str], text: str) -> list[str]:
        names = list(filter(_may_be_a_name, run))
        if new := [word for word in names if self._is_new(word, text)]:
            return [] if self._is_completed(names, new) else new
        # One person's first name before another's surname. In "Ada and Ben Okafor" it is both's.
        pairs = (it for it in pairwise(names) if f"and {it[0]} " not in text)
        return [" ".join(it) for it in pairs if " ".join(it) in text and self._are_apart(*it)]

    def _is_completed(self, names: list[str], new: list[str]) -> bool:
        """Whether the claim only gives in full a name that the source has in part: "Barack" Obama.

        Not where the source completes it otherwise, and not for those who speak in a meeting.
        """
        known = [word for word in names if word not in new]
        if not known or len(new) > 1 or not all(map(self._source.has_as_written, known)):
            return False
        is_before = names.index(new[0]) < names.index(known[0])
        word = known[0] if is_before else known[-1]
        return not self._has_name_beside(word, before=is_before) and not self._talk.speaks(word)

    def _are_apart(self, first: str, last: str) -> bool:
        """Whether the source has another name before `last`, and never `first` near it."""
        source = self._source
        # A word that the source has in lower case too is no name.
        is_a_word = any(source.has_as_written(f" {it.lower()}") for it in (first, last))
        if is_a_word or not f"{first} {last}".istitle():
            return False
        for at in source.having(spaced(last)):
            left, _, right = source.sentences[at].partition(last)
            if first in left[-_NEAR_CHARS:] + right[:_NEAR_CHARS]:
                return False
        is_taken = self._has_name_beside(last, before=True)
        return is_taken and source.has_as_written(first) and not any(other_forms(first, first))

    def _has_name_beside(self, word: str, *, before: bool) -> bool:
        for at in self._source.having(spaced(word) + " "):
            left, found, right = self._source.sentences[at].partition(word)
            other = _NAME_BEFORE.search(left[-_NEAR_CHARS:]) if before else _NAME_AFTER.match(right)
            if found and other and _may_be_a_name(other[1]):
                return True
        return False

    def _is_new_person(self, word: str) -> bool:
        """For a word that is known to be a name. One in another script may be spelt in any way."""
        source = self._source
        is_plain = source.has_as_written(word) or not names_in(word)
        if is_plain or not _shares_script(word, source.text):
            return False
        if word >= FIRST_HANGUL:
            return word.removesuffix("님").removesuffix("씨")[-2:] not in source.text
        # "HR" and "marketing" are teams.
        is_a_name = _may_be_a_name(word) and not (word.islower() or _ACRONYM.fullmatch(word))
        return is_a_name and not self._spellings.has_person(word)

    def _is_new(self, word: str, claim: str) -> bool:
        """A model knows what everybody calls a thing, so an acronym is new only for another."""
        if self._spellings.has(word, claim):
            return False
        if not _ACRONYM.fullmatch(word):
            return True
        source, terms = self._source, set(terms_in(words_and_pauses(claim)))
        close = [at for at, count in source.hits(terms).items() if 2 * count >= len(terms)]
        rivals = (it for at in close for it in _ACRONYM.findall(source.sentences[at]))
        return any(it not in claim and _may_be_a_name(it) for it in rivals)

    def _is_in_language_of(self, claim: str) -> bool:
        """Names are translated too: Deutschland is Germany. So only one language is compared."""
        source = self._source
        if " the " in claim and source.plain.count(" the ") * 500 > len(source.text):
            return True
        words = [it for it in claim.split()[:20] if it.islower()][:8]
        shared = sum(source.has(f"{spaced(word).strip()} "[:6]) for word in words)
        if len(words) < 4 or 2 * shared > len(words):
            return 2 * shared >= len(words) or source.seems_english()
        middle = len(source.text) // 2
        return likeliest(claim) == likeliest(source.text[max(middle - 150, 0) : middle + 150])


@lru_cache(maxsize=10_000)
def _may_be_a_name(word: str) -> bool:
    # One with a digit is a code, such as Q3 or B52.
    if not word.isalpha() or len(word) > LONGEST_NAME or _ABSTRACT_NOUN.search(word):
        return False
    return word.lower() not in name_forms.NO_NAMES and word.lower() not in MONTHS


def _shares_script(word: str, source: str) -> bool:
    """Whether half of the source's first letters are in the word's script."""
    letters = list(filter(str.isalpha, source[:1000:7]))
    script = name_of(word[0], "").partition(" ")[0]
    return 2 * sum(name_of(it, "").startswith(script) for it in letters) >= len(letters)
