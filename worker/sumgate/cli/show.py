"""`sumgate show` and `forget`: what is stored of one document."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import chain, groupby
from typing import Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from sumgate.cli.options import Chunk, Document, DryRun, InRun, Json
from sumgate.cli.terminal import coloured, console, fixed, plain, print_json, say, table
from sumgate.operations.erasure import Forgetting
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import History
from sumgate.operations.wording import counted, joined, listed, observed
from sumgate.policy.provenance import in_words
from sumgate.shapes.values import for_a_person

CLIPPED_CHARACTERS = 300
# Of a document's chunks, of its own attempts, and of each list of indexes.
SHOWN = 20

Row = dict[str, Any]


def show(
    document: Document,
    chunk: Chunk = None,
    run: InRun = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Leave out nothing of a long document.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show each attempt at a document's chunks, with its answer and findings.

    Failed, held and open chunks come first. --json gives every chunk, in order. With CHUNK,
    answers are shown in full, and the source too unless the chunk was accepted.
    """
    history = History(open_store(), document, run)
    if chunk is not None and as_json:
        print_json(history.chunk(chunk))
    elif chunk is not None:
        console().print(_render(history.chunk(chunk), in_full=True))
    elif as_json:
        for row in chain([history.document()], history.chunks(sorted(history.by_attention()))):
            print_json(row)
    else:
        _print_document(history, None if everything else SHOWN)


def _print_document(history: History, most: int | None) -> None:
    screen, row, indexes = console(), history.document(), history.by_attention()
    # Merging a long document takes hundreds of calls. The last say how it ended.
    attempts, shown = row["attempts"][-most if most else 0 :], indexes[:most]
    notes = list(_summary(history.indexes, most)) if row["chunk_count"] > 1 else []
    if earlier := len(row["attempts"]) - len(attempts):
        notes.append(f"{counted(earlier, 'earlier attempt')} left out; --all shows them")
    screen.print(_render(row | {"attempts": attempts}, *notes, in_full=False))
    for each in history.chunks(shown):
        screen.print(_render(each, in_full=False))
    if left := len(indexes) - len(shown):
        screen.print(f"{counted(left, 'more chunk')}: name one, or add --all or --json")


def _summary(indexes: dict[str, list[int]], most: int | None) -> Iterator[str]:
    """Such as "3 failed: #4, #17-18"."""
    for standing, some in indexes.items():
        if some and standing == "accepted":
            yield f"{len(some):,} {standing}"
        elif some:
            yield f"{len(some):,} {standing}: {listed(_ranges(some), most)}"


def _ranges(indexes: list[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0]):
        first, *rest = (index for _, index in run)
        yield f"#{first}-{rest[-1]}" if rest else f"#{first}"


def _render(row: Row, *notes: str, in_full: bool) -> Group:
    parts: list[RenderableType] = [_heading(row), *(Text(f"  {note}") for note in notes)]
    for line in in_words(row.get("warned"), row.get("mended")):
        parts.append(Text(f"  {plain(line)}", "yellow"))
    if in_full and row.get("source"):
        parts.append(_labelled([("source", row["source"])], indent=2))
    reviewed = False
    for attempt in row["attempts"]:
        if attempt["number"] - 1 == row.get("counted_from") != 0 and not reviewed:
            parts.append(Text("  retried by an operator", "dim"))
        parts.append(Padding.indent(_attempt(attempt), 2))
        parts.append(_labelled(_details(attempt, in_full), indent=5))
        reviewed = bool(attempt.get("review"))
    if summary := row.get("summary"):
        parts.append(_labelled(for_a_person(summary), indent=2))
    elif row.get("title"):
        parts.append(_labelled([("title", row["title"])], indent=2))
    return Group(*parts, "")


