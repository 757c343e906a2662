"""`sumgate status`, `pause`, `resume` and `groups`: how work flows, and what holds it up."""

import sys
from typing import Annotated, Any

import typer
from rich.console import Group, RenderableType
from rich.live import Live
from rich.table import Column, Table
from rich.text import Text

from sumgate.cli.options import Json, choose
from sumgate.cli.terminal import (
    coloured,
    console,
    figures,
    fixed,
    labelled,
    plain,
    print_json,
    say,
    table,
)
from sumgate.models.work import Queue
from sumgate.operations.fleet import (
    consumer_groups,
    open_store,
    remove_consumer_group,
    status_now,
    statuses,
)
from sumgate.operations.wording import listed, size, span, tally

TOP_REASONS = 5
_HOSTS_NAMED = 5


def status(
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Refresh until Ctrl-C.")] = False,
    as_json: Json = False,
) -> None:
    """Show the backlog, rate, outcomes, top reasons and workers, and each server's breaker."""
    store, screen = open_store(), console()
    reports = statuses(store) if watch else [status_now(store)]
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
    rows = []
    for name, queue in queues.items():
        oldest = span(queue["oldest_seconds"]) if queue["backlog"] else "-"
        paused = coloured("paused" if queue["paused"] else "")
        rows.append((name, queue["backlog"], oldest, queue["workers"], paused))
    return table([fixed("Queue"), *figures("Backlog", "Oldest", "Workers", "")], rows)


def _figures(report: dict[str, Any]) -> Table:
    rate, reasons = report["rate"], report["reasons"]
    hosts = sorted({worker["host"] for worker in report["workers"]})
    where = listed(hosts, _HOSTS_NAMED)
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
    return labelled(rows.items(), "bold")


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


Queues = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="QUEUE...", help="judge, regenerate, translate, verify or finalize; by default all."
    ),
]


def pause(queues: Queues = None, as_json: Json = False) -> None:
    """Stop every worker from taking work from a queue. Calls in flight finish; nothing is lost."""
    chosen, store = _chosen(queues), open_store()
    for queue in chosen:
        changed = store.fleet.pause(queue)
        said = "paused" if changed else "was paused already"
        say(as_json, {"queue": queue, "paused": True, "changed": changed}, f"{queue}: {said}")


def resume(queues: Queues = None, as_json: Json = False) -> None:
    """Let a queue go on. A server that is paused, or has asked for a long wait, is tried now."""
    chosen, store = _chosen(queues), open_store()
    for queue in chosen:
        changed, servers = store.fleet.resume(queue)
        notes = ["resumed"] if changed else []
        notes += [f"the {name} is tried again now" for name in servers]
        row = {"queue": queue, "paused": False, "changed": changed, "probing": servers}
        say(as_json, row, f"{queue}: {'; '.join(notes) or 'was not paused'}")


def _chosen(names: list[str] | None) -> list[Queue]:
    return choose("QUEUE", names, Queue) or list(Queue)


def groups(
    remove: Annotated[
        str | None, typer.Option(metavar="NAME", help="Remove this group and its place.")
    ] = None,
    stream: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only on out, dead, regenerate or events.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the consumer groups, or remove one that was abandoned.

    Nothing that a group has not read is trimmed, and one that is too far behind holds up intake.
    Intake resumes by itself once that group is removed. With no group, results that nobody has
    read are kept in the same way, under the name `unread`; removing that gives them up.
    """
    if remove is not None:
        group = remove_consumer_group(open_store(), remove, stream)
        said = f'removed group "{remove}" of {group.stream}; it had {group.unread:,} unread'
        say(as_json, group._asdict() | {"removed": True}, said)
        return
    rows = []
    for group in consumer_groups(open_store(), stream):
        if as_json:
            print_json(group._asdict())
        behind = span(group.behind_seconds) if group.unread or group.unacknowledged else "-"
        note = Text("holds up intake" if group.holds_up_intake else "", "bold red")
        rows.append((group.stream, group.name, group.unread, group.unacknowledged, behind, note))
    if not as_json:
        columns: list[str | Column] = [
            "Stream",
            "Group",
            *figures("Unread", "Unacked", "Behind", ""),
        ]
        console().print(table(columns, rows) if rows else "No consumer groups.")
