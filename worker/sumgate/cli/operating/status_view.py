"""The fleet's status for a person."""

from typing import Any

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sumgate.cli.terminal import plain
from sumgate.cli.words import span, tally

TOP_REASONS = 5
_HOSTS_NAMED = 5


def render(report: dict[str, Any]) -> Group:
    problems = [Text(f"! {plain(problem)}", "bold red") for problem in report["problems"]]
    parts: list[RenderableType] = [*problems] or [Text("Nothing holds up the work.", "green")]
    if "queues" in report:
        parts += ["", _queues(report["queues"]), "", _figures(report)]
    return Group(*parts)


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
    rows = {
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
        "Duplicates": f"{report['duplicates']:,}",
        "Tokens today": f"{report['tokens_today']:,}",
        **{gate.capitalize(): _breaker(view) for gate, view in report["breakers"].items()},
        "Workers": f"on {where} (Celery pools: {len(report['workers'])})" if hosts else "none",
    }
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in rows.items():
        grid.add_row(label, plain(text))
    return grid


def _breaker(view: dict[str, Any]) -> str:
    if view["failure"] is None:
        return f"breaker closed, {view['calls']} in flight"
    return (
        f"breaker {view['state']} for {span(view['down_seconds'])} ({view['failure']}),"
        f" next probe in {span(view['next_probe_seconds'])}"
    )
