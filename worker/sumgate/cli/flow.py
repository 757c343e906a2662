"""`sumgate pause`, `resume` and `groups`: what stops work from flowing, and lets it go on."""

from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from sumgate.cli.options import Json, choose
from sumgate.cli.terminal import console, plain, print_json
from sumgate.errors import SumgateError
from sumgate.models.work import Queue
from sumgate.operations.fleet import open_store
from sumgate.operations.wording import span
from sumgate.store.groups import Group, list_groups, remove_group
from sumgate.store.overview import pause_queue, resume_queue
from sumgate.store.results import give_up, readers_without_group
from sumgate.store.streams import Streams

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
        changed = pause_queue(store, queue)
        if as_json:
            print_json({"queue": queue, "paused": True, "changed": changed})
        else:
            print(f"{queue}: {'paused' if changed else 'was paused already'}")


def resume(queues: Queues = None, as_json: Json = False) -> None:
    """Let a queue go on. A server that is paused, or has asked for a long wait, is tried now."""
    chosen, store = _chosen(queues), open_store()
    for queue in chosen:
        changed, servers = resume_queue(store, queue)
        if as_json:
            print_json({"queue": queue, "paused": False, "changed": changed, "probing": servers})
        else:
            notes = ["resumed"] * changed + [f"the {name} is tried again now" for name in servers]
            print(f"{queue}: {'; '.join(notes) or 'was not paused'}")


def _chosen(names: list[str] | None) -> list["Queue"]:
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
    store = open_store()
    streams = Streams(store.database)
    among = streams.published if stream is None else streams.published_as(stream)
    if not among:
        raise SumgateError("--stream: choose among out, dead, regenerate, events")
    chosen = [group for each in among for group in list_groups(each)]
    has_output = any(each.name == store.keys.output for each in among)
    readers = readers_without_group(store.database) if has_output else None
    # It can be removed before anything is overdue, but never in place of a group of its name.
    if readers and (readers.unread or remove not in [None, *(group.name for group in chosen)]):
        chosen.insert(0, readers)
    if remove is not None:
        group = _only(remove, chosen)
        if group is readers:
            give_up(store.database)
        else:
            remove_group(store.database, group)
        if as_json:
            print_json(group._asdict() | {"removed": True})
        else:
            print(
                f'removed group "{plain(remove)}" of {group.stream}; it had {group.unread:,} unread'
            )
    elif as_json:
        for group in chosen:
            print_json(group._asdict())
    else:
        _list(chosen)


def _only(name: str, among: list["Group"]) -> "Group":
    named = [group for group in among if group.name == name]
    if not named:
        raise SumgateError(f'there is no group "{name}"; `sumgate groups` lists them')
    if len(named) > 1:
        places = " and ".join(group.stream for group in named)
        raise SumgateError(f'group "{name}" is on {places}; choose with --stream')
    return named[0]


def _list(found: list["Group"]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in ("Stream", "Group"):
        table.add_column(heading, overflow="fold")
    for heading in ("Unread", "Unacked", "Behind"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(no_wrap=True)
    for group in found:
        table.add_row(
            group.stream,
            plain(group.name),
            f"{group.unread:,}",
            f"{group.unacknowledged:,}",
            span(group.behind_seconds) if group.unread or group.unacknowledged else "-",
            Text("holds up intake" if group.holds_up_intake else "", "bold red"),
        )
    console().print(table if found else "No consumer groups.")
