"""`sumgate run`: the whole pipeline once, on servers of its own."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sumgate.cli.options import File, LocalModel, Log, Sources, State
from sumgate.cli.outcomes import Outcome, Tally, missing_chunks, outcome_of, story_of
from sumgate.cli.terminal import complain, console, plain, print_records
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.client import Result
from sumgate.files.chunks import read_chunks
from sumgate.local.run import run_pipeline
from sumgate.local.setup import Setup
from sumgate.models.records import ChunkRecord, DocumentRecord
from sumgate.operations.wording import counted, tally
from sumgate.shapes.values import for_a_person

_PAGE_RECORDS = 400
_OUTCOME_WIDTH = max(map(len, Outcome))
_COLOURS = {
    Outcome.AT_ONCE: "green",
    Outcome.REGENERATED: "cyan",
    Outcome.TRANSLATED: "cyan",
    Outcome.UNTRANSLATED: "red",
    Outcome.HELD: "yellow",
    Outcome.FAILED: "red",
}


def run(
    file: File,
    local_model: LocalModel = None,
    sources: Sources = None,
    log: Log = None,
    state: State = None,
    table: Annotated[
        bool | None,
        typer.Option("--table/--json", help="By default a terminal gets tables and a pipe JSON."),
    ] = None,
) -> None:
    """Run a file through the whole pipeline, on a private Redis and worker.

    Prints a JSON line for each chunk and each document, or tables on a terminal. The exit status
    is 1 if a line could not be taken.
    """
    with stopped_by_signals():
        as_table = sys.stdout.isatty() if table is None else table
        setup = Setup.checked(local_model, state)
        if _run(file, setup, sources, log, as_table=as_table).dead_letters:
            raise typer.Exit(1)


def _run(
    file: str, setup: Setup, sources: str | None, log: str | None, *, as_table: bool
) -> "Watch":
    settings = setup.settings()
    pages = _Pages(console())

    def deliver(results: list["Result"]) -> None:
        if as_table:
            pages.add(result.record for result in results)
            if pages.is_full():
                with watch.aside():
                    pages.print()
        elif sys.stdout.isatty():
            with watch.aside():
                print_records(result.data for result in results)
        else:
            print_records(result.data for result in results)

    watched = as_table or sys.stderr.isatty()
    with opened_log(log, None if watched else sys.stderr.buffer) as log_file:
        watch = Watch(settings, log_file, deliver)
        chunks = read_chunks(file, settings, sources=sources, warn=watch.warn)
        try:
            failure = run_pipeline((message for message, _ in chunks), setup, watch)
        finally:
            watch.stop()
            pages.print()
    _report(watch, as_table=as_table)
    if failure:
        raise failure
    return watch


def _report(watch: "Watch", *, as_table: bool) -> None:
    if watch.tally.chunks:
        _print_totals(console(stderr=not as_table), watch.tally)
    for line in watch.tally.advice():
        complain(line)
    if watch.duplicates:
        complain(f"{counted(watch.duplicates, 'duplicate')} ignored; the first of each stands")
    if watch.left_over:
        complain("the results include chunks of another input, which the state's folder held")
    if watch.dead_letters:
        complain(f"{counted(watch.dead_letters, 'dead letter')}: the lines above were not taken")
    if not watch.messages:
        complain("the input holds no chunk results")


class _Pages:
    """Prints a page at a time, so that a long run shows early and is never held whole."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._records: list[ChunkRecord | DocumentRecord] = []

    def is_full(self) -> bool:
        return len(self._records) >= _PAGE_RECORDS

    def add(self, records: Iterable[ChunkRecord | DocumentRecord]) -> None:
        self._records += records

    def print(self) -> None:
        records, self._records = self._records, []
        for record in records:
            if isinstance(record, DocumentRecord) and (record.points or record.summary):
                self._console.print(_summary(record), "")
        if chunks := [record for record in records if isinstance(record, ChunkRecord)]:
            self._console.print(_chunks(chunks), "")


def _print_totals(console: Console, totals: Tally) -> None:
    table = Table(box=None, pad_edge=False)
    table.add_column("Outcome", no_wrap=True)
    table.add_column("Chunks", justify="right", no_wrap=True)
    table.add_column("Why")
    for outcome in Outcome:
        count, reasons = totals.chunks[outcome], totals.reasons[outcome].most_common()
        why = ", ".join(f"{reason}\N{NO-BREAK SPACE}{n:,}" for reason, n in reasons)
        table.add_row(Text(outcome, _COLOURS[outcome] if count else "dim"), f"{count:,}", why)
    console.print(table)
    statuses = tally(dict(sorted(totals.documents.items())))
    console.print(f"{counted(totals.documents.total(), 'document')}: {statuses}")


def _summary(record: DocumentRecord) -> Table:
    note = (
        f"{record.document_id}, {missing_chunks(record)}" if record.missing else record.document_id
    )
    points = Table.grid(padding=(0, 1))
    points.add_column()
    points.add_column(overflow="fold")
    for point in record.points:
        points.add_row("-", plain(point))
    for path, text in for_a_person(record.summary) if record.shape else ():
        points.add_row(Text(plain(path), "dim"), plain(text))
    block = Table.grid()
    block.add_column(overflow="fold")
    block.add_row(
        Text.assemble(
            (
                plain(
                    record.title or record.profile or ("Summary" if record.shape else "Untitled")
                ),
                "bold",
            ),
            (f" ({plain(note)})", "dim"),
        )
    )
    block.add_row(points)
    return block


def _chunks(records: Sequence[ChunkRecord]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Chunk", overflow="fold", max_width=36)
    table.add_column("Outcome", width=_OUTCOME_WIDTH, no_wrap=True)
    table.add_column("Rejected for", overflow="fold")
    for record in sorted(records, key=lambda r: (r.run_id or "", r.document_id, r.chunk_index)):
        outcome = outcome_of(record)
        name = plain(f"{record.document_id} #{record.chunk_index}")
        table.add_row(name, Text(outcome, _COLOURS[outcome]), plain(story_of(record)))
    return table
