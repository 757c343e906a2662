"""`sumgate forget`."""

from dataclasses import asdict
from typing import Annotated

import typer

from sumgate.cli.options import Document, DryRun, Json
from sumgate.cli.terminal import plain, print_json
from sumgate.operations.erasure import Forgetting
from sumgate.operations.fleet import open_store
from sumgate.operations.wording import counted

OUT_OF_REACH = (
    "what consumers, sinks, logs and model servers have already received",
    "Redis's files and backups, and freed parts of its streams until those are trimmed",
)


def forget(
    document: Document,
    run: Annotated[
        str | None, typer.Option("--run", metavar="ID", help="Only in this run, not in all.")
    ] = None,
    tell: Annotated[
        bool, typer.Option("--tell", help="Add a record that tells consumers to erase their copy.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Erase a document's text from Redis: its state, records, requests, dead letters and input.

    Its events stay, without text. The exit status is 1 if nothing of it was found.
    """
    found = Forgetting(open_store(), document, run, dry_run=dry_run, tell=tell).run()
    counts = {
        "stored chunk": found.chunks,
        "unread message": found.unread,
        "record": found.records,
        "regeneration request": found.requests,
        "dead letter": found.dead_letters,
        "event": found.events,
    }
    beyond = list(OUT_OF_REACH)
    if found.unattributed:
        messages = counted(found.unattributed, "dead or unread message")
        beyond.append(f"{messages} without a readable document id; see `sumgate dead`")
    if as_json:
        print_json(asdict(found) | {"dry_run": dry_run, "out_of_reach": beyond})
    else:
        erased = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        verb = "would erase" if dry_run else "erased"
        print(plain(document), f"{verb} the text of {erased}" if erased else "not found", sep=": ")
        print("Out of reach:", *beyond, sep="\n- ")
    raise typer.Exit(0 if any(counts.values()) else 1)
