"""The phrases by which refusals, chatter and the like are known, and how they are looked for.

Nearly every answer has none. So each phrase is filed under words that it cannot do without, and
becomes a regular expression only once a text has those words.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from sumgate.text.words import has_unspaced, words_of

LOOKED_FOR = (
    *("refusals", "declines", "chatter", "openers", "labels"),
    *("instructions", "task_talk", "fillers"),
)
"""The lists that every answer is searched for. The others help to judge what was found."""
LISTS = (
    *LOOKED_FOR,
    *("slots", "templates", "tasks", "task_subjects", "reporting", "first_person"),
    *("small_talk", "business"),
)

_WHOLE_SENTENCES = ("chatter", "labels", "fillers")
_PART = re.compile(r"\(([^()]*)\)|([*^$])|([^()|*^$]+)|(.)")
_MARK = re.compile(r"([*^$])")
# Gaps are short and few, so that a search takes time in proportion to the text.
_MOST_GAPS = 2
_SPACED = {"*": r"((?:\S+ ){0,10}?)", "^": r"\A", "$": r"\Z"}
_RUN_TOGETHER = {"*": r"(.{0,30}?)", "^": r"\A", "$": r"\Z"}


class Phrase:
    """Raises `ValueError` if it is written wrongly."""

    def __init__(self, kind: str, written: str) -> None:
        self.kind = kind
        self.unspaced = has_unspaced(written)
        self.needs_colon = kind == "chatter" and written.rstrip().endswith(":")
        if written.count("*") > _MOST_GAPS:
            raise ValueError(f"has more than {_MOST_GAPS} gaps")
        self._parts: list[list[str]] = []
        """Each with its alternatives."""
        for group, mark, words, stray in _PART.findall(written):
            if stray:
                raise ValueError(f"has a stray {stray!r}; write (one|other), and do not nest them")
            self._parts.append((group or mark or words).split("|"))
        cores = ({self._core(option) for option in part} for part in self._parts)
        self.needs = sorted((each for each in cores if "" not in each), key=len)
        """A text that has the phrase has one from each of these sets."""
        if not self.needs:
            raise ValueError("has no word that must be there")

    def _core(self, option: str) -> str:
        """The longest stretch without a mark, spelt as `search` spells a text."""
        if _MARK.search(option):
            words = max(map(words_of, _MARK.split(option)), key=len)
        else:
            words = words_of(option) if option.strip() else []
        return "".join(words) if self.unspaced or not words else f" {' '.join(words)} "

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        marks, space = (_RUN_TOGETHER, "") if self.unspaced else (_SPACED, " ")

        def spelt(option: str) -> str:
            return "".join(
                marks.get(piece) or "".join(re.escape(word) + space for word in words_of(piece))
                for piece in _MARK.split(option)
            )

        body = "".join(f"(?:{'|'.join(map(spelt, part))})" for part in self._parts)
        if self.kind in _WHOLE_SENTENCES:
            return re.compile(rf"\A{body}\Z")
        if self.kind == "openers":
            return re.compile(rf"\A{body}")
        return re.compile(body if self.unspaced else rf"(?<!\S){body}")

    def may_be_in(self, text: str) -> bool:
        """Whether the text has each part, in whatever order."""
        for options in self.needs:
            for option in options:
                if option in text:
                    break
            else:
                return False
        return True

    def search(self, words: Sequence[str]) -> "Found | None":
        text = "".join(words) if self.unspaced else " ".join(words) + " "
        if found := self._pattern.search(text):
            return Found(
                self, text[: found.start()], found[0], text[found.end() :], found.groups("")
            )
        return None


class Found(NamedTuple):
    """A text's words, in three parts."""

    phrase: Phrase
    before: str
    words: str
    after: str
    gaps: tuple[str, ...]

    @property
    def own(self) -> str:
        """The phrase's own words, without what filled its gaps."""
        words = self.words
        for gap in filter(None, self.gaps):
            words = words.replace(gap, " ", 1)
        return words

    @property
    def topic(self) -> str:
        """All the other words."""
        return " ".join([self.before, *self.gaps, self.after])


class PhraseFile(NamedTuple):
    language: str | None
    phrases: tuple[Phrase, ...]
    common: frozenset[str]


