"""A report in the terminal."""

from collections.abc import Iterator

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from sumgate.cli.reporting import words
from sumgate.cli.terminal import plain
from sumgate.operations.report.figures import Grouping, Report

_BARS = "▁▂▃▄▅▆▇█"
_REASONS_NAMED = 3


def print_report(console: Console, report: Report) -> None:
    with console.capture() as capture:
        for block in _blocks(report, ascii_only=console.options.ascii_only):
            console.print(block)
    # A label may be in a script that the terminal's encoding lacks.
    text = capture.get().encode(console.encoding, "backslashreplace").decode(console.encoding)
    console.file.writelines(line.rstrip(" ") + "\n" for line in text.splitlines())


def _blocks(report: Report, *, ascii_only: bool) -> Iterator[RenderableType]:
    yield words.span(report)
    yield ""
    yield _totals(report)
    if report.reasons:
        yield _heading(f"What to fix first, ranked by {report.ranked_by}")
        yield _reasons(report)
        yield _heading(f"Over time: a column for each {words.period(report)}, a scale for each row")
        yield _over_time(report, "12345678" if ascii_only else _BARS)
    for grouping in report.groupings:
        if grouping.slices:
            yield ""
            yield _grouping(grouping)
    for note in report.notes:
        yield "\n" + plain(note)


def _heading(text: str) -> Text:
    return Text("\n" + text, "bold")


def _totals(report: Report) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_row("Chunks", words.counts(report.chunks))
    table.add_row("Documents", words.counts(report.documents))
    for rate in report.pass_rates:
        share = words.percent(rate.passed, rate.answers)
        table.add_row(words.ordinal(rate), f"{share} passed ({rate.passed:,} of {rate.answers:,})")
    if whole := report.spent.tokens:
        table.add_row("Spent", words.spent(report.spent))
        for name, part in ("rejected", report.rejected), ("translating", report.translations):
            table.add_row(f"  {name}", f"{words.spent(part)} ({words.percent(part.tokens, whole)})")
    table.add_row("Infrastructure", words.infrastructure(report))
    return table


def _reasons(report: Report) -> Table:
    priced = report.spent.money is not None
    table = Table(box=None, pad_edge=False)
    table.add_column("Reason", no_wrap=True)
    for name in ("Share", "Times", "Tokens", *["Money"] * priced):
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("Look at", overflow="fold")
    for cost in report.reasons:
        table.add_row(
            cost.reason,
            "~" * bool(cost.estimated_share) + words.percent(cost.share),
            f"{cost.count:,}",
            words.tokens_of(cost),
            *[words.money_of(cost)] * priced,
            cost.look_at,
        )
    return table


def _over_time(report: Report, bars: str) -> Table:
    rows = {"all attempts": [period.attempts for period in report.periods]}
    for cost in report.reasons:
        rows[cost.reason] = [period.reasons.get(cost.reason, 0) for period in report.periods]
    table = Table.grid(padding=(0, 2))
    for name, counts in rows.items():
        top = max(counts)
        line = "".join(bars[(n * len(bars) - 1) // top] if n else " " for n in counts)
        table.add_row(name, Text(line, "cyan", no_wrap=True))
    return table


def _grouping(grouping: Grouping) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(plain(f"By {grouping.by}"), overflow="fold", max_width=32)
    table.add_column("First pass", justify="right", no_wrap=True)
    table.add_column("Attempts", justify="right", no_wrap=True)
    table.add_column("Commonest reasons", overflow="fold")
    for one in grouping.slices:
        table.add_row(
            plain(one.label),
            words.percent(one.first_passed, one.first_answers),
            f"{one.attempts:,}",
            words.counts(dict(list(one.reasons.items())[:_REASONS_NAMED])),
        )
    return table
