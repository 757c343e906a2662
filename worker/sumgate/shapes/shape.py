"""What every shape can do, and what it hands to the rules.

To add a shape `name`, write `name.py` in this folder, with an instance of its class called `NAME`.
`bullets.py` is a short example.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, NamedTuple

from pydantic import BaseModel

from sumgate.models.lenient import well_formed
from sumgate.models.verdict import Finding, Reason, ShapeKind
from sumgate.shapes.json_answers import Found, objects_in, parse_object, without_half_pairs
from sumgate.shapes.values import with_strings
from sumgate.text.cleaning import CleaningSettings
from sumgate.text.measuring import excerpt
from sumgate.text.ordinals import Origin

ShapeName = str | PathLike[str] | dict[str, Any] | type[BaseModel]
"""How a user may give a shape."""

MOST_VIOLATIONS = 5
_MOST_OBJECTS = 8
_FILES = [module.name for module in iter_modules([str(Path(__file__).parent)])]
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")


@dataclass(slots=True)
class Answer:
    """As much as could be read, also of an answer that is rejected."""

    findings: list[Finding] = field(default_factory=list)
    usable: bool = False
    """It has the shape, or was mended to have it."""
    value: Any = None
    """Plain JSON. If the answer is not usable, only the parts that are as they should be."""
    rest: str = ""
    """All else that the model wrote outside its reasoning."""
    cut: bool = False
    """The token limit stopped the model inside `value`."""


class Fields(NamedTuple):
    """A value's strings, by their paths."""

    prose: dict[str, str]
    body: Sequence[str] | None = None
    """The texts of which at least one must say something. None if that part could not be read."""
    headlines: Sequence[str] = ()
    required: Sequence[str] = ()
    """The prose that must not be blank."""
    quotations: Mapping[str, str] = {}
    data: Mapping[str, str] | None = None
    """In a user's schema, what is stated without being prose: numbers, dates and links."""

    def headline_and_points(self) -> tuple[str, list[str]]:
        """The headlines as one text, and all other prose."""
        headline = " ".join([self.prose.get(path, "") for path in self.headlines])
        return headline, [text for path, text in self.prose.items() if path not in self.headlines]


class Ending(NamedTuple):
    """The last piece of an answer, which is the only one that a token limit can have cut."""

    path: str
    text: str
    others: Sequence[str] = ()
    """The pieces of the same kind before it, which show whether such pieces end in a full stop."""


class Wording(NamedTuple):
    """How a prompt speaks of the shape."""

    form: str
    """What to answer with."""
    wanted: str
    """What the summary is to hold. $max_points stands for the most items."""
    piece: str = "point"
    details: str = ""
    """A line for each key."""
    descriptions: Sequence[str] = ()


class Shape(ABC):
    kind: ShapeKind | None = None
    """What records call its value: a string, a list or an object. The default has no name."""
    wording: Wording
    paths: Mapping[str, str]
    """The JSON type of each part that an answer can have, with `*` for any index or key."""

    @abstractmethod
    def read(self, text: str, *, cut: bool, repair: bool) -> Answer:
        """`text` is trimmed and not empty."""

    @abstractmethod
    def fields(self, value: Any) -> Fields: ...

    @abstractmethod
    def cleaned(self, value: Any, rules: CleaningSettings, origin: Origin) -> Any:
        """Tidied, and without blank or repeated items. It never changes what a text says."""

    @abstractmethod
    def ending(self, value: Any, *, cut: bool) -> Ending | None: ...

    @abstractmethod
    def without_ending(self, value: Any, ending: Ending) -> Any:
        """None if the value cannot do without it."""

    @abstractmethod
    def schema(self, fewest: int, most: int) -> dict[str, Any] | None:
        """For guided generation, with this many points. None if the answer is no JSON."""

    def example(self, headline: str, points: list[str]) -> str | None:
        """These words as an answer in this shape, for a prompt's worked example."""
        return None

    def replaced(self, value: Any, texts: Mapping[str, str]) -> Any:
        """A copy with other texts in some of its prose fields."""
        return with_strings(value, texts)

    def written(self, instance: BaseModel) -> str:
        """The answer that a pydantic object stands for."""
        return instance.model_dump_json(by_alias=True, round_trip=True)

    def with_defaults(self, value: Any) -> Any:
        """A value that has the shape, with what the shape supplies for keys that it lacks."""
        return value

    def violations(self, value: Any) -> list[Finding]:
        """What a value that had the shape has lost of it by being cleaned or translated."""
        return []

    def roles(self, value: Any) -> dict[str, str]:
        """What `joining` has to know of the prose and the tuples that stand in no list."""
        return {}


class JsonShape(Shape):
    """A shape whose answer is one JSON object."""

    @abstractmethod
    def take(self, value: dict[str, Any]) -> Answer:
        """Hold an object against the shape's keys and types."""

    def can_end_early(self, value: dict[str, Any]) -> bool:
        """Whether an object that had to be closed by force may stand for a whole answer."""
        return True

    def read(self, text: str, *, cut: bool, repair: bool) -> Answer:
        text = without_half_pairs(text)
        if (value := parse_object(text)) is not None:
            answer = self.take(value)
            answer.cut = cut
            return answer

        # A wrapped or cut object is read even when repair is off, so that one retry can mend all.
        objects = islice(objects_in(text, cut=cut), _MOST_OBJECTS)
        answers = [(self._answer(found, cut=cut), found) for found in objects]
        if not answers:
            return Answer([_not_json(text, cut=cut)], rest=_unescaped(text), cut=cut)
        answer, found = max(answers, key=lambda pair: len(pair[0].value))
        if cut:
            answer.findings = [f for f in answer.findings if f.rule != "missing_key"]
        # The first finding is the reason, and a wrapper that repair took off is none.
        unwrapped = repair and text[0] != "{"
        answer.findings.insert(len(answer.findings) if unwrapped else 0, _not_json(text, cut=cut))
        answer.usable &= repair
        answer.rest += _unescaped(f" {text[: found.start]} {text[found.end :]}")
        return answer

    def _answer(self, found: Found, *, cut: bool) -> Answer:
        answer = self.take(found.value)
        answer.usable &= found.whole or self.can_end_early(found.value)
        answer.cut = cut and not found.item_dropped
        return answer


def shape_named(name: str) -> Shape | None:
    """The shape that the file of this name defines."""
    if name not in _FILES:
        return None
    shape = getattr(import_module(f"sumgate.shapes.{name}"), name.upper(), None)
    return shape if isinstance(shape, Shape) else None


def shape_names() -> list[str]:
    return list(filter(shape_named, _FILES))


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
