"""Words in a script that is not the target's, the source's or Latin: the model has drifted."""

from sumgate.judging.language import han
from sumgate.judging.language.context import Source
from sumgate.judging.language.prose import Prose, Word
from sumgate.judging.language.scripts import HAN, HANGUL, LATIN
from sumgate.judging.language.target import Target


def stray_words(field: Prose, target: Target, source: Source) -> list[Word]:
    stray = [
        word
        for word in field.words
        if word.script != LATIN
        and word.script not in target.scripts
        and not (target.code == "ko" and _is_korean_use_of_han(word))
        and not source.has_script(word.script)
    ]
    # One word in quotation marks is a term under discussion. So is one Korean word in Latin text.
    if len(stray) == 1 and (
        stray[0].aside or (stray[0].script == HANGUL and LATIN in target.scripts)
    ):
        return []
    return stray


def _is_korean_use_of_han(word: Word) -> bool:
    """A gloss in brackets, or one character for a country or a surname, as headlines have."""
    return (word.aside or len(word.text) == 1) and word.script == HAN and han.is_hanja(word.text)
