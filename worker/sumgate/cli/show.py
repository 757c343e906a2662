"""`sumgate show`: what happened to a document's chunks."""

from collections.abc import Iterator
from itertools import chain, groupby
from typing import Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sumgate.cli.options import Chunk, Document, InRun, Json
from sumgate.cli.terminal import console, plain, print_json
from sumgate.operations.fleet import open_store
from sumgate.operations.inspection import History
from sumgate.operations.wording import counted
from sumgate.policy.provenance import in_words
from sumgate.shapes.values import for_a_person

CLIPPED_CHARACTERS = 300
# Of a document's chunks, of its own attempts, and of each list of indexes.
SHOWN = 20
_COLOURS = {"accepted": "green", "complete": "green", "failed": "red"}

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
    # Combining a long document takes thousands of calls. The last say how it ended.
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
            ranges = list(_ranges(some))
            more = ", ..." if most and ranges[most:] else ""
            yield f"{len(some):,} {standing}: {', '.join(ranges[:most])}{more}"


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
        parts.append(Padding(_attempt(attempt), (0, 0, 0, 2), expand=False))
        parts.append(_labelled(list(_details(attempt, in_full)), indent=5))
        reviewed = bool(attempt.get("review"))
    if summary := row.get("summary"):
        lines = for_a_person(summary)
        parts.append(_labelled(lines, indent=2))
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
    status = row["status"] or "open"
    return Text.assemble(
        (f"{name}  ", "bold"),
        (status, _COLOURS.get(status, "yellow")),
        "  " + plain(", ".join(filter(None, notes))),
    )


def _attempt(attempt: Row) -> Text:
    duration, usage = attempt["duration_ms"], attempt["usage"]
    notes: tuple[Any, ...] = (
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
        ("  " + plain(", ".join(filter(None, notes))), "dim"),
    )


def _details(attempt: Row, in_full: bool) -> Iterator[tuple[str, str]]:
    if (answer := attempt.get("answer")) is not None:
        clipped = not in_full and len(answer) > CLIPPED_CHARACTERS
        yield "answer", answer[:CLIPPED_CHARACTERS] + "..." if clipped else answer
    for label in ("finding", "warning"):
        for seen in attempt[f"{label}s"]:
            text = seen["rule"] + (f" in {seen['field']}" if seen["field"] else "")
            if seen["measured"] is not None:
                text += f": {seen['measured']}"
            if seen["limit"] is not None:
                text += f" (against {seen['limit']})"
            yield label, text + (f' "{seen["evidence"]}"' if seen["evidence"] else "")
            if seen.get("advice"):
                yield "advice", seen["advice"]
    if review := attempt.get("review"):
        note = f': "{review["note"]}"' if "note" in review else ""
        yield "review", f"{review['decision']} by {review['by']} at {review['time'][:19]}Z{note}"


def _labelled(lines: list[tuple[str, str]], indent: int) -> RenderableType:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(style="dim", min_width=8, no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in lines:
        grid.add_row(plain(label), plain(text))
    return Padding(grid, (0, 0, 0, indent), expand=False)
