"""The plain words of a claim or a sentence, and the terms by which the two are compared.

These terms keep figures, short words and their order, since a claim turns on them. Those of
words.py only show what a whole text is about.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from sumgate.text.compacting import spaced

PAUSE = "|"
FIRST_HANGUL = "가"
"""`word >= FIRST_HANGUL` is the quick test for a Korean word: other scripts' letters sort lower."""

JOINING = frozenset(
    "and but while whereas although though because which so however despite 그리고".split()
)
NEGATIONS = frozenset("not no never without neither nor none nobody nothing 안 못".split())
GRAMMAR = (JOINING | NEGATIONS).union(
    """
    the an this that these those there here it its he him his she her they them their we us our
    you your yours me my mine who whom whose what when where how why is are was were be been being
    am has have had having do does did will would shall should can could may might must ll ve re
    ca wo of in on at to for from by with as into onto about over than then or if also any some all
    each every both such very too just only even yet still already really well more most other
    up out get gets got going longer ever one said says say um uh yeah ok okay yes please let
    제가 저는 내가 우리 저희 그럼 그런데 하지만 것을 것이 것으로 있다
    있습니다 한다 했다 합니다 했습니다 하기로 된다 됩니다 하겠습니다
    예정이다 예정입니다 대한 대해 위해 많이 크게 조금 계속
    """.split()
)
_KOREAN_IS = ("입니다", "이다", "이고", "이며", "이었")
KOREAN_JOINING = ("지만", "이고", "하고", "으며", "이며", "는데")
_ENDING = re.compile(r"(?<=...)(?:ing|ied|ies|ed|es|(?<=[kvs])en|(?<!s)s|e|y)$")
_FIGURE = re.compile(r"\d+")
_PAUSES = re.compile(r"[,:] | - |[;()—·]")
# Thai, Lao, Myanmar and Khmer; Kana and Han.
_RUNS = re.compile("([\u0e00-\u109f\u1780-\u17ff]+)|([\u3040-\u9fff]+)")
_STEM_LETTERS = 5


def plain(spaced_text: str) -> str:
    """With a space on both sides of each word, and "not" as a word of its own."""
    text = f" {spaced_text} ".replace("\n", " \n ")
    return text.replace("n t ", " not ").replace(" cannot ", " can not ").replace(" non ", " non")


def words_and_pauses(sentence: str) -> list[str]:
    """Its plain words, with a `PAUSE` among them for each comma, colon or bracket."""
    return plain(spaced(_PAUSES.sub("\n", sentence))).replace("\n", PAUSE).split()


def clauses_in(words: list[str]) -> list[list[str]]:
    """Parted at each pause, and at words such as "and" and "but"."""
    clauses: list[list[str]] = [[]]
    for word in words:
        if word != PAUSE and word not in JOINING:
            clauses[-1].append(word)
        if word == PAUSE or word in JOINING or word.endswith(KOREAN_JOINING):
            clauses.append([])
    return clauses


def terms_in(words: Iterable[str]) -> list[str]:
    return list(chain.from_iterable(map(_terms_of, words)))


@lru_cache(maxsize=30_000)
def term_of(word: str) -> str:
    """Nothing, if the word is grammar."""
    return terms[0] if (terms := _terms_of(word)) else ""


@lru_cache(maxsize=30_000)
def _terms_of(word: str) -> tuple[str, ...]:
    """What inflection leaves of it. Where words are not spaced, each few characters are a term."""
    if word in GRAMMAR or (len(word) < 2 and not word.isdecimal()):
        return ()
    if not word.isascii() and (runs := _RUNS.findall(word)):
        sized = [(letters, 3) if letters else (characters, 2) for letters, characters in runs]
        return tuple(it[at : at + n] for it, n in sized for at in range(max(len(it) - n, 0) + 1))
    if figure := _FIGURE.match(word):
        return (figure[0],)
    if word >= FIRST_HANGUL:
        return () if word.startswith(_KOREAN_IS, 1) else (word[:2],)
    if len(word) == 2:
        # Too short to stand for the words that start with it.
        return (f"{word} ",)
    return (_ENDING.sub("", word)[:_STEM_LETTERS],)


def is_unspaced(text: str) -> bool:
    """Whether it starts in a script that does not part its words with spaces."""
    return text >= "\u0e00" and _RUNS.match(text) is not None
