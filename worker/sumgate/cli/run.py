"""`sumgate run`: the whole pipeline once, on servers of its own."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Annotated

import typer
from rich.console import Console, Group
from rich.table import Column, Table
from rich.text import Text

from sumgate.cli.options import File, LocalModel, Log, Sources, State
from sumgate.cli.terminal import complain, console, figures, fixed, plain, print_records, table
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.client import Result
from sumgate.files.chunks import read_chunks
from sumgate.local.run import run_pipeline
from sumgate.local.setup import Setup
from sumgate.models.records import ChunkRecord, DocumentRecord
from sumgate.operations.outcomes import Outcome, Tally, missing_chunks, outcome_of, story_of
from sumgate.operations.wording import counted, joined, tally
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
    as_table: Annotated[
        bool | None,
        typer.Option("--table/--json", help="By default a terminal gets tables and a pipe JSON."),
    ] = None,
) -> None:
    """Run a file through the whole pipeline, on a private Redis and worker.

    Prints a JSON line for each chunk and each document, or tables on a terminal. The exit status
    is 1 if a line could not be taken.
    """
    with stopped_by_signals():
        as_table = sys.stdout.isatty() if as_table is None else as_table
        setup = Setup.checked(local_model, state)
        if _run(file, setup, sources, log, as_table=as_table).dead_letters:
            raise typer.Exit(1)


def _run(file: str, setup: Setup, sources: str | None, log: str | None, *, as_table: bool) -> Watch:
    settings = setup.settings()
    # A page at a time, so that a long run shows early and is never held whole.
    page: list[ChunkRecord | DocumentRecord] = []

    def deliver(results: list[Result]) -> None:
        if as_table:
            page.extend(r.record for r in results if r.record.type != "forgotten")
            if len(page) >= _PAGE_RECORDS:
                with watch.progress.aside():
                    _print_page(page)
                page.clear()
        else:
            with watch.progress.aside() if sys.stdout.isatty() else nullcontext():
                print_records(result.data for result in results)

    watched = as_table or sys.stderr.isatty()
    with opened_log(log, None if watched else sys.stderr.buffer) as log_file:
        watch = Watch(settings, log_file, deliver)
        chunks = read_chunks(file, settings, sources=sources, warn=watch.warn)
        try:
            failure = run_pipeline((message for message, _ in chunks), setup, watch)
        finally:
            watch.progress.stop()
            _print_page(page)
    _report(watch, as_table=as_table)
    if failure:
        raise failure
    return watch


def _report(watch: Watch, *, as_table: bool) -> None:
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


def _print_page(records: Sequence[ChunkRecord | DocumentRecord]) -> None:
    for record in records:
        if isinstance(record, DocumentRecord) and (record.points or record.summary):
            console().print(_summary(record), "")
    if chunks := [record for record in records if isinstance(record, ChunkRecord)]:
        console().print(_chunks(chunks), "")


def _print_totals(console: Console, totals: Tally) -> None:
    rows = []
    for outcome in Outcome:
        count, reasons = totals.chunks[outcome], totals.reasons[outcome].most_common()
        why = ", ".join(f"{reason}\N{NO-BREAK SPACE}{n:,}" for reason, n in reasons)
        rows.append((Text(outcome, _COLOURS[outcome] if count else "dim"), count, why))
    console.print(table([fixed("Outcome"), *figures("Chunks"), "Why"], rows))
    statuses = tally(dict(sorted(totals.documents.items())))
    console.print(f"{counted(totals.documents.total(), 'document')}: {statuses}")


def _summary(record: DocumentRecord) -> Group:
    title = record.title or record.profile or ("Summary" if record.shape else "Untitled")
    note = joined(record.document_id, record.missing and missing_chunks(record))
    rows = [("-", point) for point in record.points]
    rows += for_a_person(record.summary) if record.shape else []
    heading = Text.assemble((plain(title), "bold"), (f" ({plain(note)})", "dim"))
    return Group(heading, table([Column(), ""], rows, show_header=False, padding=(0, 1, 0, 0)))


def _chunks(records: Sequence[ChunkRecord]) -> Table:
    rows = []
    for record in sorted(records, key=lambda r: (r.run_id or "", r.document_id, r.chunk_index)):
        name, outcome = f"{record.document_id} #{record.chunk_index}", outcome_of(record)
        rows.append((name, Text(outcome, _COLOURS[outcome]), story_of(record)))
    chunk = Column("Chunk", overflow="fold", max_width=36)
    return table([chunk, fixed("Outcome", width=_OUTCOME_WIDTH), "Rejected for"], rows)
