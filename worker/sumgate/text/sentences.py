"""Where a sentence ends, and a clause. The one splitter, for answers and for sources."""

import re
from collections.abc import Iterator
from itertools import groupby

Span = tuple[int, int]

_ABBREVIATIONS = """
    Mr Ms Dr St Jr Sr Mt MM vs ca al Mrs Gen Gov Sen Rep Rev Col Sgt Inc Ltd Ave Mme Sra Dra etc bzw
    Fig Vol Jan Feb Mar Apr Jun Jul Aug Sep Oct Nov Dec Prof Capt Corp Bros Dept Blvd Sept approx"""
# A look-behind has one width, so there is one for each length.
_AFTER_NO_ABBREVIATION = "".join(
    rf"(?<!\b(?:{'|'.join(alike)})\.)" for _, alike in groupby(_ABBREVIATIONS.split(), len)
)


def _ends(stop: str) -> re.Pattern[str]:
    """Line breaks, and stops. `stop` is what else must hold of one that needs a space after it."""
    return re.compile(
        rf"""(?x) ( [.!?।؟۔。！？\n\r\v\f\x85\u2028\u2029] (?:
            (?<=\s)
          | (?<=[。！？]) [*_」』”）]{{0,4}}+ (?= \ ?+ [^。！？」』”）と] )
            # Not after "J." or "U.S.". In Thai and Lao, a full stop marks only abbreviations.
          | (?<!\b[A-Za-zÀ-ԯ]\.) (?<![\u0e00-\u0eff]\.) {_AFTER_NO_ABBREVIATION} (?:{stop})
        ) \s*+ )"""
    )


_CLOSED = r"""[*_"'”’»)]{0,4}"""
# In an answer, half a sentence says something else. So not after "Nr.", "3." or "...".
_AFTER_A_WORD = r"(?<!\b[A-Z][a-z]\.) (?<!\b\d\.) (?<!\b\d\d\.) (?<=[^.\s]\.|.[^.])"
_SURE_END = _ends(rf"{_AFTER_A_WORD} {_CLOSED} (?=\s++[^a-zß-ÿа-џ])")
# A source may be all in lower case, or have lost the space after a stop when it was scraped.
_LIKELY_END = _ends(rf"{_CLOSED} (?=\s|\Z) | (?<=[a-z가-힣]{{2}}[.!?]) (?=[A-Z][a-z]|[가-힣])")
_CLAUSE_END = re.compile(rf"[.!?…:]{_CLOSED}(?=\s|\Z)|[。！？：]+[*_」』”]{{0,4}}|\n")
QUOTATION = re.compile(
    r"""(?x) "[^"\n]{1,400}" | “[^“”]{1,400}” | „[^„“”]{1,400}[“”] | «[^«»]{1,400}»
    | 「[^「」]{1,400}」 | 『[^『』]{1,400}』 | `[^`]{1,400}` | ‘[^‘]{1,400}?’(?!\w)
    | (?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,400}+'"""
)
_STOPS = tuple(".!?…。．｡！？।॥؟۔։።။។\u037e")
_CLOSERS = " \"'”’“»«›)]}）］」』】》〉*_`\u200e\u200f\u200b"


def sentence_spans(text: str) -> list[Span]:
    """Where each sentence of an answer starts and ends."""
    return _spans(text, _SURE_END)


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def split_source(text: str) -> tuple[list[str], list[str]]:
    """Its sentences, and the stop and white space after each. Together they are the text."""
    parts = _LIKELY_END.split(text)
    return parts[::2], [*parts[1::2], ""]


def clause_spans(text: str) -> list[Span]:
    """Where a stock phrase may start and end: at every stop, and at a colon."""
    return _spans(text, _CLAUSE_END)


def clauses(text: str) -> Iterator[str]:
    return (text[start:end] for start, end in clause_spans(text))


def stripped(text: str, start: int, end: int) -> Span:
    """The span without the white space at its ends."""
    rest = text[start:end].lstrip()
    start = end - len(rest)
    return start, start + len(rest.rstrip())


def _spans(text: str, ends: re.Pattern[str]) -> list[Span]:
    spans, start = [], 0
    for end in [*map(re.Match.end, ends.finditer(text)), len(text)]:
        first, last = stripped(text, start, end)
        if first < last:
            spans.append((first, last))
        start = end
    return spans


def ends_sentence(text: str) -> bool:
    return text.rstrip(_CLOSERS).endswith(_STOPS)
