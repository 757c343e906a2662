"""`sumgate summarize`: whole documents, split into chunks and run through the pipeline."""

import sys
from collections import deque
from collections.abc import Callable
from functools import partial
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
from sumgate.policy.splitting import CHUNK_BYTES, MIN_CHUNK_BYTES, TRANSCRIPT_CHUNK_BYTES
from sumgate.profiles import Profiles

Json = dict[str, Any]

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
        fields = {"instructions": instructions, "profile": profile, "context": context}
        fields["language"] = resolve(language) if language else None
        # All are read first, so that a wrong name costs no model call.
        read = partial(read_documents, text_column=text_column, id_column=id_column, warn=complain)
        messages, unread = _read(files, read, fields, chunk_bytes)
        # Documents are printed in the order in which they were named.
        waiting, ended = deque(messages), dict[str, DocumentRecord]()
        show = partial(_print, as_json=as_json, named=len(messages) > 1)

        def deliver(results: list[Result]) -> None:
            watch.progress.stop()
            for record in (result.record for result in results):
                if record.type == "document":
                    ended[record.document_id] = record
                elif record.type == "chunk" and (
                    record.status is ChunkStatus.HELD or record.cause is Cause.ATTEMPTS_SPENT
                ):
                    place = f"{record.document_id}: chunk #{record.chunk_index}"
                    complain(f"{place} got no answer that passed: {story_of(record)}")
            while waiting and waiting[0] in ended:
                show(ended[waiting.popleft()])

        watch = Watch(log_file, deliver)
        every = (Message(0, dumps(it).decode()) for own in messages.values() for it in own)
        try:
            failure = run_pipeline(every, setup, watch)
        finally:
            watch.progress.stop()
            for key in filter(ended.__contains__, waiting):
                show(ended[key])
    for line in watch.tally.advice():
        complain(line)
    if failure:
        raise failure
    complete = sum(record.status is DocumentStatus.COMPLETE for record in ended.values())
    raise typer.Exit(2 if unread else int(complete < len(messages)))


def _read(
    files: list[str], read: Callable[[str], list[Document]], fields: Json, size: int | None
) -> tuple[dict[str, list[Json]], bool]:
    """The messages of each document by its id, and whether any file could not be read."""
    messages: dict[str, list[Json]] = {}
    unread = False
    for path in dict.fromkeys(files):
        try:
            found = {it.id or it.name: it for it in read(path)}
            if taken := next((it for key, it in found.items() if key in messages), None):
                raise UnreadableFile(f"{taken.name}: an earlier file has its id too")
            messages |= {k: it.chunks({"document_id": k} | fields, size) for k, it in found.items()}
        except UnreadableFile as error:
            complain(str(error))
            unread = True
    return messages, unread


def _print(record: DocumentRecord, *, as_json: bool, named: bool) -> None:
    if as_json:
        print_json(record.model_dump(mode="json"))
    elif lines := as_markdown(record, named=named):
        sys.stdout.buffer.write(("\n".join(lines) + ("\n\n" if named else "\n")).encode())
    sys.stdout.buffer.flush()
    remarks = [
        f"{label}: " + ", ".join(f"{count:,} {rule}" for rule, count in found.items())
        for label, found in (("warned of", record.warned), ("dropped or mended", record.mended))
        if found
    ]
    for line in (*remarks, *caveats(record)):
        complain(f"{record.document_id}: {line}")
