"""Arguments and options that commands of several kinds take."""

from typing import Annotated

import typer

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
