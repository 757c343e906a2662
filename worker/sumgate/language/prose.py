"""Sets a field's own words apart from its code, names and quotations, which prove nothing."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sumgate.language import scripts

# fmt: off
GRAMMAR = frozenset({
    "the", "is", "are", "was", "were", "be", "been", "has", "have", "had", "will", "would", "can",
    "that", "this", "these", "it", "its", "they", "their", "he", "she", "his", "her", "we", "you",
    "to", "for", "with", "from", "by", "at", "on", "in", "as", "an", "not", "but", "after", "of",
    "and", "who", "which", "about", "said", "says",
    "der", "die", "das", "und", "ist", "mit", "für", "wird", "le", "la", "les", "des", "est", "et",
    "une", "pour", "de", "el", "los", "las", "que", "por", "una", "para", "il", "di", "che", "per",
    "het", "een", "van", "em", "não",
})
"""Frequent words of common languages in Latin script. Lists of technical terms lack them."""
# fmt: on

_BACKTICKS = re.compile(r"`[^`\n]{1,300}`|</?[A-Za-z][^<>\n]{0,300}>")
_IN_TOKEN = r"[A-Za-z0-9_./:@=?&%#+~\\$-]"
# What may be code or an address: any token but a plain word.
_TOKEN = re.compile(rf"(?<!{_IN_TOKEN})(?![A-Z]?[a-z]++(?!{_IN_TOKEN}|\()){_IN_TOKEN}{{2,}}\(?")
_CODE = re.compile(
    r"://|[_=@\\]|[a-z]{2}\.[a-z]{2}|^[a-z]+[A-Z]|^(?:--|[~.]*/)\w|/\w+/|[a-z]{2}\($"
)
# Whatever `_CODE` finds has one of these.
_SIGN_OF_CODE = re.compile(r"[A-Z_=@\\/.(-](?:(?<=[_=@\\/])|(?<=[a-z][A-Z(])|(?<=\.)[a-z]|(?<=-)-)")
_SYMBOLS = re.compile(r"[={}|]| \* |;$")
_ASIDE = re.compile(
    r'"[^"]{1,300}"|[“„][^„“”]{1,300}[“”]|«[^«»]{1,300}»|‘[^‘’]{1,300}’'
    r"|(?<!\w)'[^']{1,300}'(?![a-z])|\([^()]{1,300}\)|[「『《〈][^「『《〈」』》〉]{1,300}[」』》〉]"
)
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
# Latin letters typed inside Cyrillic words, which look the same there.
_LOOK_ALIKES = str.maketrans("aceijopxyABCEHJKMOPTX", "асеіјорхуАВСЕНЈКМОРТХ")
_AMONG_CYRILLIC = re.compile(
    "(?<=[Ѐ-ӿ])[aceijopxy]{1,4}(?![A-Za-z])|(?<![A-Za-z])[ABCEHJKMOPTX]?[aceijopxy]{0,3}(?=[а-ӿ])"
)
_CYRILLIC = re.compile("[Ѐ-ӿ]")
# Reading more of a field would tell nothing new, and
# normalising a run of marks costs the square of its length.
_READ_CHARS = 2000
# The weights are in words: one word in a script other than Latin weighs 1.
_ASIDE_WEIGHT = 0.2
_ALL_NAMES_WEIGHT = 1.6
# Korean and Japanese end in their verb, and can put a whole foreign sentence before it.
_VERB_ENDINGS = "다요까음함됨임るたすいうん"
_FINAL_VERB_WEIGHT = 3


@dataclass(slots=True)
class Word:
    text: str
    script: str
    aside: bool
    """In quotation marks or brackets."""


class Prose(NamedTuple):
    text: str
    """Normalised, and without code and addresses."""
    words: list[Word]
    code_marks: int
    """How many identifiers, addresses and operators there were."""

    def main_script(self) -> str | None:
        """The script whose words weigh most in the sentence. Kana count as Han."""
        used = {word.script for word in self.words}
        if len(used) == 1:
            return _family(self.words[0])
        weights: dict[str, float] = defaultdict(float)
        # Quotations and brackets count for less, if there is a sentence around them.
        framed = sum(not word.aside for word in self.words) > 1
        names = 0.0
        for word in self.words:
            weight = _weight(word) * (_ASIDE_WEIGHT if word.aside and framed else 1)
            if word.script == scripts.LATIN and is_capitalised(word):
                # A list of names says no more than a few of them do.
                weight = min(weight, _ALL_NAMES_WEIGHT - names)
                names += weight
            weights[_family(word)] += weight
        for last in self.words[-1:]:
            if not last.aside and last.text[-1] in _VERB_ENDINGS and weights[_family(last)] >= 2:
                weights[_family(last)] *= _FINAL_VERB_WEIGHT
        return max(weights, key=weights.__getitem__, default=None)

    def written_in(self, *among: str) -> list[Word]:
        return [word for word in self.words if word.script in among]


def read(field: str) -> Prose:
    """The words of a field, with their scripts. Code, addresses and symbols are left out."""
    whole = _INVISIBLE.sub("", unicodedata.normalize("NFKC", field[:_READ_CHARS]))
    if _CYRILLIC.search(whole):
        whole = _AMONG_CYRILLIC.sub(lambda found: found[0].translate(_LOOK_ALIKES), whole)
    # Each piece of code leaves an "=" in its place, which `code_marks` counts.
    text = _BACKTICKS.sub(" = ", whole) if "`" in whole or "<" in whole else whole
    if _SIGN_OF_CODE.search(text):
        text = _TOKEN.sub(_unless_code, text)
    # Greek letters are symbols too, as in α-helix and ΔE. Greek has longer words to be known by.
    words = [word for word in _words(text) if word.script != "Grek" or len(word.text) > 2]
    return Prose(text, words, len(_SYMBOLS.findall(text)))


def _words(text: str) -> list[Word]:
    pattern, script_of = scripts.word_pattern(text), scripts.script_of
    asides = _ASIDE.finditer(text)
    if (aside := next(asides, None)) is None:
        return [Word(it.rstrip("'’"), script_of(it[0]), False) for it in pattern.findall(text)]
    words = []
    for found in pattern.finditer(text):
        start, word = found.start(), found[0].rstrip("'’")
        while aside and aside.end() <= start:
            aside = next(asides, None)
        words.append(Word(word, script_of(word[0]), aside is not None and aside.start() < start))
    return words


def without_asides(text: str) -> str:
    return _ASIDE.sub(" ", text)


def joined(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def is_capitalised(word: Word) -> bool:
    return word.text[0].isupper()


def _family(word: Word) -> str:
    return scripts.HAN if word.script == scripts.KANA else word.script


def _unless_code(token: re.Match[str]) -> str:
    text = token[0]
    if not _CODE.search(text, 0, 200):
        return text
    return " = (" if text.endswith("(") else " = "


def _weight(word: Word) -> float:
    """How much a word counts for its script. Latin counts less: every language borrows from it."""
    if word.script != scripts.LATIN:
        return max(1, len(word.text) / scripts.LETTERS_IN_A_WORD.get(word.script, 100))
    if word.text in GRAMMAR:
        return 1.5
    return 0.2 if is_capitalised(word) or len(word.text) < 2 else 0.45
