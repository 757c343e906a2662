"""Finds JSON objects in what a model wrote: alone, among other text, or cut off."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NamedTuple, NoReturn

from pydantic_core import from_json

# A bracket or a string. The closing quote is optional, so that no string is read twice.
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*(?P<closing>")?|[][{}]', re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')
# Each false start may be read to the end of the text, and slowly if it is tried as a cut object.
_MOST_FALSE_STARTS = 32
_MOST_CUT_STARTS = 8
# An escaped backslash, a surrogate pair, or (in the group) half of a pair.
_SURROGATES = re.compile(
    r"\\(?:\\|u[dD](?:[89abAB]\w\w\\u[dD][c-fC-F]\w\w|([89a-fA-F][0-9a-fA-F]{2})))"
)
_LONGEST_INTEGER = 100


class Found(NamedTuple):
    value: dict[str, Any]
    start: int
    end: int
    whole: bool = True
    """False if the token limit cut it, and `value` is what came before the cut."""
    item_dropped: bool = False
    """The cut was in an item that has been left out, so all of `value` is as it was meant."""


class Doubled(dict[str, Any]):
    """An object in which a key stands twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def pairs_of(value: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    return value.pairs if isinstance(value, Doubled) else value.items()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    return value if len(value) == len(pairs) else Doubled(pairs)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_constant=_refuse,
    parse_int=lambda digits: int(digits) if len(digits) < _LONGEST_INTEGER else float(digits),
)


def objects_in(text: str, *, cut: bool = False) -> Iterator[Found]:
    """The outermost objects, in order. With `cut`, the last may lack its end."""
    at = false_starts = 0
    while false_starts < _MOST_FALSE_STARTS and (opening := _OBJECT_START.search(text, at)):
        start = opening.start()
        try:
            value, at = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            if cut and false_starts < _MOST_CUT_STARTS and (found := _before_the_cut(text, start)):
                yield found
                return
            at, false_starts = start + 1, false_starts + 1
        else:
            yield Found(value, start, at)


def first_object(text: str) -> dict[str, Any]:
    """Empty if there is none. An unguided model may put a fence or a remark around it."""
    return next((found.value for found in objects_in(text)), {})


def parse_object(text: str) -> dict[str, Any] | None:
    """None unless the text, which has been trimmed, is one object and nothing else."""
    try:
        value, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and end == len(text) else None


def _before_the_cut(text: str, start: int) -> Found | None:
    """A string or number that is cut outside any list is beyond repair: it cannot be left out."""
    try:
        value = from_json(text[start:], allow_partial="trailing-strings", allow_inf_nan=False)
    except ValueError:
        return None
    unclosed, strings, in_string = _scan(text[start:])
    # Unlike a string, a number does not show whether it is whole.
    in_number = not in_string and text[-1].isdigit()
    around, in_list, inside = unclosed.partition("[")
    # The parser passes in silence over a doubled key, and over all that follows a stray word.
    # Only the key of an item that goes anyway may be missing.
    lost = strings - _scan(json.dumps(value))[1]
    if not unclosed or lost > bool(inside) or (not in_list and (in_string or in_number)):
        return None
    if not (inside or in_number):
        return Found(value, start, len(text), whole=False)
    items = value
    for _ in around:
        items = next(reversed(items.values()), None) if isinstance(items, dict) else None
    if not isinstance(items, list):
        return None
    del items[-1:]
    return Found(value, start, len(text), whole=False, item_dropped=True)


def _scan(text: str) -> tuple[str, int, bool]:
    """The brackets that are still open, the number of strings, and whether it ends inside one."""
    unclosed: list[str] = []
    strings, in_string = 0, False
    for token in _TOKEN.finditer(text):
        if token[0] in "[{":
            unclosed.append(token[0])
        elif token[0] in "]}":
            del unclosed[-1:]
        else:
            strings, in_string = strings + 1, not token["closing"]
    return "".join(unclosed), strings, in_string


def depth_of(text: str) -> int:
    steps = {"[": 1, "{": 1, "]": -1, "}": -1}
    return max(accumulate(steps.get(token[0], 0) for token in _TOKEN.finditer(text)), default=0)


def without_half_pairs(text: str) -> str:
    """An escape for half of a surrogate pair becomes U+FFFD's: it could not be written as UTF-8."""
    if "\\" not in text:
        return text
    return _SURROGATES.sub(lambda found: "\\ufffd" if found[1] else found[0], text)


def text_in(values: list[Any]) -> str:
    """The strings in JSON values, in order and without the keys."""
    found, pending = [], values[::-1]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, list):
            pending += reversed(value)
        elif isinstance(value, dict):
            pending += reversed([inner for _, inner in pairs_of(value)])
    return " ".join(found)