def _heading(row: Row) -> Text:
    name = plain(row["document_id"])
    notes = [row["language"], row["revision"] and f"revision {row['revision']}"]
    notes.append(row.get("profile") and f"profile {row['profile']}")
    if row["type"] == "document":
        notes.insert(0, f"{row['arrived']:,} of {row['chunk_count']:,} chunks came")
        notes.append(row["run_id"] and f"run {row['run_id']}")
    else:
        name += f" #{row['chunk_index']}"
        notes[:0] = (
            row["reason"],
            row["cause"],
            row["waits_for"] and f"waits for {row['waits_for']}",
        )
    status = coloured(row["status"] or "open")
    return Text.assemble((f"{name}  ", "bold"), status, "  " + plain(joined(*notes)))


def _attempt(attempt: Row) -> Text:
    duration, usage = attempt["duration_ms"], attempt["usage"]
    notes = (
        attempt["purpose"] != "summary" and attempt["purpose"],
        attempt["model"],
        attempt["fallback"] and "fallback",
        attempt["remedy"] and f"remedy {attempt['remedy']}",
        attempt["kind"] == "outage" and f"failed calls: {attempt['count']:,}",
        duration is not None and f"{duration:,.0f} ms",
        usage and f"{usage['total_tokens']:,} tokens",
        attempt.get("finish_reason") not in (None, "stop") and f"ended: {attempt['finish_reason']}",
    )
    return Text.assemble(
        f"{attempt['number']}. {attempt['time'][:19]}Z {attempt['kind']} ",
        (attempt["reason"] or "passed", "red" if attempt["reason"] else "green"),
        ("  " + plain(joined(*notes)), "dim"),
    )


def _details(attempt: Row, in_full: bool) -> Iterator[tuple[str, str]]:
    if (answer := attempt.get("answer")) is not None:
        clipped = not in_full and len(answer) > CLIPPED_CHARACTERS
        yield "answer", answer[:CLIPPED_CHARACTERS] + "..." if clipped else answer
    for label in ("finding", "warning"):
        for seen in attempt[f"{label}s"]:
            yield label, observed(seen) + (f' "{seen["evidence"]}"' if seen["evidence"] else "")
            if seen.get("advice"):
                yield "advice", seen["advice"]
    if review := attempt.get("review"):
        note = f': "{review["note"]}"' if "note" in review else ""
        yield "review", f"{review['decision']} by {review['by']} at {review['time'][:19]}Z{note}"


def _labelled(lines: Iterable[tuple[str, str]], indent: int) -> Padding:
    return Padding.indent(
        table([fixed(style="dim", min_width=8), ""], lines, show_header=False), indent
    )


OUT_OF_REACH = (
    "what consumers, sinks, logs and model servers have already received",
    "Redis's files and backups, and freed parts of its streams until those are trimmed",
)


def forget(
    document: Document,
    run: Annotated[
        str | None, typer.Option("--run", metavar="ID", help="Only in this run, not in all.")
    ] = None,
    tell: Annotated[
        bool, typer.Option("--tell", help="Add a record that tells consumers to erase their copy.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Erase a document's text from Redis: its state, records, requests, dead letters and input.

    Its events stay, without text. The exit status is 1 if nothing of it was found.
    """
    found = Forgetting(open_store(), document, run, dry_run=dry_run, tell=tell).run()
    counts = {
        "stored chunk": found.chunks,
        "unread message": found.unread,
        "record": found.records,
        "regeneration request": found.requests,
        "dead letter": found.dead_letters,
        "event": found.events,
    }
    beyond = list(OUT_OF_REACH)
    if found.unattributed:
        messages = counted(found.unattributed, "dead or unread message")
        beyond.append(f"{messages} without a readable document id; see `sumgate dead`")
    erased = joined(*(counted(count, noun) for noun, count in counts.items() if count))
    verb = "would erase" if dry_run else "erased"
    say(
        as_json,
        asdict(found) | {"dry_run": dry_run, "out_of_reach": beyond},
        f"{document}: {f'{verb} the text of {erased}' if erased else 'not found'}",
        "Out of reach:",
        *(f"- {place}" for place in beyond),
    )
    raise typer.Exit(0 if any(counts.values()) else 1)
