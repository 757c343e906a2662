"""`sumgate judge`: verdicts for a file, with no Redis and no model."""

import sys
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from sumgate.cli.cases import COLOURS, Line, Unreadable, read_lines
from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import console, plain, print_json, tally
from sumgate.judging.shapes.values import strings
from sumgate.settings.load import load_settings

_PAGE_ROWS = 500
_NAME_COLUMNS = 22

Row = dict[str, Any]


def judge(
    file: File,
    sources: Sources = None,
    as_json: Annotated[bool, typer.Option("--json", help="JSON lines on a terminal too.")] = False,
) -> None:
    """Judge a file of chunk results, with no Redis and no model.

    Prints one JSON line for each input line, or a table on a terminal. The exit status is 1 if a
    line could not be read.
    """
    settings = load_settings()
    counts: Counter[str] = Counter()

    def row(line: Line | Unreadable) -> Row:
        if isinstance(line, Unreadable):
            result: Row = {"action": "invalid", "line": line.number, "error": line.error}
        else:
            result = line.submission.chunk.model_dump(include={"document_id", "chunk_index"})
            if profile := line.submission.profile.name:
                result["profile"] = profile
            result |= line.submission.verdict().model_dump(mode="json")
        counts[result["action"]] += 1
        return result

    rows = map(row, read_lines(file, sources, settings))
    if sys.stdout.isatty() and not as_json:
        _print_table(rows)
        totals = tally(dict(counts.most_common())) if counts else "No chunk results."
        console().print(totals, style="bold")
    else:
        for result in rows:
            print_json(result)
            if file == "-":
                # Whoever feeds a pipe may wait for each verdict.
                sys.stdout.buffer.flush()
    if counts["invalid"]:
        raise typer.Exit(1)


def _print_table(rows: Iterable[Row]) -> None:
    """In pages, so that a long file shows early and is never held whole."""
    rows, first = iter(rows), True
    while page := list(islice(rows, _PAGE_ROWS)):
        table = Table(box=None, expand=True, padding=(0, 1, 0, 0), show_header=first)
        table.add_column("Chunk", width=_NAME_COLUMNS, overflow="fold")
        table.add_column("Action", width=10)
        table.add_column("Reason", width=21)
        table.add_column("Detail", ratio=1, no_wrap=True)
        for row in page:
            action = Text(row["action"], COLOURS.get(row["action"], "yellow"))
            if row["action"] == "invalid":
                error = Text(plain(row["error"]), no_wrap=False, overflow="fold")
                table.add_row(f"line {row['line']}", action, "", error)
            else:
                name = f"{row['document_id']} #{row['chunk_index']}"
                table.add_row(plain(name), action, row["reason"] or "", plain(_detail(row)))
        console().print(table)
        first = False


def _detail(row: Row) -> str:
    notes: dict[str, None] = {}
    for seen in row["findings"] + row["warnings"]:
        figures = isinstance(seen["measured"], int | float) and seen["limit"] is not None
        detail = f"{seen['measured']}/{seen['limit']}" if figures else seen["field"] or ""
        notes[f"{seen['rule']} {detail}".strip()] = None
    return ", ".join(notes) or next(iter(strings(row["summary"]).values()), "")
