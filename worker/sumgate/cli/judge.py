"""`sumgate judge`: verdicts for a file, with no Redis and no model."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Annotated, Any

import typer
from rich.table import Table
from rich.text import Text

from sumgate.cli.cases import COLOURS, Line, Unreadable, read_lines
from sumgate.cli.options import File, Sources
from sumgate.cli.regressions import FAILED, Baseline, enough_pass
from sumgate.cli.terminal import console, plain, print_json
from sumgate.errors import SumgateError
from sumgate.models.verdict import Verdict
from sumgate.operations.wording import tally
from sumgate.policy.admission import Submission
from sumgate.settings.all import Settings
from sumgate.settings.load import load_settings
from sumgate.shapes.values import strings

_PAGE_ROWS = 500
_NAME_COLUMNS = 22

Row = dict[str, Any]


def judge(
    file: File,
    sources: Sources = None,
    as_json: Annotated[bool, typer.Option("--json", help="JSON lines on a terminal too.")] = False,
    as_table: Annotated[bool, typer.Option("--table", help="A table in a pipe too.")] = False,
    min_pass: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Exit with 3 if less is accepted, such as 0.95."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="OLD",
            help="List what changed since this output of judge. Exit with 3 if a chunk is no "
            "longer accepted.",
        ),
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Have SUMGATE_VERIFIER score what passes.")
    ] = False,
) -> None:
    """Judge a file of chunk results, with no Redis and no model.

    Prints one JSON line for each input line, or a table on a terminal. The exit status is 1 if a
    line could not be read, and else 3 if --min-pass or --baseline is not met.
    """
    if as_json and as_table:
        raise SumgateError("choose one of --json and --table")
    if min_pass is not None and not 0 <= min_pass <= 1:
        raise SumgateError(f"--min-pass takes a share from 0 to 1, such as 0.95, not {min_pass:g}")
    if baseline == "-" and "-" in (file, sources):
        raise SumgateError("--baseline: only one file can come from standard input")
    settings = load_settings()
    old = None if baseline is None else Baseline(baseline, settings)
    verdict_of = _verifying(settings) if verify else Submission.verdict
    counts: Counter[str] = Counter()

    def row(line: Line | Unreadable) -> Row:
        if isinstance(line, Unreadable):
            result: Row = {"action": "invalid", "line": line.number, "error": line.error}
        else:
            result = line.submission.chunk.model_dump(include={"document_id", "chunk_index"})
            if profile := line.submission.profile.name:
                result["profile"] = profile
            result |= verdict_of(line.submission).model_dump(mode="json")
        counts[result["action"]] += 1
        return result

    rows = map(row, read_lines(file, sources, settings))
    shown = old.compare(rows) if old else rows
    if as_table or (sys.stdout.isatty() and not as_json):
        _print_table(shown)
        totals = tally(dict(counts.most_common())) if counts else "No chunk results."
        console().print(totals, style="bold")
    else:
        _print_lines(shown, at_once=file == "-")
    raise typer.Exit(_status(counts, min_pass, old))


def _verifying(settings: Settings) -> Callable[[Submission], Verdict]:
    # Imported late, so that plain judging starts without the back ends.
    from sumgate.runtime.verifying import VerifyingJudge

    return VerifyingJudge(settings).verdict


def _status(counts: Counter[str], min_pass: float | None, old: Baseline | None) -> int:
    """Bad input outranks the gates, whose figures then cover only a part of the file."""
    # The gates speak on standard error, which a log should show after the verdicts.
    sys.stdout.flush()
    met = []
    if counts.total() > counts["invalid"]:
        met += [old.holds()] if old else []
        met += [] if min_pass is None else [enough_pass(counts, min_pass)]
    elif not counts and (old or min_pass is not None):
        raise SumgateError("there is nothing to judge, so nothing can pass")
    return 1 if counts["invalid"] else 0 if all(met) else FAILED


def _print_lines(rows: Iterable[Row], *, at_once: bool) -> None:
    for row in rows:
        print_json(row)
        if at_once:
            # Whoever feeds a pipe may wait for each verdict.
            sys.stdout.buffer.flush()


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
