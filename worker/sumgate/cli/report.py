"""`sumgate report`: what the rejections cost, in the terminal or as an HTML page."""

from collections.abc import Iterator
from importlib.resources import files
from math import ceil
from pathlib import Path
from typing import Annotated, Any

import typer
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from sumgate.cli import report_words as words
from sumgate.cli.terminal import complain, console, plain, print_json
from sumgate.errors import SumgateError
from sumgate.operations.analysis import build_report
from sumgate.operations.event_logs import events_in
from sumgate.operations.ledger import Prices
from sumgate.operations.report_figures import Grouping, Report
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

_BARS = "▁▂▃▄▅▆▇█"
_REASONS_NAMED = 3


def report(
    logs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LOG]...", help="Log files, gzipped or not, or -. With none, Redis is read."
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Compare the values of this metadata key too."),
    ] = None,
    price: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[MODEL=]IN/OUT",
            help="The prices of a million prompt and completion tokens. Repeat it for each model.",
        ),
    ] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with charts.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Say what the rejections cost, and what to look at first."""
    if html and html.exists() and html.resolve() in (Path(log).resolve() for log in logs or ()):
        raise SumgateError(f"--html {html} would overwrite the log")
    figures = build_report(_events(logs), Prices.parse(price or ()), by, run)
    if as_json:
        print_json(figures.model_dump(mode="json"))
    else:
        _print_report(console(), figures)
    if html:
        try:
            html.write_text(_render_page(figures), encoding="utf-8")
        except OSError as error:
            raise SumgateError(f"cannot write {html}: {error.strerror}") from None


def _events(logs: list[str] | None) -> Iterator[dict[str, Any] | None]:
    if logs:
        for log in logs:
            yield from events_in(log, complain)
    else:
        yield from Store(load_settings()).events.retained()


def _print_report(console: Console, report: Report) -> None:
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
        for name, tokens in (
            ("cached", report.cached_tokens),
            ("reasoning", report.reasoning_tokens),
        ):
            if tokens:
                table.add_row(f"  {name}", f"{tokens:,} tokens ({words.percent(tokens, whole)})")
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


def _render_page(report: Report) -> str:
    """One HTML page, which has no script and loads nothing."""
    environment = Environment(
        autoescape=True,
        # Markup is what the template's own macros return.
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = "{:,}".format
    template = environment.from_string(_text("report.html"))
    return template.render(
        report=report,
        words=words,
        style=Markup(_text("report.css")),
        top=_axis_top(max(period.attempts for period in report.periods)),
    )


def _axis_top(highest: int) -> int:
    """A round number whose half is whole."""
    step: int = 2 * 10 ** max(len(str(highest)) - 2, 0)
    return max(ceil(highest / step), 1) * step


def _text(name: str) -> str:
    return files("sumgate.cli").joinpath(name).read_text(encoding="utf-8")
