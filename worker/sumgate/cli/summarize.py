"""`sumgate summarize`: whole documents, split into chunks and run through the pipeline."""

import json
import sys
from typing import Annotated

import typer

from sumgate.cli.options import InProfile, LocalModel, Log, State
from sumgate.cli.terminal import complain, plain, print_json
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.client import Result
from sumgate.errors import SettingsError
from sumgate.files.splitting import CHUNK_BYTES, MIN_CHUNK_BYTES, read_document
from sumgate.language.tags import resolve
from sumgate.local.run import run_pipeline
from sumgate.local.setup import Setup
from sumgate.models.records import DocumentRecord
from sumgate.operations.outcomes import missing_chunks
from sumgate.policy.provenance import in_words
from sumgate.profiles import Profiles

# About a screen. SUMGATE_MAX_DOCUMENT_POINTS overrides it.
_MAX_POINTS = 12


def summarize(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Text or Markdown; - is standard input."),
    ],
    local_model: LocalModel = None,
    language: Annotated[
        str | None, typer.Option(metavar="TAG", help="The summary's; by default the document's.")
    ] = None,
    instructions: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Your wishes for the summary.")
    ] = None,
    chunk_bytes: Annotated[
        int,
        typer.Option(
            min=MIN_CHUNK_BYTES, max=500_000, metavar="N", help="A chunk's size, in UTF-8."
        ),
    ] = CHUNK_BYTES,
    profile: InProfile = None,
    log: Log = None,
    state: State = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the document records.")] = False,
) -> None:
    """Summarise documents with the model, through the whole pipeline.

    Prints each document's title and points, or its summary in the shape that is set. The exit
    status is 1 if part of one is missing.
    """
    with stopped_by_signals(), opened_log(log) as log_file:
        setup = Setup.checked(local_model, state, max_document_points=str(_MAX_POINTS))
        settings = setup.settings()
        if not Profiles(settings)[profile].settings.has_generator:
            raise SettingsError(
                "summarize needs a model: set SUMGATE_MODEL_URL and SUMGATE_MODEL,"
                " or pass --local-model"
            )
        target = resolve(language) if language else None
        # All are read first, so that a wrong name costs no model call.
        documents = [read_document(path, chunk_bytes) for path in dict.fromkeys(files)]
        printer = _Printer([document.name for document in documents], as_json=as_json)

        def deliver(results: list[Result]) -> None:
            if records := [r.record for r in results if r.record.type == "document"]:
                with watch.aside():
                    printer.add(records)

        watch = Watch(settings, log_file, deliver)
        messages = (
            m for document in documents for m in document.messages(target, instructions, profile)
        )
        try:
            failure = run_pipeline(messages, setup, watch)
        finally:
            watch.stop()
            printer.finish()
    for line in watch.tally.advice():
        complain(line)
    if failure:
        raise failure
    if printer.complete < len(documents):
        raise typer.Exit(1)


class _Printer:
    """Prints documents in the order in which they were named."""

    def __init__(self, names: list[str], *, as_json: bool) -> None:
        self._waiting = names[::-1]
        self.complete = 0
        self._several = len(names) > 1
        self._as_json = as_json
        self._ready: dict[str, DocumentRecord] = {}

    def add(self, records: list[DocumentRecord]) -> None:
        self._ready |= {record.document_id: record for record in records}
        while self._waiting and self._waiting[-1] in self._ready:
            self._print(self._ready.pop(self._waiting.pop()))

    def finish(self) -> None:
        """Prints those that were waiting behind one that never ended."""
        self._waiting = [name for name in self._waiting if name in self._ready]
        self.add([])

    def _print(self, record: DocumentRecord) -> None:
        self.complete += not record.missing
        if self._as_json:
            print_json(record.model_dump(mode="json"))
        elif body := _body(record):
            lines = [] if record.shape else [f"# {record.title or record.document_id}", ""]
            if self._several:
                lines += [f"From {record.document_id}", ""]
            lines += body + [""] * self._several
            sys.stdout.buffer.write("".join(f"{plain(line)}\n" for line in lines).encode())
        sys.stdout.buffer.flush()
        for line in in_words(record.warned, record.mended):
            complain(f"{record.document_id}: {line}")
        if record.missing:
            state = f"summarised {missing_chunks(record)}" if _body(record) else "no summary"
            complain(f"{record.document_id}: {state}")


def _body(record: DocumentRecord) -> list[str]:
    summary = record.summary if record.shape else record.points
    if isinstance(summary, dict):
        return json.dumps(summary, ensure_ascii=False, indent=2).split("\n")
    if isinstance(summary, str):
        return summary.split("\n")
    return [f"- {point}" for point in summary or []]
