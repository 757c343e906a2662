"""`sumgate show`, `retry`, `release`, `export` and `forget`: what is stored of documents."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from itertools import chain
from typing import Annotated

import typer

from sumgate.cli.options import (
    Chunk,
    InRun,
    Json,
    OfDocument,
    Reasons,
    Word,
    Words,
    argument,
    choose,
    option,
)
from sumgate.cli.terminal import complain, display, print_json, print_rows, say
from sumgate.errors import SumgateError
from sumgate.models.records import Cause, ChunkStatus
from sumgate.models.verdict import Reason
from sumgate.operations import parked
from sumgate.operations.erasure import Forgetting
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import History, as_input
from sumgate.operations.parked import Selection, Touched
from sumgate.operations.wording import Row, counted, joined, listed, observations, tally
from sumgate.shapes.values import for_a_person

_CLIPPED_CHARS = 300
# Of a document's chunks, of its own attempts, and of each list of indexes.
_SHOWN = 20
_OUT_OF_REACH = [
    "what consumers, sinks, logs and model servers have already received",
    "Redis's files and backups, and freed parts of its streams until those are trimmed",
]

Document = Annotated[str, argument("DOCUMENT", "A document's id.")]
Causes = Annotated[Words, option("--cause CAUSE", "Only those given up for these, such as outage.")]
Statuses = Annotated[Words, option("--status STATUS", "failed, held or both.")]
All = Annotated[bool, option("--all", "Needed when nothing narrows the choice.")]
DryRun = Annotated[bool, option("--dry-run", "Say what it would do; change nothing.")]


def show(
    document: Document,
    chunk: Chunk = None,
    run: InRun = None,
    everything: Annotated[bool, option("--all", "Leave out nothing of a long document.")] = False,
    as_json: Json = False,
) -> None:
    """Show each attempt at a document's chunks, with its answer and findings.

    Failed, held and open chunks come first. --json gives every chunk, in order. With CHUNK,
    answers are shown in full, and the source too unless the chunk was accepted.
    """
    history, most = History(open_store(), document, run), None if everything else _SHOWN
    if chunk is not None and as_json:
        print_json(history.chunk(chunk))
    elif chunk is not None:
        _display(history.chunk(chunk), in_full=True)
    elif as_json:
        print_rows(
            as_json, chain([history.document()], history.chunks(sorted(history.by_attention())))
        )
    else:
        row, order = history.document(), history.by_attention()
        # Merging a long document takes hundreds of calls. The last say how it ended.
        _display(row | {"attempts": row["attempts"][-(most or 0) :]})
        lacking = ((how, some) for how, some in history.indexes.items() if how != "accepted")
        display([(how, listed(map(str, some), most)) for how, some in lacking])
        for each in history.chunks(order[:most]):
            _display(each)
        if left := len(order) - len(order[:most]):
            print(f"\n{counted(left, 'more chunk')}: name one, or add --all or --json")


def _display(row: Row, *, in_full: bool = False) -> None:
    facts = ["run_id", "profile", "language", "revision", "chunks", "waits_for", "warned", "mended"]
    lines = [(key.replace("_", " "), row.get(key)) for key in facts]
    lines += [("source", row["source"])] if in_full else []
    for attempt in row["attempts"]:
        about = [attempt["reason"] or "passed", f"{attempt['time'][:19]}Z", attempt["model"]]
        about += [attempt["remedy"] and f"remedy {attempt['remedy']}"]
        about += [attempt["usage"] and counted(attempt["usage"]["total_tokens"], "token")]
        purpose = "" if attempt["purpose"] == "summary" else attempt["purpose"]
        lines.append((f"{attempt['number']}. {attempt['kind']} {purpose}", joined(*about)))
        answer = attempt.get("answer") or ""
        clipped = not in_full and len(answer) > _CLIPPED_CHARS
        details = [("answer", answer[:_CLIPPED_CHARS] + "…" if clipped else answer)]
        details += observations(attempt)
        if review := attempt.get("review"):
            decided = f"{review['decision']} by {review['by']} at {review['time'][:19]}Z"
            details.append(("review", joined(decided, review["note"])))
        lines += [(f"   {name}", words) for name, words in details]
    lines += for_a_person(row["summary"]) if row.get("summary") else [("title", row.get("title"))]
    name = row["document_id"] + (f" #{row['chunk_index']}" if "chunk_index" in row else "")
    display(
        lines, f"{name}  {joined(row['status'] or 'open', row.get('reason'), row.get('cause'))}"
    )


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
    selection = _select(statuses or ["failed,held"], run, document, chunk, reasons, causes)
    _insist(document, run, reasons, causes, statuses, everything, dry_run)
    lifted, chunks = parked.retry(open_store(), selection, dry_run=dry_run)
    if lifted:
        complain(f"this {'would lift' if dry_run else 'lifts'} the run's cancellation")
    _report(chunks, "retried", selection, dry_run, as_json)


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
    selection = _select(["held"], run, document, chunk)
    _insist(document, run, everything, dry_run)
    chunks = parked.release(open_store(), selection, dry_run=dry_run)
    _report(chunks, "released", selection, dry_run, as_json)


def export(
    document: OfDocument = None,
    chunk: Chunk = None,
    run: InRun = None,
    reasons: Reasons = None,
    causes: Causes = None,
    statuses: Statuses = None,
) -> None:
    """Print failed chunks with their last answers, as input for judge, explain and calibrate."""
    selection, state = _select(statuses or ["failed"], run, document, chunk, reasons, causes), None
    for state in parked.selected(open_store(), selection):
        print_json(as_input(state))
    if state is None:
        raise none_match(selection)


def _select(
    statuses: list[str],
    run: Word,
    document: Word,
    chunk: int | None,
    reasons: Words = None,
    causes: Words = None,
) -> Selection:
    among = choose("--status", statuses, (ChunkStatus.FAILED, ChunkStatus.HELD))
    whys = choose("--reason", reasons, Reason), choose("--cause", causes, Cause)
    return Selection(among, run, document, chunk, *whys)


def _insist(*choices: object) -> None:
    if not any(choices):
        raise SumgateError("say which chunks, or give --all; --dry-run lists them")


def _report(
    chunks: Iterable[Touched], done: str, selection: Selection, dry_run: bool, as_json: bool
) -> None:
    reasons, skipped = Counter[str](), 0
    for chunk in chunks:
        if as_json or dry_run:
            run = chunk.run_id and f"run {chunk.run_id}"
            notes = joined(
                chunk.status, chunk.reason, chunk.cause, run, chunk.skipped and "skipped"
            )
            line = f"{chunk.document_id} #{chunk.chunk_index}  {notes}"
            say(as_json, chunk._asdict() | {"dry_run": dry_run}, line)
        skipped += chunk.skipped
        reasons[chunk.reason or "none"] += not chunk.skipped
    if skipped:
        complain(f"skipped {counted(skipped, 'chunk')} of cancelled runs; name the run with --run")
    if not reasons.total():
        raise none_match(selection)
    if not as_json:
        done = f"would have {done}" if dry_run else done
        print(f"{done} {counted(reasons.total(), 'chunk')}: {tally(reasons)}")


def none_match(selection: Selection) -> typer.Exit:
    """Finding nothing is a failure only if a document was named, so nightly jobs exit with 0."""
    complain(f"no {' or '.join(selection.statuses)} chunk matches")
    return typer.Exit(0 if selection.document_id is None else 1)


def forget(
    document: Document,
    run: InRun = None,
    tell: Annotated[bool, option("--tell", "Tell consumers to erase their copy.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Erase a document's text from Redis: its state, records, requests, dead letters and input.

    Its events stay, without text. The exit status is 1 if nothing of it was found.
    """
    found = asdict(Forgetting(open_store(), document, run, dry_run=dry_run, tell=tell).run())
    places = ("chunks", "unread", "records", "requests", "dead_letters", "events")
    counts = {place.replace("_", " "): found[place] for place in places if found[place]}
    beyond = list(_OUT_OF_REACH)
    if found["unattributed"]:
        messages = counted(found["unattributed"], "dead or unread message")
        beyond.append(f"{messages} without a readable document id; see `sumgate dead`")
    done = f"{'would erase' if dry_run else 'erased'} the text of {tally(counts)}"
    sentence = f"{document}: {done if counts else 'not found'}"
    say(as_json, found | {"dry_run": dry_run, "out_of_reach": beyond}, sentence)
    if not as_json:
        print("Out of reach:", *beyond, sep="\n- ")
    raise typer.Exit(0 if counts else 1)
