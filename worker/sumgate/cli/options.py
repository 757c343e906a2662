"""Arguments and options that several commands take."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, TypeVar

import typer

from sumgate.errors import SumgateError

File = Annotated[str, typer.Argument(metavar="FILE", help="Chunk results; - is standard input.")]
Sources = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The chunks' sources, when FILE is OpenAI Batch output."),
]
LocalModel = Annotated[
    str | None,
    typer.Option(
        metavar="NAME_OR_FOLDER",
        help="Serve this Hugging Face model, or safetensors folder, from a private Ollama.",
    ),
]
Log = Annotated[str | None, typer.Option(metavar="FILE", help="Append the worker's JSON log here.")]
State = Annotated[
    str | None,
    typer.Option(metavar="FOLDER", help="Keep the work here. The same command then resumes it."),
]

InProfile = Annotated[
    str | None, typer.Option(metavar="NAME", help="Go by this profile of sumgate.toml.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what it would do; change nothing.")]
Document = Annotated[str, typer.Argument(metavar="DOCUMENT", help="A document's id.")]
Chunk = Annotated[
    int | None, typer.Argument(metavar="CHUNK", min=0, help="Only the chunk with this index.")
]
OfDocument = Annotated[
    str | None, typer.Argument(metavar="DOCUMENT", help="Only this document's chunks.")
]
Reasons = Annotated[
    list[str] | None,
    typer.Option("--reason", metavar="REASON", help="Only for these, such as copiedSource."),
]
InRun = Annotated[str | None, typer.Option("--run", metavar="ID", help="Only in this run.")]

E = TypeVar("E", bound=StrEnum)


def choose(option: str, given: Iterable[str] | None, among: Iterable[E]) -> list[E]:
    """Names may be repeated options or have commas between them, in any case."""
    known = {choice.lower(): choice for choice in among}
    names = [name.strip() for value in given or () for name in value.split(",")]
    for name in names:
        if name.lower() not in known:
            raise SumgateError(f'{option}: "{name}" is not one of {", ".join(known.values())}')
    return list(dict.fromkeys(known[name.lower()] for name in names))
