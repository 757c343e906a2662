"""What every shape can do, and what it hands to the rules: an answer's fields and claims.

To add a shape `name`, write `name.py` in this folder, with an instance of its class called `NAME`.
`bullets.py` is a short example.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from os import PathLike
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, NamedTuple

from pydantic import BaseModel

from sumgate.models.verdict import Finding, Place, ShapeKind
from sumgate.shapes.values import below, children, with_parts
from sumgate.text.cleaning import CleaningSettings
from sumgate.text.ordinals import Origin
from sumgate.text.sentences import sentence_spans

ShapeName = str | PathLike[str] | dict[str, Any] | type[BaseModel]
"""How a user may give a shape."""

_FILES = [module.name for module in iter_modules([str(Path(__file__).parent)])]
_MAY_END_SENTENCE = re.compile(r"[.!?।؟۔。！？\n\r\u2028\u2029](?!\Z)")


@dataclass(slots=True)
class Answer:
    """As much as could be read, also of an answer that is rejected."""

    findings: list[Finding] = field(default_factory=list)
    usable: bool = False  # it has the shape, or was mended to have it
    value: Any = None  # plain JSON; if it is not usable, only the parts that are as they should be
    rest: str = ""  # all else that the model wrote outside its reasoning
    cut: bool = False  # the token limit stopped the model inside `value`


class Fields(NamedTuple):
    """A value's strings, by their paths."""

    prose: dict[str, str]
    # The texts of which at least one must say something. None if that part could not be read.
    body: Sequence[str] | None = None
    headlines: Sequence[str] = ()
    required: Sequence[str] = ()  # the prose that must not be blank
    quotations: Mapping[str, str] = {}
    data: Mapping[str, str] | None = None  # in a user's schema: numbers, dates and links

    def headline_and_points(self) -> tuple[str, list[str]]:
        """The headlines as one text, and all other prose."""
        headline = " ".join([self.prose.get(path, "") for path in self.headlines])
        return headline, [text for path, text in self.prose.items() if path not in self.headlines]


class Ending(NamedTuple):
    """The last piece of an answer, which is the only one that a token limit can have cut."""

    path: str
    text: str
    others: Sequence[str] = ()  # the like pieces before it, which show whether they end in a stop


class Wording(NamedTuple):
    """How a prompt speaks of the shape."""

    form: str  # what to answer with
    wanted: str  # what the summary is to hold; $max_points stands for the most items
    piece: str = "point"
    details: str = ""  # a line for each key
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

    def schema(self, fewest: int, most: int) -> dict[str, Any] | None:
        """For providers' strict modes, with this many points. None if the answer is no JSON."""
        return None

    def schema_at(self, value: Any, path: str) -> dict[str, Any]:
        """Of that schema, the part for a claim at `path`. It may refer to the whole's `$defs`."""
        return {"type": "string"}

    def without_absent(self, answer: str | None) -> str | None:
        """An answer to that schema, without the nulls that it forced on optional keys."""
        return answer

    def example(self, headline: str, points: list[str]) -> str | None:
        """These words as an answer in this shape, for a prompt's worked example."""
        return None

    def replaced(self, value: Any, texts: Mapping[str, str]) -> Any:
        """A copy with other texts in some of its prose fields."""
        return with_parts(value, texts)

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

    def masks(self, paths: Iterable[str]) -> dict[str, str]:
        """The paths as events show them: a key that the model chose is its text, and is `*`."""
        return {}


def shape_named(name: str) -> Shape | None:
    """The shape that the file of this name defines."""
    module = import_module(f"sumgate.shapes.{name}") if name in _FILES else None
    return shape if isinstance(shape := getattr(module, name.upper(), None), Shape) else None


def shape_names() -> list[str]:
    return list(filter(shape_named, _FILES))


class Claim(NamedTuple):
    """A sentence of prose, or an object of a list."""

    path: str
    values: dict[str, str]  # what it says, by path: one sentence, or each value of an object
    span: tuple[int, int] | None = None  # of a sentence, in its field

    @property
    def text(self) -> str:
        return " · ".join(self.values.values())

    @property
    def place(self) -> Place:
        start, end = self.span or (None, None)
        return Place(path=self.path, start=start, end=end)


def claims_of(value: Any, fields: Fields) -> list[Claim]:
    """In the order in which they were written. `fields` are those of `value`."""
    if fields.data is None:
        return [it for path, text in fields.prose.items() for it in _sentences(path, text)]
    stated = {**fields.prose, **fields.data}

    def claims(value: Any, path: str, *, is_item: bool) -> Iterator[Claim]:
        inside = {below(path, key): inner for key, inner in children(value)}
        if path in fields.prose:
            yield from _sentences(path, fields.prose[path])
        elif path in stated:
            yield Claim(path, {path: stated[path]})
        elif is_item and isinstance(value, dict):
            if values := {at: stated[at] for at in inside if stated.get(at)}:
                yield Claim(path, values)
            # A list inside it has claims of its own.
            inside = {at: inner for at, inner in inside.items() if at not in stated}
        for at, inner in inside.items():
            yield from claims(inner, at, is_item=isinstance(value, list))

    return list(claims(value, "", is_item=False))


def _sentences(path: str, text: str) -> list[Claim]:
    # Most fields are one sentence, which is quicker to see than to work out.
    if not _MAY_END_SENTENCE.search(text):
        return [Claim(path, {path: text}, (0, len(text)))] if text else []
    return [Claim(path, {path: text[a:b]}, (a, b)) for a, b in sentence_spans(text)]
