"""A text's words, and the terms by which two texts are seen to speak of the same things.

These terms leave out short words and repeats. Claims are compared by the finer ones of terms.py.
"""

import re
import string
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import islice
from unicodedata import normalize

from sumgate.text.compacting import spaced
from sumgate.text.measuring import nfc

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff가-힣"
# In UTF-8, the first bytes of all characters but those.
_SPACED_BYTES = bytes([*range(0xE3), *range(0xEE, 0x100)])

# Below this letter lie the alphabets whose terms stand at the start of a word.
_FIRST_UNPARTED = "\u0590"
_FIRST_KANA = "\u3040"

_RUN = re.compile(
    "(?P<korean>[가-힣]+)|(?P<han>[\u3400-\u9fff]+|[ァ-ヺー]+)|[ぁ-ゟ]+"
    "|(?P<semitic>[\u0590-\u06ff]+)|(?P<thai>[\u0e00-\u109f\u1780-\u17ff]+)"
    f"|(?P<stem>[^{_UNSPACED}\u0590-\u06ff\u0e00-\u109f\u1780-\u17ff]+)"
)
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_SHORTEST_WORD = 4
_STEM = 6
_TIMES_OF_A_SUBJECT = 3
MOST_TERMS = 48
"""Of one text. More would say nothing new, and each costs a search of the source."""
# Without spaces, or with prefixes, there is no telling where a stem starts: a size and a step.
_WINDOWS = {"semitic": (3, 1), "thai": (4, 3)}

Line = tuple[str | None, str, list[str]]
"""The path of its field, its text, and its words."""


def has_unspaced(text: str) -> bool:
    """Kana, Han or Hangul. Korean has spaces, but each writer puts them differently."""
    return not text.isascii() and bool(text.encode(errors="replace").translate(None, _SPACED_BYTES))


def words_of(text: str) -> list[str]:
    """In lower case. Every sign parts them, an apostrophe too."""
    return spaced(text).split()


def lines_of(texts: Iterable[tuple[str | None, str]]) -> list[Line]:
    """Each line of these named texts. All are split into words at once, which is quicker."""
    lines = [(name, line) for name, text in texts for line in text.splitlines()]
    plain = spaced("\n".join([line for _, line in lines])).split("\n")
    return [(name, line, it.split()) for (name, line), it in zip(lines, plain, strict=False)]


def terms_of(words: Iterable[str], common: Container[str]) -> Iterator[str]:
    """The parts of words that inflection leaves alone, each once."""
    seen = set()
    for word in words:
        if word in common:
            continue
        if word.isascii() or max(word) < _FIRST_UNPARTED:
            if len(word) < _SHORTEST_WORD or (term := word[:_STEM]) in seen:
                continue
            # "Speaker2" is as common as "speaker".
            if word[-1] > "9" or word.rstrip(string.digits) not in common:
                seen.add(term)
                yield term
            continue
        for run in _RUN.finditer(word):
            for term in _terms_in_run(run[0], run.lastgroup):
                if term not in seen and not any(map(common.__contains__, forms_of(term))):
                    seen.add(term)
                    yield term


def forms_of(term: str) -> tuple[str, ...]:
    """A text has the term if it has one of these. A space in front is for the start of a word."""
    if term < _FIRST_UNPARTED:
        return (" " + term,)
    return (term[:2], term[1:]) if len(term) == 3 and term >= _FIRST_KANA else (term,)


def _terms_in_run(run: str, kind: str | None) -> Iterable[str]:
    if kind == "stem":
        return [run[:_STEM]] if len(run) >= _SHORTEST_WORD else []
    if kind == "korean":
        return [run[:2]] if len(run) > 1 else []
    if kind == "han":
        # Of three characters, two are likely to be a word, but which two is not known.
        return [run[at : at + 3] for at in range(0, len(run) - 1, 2)]
    if kind is None:
        return []
    size, step = _WINDOWS[kind]
    return (run[at : at + size] for at in range(0, len(run) - size + 1, step))


def loosely(text: str) -> str:
    """Without the case, accents and letter forms that may differ between two texts."""
    if text.isascii():
        return text.lower()
    return nfc(_ACCENTS.sub("", normalize("NFKD", text.casefold())))


class SourceTerms:
    """Answers `term in source`, where case and endings make no difference, nor do accents."""

    def __init__(self, source: str, common: Container[str], *, accents: bool = False) -> None:
        self._fold: Callable[[str], str] = str if accents else loosely
        self._text = " " + self._fold(spaced(source).replace("\n", " "))
        self._common = common
        # In Chinese or Korean, a Latin word may follow without a space.
        self._run_together = has_unspaced(self._text)

    def __contains__(self, term: str) -> bool:
        forms = forms_of(self._fold(term))
        return any((it.lstrip() if self._run_together else it) in self._text for it in forms)

    def count(self, words: Sequence[str]) -> tuple[int, int]:
        """How many of these words' terms the source has, and of how many."""
        terms = list(islice(terms_of(words, self._common), MOST_TERMS))
        return sum(map(self.__contains__, terms)), len(terms)

    def weigh(self, words: Sequence[str]) -> tuple[int, int]:
        """Like `count`, but a term may end otherwise, and a subject counts twice."""
        terms = list(islice(terms_of(words, self._common), MOST_TERMS))
        weight = 0
        for term in terms:
            stem = term[:-1] if term < _FIRST_UNPARTED and len(term) > _SHORTEST_WORD else term
            # A short word of the source may have grown an ending.
            if stem != term and f" {self._fold(term[:_SHORTEST_WORD])} " in self._text:
                stem = term[:_SHORTEST_WORD]
            times = max(map(self._text.count, forms_of(self._fold(stem))))
            weight += 2 if times >= _TIMES_OF_A_SUBJECT else stem in self
        return weight, len(terms)


def term_pattern(term: str) -> re.Pattern[str]:
    """`Go` is not in `Good`. A Korean particle may follow a term at once."""
    return re.compile(f"(?<![A-Za-z0-9]){re.escape(term)}(?![A-Za-z0-9])")
