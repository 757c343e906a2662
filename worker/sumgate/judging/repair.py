"""Repair: get at the JSON in an answer that is not just JSON, instead of paying for another."""

import re
from collections.abc import Iterator

from sumgate.judging.shape import DECODER, Pairs, parse_object

_OBJECT_START = re.compile(r'\{\s*["}]')
_REASONING = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_MOST_STARTS = 8
_HALF_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")


def without_reasoning(text: str) -> str:
    """What the model wrote outside its reasoning. Some servers swallow the opening tag."""
    thought, closed, after = text.partition("</think>")
    if text.startswith("{") and "{" not in after:
        return text  # A tag here is part of a point.
    if closed and "<think>" not in thought:
        text = after
    return _REASONING.sub(" ", text).strip()


def close(text: str) -> Pairs | None:
    """Close an object that was cut among its points. A cut headline is beyond repair."""
    ended = text.rstrip().removesuffix(",")
    for whole in (text + '"]}', _HALF_ESCAPE.sub("", text) + '"]}', ended + "]}", ended + "}"):
        if (pairs := parse_object(whole)) is not None:
            return pairs
    return None


def objects(text: str, *, cut: bool) -> Iterator[tuple[Pairs, str]]:
    """The first few objects in a text, each with all that stands around it."""
    at = 0
    for _ in range(_MOST_STARTS):
        if not (found := _OBJECT_START.search(text, at)):
            return
        start = found.start()
        try:
            pairs, at = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            pairs = close(text[start:]) if cut else None
            at = start + 1 if pairs is None else len(text)
        if pairs is not None:
            yield pairs, f"{text[:start]} {text[at:]}"


def unescape(text: str) -> str:
    """Broken JSON as the text that it stands for, near enough for the copy check."""
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "\n", text)
