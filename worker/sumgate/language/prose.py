"""Sets a field's own words apart from its code, names and quotations, which prove nothing."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

from sumgate.language.scripts import HAN, KANA, LATIN, any_word

GRAMMAR = re.compile(
    "the|is|are|was|were|be|been|has|have|had|will|would|can|that|this|these|it|its|they|their|he"
    "|she|his|her|we|you|to|for|with|from|by|at|on|in|as|an|not|but|after|of|and|who|which|about"
    "|said|says|der|die|das|und|ist|mit|für|wird|le|la|les|des|est|et|une|pour|de|el|los|las|que"
    "|por|una|para|il|di|che|per|het|een|van|em|não"
)
"""Frequent words of common languages in Latin script. Lists of technical terms lack them."""

_BACKTICKS = re.compile(r"`[^`\n]{1,300}`|</?[A-Za-z][^<>\n]{0,300}>")
_IN_TOKEN = r"[A-Za-z0-9_./:@=?&%#+~\\$-]"
# What may be code or an address: any token but a plain word.
_TOKEN = re.compile(rf"(?<!{_IN_TOKEN})(?![A-Z]?[a-z]++(?!{_IN_TOKEN}|\()){_IN_TOKEN}{{2,}}\(?")
_CODE = re.compile(
    r"://|[_=@\\]|[a-z]{2}\.[a-z]{2}|^[a-z]+[A-Z]|^(?:--|[~.]*/)\w|/\w+/|[a-z]{2}\($"
)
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
# More would tell nothing new, and normalising a run of marks costs the square of its length.
_READ_CHARS = 2000
# Of a typical word, in scripts that put no space between words.
_WORD_LETTERS = {HAN: 1.5, KANA: 2, "Thai": 4, "Laoo": 4, "Khmr": 4, "Mymr": 4, "Tibt": 4}
# The weights are in words: one word in a script other than Latin weighs 1.
_ASIDE_WEIGHT = 0.2
_ALL_NAMES_WEIGHT = 1.6
# Korean and Japanese end in their verb, and can put a whole foreign sentence before it.
_VERB_ENDINGS = "다요까음함됨임るたすいうん"
_FINAL_VERB_WEIGHT = 3


class Word(NamedTuple):
    text: str
    script: str
    aside: bool
    """In quotation marks or brackets."""

    @property
    def capitalised(self) -> bool:
        return self.text[0].isupper()

    @property
    def weight(self) -> float:
        """How much it counts for its script. Latin counts less: every language borrows from it."""
        if self.script != LATIN:
            return max(1, len(self.text) / _WORD_LETTERS.get(self.script, 100))
        if GRAMMAR.fullmatch(self.text):
            return 1.5
        return 0.2 if self.capitalised or len(self.text) < 2 else 0.45


class Prose(NamedTuple):
    text: str
    """Normalised, and without code and addresses."""
    words: list[Word]
    code_marks: int
    """How many identifiers, addresses and operators there were."""

    def main_script(self) -> str | None:
        """The script whose words weigh most in the sentence. Kana count as Han."""
        if all(word.script == LATIN for word in self.words):
            return LATIN if self.words else None
        weights: dict[str, float] = defaultdict(float)
        # Quotations and brackets count for less, if there is a sentence around them.
        framed = sum(not word.aside for word in self.words) > 1
        names = 0.0
        for word in self.words:
            script = HAN if word.script == KANA else word.script
            weight = word.weight * (_ASIDE_WEIGHT if word.aside and framed else 1)
            if script == LATIN and word.capitalised:
                # A list of names says no more than a few of them do.
                weight = min(weight, _ALL_NAMES_WEIGHT - names)
                names += weight
            weights[script] += weight
            is_verb = word is self.words[-1] and not word.aside and word.text[-1] in _VERB_ENDINGS
            if is_verb and weights[script] >= 2:
                weights[script] *= _FINAL_VERB_WEIGHT
        return max(weights, key=weights.__getitem__)

    def written_in(self, *among: str) -> list[Word]:
        return [word for word in self.words if word.script in among]


def read(field: str) -> Prose:
    """The words of a field, with their scripts. Code, addresses and symbols are left out."""
    text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", field[:_READ_CHARS]))
    if not text.isascii():
        text = _AMONG_CYRILLIC.sub(lambda found: found[0].translate(_LOOK_ALIKES), text)
    # Each piece of code leaves an "=" in its place, which `code_marks` counts.
    text = _TOKEN.sub(_unless_code, _BACKTICKS.sub(" = ", text))
    aside = {at for found in _ASIDE.finditer(text) for at in range(*found.span())}
    found = any_word().finditer(text)
    words = (Word(it[0].rstrip("'’"), it.lastgroup or "", it.start() in aside) for it in found)
    # Greek letters are symbols too, as in α-helix and ΔE. Greek has longer words to be known by.
    own = [word for word in words if word.script != "Grek" or len(word.text) > 2]
    return Prose(text, own, len(_SYMBOLS.findall(text)))


def without_asides(text: str) -> str:
    return _ASIDE.sub(" ", text)


def joined(words: list[Word]) -> str:
    return " ".join(word.text for word in words)


def _unless_code(token: re.Match[str]) -> str:
    if not _CODE.search(token[0], 0, 200):
        return token[0]
    return " = (" if token[0].endswith("(") else " = "
