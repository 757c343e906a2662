"""A run's results for a person."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from sumgate.cli import words
from sumgate.cli.running.outcomes import Outcome, Tally, outcome_of, story_of
from sumgate.cli.terminal import plain
from sumgate.models.records import ChunkRecord, DocumentRecord

_PAGE_RECORDS = 400
_OUTCOME_WIDTH = max(map(len, Outcome))
_COLOURS = {
    Outcome.AT_ONCE: "green",
    Outcome.REGENERATED: "cyan",
    Outcome.TRANSLATED: "cyan",
    Outcome.UNTRANSLATED: "red",
    Outcome.HELD: "yellow",
    Outcome.FAILED: "red",
}


class Pages:
    """Prints a page at a time, so that a long run shows early and is never held whole."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._records: list[ChunkRecord | DocumentRecord] = []

    def is_full(self) -> bool:
        return len(self._records) >= _PAGE_RECORDS

    def add(self, records: Iterable[ChunkRecord | DocumentRecord]) -> None:
        self._records += records

    def print(self) -> None:
        records, self._records = self._records, []
        for record in records:
            if isinstance(record, DocumentRecord) and record.points:
                self._console.print(_summary(record), "")
        if chunks := [record for record in records if isinstance(record, ChunkRecord)]:
            self._console.print(_chunks(chunks), "")


def print_totals(console: Console, tally: Tally) -> None:
    table = Table(box=None, pad_edge=False)
    table.add_column("Outcome", no_wrap=True)
    table.add_column("Chunks", justify="right", no_wrap=True)
    table.add_column("Why")
    for outcome in Outcome:
        count, reasons = tally.chunks[outcome], tally.reasons[outcome].most_common()
        why = ", ".join(f"{reason}\N{NO-BREAK SPACE}{n:,}" for reason, n in reasons)
        table.add_row(Text(outcome, _COLOURS[outcome] if count else "dim"), f"{count:,}", why)
    console.print(table)
    statuses = words.tally(dict(sorted(tally.documents.items())))
    console.print(f"{words.counted(tally.documents.total(), 'document')}: {statuses}")


def missing_chunks(record: DocumentRecord) -> str:
    indexes = ", ".join(f"#{index}" for index in record.missing[:8])
    more = f" and {len(record.missing) - 8:,} more" if len(record.missing) > 8 else ""
    return f"without {indexes}{more}"


def _summary(record: DocumentRecord) -> Table:
    note = (
        f"{record.document_id}, {missing_chunks(record)}" if record.missing else record.document_id
    )
    points = Table.grid(padding=(0, 1))
    points.add_column()
    points.add_column(overflow="fold")
    for point in record.points:
        points.add_row("-", plain(point))
    block = Table.grid()
    block.add_column(overflow="fold")
    block.add_row(
        Text.assemble((plain(record.title or "Untitled"), "bold"), (f" ({plain(note)})", "dim"))
    )
    block.add_row(points)
    return block


def _chunks(records: Sequence[ChunkRecord]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("Chunk", overflow="fold", max_width=36)
    table.add_column("Outcome", width=_OUTCOME_WIDTH, no_wrap=True)
    table.add_column("Rejected for", overflow="fold")
    for record in sorted(records, key=lambda r: (r.run_id or "", r.document_id, r.chunk_index)):
        outcome = outcome_of(record)
        name = plain(f"{record.document_id} #{record.chunk_index}")
        table.add_row(name, Text(outcome, _COLOURS[outcome]), story_of(record))
    return table
