"""`sumgate retry`, `release` and `export`: what to do with failed and held chunks."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import typer

from sumgate.cli.options import Chunk, DryRun, InRun, Json, OfDocument, Reasons, choose
from sumgate.cli.terminal import complain, plain, print_json
from sumgate.errors import SumgateError
from sumgate.models.records import Cause, ChunkStatus
from sumgate.models.verdict import Reason
from sumgate.operations import parked
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import as_input
from sumgate.operations.parked import Selection, Touched
from sumgate.operations.wording import counted, joined, tally

Causes = Annotated[
    list[str] | None,
    typer.Option("--cause", metavar="CAUSE", help="Only those given up for these, such as outage."),
]
Statuses = Annotated[
    list[str] | None, typer.Option("--status", metavar="STATUS", help="failed, held or both.")
]
All = Annotated[bool, typer.Option("--all", help="Needed when nothing narrows the choice.")]


def retry(
    document: OfDocument = None,
    chunk: Chunk = None,
    run: InRun = None,
    reasons: Reasons = None,
    causes: Causes = None,
    statuses: Statuses = None,
    everything: All = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Drive failed and held chunks again, with their attempts anew.

    Each gets a record with a higher revision, and so does its document. A cancelled run's chunks
    are skipped, unless --run names it: that lifts the cancellation. What a reviewer has rejected
    is driven again only by --cause rejected.
    """
    selection = _select(document, chunk, run, statuses or ["failed,held"], reasons, causes)
    _insist(document is not None, run is not None, reasons, causes, statuses, everything, dry_run)
    lifted, chunks = parked.retry(open_store(), selection, dry_run=dry_run)
    if lifted:
        complain(f"this {'would lift' if dry_run else 'lifts'} the run's cancellation")
    _report(chunks, ("retry", "retried"), selection, dry_run=dry_run, as_json=as_json)


def release(
    document: OfDocument = None,
    chunk: Chunk = None,
    run: InRun = None,
    everything: All = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Accept held chunks as they are.

    Each gets a record with a higher revision, and so does its document. One that is also in the
    wrong language is translated first.
    """
    selection = _select(document, chunk, run, ["held"])
    _insist(document is not None, run is not None, everything, dry_run)
    chunks = parked.release(open_store(), selection, dry_run=dry_run)
    _report(chunks, ("release", "released"), selection, dry_run=dry_run, as_json=as_json)


def export(
    document: OfDocument = None,
    chunk: Chunk = None,
    run: InRun = None,
    reasons: Reasons = None,
    causes: Causes = None,
    statuses: Statuses = None,
) -> None:
    """Print failed chunks with their last answers, as input for judge, explain and calibrate."""
    selection = _select(document, chunk, run, statuses or ["failed"], reasons, causes)
    count = 0
    for state in parked.selected(open_store(), selection):
        print_json(as_input(state))
        count += 1
    if not count:
        _none_match(selection)


def _select(
    document: str | None,
    chunk: int | None,
    run: str | None,
    statuses: list[str],
    reasons: list[str] | None = None,
    causes: list[str] | None = None,
) -> Selection:
    return Selection(
        statuses=frozenset(choose("--status", statuses, (ChunkStatus.FAILED, ChunkStatus.HELD))),
        run_id=run,
        document_id=document,
        chunk_index=chunk,
        reasons=frozenset(choose("--reason", reasons, Reason)),
        causes=frozenset(choose("--cause", causes, Cause)),
    )


def _insist(*choices: object) -> None:
    if not any(choices):
        raise SumgateError("say which chunks, or give --all; --dry-run lists them")


def _report(
    chunks: Iterable[Touched],
    verbs: tuple[str, str],
    selection: Selection,
    *,
    dry_run: bool,
    as_json: bool,
) -> None:
    reasons: Counter[str] = Counter()
    skipped = 0
    for chunk in chunks:
        if as_json:
            print_json(chunk._asdict() | {"dry_run": dry_run})
        if chunk.skipped:
            skipped += 1
            continue
        reasons[chunk.reason or "none"] += 1
        if dry_run and not as_json:
            run = chunk.run_id and f"run {chunk.run_id}"
            notes = joined(chunk.status, chunk.reason, chunk.cause, run)
            print(plain(f"{chunk.document_id} #{chunk.chunk_index}  {notes}"))
    if reasons and not as_json:
        done = f"would {verbs[0]}" if dry_run else verbs[1]
        print(f"{done} {counted(reasons.total(), 'chunk')}: {tally(dict(reasons.most_common()))}")
    if skipped:
        complain(f"skipped {counted(skipped, 'chunk')} of cancelled runs; name the run with --run")
    if not reasons:
        _none_match(selection, quietly=bool(skipped))


def _none_match(selection: Selection, *, quietly: bool = False) -> None:
    """Finding nothing is a failure only if a document was named, so nightly jobs exit with 0."""
    if not quietly:
        complain(f"no {' or '.join(sorted(selection.statuses))} chunk matches")
    if selection.document_id is not None:
        raise typer.Exit(1)
