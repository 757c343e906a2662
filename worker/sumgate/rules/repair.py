"""Repair: get at the JSON in an answer that is not just JSON, instead of paying for another."""

import re
from itertools import islice

from sumgate.rules.shape import DECODER, Pairs, parse_object

_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_STARTS = 8
_HALF_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")


def without_reasoning(text: str) -> str:
    """What the model wrote outside its reasoning. Some servers swallow the opening tag."""
    if text.startswith("{"):
        return text
    thought, closed, after = text.partition("</think>")
    before, opened, _ = thought.partition("<think>")
    return ((before if opened or not closed else "") + after).strip()


def close(text: str) -> Pairs | None:
    """Close an object that was cut among its points. A cut headline is beyond repair."""
    ended = text.rstrip().removesuffix(",")
    for whole in (text + '"]}', _HALF_ESCAPE.sub("", text) + '"]}', ended + "]}", ended + "}"):
        if (pairs := parse_object(whole)) is not None:
            return pairs
    return None


def extract(text: str, *, cut: bool) -> tuple[Pairs, str] | None:
    """The first object in a text, and all that stands around it."""
    for found in islice(_OBJECT_START.finditer(text), _MOST_STARTS):
        start = found.start()
        try:
            pairs, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            pairs, end = close(text[start:]) if cut else None, len(text)
        if pairs is not None:
            return pairs, f"{text[:start]} {text[end:]}"
    return None


def unescape(text: str) -> str:
    """Broken JSON as the text that it stands for, near enough for the copy check."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "\n", text)
