"""`sumgate explain`: one chunk's verdict, for a person."""

from typing import TYPE_CHECKING, Annotated

import typer

from sumgate.cli.judging.cases import Case, Unreadable, read_cases
from sumgate.cli.options import File, Sources
from sumgate.cli.terminal import complain
from sumgate.errors import SumgateError

if TYPE_CHECKING:
    from sumgate.settings.all import Settings


def explain(
    file: File,
    document: Annotated[
        str | None, typer.Argument(metavar="[DOCUMENT_ID]", help="Only this document's chunks.")
    ] = None,
    chunk: Annotated[int | None, typer.Option(help="Only this chunk_index.")] = None,
    line: Annotated[int | None, typer.Option(help="Only this line of the file.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long texts.")] = False,
    sources: Sources = None,
) -> None:
    """Show why a chunk gets its verdict, with the copied or repeated text marked.

    Of several chunks, it explains the first that is not accepted.
    """
    from sumgate.cli.judging.explain_view import show
    from sumgate.intake.pieces import name_of
    from sumgate.settings.load import load_settings

    settings = load_settings()
    first = None
    for case in read_cases(file, sources, settings):
        if line is not None and case.line != line:
            continue
        if isinstance(case, Unreadable):
            if line is not None:
                raise SumgateError(f"line {line}: {case.error}")
            complain(f"line {case.line} skipped: {case.error}")
        elif document in (None, case.chunk.document_id) and chunk in (None, case.chunk.chunk_index):
            if not _accepted(case, settings):
                first = case
                break
            first = first or case
    if first is None:
        asked = {"document_id": document, "chunk_index": chunk, "line": line}
        wanted = " and ".join(
            f"{key} {value!r}" for key, value in asked.items() if value is not None
        )
        lacking = f"{name_of(file)} has no chunk result"
        raise SumgateError(f"{lacking} with {wanted}" if wanted else lacking)
    show(first, settings, full=full)


def _accepted(case: Case, settings: "Settings") -> bool:
    return case.judge(settings).reason is None
