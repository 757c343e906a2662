"""`sumgate dead`: the messages that could not be taken."""

import re
import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

import typer

from sumgate.cli.options import Json
from sumgate.cli.terminal import complain, plain, print_json
from sumgate.errors import SumgateError
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import DeadLetter, dead_letters, purge_dead_letters
from sumgate.operations.wording import counted

_PREVIEW_BYTES = 64


class Task(StrEnum):
    LIST = "list"
    EXPORT = "export"
    PURGE = "purge"


def dead(
    task: Annotated[Task, typer.Argument(metavar="ACTION")] = Task.LIST,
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
    for name in ids or ():
        if not re.fullmatch(r"[0-9]{1,19}-[0-9]{1,19}", name):
            raise SumgateError(f'ID: "{name}" is not a dead letter\'s id, such as 1767225600000-0')
    if task is Task.PURGE and bool(ids) == everything:
        raise SumgateError("purge takes either the ids of dead letters or --all")
    store = open_store()
    if task is Task.PURGE:
        purged = purge_dead_letters(store, ids)
        if as_json:
            print_json({"purged": purged})
        else:
            print(f"purged {counted(purged, 'dead letter')}")
    elif as_json:
        for letter in dead_letters(store, ids):
            print_json(letter.row() | (letter.content() if task is Task.EXPORT else {}))
    elif task is Task.EXPORT:
        _export(dead_letters(store, ids))
    else:
        _list(dead_letters(store, ids))


def _list(letters: Iterable[DeadLetter]) -> None:
    count = 0
    for letter in letters:
        row, data = letter.row(), letter.data
        preview = data[:_PREVIEW_BYTES].decode(errors="replace")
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
            line = plain(line.decode(errors="backslashreplace")).encode()
        sys.stdout.buffer.write(line + b"\n")
