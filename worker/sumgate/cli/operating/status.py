"""`sumgate status`."""

import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sumgate.cli.operating.options import Json, open_store
from sumgate.cli.terminal import console, print_json
from sumgate.errors import StoreUnavailable

if TYPE_CHECKING:
    from sumgate.store.store import Store

PAUSE_SECONDS = 1
# A slow stream has seconds in which nothing ends.
RATE_LOOKS = 15


def status(
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Refresh until Ctrl-C.")] = False,
    as_json: Json = False,
) -> None:
    """Show the backlog, rate, outcomes, top reasons, workers and breakers."""
    from rich.live import Live

    from sumgate.cli.operating.status_view import render

    reports, screen = _reports(open_store(), watch), console()
    if watch and screen.is_terminal and not as_json:
        with Live(console=screen, auto_refresh=False) as live:
            for report in reports:
                live.update(render(report), refresh=True)
        return
    for report in reports:
        if as_json:
            print_json(report)
            sys.stdout.buffer.flush()
        else:
            screen.print(render(report), end="\n" if watch else "")


def _reports(store: "Store", watch: bool) -> Iterator[dict[str, Any]]:
    from sumgate.operations.status import describe
    from sumgate.store.overview import overview

    looks = deque([overview(store)], RATE_LOOKS)
    while True:
        time.sleep(PAUSE_SECONDS)
        try:
            looks.append(overview(store))
        except StoreUnavailable as error:
            if not watch:
                raise
            yield {"namespace": store.settings.namespace, "problems": [str(error)]}
        else:
            yield describe(looks[0], looks[-1], store.settings)
        if not watch:
            return
