"""`sumgate submit`, `results`, `schemas` and `dead`: the messages that go in and come out."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

import typer

from sumgate.cli.options import File, Json, Sources, Word, Words, argument, option
from sumgate.cli.terminal import complain, print_records, print_rows, say
from sumgate.client import Client, Result
from sumgate.decoding import shown
from sumgate.errors import InvalidChunk, SumgateError
from sumgate.files.chunks import read_chunks
from sumgate.models.schemas import json_schemas
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import dead_letters, purge_dead_letters
from sumgate.operations.wording import counted, plain
from sumgate.settings.load import load_settings


def submit(
    file: File,
    sources: Sources = None,
    wait: Annotated[
        float | None, option("--wait SECONDS", "Give up on a full backlog after this long.", min=0)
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
    follow: Annotated[bool, option("--follow -f", "Wait for more.")] = False,
    group: Annotated[Word, option("--group NAME", "Read and acknowledge as this group.")] = None,
    after: Annotated[str, option("--after ID", "Start after this stream id.")] = "0",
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
        while (page := client._pass_on(after, 5 if follow else 0, _print)) or follow:
            after = page[-1].id if page else after


def _print(page: list[Result]) -> None:
    print_records(result.data for result in page)


def schemas(folder: Annotated[Path, argument("FOLDER", "Where to.")]) -> None:
    """Write JSON Schemas for input, results, regeneration requests and events."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, schema in json_schemas().items():
            text = json.dumps(schema, indent=2) + "\n"
            (folder / f"{name}.schema.json").write_text(text, encoding="utf-8")
    except OSError as error:
        raise SumgateError(f"cannot write to {folder}: {error.strerror}") from None


def dead(
    action: Annotated[Literal["list", "export", "purge"], typer.Argument()] = "list",
    ids: Annotated[Words, argument("ID...", "Only these, as listed.")] = None,
    everything: Annotated[bool, option("--all", "Purge them all.")] = False,
    as_json: Json = False,
) -> None:
    """List, export or purge dead letters.

    `export` prints each message on one line, to be mended and given to `sumgate submit`. With
    --json it keeps every byte, and the error.
    """
    if action == "purge":
        if bool(ids) == everything:
            raise SumgateError("purge takes either the ids of dead letters or --all")
        purged = purge_dead_letters(open_store(), ids)
        say(as_json, {"purged": purged}, f"purged {counted(purged, 'dead letter')}")
        return
    letters = dead_letters(open_store(), ids)
    if action == "list" or as_json:
        rows = (it.row() | (it.content() if action == "export" else {}) for it in letters)
        print_rows(as_json, rows, if_none="No dead letters.")
        return
    for letter in letters:
        if any(field.startswith(b"sent") for field in letter.fields):
            complain(f"{letter.id} has further stream fields; export it with --json to keep them")
        # In JSON a raw line break is only white space.
        line = re.sub(rb"[\r\n]+", b" ", letter.data)
        sys.stdout.buffer.write(
            (plain(shown(line)).encode() if sys.stdout.isatty() else line) + b"\n"
        )
