"""`sumgate report`: what the rejections cost, in the terminal or as an HTML page."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import islice
from math import ceil
from pathlib import Path
from typing import Annotated, Any

import typer
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from rich.console import RenderableType
from rich.table import Column, Table
from rich.text import Text

from sumgate.cli.terminal import (
    coloured,
    complain,
    console,
    figures,
    fixed,
    labelled,
    plain,
    print_json,
    table,
)
from sumgate.decoding import encodable
from sumgate.errors import SumgateError
from sumgate.operations.report import words
from sumgate.operations.report.comparison import Comparison, Side
from sumgate.operations.report.costs import Grouping, Report, build_report
from sumgate.operations.report.ledger import FIELDS, Prices, Scope
from sumgate.operations.report.logs import events_in
from sumgate.operations.wording import percent, tally
from sumgate.settings.load import load_settings
from sumgate.store.store import Store

_BARS = "▁▂▃▄▅▆▇█"
_REASONS_NAMED = 3
_AGE = re.compile(r"(\d+(?:\.\d+)?) ?(s|m|min|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def report(
    logs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[LOG]...", help="Log files, gzipped or not, or -. With none, Redis is read."
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY", help="Break the attempts down by document_id or a metadata key."
        ),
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
    result = build_report(_events(logs), Prices.parse(price or ()), scope)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        _print_report(result)
    if html:
        try:
            html.write_text(_render_page(result), encoding="utf-8")
        except OSError as error:
            raise SumgateError(f"cannot write {html}: {error.strerror}") from None


def _comparable(key: str) -> str:
    """Any other name is a metadata key, as it is for --by."""
    key = "run" if key == "run_id" else encodable(key)
    return key if key in FIELDS or key.startswith("metadata.") else f"metadata.{key}"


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


def _print_report(report: Report) -> None:
    out = console()
    with out.capture() as capture:
        for block in _blocks(report, "12345678" if out.options.ascii_only else _BARS):
            out.print(block)
    # A label may be in a script that the terminal's encoding lacks.
    text = capture.get().encode(out.encoding, "backslashreplace").decode(out.encoding)
    out.file.writelines(line.rstrip(" ") + "\n" for line in text.splitlines())


def _blocks(report: Report, bars: str) -> Iterator[RenderableType]:
    yield words.span(report) + "\n"
    yield labelled(_totals(report), "bold")
    if report.reasons:
        yield _heading(f"What to fix first, ranked by {report.ranked_by}")
        yield _reasons(report)
        yield _heading(f"Over time: a column for each {words.period(report)}, a scale for each row")
        yield labelled(_over_time(report, bars), "")
    for grouping in report.groupings:
        if grouping.slices:
            yield from ("", _grouping(grouping))
    for note in report.notes:
        yield "\n" + plain(note)
    for comparison in report.comparisons:
        sides = comparison.sides
        if len(sides) == 1:
            yield from ("", _sides(comparison, sides))
        # A table for each pair, since a terminal has no room for more.
        for side in sides[1:]:
            yield from ("", _sides(comparison, [sides[0], side]))
            yield _heading(words.conclusion(sides[0], side))
        yield "\n" + plain(" ".join(comparison.notes))


def _heading(text: str) -> Text:
    return Text("\n" + plain(text), "bold")


def _totals(report: Report) -> Iterator[tuple[str, str]]:
    yield "Chunks", tally(report.chunks)
    yield "Documents", tally(report.documents)
    for rate in report.pass_rates:
        share = percent(rate.passed, rate.answers)
        yield words.ordinal(rate), f"{share} passed ({rate.passed:,} of {rate.answers:,})"
    yield "Warnings", tally(report.warnings)
    if whole := report.spent.tokens:
        yield "Spent", words.spent(report.spent)
        for name, part in ("rejected", report.rejected), ("translating", report.translations):
            yield f"  {name}", f"{words.spent(part)} ({percent(part.tokens, whole)})"
        for name, count in ("cached", report.cached_tokens), ("reasoning", report.reasoning_tokens):
            if count:
                yield f"  {name}", f"{count:,} tokens ({percent(count, whole)})"
    yield "Infrastructure", words.infrastructure(report)


def _reasons(report: Report) -> Table:
    priced, rows = report.spent.money is not None, []
    for cost in report.reasons:
        share = ("~" if cost.estimated_share else "") + percent(cost.share)
        price = [words.money_of(cost)] if priced else []
        rows.append((cost.reason, share, cost.count, words.tokens_of(cost), *price, cost.look_at))
    amounts = figures("Share", "Times", "Tokens", *(["Money"] if priced else []))
    return table([fixed("Reason"), *amounts, "Look at"], rows)


def _over_time(report: Report, bars: str) -> Iterator[tuple[str, Text]]:
    rows = {"all attempts": [period.attempts for period in report.periods]}
    for cost in report.reasons:
        rows[cost.reason] = [period.reasons.get(cost.reason, 0) for period in report.periods]
    for name, counts in rows.items():
        top = max(counts)
        line = "".join(bars[(n * len(bars) - 1) // top] if n else " " for n in counts)
        yield name, Text(line, "cyan", no_wrap=True)


def _grouping(grouping: Grouping) -> Table:
    rows = []
    for one in grouping.slices:
        passed = percent(one.first_passed, one.first_answers)
        reasons = tally(dict(islice(one.reasons.items(), _REASONS_NAMED))) if one.reasons else ""
        rows.append((one.label, passed, one.attempts, one.tokens, one.warnings, reasons))
    by = Column(plain(f"By {grouping.by}"), overflow="fold", max_width=32)
    counts = figures("First pass", "Attempts", "Tokens", "Warnings")
    return table([by, *counts, "Commonest reasons"], rows)


def _sides(comparison: Comparison, sides: list[Side]) -> Table:
    """One side, or a pair with its difference."""
    rows: list[tuple[object, ...]] = [("Chunks", *map(words.size, sides), words.shared(sides[-1]))]
    for name, last in sides[-1].figures.items():
        shown = (side.figures[name] for side in sides)
        cells = (Text(f"{words.value(name, f)}\n{words.interval(name, f)}".strip()) for f in shown)
        gap = words.gap(name, last).replace(" ", "\n", 1)
        rows.append((words.FIGURES[name], *cells, coloured(last.standing or "") + f" {gap}"))
    labels = (side.label for side in sides)
    return table([comparison.by, *labels, "Difference" if sides[1:] else ""], rows)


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
        percent=percent,
        tally=tally,
        style=Markup(_text("report.css")),
        top=_axis_top(max(period.attempts for period in report.periods)),
    )


def _axis_top(highest: int) -> int:
    """A round number whose half is whole."""
    step: int = 2 * 10 ** max(len(str(highest)) - 2, 0)
    return max(ceil(highest / step), 1) * step


def _text(name: str) -> str:
    return files("sumgate.cli").joinpath(name).read_text(encoding="utf-8")
