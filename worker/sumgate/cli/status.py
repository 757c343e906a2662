"""`sumgate status`: how the workers are doing, and what holds them up."""

import sys
import time
from collections import deque
from collections.abc import Iterator
from typing import Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from sumgate.cli.options import Json
from sumgate.cli.terminal import console, plain, print_json
from sumgate.errors import StoreUnavailable
from sumgate.operations.fleet import describe, open_store
from sumgate.operations.wording import size, span, tally
from sumgate.store.overview import overview
from sumgate.store.store import Store

PAUSE_SECONDS = 1
# The rate is taken over this many looks, since a slow stream has seconds in which nothing ends.
RATE_LOOKS = 15

TOP_REASONS = 5
_HOSTS_NAMED = 5


def status(
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Refresh until Ctrl-C.")] = False,
    as_json: Json = False,
) -> None:
    """Show the backlog, rate, outcomes, top reasons and workers, and each server's breaker."""
    reports, screen = _reports(open_store(), watch), console()
    if watch and screen.is_terminal and not as_json:
        with Live(console=screen, auto_refresh=False) as live:
            for report in reports:
                live.update(_render(report), refresh=True)
        return
    for report in reports:
        if as_json:
            print_json(report)
            sys.stdout.buffer.flush()
        else:
            screen.print(_render(report), end="\n" if watch else "")


def _reports(store: "Store", watch: bool) -> Iterator[dict[str, Any]]:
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


def _render(report: dict[str, Any]) -> Group:
    problems = [Text(f"! {plain(problem)}", "bold red") for problem in report["problems"]]
    parts: list[RenderableType] = [*problems] or [_headline(report)]
    if "queues" in report:
        parts += ["", _queues(report["queues"]), "", _figures(report)]
    return Group(*parts)


def _headline(report: dict[str, Any]) -> Text:
    """For when nothing has gone wrong. A backlog is no fault, but new work does wait for it."""
    if not report["backlog"]:
        return Text("Nothing holds up the work.", "green")
    oldest = max(view["oldest_seconds"] for view in report["priorities"].values())
    return Text(
        f"A backlog of {report['backlog']:,}, up to {span(oldest)} old, holds up new work"
        " that has no higher priority.",
        "yellow",
    )


def _queues(queues: dict[str, dict[str, Any]]) -> Table:
    table = Table("Queue", box=None, pad_edge=False)
    for heading in ("Backlog", "Oldest", "Workers", ""):
        table.add_column(heading, justify="right")
    for name, queue in queues.items():
        table.add_row(
            name,
            f"{queue['backlog']:,}",
            span(queue["oldest_seconds"]) if queue["backlog"] else "-",
            str(queue["workers"]),
            Text("paused" if queue["paused"] else "", "yellow"),
        )
    return table


def _figures(report: dict[str, Any]) -> Table:
    rate, reasons = report["rate"], report["reasons"]
    hosts = sorted({worker["host"] for worker in report["workers"]})
    where = ", ".join(hosts[:_HOSTS_NAMED]) + (", ..." if hosts[_HOSTS_NAMED:] else "")
    waits = (
        f"{name} {span(view['oldest_seconds'])} (backlog {view['backlog']:,})"
        for name, view in report["priorities"].items()
        if view["backlog"]
    )
    rows = {
        "Oldest wait": ", ".join(waits) or "none",
        "Rate": f"{rate['chunks']:,} chunks and {rate['documents']:,} documents a second,"
        f" over {span(rate['over_seconds'])}",
        "Chunks": tally(report["chunks"]),
        "Documents": tally(report["documents"]),
        "Top reasons": tally(dict(list(reasons.items())[:TOP_REASONS])),
        "Set aside": tally(
            {
                "failed or held": report["retriable"],
                "dead": report["dead_letters"],
                "waiting for a producer": report["waiting_for_producers"],
            }
        ),
        "To review": _held(report["held"]),
        "Duplicates": f"{report['duplicates']:,}",
        "Tokens today": f"{report['tokens_today']:,}",
        **{_title(name): _breaker(view) for name, view in report["breakers"].items()},
        "Redis": _memory(report["redis"]),
        "Workers": f"on {where} (Celery pools: {len(report['workers'])})" if hosts else "none",
    }
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows.items():
        grid.add_row(label, plain(text))
    return grid


def _memory(view: dict[str, Any]) -> str:
    used, limit = view["used_bytes"], view["limit_bytes"]
    if not used:
        return "memory unknown"
    return f"{size(used)} of {size(limit)}" if limit else f"{size(used)}, with no maxmemory"


def _held(view: dict[str, Any]) -> str:
    if not view["count"]:
        return "none"
    return f"{view['count']:,} held, the oldest for {span(view['oldest_seconds'])}"


def _title(server: str) -> str:
    """A profile's name keeps its spelling."""
    return server if "." in server else server.replace("_", " ").capitalize()


def _breaker(view: dict[str, Any]) -> str:
    if view["failure"] is None:
        silent = view["silent_seconds"]
        waited = f", none has ended for {span(silent)}" if silent >= 1 else ""
        return f"{view['where']}: breaker closed, {view['calls']} in flight{waited}"
    return (
        f"{view['where']}: breaker {view['state']} for {span(view['down_seconds'])}"
        f" ({view['failure']}), next probe in {span(view['next_probe_seconds'])}"
    )
