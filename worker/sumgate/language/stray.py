"""Stray words in a field that is otherwise in the right language: the model has drifted."""

import re
from itertools import groupby

from sumgate.language import prose, scripts
from sumgate.language.names import Source
from sumgate.language.prose import Prose, Word
from sumgate.language.scripts import HAN, HANGUL, LATIN, is_hanja

# So many Latin words in lower case make a clause.
_CLAUSE_WORDS = 4
_MIXED_WORD = re.compile("([가-힣]*+)([一-鿿\uf900-\ufaff]++)([가-힣]*+)")
_HANGUL_OR_HAN = re.compile("[가-힣一-鿿\uf900-\ufaff]+")
# Korean newspapers do write these beside Hangul. Countries, parties and surnames may stand on
# either side (친中, 李대통령), prefixes before a word (故김), and suffixes after a name (중국發).
_ABBREVIATIONS = frozenset("美中日北韓英佛獨露印濠伊與野靑青李金朴尹崔鄭安文盧")
_PREFIXES = _ABBREVIATIONS - set("安文") | frozenset("前現故新舊超對反非脫親總全無高低大")
_SUFFIXES = frozenset("發行産風戰街紙誌市道郡區株社史高大家展男女兒氏賞版場島山江港州")
_BEFORE_AN_ABBREVIATION = frozenset("친반대방주탈종재")
_PARTICLES = re.compile(
    "(?:은|는|이|가|을|를|의|에|서|게|와|과|도|만|으?로|부터|까지|보다|처럼|마저|조차|엔|선|들|측"
    "|나|란|라|고|며|인|다|였|었|입니|씨)*"
)


def in_stray_script(field: Prose, code: str, own: tuple[str, ...], source: Source) -> list[Word]:
    """Words that are not in Latin, the source's scripts, or the `own` of the target `code`."""
    stray = [
        word
        for word in field.words
        if word.script != LATIN
        and word.script not in own
        and not (code == "ko" and _is_korean_use_of_han(word))
        and not source.has_script(word.script)
    ]
    # One word in quotation marks is a term under discussion. So is one Korean word in Latin text.
    if len(stray) == 1 and (stray[0].aside or (stray[0].script == HANGUL and LATIN in own)):
        return []
    return stray


def clause_in_latin(field: Prose, target: str, source: Source) -> str | None:
    """Latin words that end a sentence of a field in another script, and are no name or term.

    Within a sentence they are more often a quoted title or error message.
    """
    for in_latin, group in groupby(field.words, lambda it: it.script == LATIN and not it.aside):
        run = list(group)
        if not in_latin or sum(word.text.islower() for word in run) < _CLAUSE_WORDS:
            continue
        clause = prose.joined(run)
        ends = run[-1] is field.words[-1] or f"{run[-1].text}. " in field.text
        # A source in the target language may quote them so itself.
        quoted = source.has_phrase(clause) and source.language == target
        if ends and not quoted and prose.GRAMMAR.intersection(clause.lower().split()):
            return clause
    return None


def _is_korean_use_of_han(word: Word) -> bool:
    """A gloss in brackets, or one character for a country or a surname, as headlines have."""
    return (word.aside or len(word.text) == 1) and word.script == HAN and is_hanja(word.text)


def chinese_within(text: str, target: str, source: Source) -> str | None:
    """The first piece of Chinese in Korean or Japanese. A gloss or a quotation is none."""
    text = prose.without_asides(text)
    if target == "ja":
        pieces = sorted(scripts.simplified_in(text), key=text.index)
    elif target == "ko":
        mixed = (_MIXED_WORD.match(word) for word in _HANGUL_OR_HAN.findall(text))
        pieces = [
            found[1][-1:] + found[2] + found[3][: 0 if found[1] else 1]
            for found in mixed
            if found and not _is_korean_usage(*found.groups())
        ]
    else:
        return None
    # A source in the target language may write so itself. A Chinese one is no excuse.
    return next((p for p in pieces if not source.has_phrase(p) or source.language != target), None)


def _is_korean_usage(before: str, han: str, after: str) -> bool:
    if not before:
        return bool(_PARTICLES.fullmatch(after)) or _PREFIXES.issuperset(han)
    if before in _BEFORE_AN_ABBREVIATION:
        return _ABBREVIATIONS.issuperset(han)
    return len(before) > 1 and han in _SUFFIXES and bool(_PARTICLES.fullmatch(after))
