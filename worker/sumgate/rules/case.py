"""What a check is given and what it gives back: a built-in one, and a user's."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import Field

from sumgate.models.verdict import AnySummary, Observation, Purpose, Support
from sumgate.rules.phrasebook import Phrasebook
from sumgate.shapes.shape import Claim, Fields, Shape
from sumgate.shapes.values import parts
from sumgate.text.captions import speech_of
from sumgate.text.passages import Passages
from sumgate.text.words import Line, has_unspaced, lines_of

if TYPE_CHECKING:
    from sumgate.rules.settings import RuleSettings


@dataclass(frozen=True)
class Candidate:
    """An answer that has its shape, cleaned as it would be published."""

    source: str
    fields: dict[str, str]
    """Its prose, by dotted path: `headline`, `points.0`, `action_items.1.task`."""
    value: Any
    """All of it, as plain JSON: a dict, a list or a string."""
    language: str | None = None
    metadata: dict[Any, Any] = field(default_factory=dict)
    purpose: Purpose = "summary"


@dataclass(frozen=True)
class Problem:
    """What a user's check found. `advice` is for the model, and goes into the next request."""

    field: str | None = None
    advice: str | None = None


@dataclass(slots=True)
class Task:
    """What an answer is an answer to."""

    source: str
    """Of a caption file, only the speech is kept here, so no rule sees its times or tags."""
    language: str | None
    """A resolved tag. With None, the language is not audited."""
    metadata: Mapping[Any, Any] = field(default_factory=dict)
    purpose: Purpose = "summary"
    shown: Sequence[str] = ()
    """If the worker asked: its prompt's examples and instructions, of which no part is a fact."""
    told: Sequence[str] = ()
    """Likewise a user's descriptions and advice, which may name words for the answer to use."""
    instructions: str = ""
    """The message's own."""
    context: str = ""
    """What the answer may rely on beside the source, but need not cover."""
    parts: Sequence[Any] = ()
    """For a merge: the summaries that it is to hold, in order, as plain JSON."""
    max_points: int = 0
    """For a merge of points or bullets: the most that it was asked for, unless 0."""
    waived: Collection[tuple[str, str | None]] = ()
    """Rules, with their fields, for which a person has already seen and accepted this answer.

    `*` is any field.
    """
    captions: str = ""
    """The source as it was given, if that is a caption file. Published spans point into it."""

    def __post_init__(self) -> None:
        if (speech := speech_of(self.source)) is not self.source:
            self.source, self.captions = speech, self.source


class Written(NamedTuple):
    """A raw answer: submitted, generated, edited or merged, or a title."""

    output: str | None
    finish_reason: str | None = None
    error: str | None = None


class Translated(NamedTuple):
    """A summary, as plain JSON, with translations for some of its fields."""

    value: Any
    translations: Mapping[str, str]
    support: dict[str, Support] | None = None
    """That of `value`, some of whose fields may have been translated before."""
    back: Mapping[str, str] | None = None
    """Some of the translations, translated back into the languages of their originals."""


class Joined(NamedTuple):
    """A document's summary as plain JSON. Its parts were accepted, but may be too much together."""

    value: Any


class Scored(NamedTuple):
    """A summary that has passed all else, with a verifier's scores for its claims."""

    summary: AnySummary
    scores: Iterable[tuple[Claim, float]]
    support: dict[str, Support] | None = None


@dataclass
class Case:
    """An answer on its way through the checks. `value` and `fields` are cleaned after WRITTEN."""

    task: Task
    rules: "RuleSettings"
    """The settings, with every threshold."""
    phrases: Phrasebook
    shape: Shape
    value: Any
    """The answer as plain JSON, or None if nothing could be read."""
    fields: Fields
    """Most rules read `fields.prose`: each text by its dotted path, such as `points.0`."""
    rest: str = ""
    """All else that the model wrote."""
    cut: bool = False
    """The token limit stopped the model in the last of the fields."""
    finished: bool = False
    """The server said that the model stopped by itself."""
    originals: Mapping[str, str] = field(default_factory=dict)
    """For the fields that have just been translated, what they were."""
    translated_back: Mapping[str, str] = field(default_factory=dict)
    """For some of those, what they became on the way back."""
    scores: Sequence[tuple[Claim, float]] = ()
    """What a verifier has made of its claims."""
    usable: bool = True
    """It could be read, and has its shape."""

    # One pass over the text, which all rules share. It is made before cleaning.
    text: str = field(init=False)
    """All that is `written`, as one text."""
    lines: list[Line] = field(init=False)
    words: list[str] = field(init=False)
    phrase_lists: set[str] = field(init=False)
    """The lists of the phrasebook of which the text may have a phrase."""

    def __post_init__(self) -> None:
        self.read_words()

    @cached_property
    def source(self) -> Passages:
        return Passages(self.task.source)

    def read_words(self) -> None:
        self.lines, self.words = lines_of(self.written()), []
        self.text = "\n".join([text for _, text, _ in self.lines])
        for _, _, words in self.lines:
            self.words += words
        suspects = self.phrases.suspects(self.words, unspaced=has_unspaced(self.text))
        self.phrase_lists = {phrase.kind for phrase in suspects}

    def written(self) -> list[tuple[str | None, str]]:
        """The prose by its paths; and if the answer cannot be used, all else in it too."""
        rest = [(None, self.rest)] if self.rest and not self.usable else []
        return [*self.fields.prose.items(), *rest]

    def has_only_empty_lists(self) -> bool:
        """Whether it is an object that has lists, and nothing in them."""
        if self.shape.kind != "object" or not self.usable:
            return False
        lists = [part for _, part in parts(self.value) if isinstance(part, list)]
        return bool(lists) and not any(lists)


class Mend(Observation):
    """A fault that code can mend. With the severity `drop`, `text` takes the field's place."""

    text: str = Field("", exclude=True)


class Undecided(Observation):
    """A check could not do its work, so a person has to look, whatever its severity is."""
