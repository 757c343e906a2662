"""`sumgate submit`, `results`, `schemas` and `dead`: the messages that go in and come out."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sumgate.cli.options import File, Json, Sources
from sumgate.cli.terminal import complain, plain, print_json, print_records, say
from sumgate.client import Client, Result
from sumgate.decoding import shown
from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.chunks import read_chunks
from sumgate.models.schemas import json_schemas
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import DeadLetter, dead_letters, purge_dead_letters
from sumgate.operations.wording import counted
from sumgate.settings.load import load_settings


def submit(
    file: File,
    sources: Sources = None,
    wait: Annotated[
        float | None,
        typer.Option(min=0, metavar="SECONDS", help="Give up on a full backlog after this long."),
    ] = None,
) -> None:
    """Put a file's chunk results on the input. Lines that can't be read are named, not sent."""
    settings = load_settings()
    refused = 0

    def readable() -> Iterator[bytes]:
        nonlocal refused
        for message, chunk in read_chunks(file, settings, sources=sources, warn=complain):
            if isinstance(chunk, InvalidChunk):
                refused += 1
                complain(f"line {message.line}: {chunk}")
            else:
                yield message.data

    with Client(wait=wait) as client:
        # A pipe may bring one line now and the next in an hour.
        pages = ([message] for message in readable()) if file == "-" else [readable()]
        sent = sum(client.submit_raw(page) for page in pages)
    print(f"submitted {sent:,}" + (f", refused {refused:,}" if refused else ""))
    raise typer.Exit(1 if refused else 0)


def results(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    group: Annotated[
        str | None,
        typer.Option(help="Read and acknowledge as this consumer group, making it if need be."),
    ] = None,
    after: Annotated[str, typer.Option(metavar="ID", help="Start after this stream id.")] = "0",
) -> None:
    """Print the output's records as JSON lines. What is printed counts as read."""
    if not re.fullmatch(r"\d{1,19}(-\d{1,19})?", after) or (group and after != "0"):
        raise SumgateError("--after: give a stream id such as 1767225600000-0, and no --group")

    with Client() as client:
        if group:
            for result in client.consume(group, idle=None if follow else 0):
                print_records([result.data])
                client.ack(result)
            return
        while (last := client._pass_on(after, 5 if follow else 0, _print)) or follow:
            after = last or after


def _print(page: list[Result]) -> None:
    print_records(result.data for result in page)


def schemas(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Write JSON Schemas for input, results, regeneration requests and events."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, schema in json_schemas().items():
            text = json.dumps(schema, indent=2) + "\n"
            (folder / f"{name}.schema.json").write_text(text, encoding="utf-8")
    except OSError as error:
        raise SumgateError(f"cannot write to {folder}: {error.strerror}") from None


_PREVIEW_BYTES = 64


class DeadAction(StrEnum):
    LIST = "list"
    EXPORT = "export"
    PURGE = "purge"


def dead(
    task: Annotated[DeadAction, typer.Argument(metavar="ACTION")] = DeadAction.LIST,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="Only these, as listed.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Purge them all.")] = False,
    as_json: Json = False,
) -> None:
    """List, export or purge dead letters.

    `export` prints each message on one line, to be mended and given to `sumgate submit`. With
    --json it keeps every byte, and the error.
    """
    if task is DeadAction.PURGE and bool(ids) == everything:
        raise SumgateError("purge takes either the ids of dead letters or --all")
    store = open_store()
    if task is DeadAction.PURGE:
        purged = purge_dead_letters(store, ids)
        say(as_json, {"purged": purged}, f"purged {counted(purged, 'dead letter')}")
    elif as_json:
        for letter in dead_letters(store, ids):
            print_json(letter.row() | (letter.content() if task is DeadAction.EXPORT else {}))
    elif task is DeadAction.EXPORT:
        _export(dead_letters(store, ids))
    else:
        _list(dead_letters(store, ids))


def _list(letters: Iterable[DeadLetter]) -> None:
    count = 0
    for letter in letters:
        row, data = letter.row(), letter.data
        preview = shown(data[:_PREVIEW_BYTES])
        preview += "..." if len(data) > _PREVIEW_BYTES else ""
        about = f"document {row['document_id']}" if row["document_id"] else f"{len(data):,} bytes"
        print(f"{row['id']}  {row['time'][:19]}Z  {plain(about)}")
        print(f"  error  {plain(row['error'])}\n  data   {plain(preview)}")
        count += 1
    print(counted(count, "dead letter"))


def _export(letters: Iterable[DeadLetter]) -> None:
    for letter in letters:
        if letter.has_further_fields:
            complain(f"{letter.id} has further stream fields; export it with --json to keep them")
        # In JSON a raw line break is only white space.
        line = re.sub(rb"[\r\n]+", b" ", letter.data)
        if sys.stdout.isatty():
            line = plain(shown(line)).encode()
        sys.stdout.buffer.write(line + b"\n")
