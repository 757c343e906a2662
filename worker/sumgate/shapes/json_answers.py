"""Reads JSON objects in what a model wrote: alone, among other text, or cut off."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice
from typing import Any, NamedTuple, NoReturn

from pydantic_core import from_json

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.shape import Answer, Shape
from sumgate.text.measuring import excerpt

MOST_VIOLATIONS = 5

# A bracket or a string. The closing quote is optional, so that no string is read twice.
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*(?P<closing>")?|[][{}]', re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')
# Each false start may be read to the end of the text, and slowly if it is tried as a cut object.
_MOST_FALSE_STARTS, _MOST_CUT_STARTS, _MOST_OBJECTS = 32, 8, 8
# An escaped backslash, a surrogate pair, or (in the group) half of a pair.
_SURROGATES = re.compile(
    r"\\(?:\\|u[dD](?:[89abAB]\w\w\\u[dD][c-fC-F]\w\w|([89a-fA-F][0-9a-fA-F]{2})))"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_LONGEST_INTEGER = 100


class JsonShape(Shape):
    """A shape whose answer is one JSON object."""

    @abstractmethod
    def take(self, value: dict[str, Any]) -> Answer:
        """Hold an object against the shape's keys and types."""

    def can_end_early(self, value: dict[str, Any]) -> bool:
        """Whether an object that had to be closed by force may stand for a whole answer."""
        return True

    def read(self, text: str, *, cut: bool, repair: bool) -> Answer:
        if "\\" in text:
            # Half of a surrogate pair could not be written as UTF-8.
            text = _SURROGATES.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
        if (value := parse_object(text)) is not None:
            answer = self.take(value)
            answer.cut = cut
            return answer

        # A wrapped or cut object is read even when repair is off, so that one retry can mend all.
        objects = islice(objects_in(text, cut=cut), _MOST_OBJECTS)
        if not (answers := [(self.take(found.value), found) for found in objects]):
            return Answer([_not_json(text, cut=cut)], rest=_unescaped(text), cut=cut)
        answer, found = max(answers, key=lambda pair: len(pair[0].value))
        if cut:
            answer.findings = [f for f in answer.findings if f.rule != "missing_key"]
        # The first finding is the reason, and a wrapper that repair took off is none.
        unwrapped = repair and text[0] != "{"
        answer.findings.insert(len(answer.findings) if unwrapped else 0, _not_json(text, cut=cut))
        answer.usable &= repair and (found.whole or self.can_end_early(found.value))
        answer.cut = cut and not found.item_dropped
        answer.rest += _unescaped(f" {text[: found.start]} {text[found.end :]}")
        return answer


class FoundObject(NamedTuple):
    value: dict[str, Any]
    start: int
    end: int
    whole: bool = True  # if not, `value` is what came before the token limit cut it
    item_dropped: bool = False  # the cut item is left out, so all of `value` is as it was meant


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


def objects_in(text: str, *, cut: bool = False) -> Iterator[FoundObject]:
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
            yield FoundObject(value, start, at)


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


def _before_the_cut(text: str, start: int) -> FoundObject | None:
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
        return FoundObject(value, start, len(text), whole=False)
    items = value
    for _ in around:
        items = next(reversed(items.values()), None) if isinstance(items, dict) else None
    if not isinstance(items, list):
        return None
    del items[-1:]
    return FoundObject(value, start, len(text), whole=False, item_dropped=True)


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


def _not_json(text: str, *, cut: bool) -> Finding:
    """Says in what way a text is not one JSON object."""
    if text.startswith("{"):
        rule = "cut_off_json" if cut else "broken_json"
    elif "```" in text:
        rule = "fence"
    else:
        rule = "preamble" if "{" in text and not text.startswith("[") else "no_object"
    return Finding(reason=Reason.NOT_JSON, rule=rule, evidence=excerpt(text))


def _unescaped(text: str) -> str:
    """Broken JSON as the text that it stands for, near enough for the copy check."""
    return well_formed(_ESCAPE.sub(lambda it: chr(int(it[1], 16)) if it[1] else "\n", text))
