"""Arguments and options that several commands take."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import typer

from sumgate.errors import SumgateError

E = TypeVar("E", bound=StrEnum)


def option(usage: str, help: str, **limits: Any) -> Any:
    """`usage` is as --help shows it, such as `--run ID` or `--follow -f`."""
    names = [word for word in usage.split() if word.startswith("-")]
    metavar = next((word for word in usage.split() if word not in names), None)
    return typer.Option(*names, metavar=metavar, help=help, **limits)


def argument(metavar: str, help: str, **limits: Any) -> Any:
    return typer.Argument(metavar=metavar, help=help, **limits)


def choose(name: str, given: Iterable[str] | None, among: Iterable[E]) -> list[E]:
    """Values may be repeated options or have commas between them, in any case."""
    known = {choice.lower(): choice for choice in among}
    words = [word.strip() for value in given or () for word in value.split(",")]
    for word in words:
        if word.lower() not in known:
            raise SumgateError(f'{name}: "{word}" is not one of {", ".join(known.values())}')
    return list(dict.fromkeys(known[word.lower()] for word in words))


Word = str | None
Words = list[str] | None

File = Annotated[str, argument("FILE", "Chunk results; - is standard input.")]
Sources = Annotated[Word, option("--sources FILE", "The sources, if FILE is a batch's output.")]
LocalModel = Annotated[
    Word, option("--local-model NAME", "Serve this Hugging Face model or safetensors folder.")
]
Log = Annotated[Word, option("--log FILE", "Append the worker's JSON log here.")]
State = Annotated[Word, option("--state FOLDER", "Keep the work here, to resume it.")]
InProfile = Annotated[Word, option("--profile NAME", "Go by this profile of sumgate.toml.")]
Json = Annotated[bool, option("--json", "Print JSON, one object a line.")]
OfDocument = Annotated[Word, argument("DOCUMENT", "Only this document's chunks.")]
Chunk = Annotated[int | None, argument("CHUNK", "Only the chunk with this index.", min=0)]
InRun = Annotated[Word, option("--run ID", "Only in this run.")]
Reasons = Annotated[Words, option("--reason REASON", "Only for these, such as copiedSource.")]
