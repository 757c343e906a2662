"""What a field may take from other languages: names, commands and terms, but no stray words."""

import re
from functools import lru_cache
from itertools import groupby

from sumgate.language import scripts
from sumgate.language.detect import DISTINCT, Guess, language_of
from sumgate.language.prose import GRAMMAR, Prose, Word, joined, without_asides
from sumgate.language.scripts import HAN, HANGUL, LATIN

NAME_WORDS = 5
"""No name is longer."""

_IN_NAMES = re.compile("of|and|the|de|la|le|di|da|del|van|von|der")
_SHORTEST_LONE_WORD = 7
_CLAUSE_WORDS = 4
# Only so many words are looked up in so much of the source, to bound the cost.
_SEARCHED_WORDS, _SEARCHED_CHARS = 20, 20_000

_HAN = "一-鿿\uf900-\ufaff"
_MIXED_WORD = re.compile(f"(?<![가-힣{_HAN}])([가-힣]*+)([{_HAN}]++)([가-힣]*+)")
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


def has_language(field: Prose, words: list[Word], found: Guess, source: str) -> bool:
    """Names, dates, commands and lists of terms have none. `found` is the guess at `words`."""
    words = [word for word in words if len(word.text) > 1]
    ordinary = [word.text for word in words if not word.capitalised]
    grammar = len([*filter(GRAMMAR.fullmatch, ordinary)])
    # Hardly any words among several numbers: a date or a row of figures.
    if not words or (len(words) < 3 and len(re.findall(r"\d+", field.text)) > 2):
        return False
    # A few words around code must be clearly of one language.
    if field.code_marks and len(ordinary) + 2 * grammar < NAME_WORDS:
        return len(ordinary) > field.code_marks and found.distinctness() >= 2 * DISTINCT
    if all(map(_IN_NAMES.fullmatch, ordinary)):
        return _is_a_title(field, words, found, source)
    if grammar:
        return True
    if len(words) == 1:
        return found.distinctness() >= 2 * DISTINCT and not _has(source, field.text.strip(" ."))
    # Commands and lists of terms start in lower case; sentences and headlines do not.
    if words[0].text[0].islower() and field.text.isascii():
        return found.distinctness() >= DISTINCT
    return len(ordinary) > 3 or found.distinctness() >= DISTINCT / 2


def _is_a_title(field: Prose, words: list[Word], found: Guess, source: str) -> bool:
    """Whether capitalised words are a headline in title case, and not a name."""
    capitalised = [word.text for word in words if word.capitalised]
    # Unlike a name's, a headline's words are in the source in lower case.
    long = [text.lower() for text in capitalised[:_SEARCHED_WORDS] if len(text) > 3]
    if len(words) > 1 and 2 * sum(_has(source, f" {text}") for text in long) > len(long):
        return True
    if len(capitalised) <= NAME_WORDS and _has(source, field.text.strip(" .")):
        return False
    if len(capitalised) <= 3:
        # Title case is an English habit, and so few words around an "of" are a name.
        if len(capitalised) < len(words) or (found.language != "en" and not field.text.isupper()):
            return False
        if len(words) == 1 and len(words[0].text) < _SHORTEST_LONE_WORD:
            return False
    elif 3 * field.text.count(",") >= len(words):
        return False  # a list of names
    return found.distinctness() >= DISTINCT


def clause_in_latin(field: Prose, target: str, source: str) -> str | None:
    """Latin words that end a sentence. Within one they are more often a title or error message."""
    for in_latin, group in groupby(field.words, lambda it: it.script == LATIN and not it.aside):
        run = list(group)
        if in_latin and sum(word.text.islower() for word in run) >= _CLAUSE_WORDS:
            ends = run[-1] is field.words[-1] or f"{run[-1].text}. " in field.text
            has_grammar = any(GRAMMAR.fullmatch(word.text.lower()) for word in run)
            if ends and has_grammar and not _is_quoted(joined(run), target, source):
                return joined(run)
    return None


def stray_words(field: Prose, target: str, own: tuple[str, ...], source: str) -> list[Word]:
    """Those that are not in Latin, the source's scripts, or the target's `own`."""
    foreign = (word for word in field.words if word.script not in (LATIN, *own))
    stray = [word for word in foreign if word.script not in _scripts_in(source)]
    if target == "ko":
        stray = [word for word in stray if not _is_korean_use_of_han(word)]
    # One word in quotation marks is a term under discussion. So is one Korean word in Latin text.
    if len(stray) == 1 and (stray[0].aside or (stray[0].script == HANGUL and LATIN in own)):
        return []
    return stray


@lru_cache(maxsize=1)  # each field of an answer asks about the same source
def _scripts_in(source: str) -> set[str | None]:
    return {letter.lastgroup for letter in scripts.any_word().finditer(" ".join(set(source)))}


def _is_korean_use_of_han(word: Word) -> bool:
    """A gloss in brackets, or one character for a country or a surname, as headlines have."""
    is_hanja = word.script == HAN and b"?" not in word.text.encode("cp949", errors="replace")
    return is_hanja and (word.aside or len(word.text) == 1)


def chinese_within(text: str, target: str, source: str) -> str | None:
    """The first piece of Chinese in Korean or Japanese. A gloss or a quotation is none."""
    text, pieces = without_asides(text), []
    if target == "ja":
        pieces = sorted(scripts.simplified_in(text), key=text.index)
    elif target == "ko":
        pieces = [
            before[-1] + han if before else han + after[:1]
            for before, han, after in _MIXED_WORD.findall(text)
            if not _is_korean_usage(before, han, after)
        ]
    return next((piece for piece in pieces if not _is_quoted(piece, target, source)), None)


def _is_korean_usage(before: str, han: str, after: str) -> bool:
    if not before:
        return bool(_PARTICLES.fullmatch(after)) or _PREFIXES.issuperset(han)
    if before in _BEFORE_AN_ABBREVIATION:
        return _ABBREVIATIONS.issuperset(han)
    return len(before) > 1 and han in _SUFFIXES and bool(_PARTICLES.fullmatch(after))


def _is_quoted(text: str, target: str, source: str) -> bool:
    """A source in the target language may write so itself. One in another is no excuse."""
    return _has(source, text) and language_of(source) == target


def _has(source: str, text: str) -> bool:
    return source.find(text, 0, _SEARCHED_CHARS) >= 0
