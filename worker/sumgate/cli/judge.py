"""`sumgate judge`: verdicts for a file, with no Redis and no model."""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import typer
from rich.table import Column
from rich.text import Text

from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import coloured, complain, console, fixed, plain, print_json, table
from sumgate.errors import SumgateError
from sumgate.models.verdict import Action
from sumgate.operations.submissions import INVALID, Baseline, Row, read_lines, verdict_row
from sumgate.operations.wording import counted, tally
from sumgate.settings.load import load_settings
from sumgate.shapes.values import strings

_PAGE_ROWS = 500
GATE_FAILED = 3
"""The exit status. 1 and 2 stand for bad input."""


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
    verifying = None
    if verify:
        # Imported late, so that plain judging starts without the back ends.
        from sumgate.runtime.verifying import VerifyingJudge

        verifying = VerifyingJudge(settings).verdict
    counts: Counter[str] = Counter()

    def rows() -> Iterator[Row]:
        for line in read_lines(file, sources, settings, complain):
            row = verdict_row(line, verifying)
            counts[row["action"]] += 1
            yield old.compare(row) if old else row

    if as_table or (sys.stdout.isatty() and not as_json):
        _print_table(rows())
        totals = tally(dict(counts.most_common())) if counts else "No chunk results."
        console().print(totals, style="bold")
    else:
        for row in rows():
            print_json(row)
            if file == "-":
                # Whoever feeds a pipe may wait for each verdict.
                sys.stdout.buffer.flush()
    raise typer.Exit(_status(counts, min_pass, old))


def _status(counts: Counter[str], min_pass: float | None, old: Baseline | None) -> int:
    """Bad input outranks the gates, whose figures then cover only a part of the file."""
    # The gates speak on standard error, which a log should show after the verdicts.
    sys.stdout.flush()
    if not counts and (old or min_pass is not None):
        raise SumgateError("there is nothing to judge, so nothing can pass")
    judged, met = counts.total() - counts[INVALID], True
    if judged and old:
        met &= _none_worse(old)
    if judged and min_pass is not None:
        met &= _enough_pass(counts[Action.ACCEPT], judged, min_pass)
    return 1 if counts[INVALID] else 0 if met else GATE_FAILED


def _none_worse(old: Baseline) -> bool:
    flips = old.flips()
    for flip in flips:
        complain(str(flip))
    totals = tally(Counter(flip.kind for flip in flips) + old.others)
    complain(f"{counted(len(old.changed), 'verdict')} changed since {old.name}: {totals}")
    return all(flip.before.action != Action.ACCEPT for flip in flips)


def _enough_pass(accepted: int, judged: int, least: float) -> bool:
    enough = accepted / judged >= least
    # Rounded down, so that a near miss does not read as the limit itself.
    share = accepted * 10_000 // judged / 100
    complain(
        f"{accepted:,} of {judged:,} accepted ({share:g}%), "
        f"which {'meets' if enough else 'is below'} --min-pass {least:g}"
    )
    return enough


def _print_table(rows: Iterator[Row]) -> None:
    """In pages, so that a long file shows early and is never held whole."""
    first = True
    while page := list(map(_cells, islice(rows, _PAGE_ROWS))):
        chunk, detail = Column("Chunk", width=22, overflow="fold"), fixed("Detail", ratio=1)
        columns = [chunk, fixed("Action", width=10), fixed("Reason", width=21), detail]
        console().print(table(columns, page, expand=True, padding=(0, 1, 0, 0), show_header=first))
        first = False


def _cells(row: Row) -> tuple[object, ...]:
    action = coloured(row["action"])
    if row["action"] == INVALID:
        error = Text(plain(row["error"]), no_wrap=False, overflow="fold")
        return f"line {row['line']}", action, "", error
    return f"{row['document_id']} #{row['chunk_index']}", action, row["reason"], _detail(row)


def _detail(row: Row) -> str:
    notes: dict[str, None] = {}
    for seen in row["findings"] + row["warnings"]:
        figures = isinstance(seen["measured"], int | float) and seen["limit"] is not None
        detail = f"{seen['measured']}/{seen['limit']}" if figures else seen["field"] or ""
        notes[f"{seen['rule']} {detail}".strip()] = None
    return ", ".join(notes) or next(iter(strings(row["summary"]).values()), "")
