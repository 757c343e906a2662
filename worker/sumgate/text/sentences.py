"""Splits a text into sentences. In doubt it does not: half a sentence says something else."""

import re
from collections.abc import Iterator

import regex

Span = tuple[int, int]

# A full stop ends a sentence only after a whole word: not after "J.", "Dr.", "U.S." or "3.".
# In Thai and Lao it marks only abbreviations.
_END = regex.compile(
    r"""(?x) [\n\r\u2028\u2029]
    | (?: \. (?<= (?: [\p{Ll}\p{M}]{2} | [\p{Lo})\]"”’»%] | \d{3} | \p{Lu}{2} ) \. )
          (?<! (?: [\p{Thai}\p{Lao}] | \b (?: Mrs | Prof | Gen | Gov | Sen | Rep | Rev | Col
                  | Sgt | Capt | Inc | Ltd | Corp | Bros | Dept | Ave | Blvd
                  | Mme | Sra | Dra | vs | etc | approx | bzw | ca | al | Fig | Vol | MM
                  | Jan | Feb | Aug | Sept? | Oct | Nov | Dec ) ) \. )
        | [!?।؟۔] ) [*_"'”’»)]{0,4} (?= \s++ [^\p{Ll}] )
    | [。！？] [*_」』”）]{0,4}+ (?= \ ?+ [^。！？」』”）と] )
    | (?P<unspaced> \. (?<= [\p{Ll}\p{Hangul}]{2} \. ) (?= \p{Lu}\p{Ll} | \p{Hangul} ) )"""
)
_CLAUSE_END = re.compile(r"""[.!?…:][*_"'”’»)]{0,4}(?=\s|\Z)|[。！？：]+[*_」』”]{0,4}|\n""")
QUOTATION = re.compile(
    r"""(?x) "[^"\n]{1,400}" | “[^“”]{1,400}” | „[^„“”]{1,400}[“”] | «[^«»]{1,400}»
    | 「[^「」]{1,400}」 | 『[^『』]{1,400}』 | `[^`]{1,400}` | ‘[^‘]{1,400}?’(?!\w)
    | (?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}+'"""
)
_FILLED = re.compile(r"\S(?:.*\S)?", re.DOTALL)
_STOPS = tuple(".!?…。．｡！？।॥؟۔։።။។\u037e")
_CLOSERS = " \"'”’“»«›)]}）］」』】》〉*_`\u200e\u200f\u200b"


def sentence_spans(text: str, *, scraped: bool = False) -> Iterator[Span]:
    """Where each starts and ends. A `scraped` text may have lost the space after a full stop."""
    return _spans(text, (it for it in _END.finditer(text) if scraped or not it["unspaced"]))


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def clause_spans(text: str) -> Iterator[Span]:
    """Where a stock phrase may start and end: at every stop, and at a colon."""
    return _spans(text, _CLAUSE_END.finditer(text))


def clauses(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in clause_spans(text))


def _spans(
    text: str, marks: Iterator[re.Match[str]] | Iterator["regex.Match[str]"]
) -> Iterator[Span]:
    start = 0
    for end in [*(mark.end() for mark in marks), len(text)]:
        if filled := _FILLED.search(text, start, end):
            yield filled.span()
        start = end


def ends_sentence(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(_STOPS)
