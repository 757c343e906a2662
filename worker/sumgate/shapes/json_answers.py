"""Reads an answer that should be one JSON object, and gets at one that is wrapped or cut off."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any, NoReturn

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Finding, Reason
from sumgate.shapes.shape import Answer, Shape
from sumgate.text.measuring import excerpt

MOST_VIOLATIONS = 5

# The closing quote is optional, so that no string is read twice.
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"?'
_TOKEN = re.compile(_STRING + r"|[][{},]", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')
_MOST_STARTS = 8
_HALF_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{0,3})?\Z")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
# An escaped backslash, a surrogate pair, or (in the group) half of a pair.
_SURROGATES = re.compile(
    r"\\(?:\\|u[dD](?:[89abAB]\w\w\\u[dD][c-fC-F]\w\w|([89a-fA-F][0-9a-fA-F]{2})))"
)
_LONGEST_INTEGER = 100

Pairs = Iterable[tuple[str, Any]]


class Doubled(dict[str, Any]):
    """An object in which a key stands twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def pairs_of(value: dict[str, Any]) -> Pairs:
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


class JsonShape(Shape):
    nested = False
    """Its objects and lists may hold further ones."""

    @abstractmethod
    def take(self, value: dict[str, Any]) -> Answer:
        """Hold an object against the shape's keys and types."""

    def can_end_early(self, value: dict[str, Any]) -> bool:
        """Whether an object that had to be closed by force may stand for a whole answer."""
        return True

    def read(self, text: str, *, cut: bool, repair: bool) -> Answer:
        if "\\" in text:
            text = _SURROGATES.sub(lambda found: "\\ufffd" if found[1] else found[0], text)
        if (value := parse_object(text)) is not None:
            answer = self.take(value)
            answer.cut = cut
            return answer

        finding = not_json(text, cut=cut)
        # Read even when repair is off, so that one retry can mend all that is wrong.
        found = list(self._objects_in(text, cut=cut))
        if not found:
            return Answer([finding], rest=_unescaped(text), cut=cut)
        answer, around = max(found, key=lambda candidate: len(candidate[0].value))
        if cut:
            answer.findings = [f for f in answer.findings if f.rule != "missing_key"]
        # The first finding is the reason, and a wrapper that repair took off is none.
        unwrapped = repair and text[0] != "{"
        answer.findings.insert(len(answer.findings) if unwrapped else 0, finding)
        answer.usable &= repair
        answer.rest += " " + _unescaped(around)
        return answer

    def _objects_in(self, text: str, *, cut: bool) -> Iterator[tuple[Answer, str]]:
        """The first few objects in a text, each with all that stands around it."""
        at = 0
        for _ in range(_MOST_STARTS):
            if not (found := _OBJECT_START.search(text, at)):
                return
            start = found.start()
            try:
                value, at = _DECODER.raw_decode(text, start)
            except (ValueError, RecursionError):
                answer = self._closed(text[start:]) if cut else None
                at = start + 1 if answer is None else len(text)
            else:
                answer = self.take(value)
                answer.cut = cut
            if answer is not None:
                yield answer, f"{text[:start]} {text[at:]}"

    def _closed(self, text: str) -> Answer | None:
        for whole, inside in _closings(text, nested=self.nested):
            if (value := parse_object(whole)) is not None:
                answer = self.take(value)
                answer.usable &= self.can_end_early(value)
                answer.cut = inside
                return answer
        return None


def parse_object(text: str) -> dict[str, Any] | None:
    """`text` has been trimmed."""
    try:
        value, end = _DECODER.raw_decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and end == len(text) else None


def depth_of(text: str) -> int:
    steps = {"[": 1, "{": 1, "]": -1, "}": -1}
    return max(accumulate(steps.get(token, 0) for token in _TOKEN.findall(text)), default=0)


def not_json(text: str, *, cut: bool) -> Finding:
    """Says in what way a text is not one JSON object."""
    if text.startswith("{"):
        rule = "cut_off_json" if cut else "broken_json"
    elif "```" in text:
        rule = "fence"
    else:
        rule = "preamble" if "{" in text and not text.startswith("[") else "no_object"
    return Finding(reason=Reason.NOT_JSON, rule=rule, evidence=excerpt(text))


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


def _closings(text: str, *, nested: bool) -> Iterator[tuple[str, bool]]:
    """Ways to close an object that the token limit cut, and whether each keeps what was cut.

    A string or number that is cut outside any list is beyond repair, since it cannot be left out.
    """
    closers: list[str] = []
    item_start = token_end = 0
    for token in _TOKEN.finditer(text):
        token_end = token.end()
        if token[0] in ("[", "{"):
            closers.append("]" if token[0] == "[" else "}")
        elif token[0] in ("]", "}") and closers:
            closers.pop()
        if token[0] in ("[", ",") and closers[-1:] == ["]"] and closers.count("]") == 1:
            item_start = token.end()
    if not nested and closers not in (["}"], ["}", "]"]):
        return
    # Unlike a string, a number does not show whether it is whole.
    in_number = nested and text[-1].isdigit() and token_end < len(text)
    if "]" in closers[:-1] or (in_number and "]" in closers):
        # Cut inside a number, an object or a list that is an item: go back to the item before.
        outer = "".join(reversed(closers[: closers.index("]") + 1]))
        yield text[:item_start].removesuffix(",") + outer, False
        return
    closing = "".join(reversed(closers))
    if "]" in closers:
        yield f'{text}"{closing}', True
        yield f'{_HALF_ESCAPE.sub("", text)}"{closing}', True
    if not in_number:
        yield text.rstrip().removesuffix(",") + closing, True


def _unescaped(text: str) -> str:
    """Broken JSON as the text that it stands for, near enough for the copy check."""
    return well_formed(_ESCAPE.sub(lambda it: chr(int(it[1], 16)) if it[1] else "\n", text))