def parse_phrases(text: str) -> PhraseFile:
    """Raises `ValueError`, which names the place."""
    table = tomllib.loads(text)
    language, common = table.pop("language", None), table.pop("common", "")
    if not isinstance(language, str | None) or not isinstance(common, str):
        raise ValueError("`language` and `common` must be strings")
    phrases = []
    for kind, listed in table.items():
        if kind not in LISTS:
            raise ValueError(f"there is no list {kind!r}; the lists are {', '.join(LISTS)}")
        if not isinstance(listed, list) or not all(isinstance(each, str) for each in listed):
            raise ValueError(f"{kind} must be a list of strings")
        for number, written in enumerate(listed, 1):
            try:
                phrases.append(Phrase(kind, written))
            except ValueError as error:
                raise ValueError(f"{kind}, phrase {number}: {written!r} {error}") from None
    return PhraseFile(language, tuple(phrases), frozenset(words_of(common)))


class Phrasebook:
    """All languages at once: a model may well refuse in another than it was asked for."""

    def __init__(self, files: Iterable[PhraseFile]) -> None:
        self.files = tuple(files)
        self.common = frozenset(word for file in self.files for word in file.common)
        self.languages = {
            file.language
            for file in self.files
            if any(phrase.kind == "first_person" for phrase in file.phrases)
        }
        """Those in which it can tell whether a text speaks in the first person."""
        self._lists: dict[str, list[Phrase]] = {kind: [] for kind in LISTS}
        self._by_word: dict[str, list[Phrase]] = {}
        self._by_piece: dict[str, list[Phrase]] = {}
        for phrase in (phrase for file in self.files for phrase in file.phrases):
            self._lists[phrase.kind].append(phrase)
            if phrase.kind in LOOKED_FOR:
                index = self._by_piece if phrase.unspaced else self._by_word
                for key in self._keys(phrase):
                    index.setdefault(key, []).append(phrase)
        self._words = frozenset(self._by_word)
        self._pieces_from: dict[str, list[str]] = {}
        for piece in self._by_piece:
            self._pieces_from.setdefault(piece[0], []).append(piece)

    def _keys(self, phrase: Phrase) -> set[str]:
        """Rare words, of which a text with this phrase has at least one."""

        def likelihood(key: str) -> float:
            """A rough guess at how many texts have it."""
            if phrase.unspaced:
                return 1 if key.isascii() else 0.1 ** min(len(key), 3)
            if key in self.common or (len(key) < 4 and key not in ("i", "ai")):
                return 0.6 if len(key) < 4 else 0.2 if len(key) < 6 else 0.03
            return 0.05 if key == "i" else 0.003

        choices = ({min(it.split(), key=likelihood) for it in each} for each in phrase.needs)
        return min(choices, key=lambda keys: sum(map(likelihood, keys)))

    @cached_property
    def _piece(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self._by_piece)))

    def _pieces_in(self, text: str) -> Iterator[str]:
        """They may overlap, and one may start with another."""
        at = 0
        while found := self._piece.search(text, at):
            at = found.start() + 1
            yield from self._pieces_from[found[0][0]]

    def suspects(self, words: Sequence[str], *, unspaced: bool) -> list[Phrase]:
        """The phrases of `LOOKED_FOR` whose words are there, in whatever order."""
        found = []
        if keys := self._words.intersection(words):
            found += _complete(self._by_word, keys, f" {' '.join(words)} ")
        if unspaced:
            text = "".join(words)
            pieces = filter(text.__contains__, set(self._pieces_in(text)))
            found += _complete(self._by_piece, pieces, text)
        return found

    def _candidates(self, words: Sequence[str], kinds: Sequence[str]) -> list[Phrase]:
        text = f" {' '.join(words)} "
        unspaced = has_unspaced(text)
        if kinds[0] in LOOKED_FOR:
            return [each for each in self.suspects(words, unspaced=unspaced) if each.kind in kinds]
        return [
            phrase
            for kind in kinds
            for phrase in self._lists[kind]
            if (unspaced if phrase.unspaced else phrase.may_be_in(text))
        ]

    def may_have(self, words: Sequence[str], *kinds: str) -> bool:
        return bool(self._candidates(words, kinds))

    def find(self, words: Sequence[str], *kinds: str) -> Iterator[Found]:
        """Each phrase of these lists that a sentence's words hold."""
        return filter(None, (phrase.search(words) for phrase in self._candidates(words, kinds)))

    def has(self, words: Sequence[str], *kinds: str) -> bool:
        return any(self.find(words, *kinds))


def _complete(index: dict[str, list[Phrase]], keys: Iterable[str], text: str) -> list[Phrase]:
    """Those filed under these keys of which the text has every part."""
    filed = dict.fromkeys(phrase for key in sorted(keys) for phrase in index[key])
    return [phrase for phrase in filed if phrase.may_be_in(text)]


@cache
def built_in() -> Phrasebook:
    paths = sorted(Path(__file__).with_name("phrases").glob("*.toml"))
    return Phrasebook(parse_phrases(path.read_text("utf-8")) for path in paths)
