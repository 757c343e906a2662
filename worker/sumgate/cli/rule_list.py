"""`sumgate rules`: each rule as it is set now."""

import json
from typing import Annotated, Any

import typer
from rich.table import Column
from rich.text import Text

from sumgate.cli.options import InProfile
from sumgate.cli.terminal import console, fixed, plain, print_json, table
from sumgate.profiles import Profiles
from sumgate.settings.load import load_settings

_COLOURS = {"off": "dim", "always": "red", "regenerate": "red", "warn": "green", "drop": "green"}


def rules(
    profile: InProfile = None,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON line for each rule.")] = False,
) -> None:
    """List each rule with its severity, thresholds and meaning, your own checks included.

    A rule that is `always` rejects an answer that cannot be read, and has no other severity.
    """
    rows = Profiles(load_settings())[profile].rulebook.listed()
    if as_json:
        for row in rows:
            print_json(row)
        return
    cells = []
    for row in rows:
        severity = Text(row["severity"], _COLOURS.get(row["severity"], "yellow"))
        cells.append((row["rule"], severity, _meaning(row)))
    columns: list[str | Column] = [
        fixed("Rule"),
        fixed("Severity"),
        "Meaning, reason and thresholds",
    ]
    console().print(table(columns, cells))


def _meaning(row: dict[str, Any]) -> Text:
    thresholds = (
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in row["thresholds"].items()
    )
    facts = ", ".join([row["reason"], *thresholds])
    return Text.assemble(plain(row["meaning"].replace("`", "")), (f" ({plain(facts)})", "dim"))
