"""Text that a server or a decoder has damaged. What the source has too is no damage."""

import html
import re
from collections.abc import Iterator
from itertools import islice

from sumgate.models.verdict import Observation, Reason, Severity
from sumgate.rules.case import Case, Mend
from sumgate.rules.remedies import VARIED, Remedy
from sumgate.rules.rule import MOST_FOUND, On, Rule, Stage, check
from sumgate.text.markup import ENTITY
from sumgate.text.measuring import excerpt
from sumgate.text.reasoning import stray_tags

REDRAW = Remedy("redraw", "", VARIED)

# Each kind of damage, under a character without which it need not be searched for.
_KINDS = {
    # Bytes that were no text, and UTF-8 that was read as Latin-1.
    "\ufffd": r"\ufffd",
    "Ã": r"(?<=[a-z]) Ã [\x80-\xbf] | Ã [\xa1-\xbf] (?=[a-z])",
    "â€": "â€",
    # An escape with its digits misplaced, and one that was escaped again.
    "\x00": r"\x00 (?: [89a-fA-F] [\da-fA-F] | [\da-fA-F]{3} )",
    "\x0e": r"\x0e [\da-f]",
    "\x0f": r"\x0f [\da-f]",
    "\x19": r"(?<=\w) \x19 (?=\w)",
    "\\": r"""\\ (?: u [\da-fA-F]{4} | U000 [\da-fA-F]{5} | x [89a-f] [\da-f] | " )
        | (?<=[.!?,;。\ ]) \\n | \\n (?=[-A-Z\\\ ]|$)""",
    # Control tokens.
    "<": r"""< [|｜] [^<>\n]{1,40} [|｜] > | <\|\w{2,30} | </s>
        | < /? (?: unk | pad | [eb]os | mask | (?:start|end)_of_turn | tool_call | <SYS>
                 | 0x[\dA-F]{2} | (?:unused|extra_id_) \d{1,4} ) >""",
    "[": r"\[ /? (?: INST | UNK | PAD | SEP | CLS | TOOL_CALLS ) \]",
    "▁": r"▁ (?=\w)",
    # Question marks in place of words and letters.
    "??": r"(?: (?<=\w\ ) | ^ ) \?{2,} (?=\ \w|\ \?|[.,]|$) | (?<=[^\W\d]) \?{2,} (?=[^\W\d])",
    "?": r"\? (?<=[A-Za-z]\?) (?=[a-z]+(?:[\ .,]|$))",
}
# Bits of JSON leave one of these.
_JSON_SIGNS = ("[", "]", "{", "}", "```", '",', "”,", '":', "”:")
_SIGNS = (*_KINDS, *_JSON_SIGNS, "◁")
_ANY_SIGN = re.compile("|".join(map(re.escape, _SIGNS)))
_JSON_START = re.compile(
    r"""(?x) \s* (?: [\]}] | [{\[]+ \s* ["“] | ["”]? [:,] \s* [\["“] | ```
                   | ["“]? \w+ ["”] : \ ? [\["“] )"""
)
_JSON_END = re.compile(r"""(?:[\]}][\s\[\]{}"”,]*|[.!?。]["”],|["”]: ?\[?|```)\s*$""")
_EDGE_CHARS = 40
# A long source is searched for no more pieces than this.
_MOST_SEARCHES = 100


@check(
    Stage.WRITTEN,
    On.TRANSLATIONS,
    Rule(
        "html_entity",
        Reason.TRANSLATION_FAILED,
        "A translation has `&apos;` for a character",
        severity=Severity.DROP,
    ),
)
def find_entities(case: Case) -> Iterator[Observation]:
    """Translators that were trained on web pages write `&apos;` for an apostrophe."""
    for path, original in case.originals.items():
        text, kept = case.fields.prose[path], set(ENTITY.findall(original))
        entities = (it for it in ENTITY.findall(text) if it not in kept and html.unescape(it) != it)
        if first := next(entities, None):
            mended = _unescaped(text, kept)
            yield Mend(rule="html_entity", field=path, evidence=first, text=mended)


def _unescaped(text: str, kept: set[str]) -> str:
    # Some put a space before a contraction, and some escape the ampersand again.
    text = re.sub(r" (?=&apos;(?:s|t|d|m|re|ve|ll)\b)|(?<=&)amp;(?=#?\w+;)", "", text)
    return ENTITY.sub(lambda it: it[0] if it[0] in kept else html.unescape(it[0]), text)


@check(
    Stage.WRITTEN,
    On.ALL,
    Rule(
        "garbled",
        Reason.MODEL_FAILED,
        "A field has broken characters, control tokens or bits of JSON that the source lacks",
        REDRAW,
    ),
)
def find_garbled(case: Case) -> Iterator[Observation]:
    prose = case.fields.prose
    if not _ANY_SIGN.search(case.text):
        return
    signs = [sign for sign in _SIGNS if sign in case.text]
    paths = case.originals or prose
    pieces = ((path, piece) for path in paths for piece in _damage(prose[path], signs))
    known = [case.task.source, *case.originals.values()]
    found: dict[str, str] = {}
    tags = stray_tags(" ".join(prose[path] for path in paths), "\n".join(known))
    if tag := next(tags, None):
        found = {path: tag for path in paths if tag in prose[path]}
    for path, piece in islice(pieces, _MOST_SEARCHES):
        if path not in found and not any(piece.strip() in text for text in known):
            found[path] = piece
    for path, piece in islice(found.items(), MOST_FOUND):
        at = prose[path].find(piece)
        around = prose[path][max(at - _EDGE_CHARS // 2, 0) :]
        yield Observation(rule="garbled", field=path, evidence=excerpt(around))


def _damage(text: str, signs: list[str]) -> Iterator[str]:
    for sign in filter(_KINDS.__contains__, signs):
        for found in re.finditer(_KINDS[sign], text, re.VERBOSE):
            # One question mark is in most sources, but not between these letters.
            yield text[found.start() - 1 : found.end() + 1] if sign == "?" else found[0]
    # A field may be about JSON. Then its brackets match.
    unmatched = text.count("[") != text.count("]") or text.count("{") != text.count("}")
    unmatched |= text.rstrip().endswith(("[", "{"))
    for edge in (_JSON_START.match(text), _JSON_END.search(text[-_EDGE_CHARS:])):
        if edge and (unmatched or not any(bracket in edge[0] for bracket in "[]{}")):
            yield text[:_EDGE_CHARS] if edge.re is _JSON_START else text[-_EDGE_CHARS:]
