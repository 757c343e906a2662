"""`sumgate run`: the whole pipeline once, on servers of its own."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from sumgate.cli.options import File, LocalModel, Log, Sources
from sumgate.cli.running.signals import stopped_by_signals
from sumgate.cli.terminal import complain, console, print_records
from sumgate.cli.words import counted

if TYPE_CHECKING:
    from sumgate.cli.running.watch import Watch
    from sumgate.client import Result


def run(
    file: File,
    local_model: LocalModel = None,
    sources: Sources = None,
    log: Log = None,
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
        if _run(file, local_model, sources, log, as_table=as_table).dead_letters:
            raise typer.Exit(1)


def _run(
    file: str, local_model: str | None, sources: str | None, log: str | None, *, as_table: bool
) -> "Watch":
    from sumgate.cli.running.tables import Pages
    from sumgate.cli.running.watch import Watch, opened_log
    from sumgate.intake.files import read_chunks
    from sumgate.runtime.private.pipeline import run_pipeline
    from sumgate.runtime.private.setup import Setup

    setup = Setup.checked(local_model)
    settings = setup.settings()
    pages = Pages(console())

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

    for_a_person = as_table or sys.stderr.isatty()
    with opened_log(log, None if for_a_person else sys.stderr.buffer) as log_file:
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
    from sumgate.cli.running.tables import print_totals

    if watch.tally.chunks:
        print_totals(console(stderr=not as_table), watch.tally)
    for line in watch.tally.advice():
        complain(line)
    if watch.duplicates:
        complain(f"{counted(watch.duplicates, 'duplicate')} ignored; the first of each stands")
    if watch.dead_letters:
        complain(f"{counted(watch.dead_letters, 'dead letter')}: the lines above were not taken")
    if not watch.messages:
        complain("the input holds no chunk results")
