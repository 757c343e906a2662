"""`sumgate doctor`: is everything set up right?"""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.text import Text

from sumgate.cli.terminal import console, plain, print_json
from sumgate.language.tags import resolve
from sumgate.operations.diagnosis import examine
from sumgate.settings.load import load_settings

COLOURS = {"ok": "green", "warn": "yellow", "fail": "red"}


def doctor(
    language: Annotated[
        str | None, typer.Option(help="Try the translator into this, not SUMGATE_LANGUAGE.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(help="A sentence in the language that you translate from.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for each check.")] = False,
) -> None:
    """Check Redis, the workers and every back end.

    Says what to change. It makes a few short calls to each model and one to each translator. The
    exit status is 1 if a check failed; warnings leave it 0.
    """
    settings = load_settings()
    target = resolve(language) if language else None
    terminal, failed = console(), False
    for check in examine(settings, source=text, target=target):
        failed |= check.status == "fail"
        if as_json:
            print_json(asdict(check))
            continue
        status = (f"{check.status:<6}", COLOURS[check.status])
        terminal.print(
            Text.assemble(status, f"{check.check}: {plain(check.found)}"), soft_wrap=True
        )
        if check.fix:
            terminal.print(f"      -> {plain(check.fix)}", style="bold", soft_wrap=True)
    if failed:
        raise typer.Exit(1)
