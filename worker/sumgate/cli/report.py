"""`sumgate report`: what the rejections cost, in the terminal or as an HTML page."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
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
from sumgate.operations.ledger import COMPARABLE, Prices, Scope
from sumgate.operations.report_figures import Comparison, Grouping, Report, Standing
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

_BARS = "▁▂▃▄▅▆▇█"
_REASONS_NAMED = 3
_AGE = re.compile(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_COLOURS = {Standing.BETTER: "green", Standing.WORSE: "red"}


def report(
    logs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LOG]...", help="Log files, gzipped or not, or -. With none, Redis is read."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Break the attempts down by this metadata key too."),
    ] = None,
    compare: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY",
            help="Say which is better, with confidence intervals: metadata.KEY, model, profile, "
            "run or language.",
        ),
    ] = None,
    price: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[MODEL=]IN/OUT",
            help="The prices of a million prompt and completion tokens. Repeat it for each model.",
        ),
    ] = None,
    run: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this run. Repeat it for more.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From this time on: 2026-03-14T09:30, in UTC, or 2h."),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Before this time.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page with charts.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Say what the rejections cost, and what to look at first."""
    if html and html.exists() and html.resolve() in (Path(log).resolve() for log in logs or ()):
        raise SumgateError(f"--html {html} would overwrite the log")
    compared = list(dict.fromkeys(map(_comparable, compare or ())))
    start, end = _time("--since", since), _time("--until", until)
    if start and end and start >= end:
        raise SumgateError(f"--since {since} is not before --until {until}")
    scope = Scope(list(dict.fromkeys(by or ())), compared, run or (), start, end)
    figures = build_report(_events(logs), Prices.parse(price or (), complain), scope)
    if as_json:
        print_json(figures.model_dump(mode="json"))
    else:
        _print_report(console(), figures)
    if html:
        try:
            html.write_text(_render_page(figures), encoding="utf-8")
        except OSError as error:
            raise SumgateError(f"cannot write {html}: {error.strerror}") from None


def _comparable(key: str) -> str:
    """Any other name is a metadata key, as it is for --by."""
    key = "run" if key == "run_id" else key.encode(errors="backslashreplace").decode()
    return key if key in COMPARABLE or key.startswith("metadata.") else f"metadata.{key}"


def _time(option: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if age := _AGE.fullmatch(text):
            return datetime.now(UTC) - timedelta(seconds=float(age[1]) * _SECONDS[age[2]])
        time = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise SumgateError(
            f"{option} {text}: write a time as 2026-03-14 or 2026-03-14T09:30, "
            "or an age as 30m, 2h or 7d"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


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
    for comparison in report.comparisons:
        yield from _comparison(comparison)


def _comparison(comparison: Comparison) -> Iterator[RenderableType]:
    """A table for each pair, since a terminal has no room for more."""
    sides = comparison.sides
    for side in sides[1:] or sides:
        pair = [side] if side is sides[0] else [sides[0], side]
        table = Table(box=None, pad_edge=False)
        table.add_column(plain(comparison.by), overflow="fold")
        for each in pair:
            table.add_column(plain(each.label), overflow="fold")
        table.add_column("Difference" if side is not sides[0] else "", overflow="fold")
        table.add_row("Chunks", *map(words.size, pair), words.shared(side))
        for name, figure in side.figures.items():
            shown = (words.figure(name, each.figures[name]) for each in pair)
            colour = _COLOURS.get(figure.standing, "") if figure.standing else ""
            table.add_row(words.FIGURES[name], *shown, Text(words.change(name, figure), colour))
        yield ""
        yield table
        if side is not sides[0]:
            yield _heading(plain(words.conclusion(sides[0], side)))
    yield "\n" + plain(" ".join(comparison.notes))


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
    table.add_row("Warnings", plain(words.counts(report.warnings)) or "none")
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
    table.add_column("Warnings", justify="right", no_wrap=True)
    table.add_column("Commonest reasons", overflow="fold")
    for one in grouping.slices:
        table.add_row(
            plain(one.label),
            words.percent(one.first_passed, one.first_answers),
            f"{one.attempts:,}",
            f"{one.warnings:,}",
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
