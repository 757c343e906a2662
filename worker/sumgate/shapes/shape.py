"""What every shape can do, and what it hands to the rules."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple

from pydantic import BaseModel

from sumgate.models.verdict import Finding, ShapeKind
from sumgate.shapes.values import with_strings
from sumgate.text.cleaning import CleaningSettings
from sumgate.text.ordinals import Origin

ShapeName = str | PathLike[str] | dict[str, Any] | type[BaseModel]
"""How a user may give a shape."""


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
    """What records call it. The default shape has no name there."""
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
        """What `values.merged` has to know of the prose and the tuples that stand in no list."""
        return {}
