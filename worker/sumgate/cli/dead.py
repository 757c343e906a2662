"""`sumgate dead`: the messages that could not be taken."""

import base64
import re
import sys
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Annotated, Any

import typer

from sumgate.cli.options import Json
from sumgate.cli.terminal import complain, counted, plain, print_json
from sumgate.errors import SumgateError
from sumgate.intake.attribution import named_in
from sumgate.models.work import seconds_of
from sumgate.operations import open_store
from sumgate.policy.history import timestamp
from sumgate.store.database import StreamEntry
from sumgate.store.operations import streams
from sumgate.store.operations.streams import erase
from sumgate.store.store import Store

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
    letters = _letters(store, ids, bare=task is Task.PURGE)
    if task is Task.PURGE:
        _purge(store, letters, as_json)
    elif as_json:
        for letter in letters:
            print_json(_row(letter) | (_content(letter[1]) if task is Task.EXPORT else {}))
    elif task is Task.EXPORT:
        _export(letters)
    else:
        _list(letters)


def _letters(store: "Store", ids: list[str] | None, *, bare: bool) -> Iterator["StreamEntry"]:
    database, stream = store.database, store.keys.dead
    if not ids:
        yield from streams.walk(database, stream, bare=bare)
        return
    for name in ids:
        if not streams.holds(database, stream, name, name):
            raise SumgateError(f"there is no dead letter {name}")
    for name in ids:
        yield from streams.entry(database, stream, name)


def _row(letter: "StreamEntry") -> dict[str, Any]:
    name, fields = letter
    named = named_in(fields)
    return {
        "id": name,
        "time": timestamp(seconds_of(name)),
        "run_id": min(named.runs, default=None),
        "document_id": min(named.documents, default=None),
        "bytes": len(fields.get(b"data", b"")),
        "error": fields.get(b"error", b"").decode(errors="replace"),
    }


def _content(fields: dict[bytes, bytes]) -> dict[str, str]:
    """`data`, and any `sent.*` field. One that is not UTF-8 gets `_base64` after its name."""
    content = {}
    for field, value in fields.items():
        name = field.decode(errors="backslashreplace")
        try:
            content[name] = value.decode()
        except UnicodeDecodeError:
            content[f"{name}_base64"] = base64.b64encode(value).decode()
    return content


def _list(letters: Iterable["StreamEntry"]) -> None:
    count = 0
    for letter in letters:
        row, data = _row(letter), letter[1].get(b"data", b"")
        preview = data[:_PREVIEW_BYTES].decode(errors="replace")
        preview += "..." if len(data) > _PREVIEW_BYTES else ""
        about = f"document {row['document_id']}" if row["document_id"] else f"{len(data):,} bytes"
        print(f"{row['id']}  {row['time'][:19]}Z  {plain(about)}")
        print(f"  error  {plain(row['error'])}\n  data   {plain(preview)}")
        count += 1
    print(counted(count, "dead letter"))


def _export(letters: Iterable["StreamEntry"]) -> None:
    for name, fields in letters:
        if any(field.startswith(b"sent") for field in fields):
            complain(f"{name} has further stream fields; export it with --json to keep them")
        # In JSON a raw line break is only white space.
        line = re.sub(rb"[\r\n]+", b" ", fields.get(b"data", b""))
        if sys.stdout.isatty():
            line = plain(line.decode(errors="backslashreplace")).encode()
        sys.stdout.buffer.write(line + b"\n")


def _purge(store: "Store", letters: Iterable["StreamEntry"], as_json: bool) -> None:
    purged = erase(store.database, store.keys.dead, (name for name, _ in letters))
    if as_json:
        print_json({"purged": purged})
    else:
        print(f"purged {counted(purged, 'dead letter')}")
