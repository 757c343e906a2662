"""`sumgate summarize`: whole documents, split into chunks and run through the pipeline."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import chain
from typing import Annotated, Any

import typer

from sumgate.cli.options import InProfile, LocalModel, Log, State
from sumgate.cli.terminal import complain, print_json
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.client import Result
from sumgate.errors import SettingsError, UnreadableFile
from sumgate.files.documents import Document, read_documents
from sumgate.files.reading import Message
from sumgate.jsontext import dumps
from sumgate.language.tags import resolve
from sumgate.local.run import run_pipeline
from sumgate.local.setup import Setup
from sumgate.models.records import Cause, ChunkStatus, DocumentRecord, DocumentStatus
from sumgate.operations.markdown import as_markdown
from sumgate.operations.outcomes import caveats, story_of
from sumgate.policy.provenance import in_words
from sumgate.policy.splitting import CHUNK_BYTES, MIN_CHUNK_BYTES, TRANSCRIPT_CHUNK_BYTES
from sumgate.profiles import Profiles

# About a screen. SUMGATE_MAX_DOCUMENT_POINTS overrides it.
_MAX_POINTS = 12
_CHUNK_BYTES = (
    f"A chunk's size in UTF-8: {CHUNK_BYTES}, or {TRANSCRIPT_CHUNK_BYTES} in a transcript."
)


def summarize(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...",
            help="Captions, DOCX, PDF, CSV, text or Markdown; - is standard input.",
        ),
    ],
    local_model: LocalModel = None,
    language: Annotated[
        str | None, typer.Option(metavar="TAG", help="The summary's; by default the document's.")
    ] = None,
    instructions: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Your wishes for the summary.")
    ] = None,
    context: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What it may rely on: the day, who is present."),
    ] = None,
    text_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="In a CSV file: the text of each row.")
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="In a CSV file: the id of each row.")
    ] = None,
    chunk_bytes: Annotated[
        int | None,
        typer.Option(min=MIN_CHUNK_BYTES, max=500_000, metavar="N", help=_CHUNK_BYTES),
    ] = None,
    profile: InProfile = None,
    log: Log = None,
    state: State = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the document records.")] = False,
) -> None:
    """Summarise documents with the model, through the whole pipeline.

    Prints each one's summary as Markdown, with the words that each item rests on. The exit status
    is 1 if a summary is not complete, and 2 if a file cannot be read; the others go on.
    """
    with stopped_by_signals(), opened_log(log) as log_file:
        setup = Setup.checked(
            local_model, state, max_document_points=str(_MAX_POINTS), support="true"
        )
        settings = setup.settings()
        if not Profiles(settings)[profile].settings.has_generator:
            raise SettingsError(
                "summarize needs a model: set SUMGATE_MODEL_URL and SUMGATE_MODEL,"
                " or pass --local-model"
            )
        target = resolve(language) if language else None
        # All are read first, so that a wrong name costs no model call.
        fields = {"language": target, "instructions": instructions, "profile": profile}
        read = partial(read_documents, text_column=text_column, id_column=id_column, warn=complain)
        documents, unread = _read(files, read, fields | {"context": context}, chunk_bytes)
        printer = _Printer(list(documents), as_json=as_json)

        def deliver(results: list[Result]) -> None:
            for chunk in (r.record for r in results if r.record.type == "chunk"):
                if chunk.status is ChunkStatus.HELD or chunk.cause is Cause.ATTEMPTS_SPENT:
                    with watch.progress.aside():
                        place = f"{chunk.document_id}: chunk #{chunk.chunk_index}"
                        complain(f"{place} got no answer that passed: {story_of(chunk)}")
            if records := [r.record for r in results if r.record.type == "document"]:
                with watch.progress.aside():
                    printer.add(records)

        watch = Watch(settings, log_file, deliver)
        try:
            failure = run_pipeline(chain.from_iterable(documents.values()), setup, watch)
        finally:
            watch.progress.stop()
            printer.finish()
    for line in watch.tally.advice():
        complain(line)
    if failure:
        raise failure
    if unread:
        raise typer.Exit(2)
    if printer.complete < len(documents):
        raise typer.Exit(1)


def _read(
    files: list[str],
    read: Callable[[str], list[Document]],
    fields: dict[str, Any],
    size: int | None,
) -> tuple[dict[str, list[Message]], int]:
    """The messages of each document by its id, and how many files could not be read."""
    documents: dict[str, list[Message]] = {}
    unread = 0
    for path in dict.fromkeys(files):
        try:
            found = {it.id or it.name: it for it in read(path)}
            if taken := next((it for key, it in found.items() if key in documents), None):
                raise UnreadableFile(f"{taken.name}: an earlier file has its id too")
            chunks = {k: it.chunks({"document_id": k} | fields, size) for k, it in found.items()}
        except UnreadableFile as error:
            complain(str(error))
            unread += 1
            continue
        for key, messages in chunks.items():
            documents[key] = [Message(0, dumps(message).decode()) for message in messages]
    return documents, unread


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
        self.complete += record.status is DocumentStatus.COMPLETE
        lines = as_markdown(record, named=self._several)
        if self._as_json:
            print_json(record.model_dump(mode="json"))
        elif lines:
            lines += [""] * self._several
            sys.stdout.buffer.write("".join(f"{line}\n" for line in lines).encode())
        sys.stdout.buffer.flush()
        for line in (*in_words(record.warned, record.mended), *caveats(record)):
            complain(f"{record.document_id}: {line}")
