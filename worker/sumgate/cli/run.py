"""`sumgate run`: the whole pipeline once, on servers of its own."""

import sys
from typing import Annotated

import typer

from sumgate.cli.options import File, LocalModel, Log, Sources, State, option
from sumgate.cli.terminal import complain, display, print_records
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.client import Result
from sumgate.files.chunks import read_chunks
from sumgate.local.run import run_pipeline
from sumgate.local.setup import Setup
from sumgate.models.records import Record
from sumgate.operations.outcomes import caveats, outcome_of, story_of
from sumgate.operations.wording import counted, joined, tally
from sumgate.shapes.values import for_a_person

_PAGE_RECORDS = 400


def run(
    file: File,
    local_model: LocalModel = None,
    sources: Sources = None,
    log: Log = None,
    state: State = None,
    as_table: Annotated[
        bool | None, option("--table/--json", "By default a terminal gets tables and a pipe JSON.")
    ] = None,
) -> None:
    """Run a file through the whole pipeline, on a private Redis and worker.

    Prints a JSON line for each chunk and each document, or tables on a terminal. The exit status
    is 1 if a line could not be taken.
    """
    as_table = sys.stdout.isatty() if as_table is None else as_table
    # A page at a time, so that a long run shows early and is never held whole.
    page: list[Record] = []

    def deliver(results: list[Result]) -> None:
        watch.progress.stop()
        if as_table:
            page.extend(result.record for result in results)
        else:
            print_records(result.data for result in results)
        if len(page) >= _PAGE_RECORDS:
            _print_page(page)
            page.clear()

    unwatched = None if as_table or sys.stderr.isatty() else sys.stderr.buffer
    with stopped_by_signals(), opened_log(log, unwatched) as log_file:
        setup = Setup.checked(local_model, state)
        watch = Watch(log_file, deliver)
        chunks = read_chunks(file, setup.settings(), sources=sources, warn=complain)
        try:
            failure = run_pipeline((message for message, _ in chunks), setup, watch)
        finally:
            watch.progress.stop()
            _print_page(page)
        _print_totals(watch, stderr=not as_table)
    if failure:
        raise failure
    raise typer.Exit(1 if watch.dead_letters else 0)


def _print_page(records: list[Record]) -> None:
    chunks = []
    for record in sorted(records, key=lambda it: it.document_id):
        if record.type == "chunk":
            name = f"{record.document_id} #{record.chunk_index}"
            chunks.append(
                {"chunk": name, "outcome": outcome_of(record), "rejected_for": story_of(record)}
            )
        elif record.type == "document" and (summary := record.summary or record.points):
            lines = for_a_person(summary) if record.shape else [("-", point) for point in summary]
            about = joined(record.document_id, *caveats(record))
            display(lines, f"{record.title or record.profile or 'Summary'} ({about})")
    display(chunks, "Chunks")


def _print_totals(watch: Watch, *, stderr: bool) -> None:
    totals = watch.tally
    rows = [
        {"outcome": outcome, "chunks": count, "why": totals.reasons[outcome]}
        for outcome, count in sorted(totals.chunks.items())
    ]
    documents = f"{counted(totals.documents.total(), 'document')}: {tally(totals.documents)}"
    display(rows, documents, stderr=stderr)
    for line in totals.advice():
        complain(line)
    # Each message ends as a result, a dead letter or a duplicate.
    duplicates = watch.messages - watch.dead_letters - totals.chunks.total()
    if duplicates > 0:
        complain(f"{counted(duplicates, 'duplicate')} ignored; the first of each stands")
    elif duplicates:
        complain("the results include chunks of another input, which the state's folder held")
    if watch.dead_letters:
        complain(f"{counted(watch.dead_letters, 'dead letter')}: the lines above were not taken")
    if not watch.messages:
        complain("the input holds no chunk results")
