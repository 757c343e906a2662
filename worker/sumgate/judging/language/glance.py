"""A quick look that clears the fields of an ordinary answer, so that few need examining."""

import re
import unicodedata

from sumgate.judging.language import detector, scripts
from sumgate.judging.language.field import Fit, in_han
from sumgate.judging.language.scripts import HAN, LATIN
from sumgate.judging.language.target import Target

_SENTENCE = re.compile(r" [^\sA-Z\d_=/(]{1,25}" * 4 + "(?: |$)")
_LATIN_WORD = re.compile("[A-Za-z][A-Za-z]+")
_JAPANESE_GRAMMAR = re.compile("[はがをにのでと][^「」]{0,40}?[ぁ-ん]")


def leans_to(target: Target, text: str) -> bool:
    """The field is no mismatch. It may still have no language."""
    if text.isascii():
        # The words of an address would count as English.
        plain = LATIN in target.scripts and "://" not in text
        return plain and detector.likeliest(text) in target.reported_as
    if scripts.has_letter_outside(text, *target.scripts):
        return False
    if LATIN not in target.scripts:
        latin = _LATIN_WORD.findall(text)
        much_latin = len(latin) > 2 and 4 * sum(map(len, latin)) > len(text)
        if much_latin or not scripts.letter_of(*target.scripts).search(text):
            return False
    if target.code == "ja" and _JAPANESE_GRAMMAR.search(text):
        return True
    if HAN in target.scripts:
        return in_han(text, target).fit is Fit.MATCH
    if target.owns_its_script:
        # A Greek letter may be a symbol in any language.
        return target.code != "el" or detector.likeliest(text) == "el"
    return detector.likeliest(unicodedata.normalize("NFC", text[:1000])) in target.reported_as


def is_plainly(target: Target, text: str) -> bool:
    """A field that leans to the target has words enough to be a match."""
    if target.owns_its_script or HAN in target.scripts:
        return True
    return bool(_SENTENCE.search(text)) and detector.is_known(text)
