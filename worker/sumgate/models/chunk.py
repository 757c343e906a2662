"""What producers send."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from operator import not_
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sumgate.jsontext import dumps
from sumgate.models import lenient

MAX_CHUNKS = 100_000
MAX_GENERATION = 1_000_000
MAX_TOKENS = 10**10
# It is in every request for every chunk of its document.
MAX_CONTEXT_CHARS = 20_000
# A whole document has none of these.
PER_CHUNK = frozenset({"output", "error", "chunk_index", "chunk_count", "generation", "cues"})

Id = Annotated[
    str,
    Field(max_length=1024),
    BeforeValidator(lenient.identifier, json_schema_input_type=str | int),
]
_Text = Annotated[str, BeforeValidator(lenient.text)]
_Label = Annotated[str, Field(max_length=256), BeforeValidator(lenient.text)]
_Context = Annotated[str, Field(max_length=MAX_CONTEXT_CHARS), BeforeValidator(lenient.text)]
_Whole = BeforeValidator(lenient.number)
_Tokens = Annotated[int, Field(ge=0, le=MAX_TOKENS), _Whole]
_Answer = Annotated[
    str, BeforeValidator(lenient.answer, json_schema_input_type=str | dict[str, Any] | list[Any])
]
_Failure = Annotated[
    str, BeforeValidator(lenient.failure, json_schema_input_type=str | dict[str, Any])
]

# Where providers put these counts: under their own name, in an object of details, or as another.
_PARTS = {
    "cached_tokens": (
        ("prompt_tokens_details", "input_tokens_details"),
        ("prompt_cache_hit_tokens", "cache_read_input_tokens"),
    ),
    "reasoning_tokens": (("completion_tokens_details", "output_tokens_details"), ()),
}


class Priority(StrEnum):
    """Whose work goes first, from the most urgent down."""

    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


class CueMark(NamedTuple):
    """From this position of a transcript on: the second at which it was said, and by whom."""

    start: Annotated[int, Field(ge=0)]
    time: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None
    speaker: _Label | None


class Usage(BaseModel):
    """Token counts, as OpenAI's chat API reports them. Its other keys are ignored."""

    prompt_tokens: _Tokens = 0
    completion_tokens: _Tokens = 0
    total_tokens: Annotated[int, Field(ge=0, le=2 * MAX_TOKENS), _Whole] = Field(
        0, description="The sum of the two, if it is left out."
    )
    cached_tokens: int = Field(0, description="Of the prompt, read from a cache.", exclude_if=not_)
    reasoning_tokens: int = Field(0, description="Spent on reasoning.", exclude_if=not_)

    @classmethod
    def total(cls, usages: Sequence["Usage"]) -> "Usage | None":
        if len(usages) < 2:
            return next(iter(usages), None)
        sums = {name: sum(getattr(usage, name) for usage in usages) for name in cls.model_fields}
        return cls(**{name: min(count, MAX_TOKENS) for name, count in sums.items()})

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, fields: object) -> object:
        """Null is absent. So is a cached or reasoning count that makes no sense."""
        fields = lenient.given(fields)
        if not isinstance(fields, dict):
            return fields
        for name, (details, aliases) in _PARTS.items():
            found = [fields.pop(name, None), *map(fields.get, aliases)]
            found += [its.get(name) for its in map(fields.get, details) if isinstance(its, dict)]
            if counts := [n for n in found if type(n) is int and 0 < n <= MAX_TOKENS]:
                fields[name] = counts[0]
        return fields

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        if not self.total_tokens:
            self.total_tokens = self.prompt_tokens + self.completion_tokens
        return self


def _in_order(cues: list[CueMark]) -> list[CueMark]:
    return sorted(cues, key=lambda cue: cue.start)


class ChunkResult(BaseModel):
    """A piece of source text and the model's raw answer."""

    # Errors reach logs, and the input holds users' text.
    model_config = ConfigDict(hide_input_in_errors=True)

    document_id: Id = Field(description='Text, or a whole number: 42 is "42".')
    run_id: Id | None = Field(None, description="Tells one summarising from the next; a batch.")
    chunk_index: Annotated[int, Field(ge=0, lt=MAX_CHUNKS), _Whole] = Field(
        0, description="The chunk's place in its document, from 0."
    )
    chunk_count: Annotated[int, Field(ge=1, le=MAX_CHUNKS), _Whole] = Field(
        1, description="How many chunks the document has."
    )
    source: Annotated[str, BeforeValidator(lenient.filled)] = Field(
        description="The text that was summarised."
    )
    split: bool = Field(
        False, description="The source is a whole document, for the worker to split and summarise."
    )
    cues: Annotated[list[CueMark], AfterValidator(_in_order)] = Field(
        default_factory=list,
        description="For a transcript's citations: `[position in source, seconds, speaker]` "
        "wherever one of them changes. No model sees them.",
    )
    output: _Answer | None = Field(
        None,
        description="The model's raw answer, or the object parsed from it. Null: the model gave "
        "no text. Absent: the worker makes the first attempt.",
    )
    language: _Label | None = Field(None, description="The target language, as a BCP 47 tag.")
    profile: _Label | None = Field(None, description="Names the shape, rules and model to use.")
    priority: Priority | None = Field(None, description="Left out, it is that of its stream.")
    instructions: _Text | None = Field(None, description="Wishes, kept in every regeneration.")
    context: _Context | None = Field(
        None,
        description="What the summary may rely on but need not cover, such as the day and who is "
        "present. Left out, it is the first that the document was given.",
    )
    finish_reason: _Label | None = Field(None, description="Why the model stopped.")
    model: _Label | None = Field(None, description="The model that answered.")
    usage: Usage | None = Field(None, description="The tokens that the answer cost.")
    error: _Failure | None = Field(None, description="Why the producer's own call failed.")
    generation: Annotated[int, Field(ge=1, le=MAX_GENERATION), _Whole] = Field(
        1, description="Which of the model's answers this is."
    )
    metadata: dict[Any, Any] = Field(default_factory=dict, description="It comes back untouched.")

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: object) -> object:
        if isinstance(fields, dict) and not fields.keys() <= FIELDS:
            lenient.warn_of(lenient.near_misses(fields, FIELDS))
        return lenient.given(fields, always=("document_id", "source", "output"))

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if self.split and (taken := sorted(PER_CHUNK & self.model_fields_set)):
            raise ValueError(f"{taken[0]}: belongs to one chunk, so it cannot go with split")
        if self.chunk_index >= self.chunk_count:
            raise ValueError(
                f"chunk_index: {self.chunk_index} is not below chunk_count, which is "
                f"{self.chunk_count}; indexes start at 0"
            )
        return self

    @cached_property
    def misspelt(self) -> dict[str, str]:
        """Intake sets it: the message's ignored names, each with the field that it is close to."""
        return {}

    @property
    def answered(self) -> bool:
        """False when the producer leaves the first attempt to the worker."""
        return "output" in self.model_fields_set or self.error is not None

    def to_message(self) -> bytes:
        """The JSON to send. Unlike `model_dump_json`, it keeps a null `output` apart from none."""
        fields = self.model_dump(exclude_unset=True, exclude={"metadata"})
        if self.metadata:
            fields["metadata"] = self.metadata
        return dumps(fields)


FIELDS = frozenset(ChunkResult.model_fields)
