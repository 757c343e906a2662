"""`sumgate report`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from sumgate.cli.terminal import complain, console, print_json
from sumgate.errors import SumgateError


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
    from sumgate.cli.reporting.page import render_page
    from sumgate.cli.reporting.view import print_report
    from sumgate.operations.report.building import build_report
    from sumgate.operations.report.prices import Prices

    if html and html.exists() and html.resolve() in (Path(log).resolve() for log in logs or ()):
        raise SumgateError(f"--html {html} would overwrite the log")
    figures = build_report(_events(logs), Prices.parse(price or ()), by, run)
    if as_json:
        print_json(figures.model_dump(mode="json"))
    else:
        print_report(console(), figures)
    if html:
        try:
            html.write_text(render_page(figures), encoding="utf-8")
        except OSError as error:
            raise SumgateError(f"cannot write {html}: {error.strerror}") from None


def _events(logs: list[str] | None) -> Iterator[dict[str, Any] | None]:
    if logs:
        from sumgate.operations.report.finding import events_in

        for log in logs:
            yield from events_in(log, complain)
    else:
        from sumgate.settings.load import load_settings
        from sumgate.store.store import Store

        yield from Store(load_settings()).events.retained()
