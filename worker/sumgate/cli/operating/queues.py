"""`sumgate pause` and `sumgate resume`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sumgate.cli.operating.options import Json, choose, open_store
from sumgate.cli.terminal import print_json

if TYPE_CHECKING:
    from sumgate.models.work import Queue

Queues = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="QUEUE...", help="judge, regenerate, translate or finalize; by default all."
    ),
]


def pause(queues: Queues = None, as_json: Json = False) -> None:
    """Stop every worker from taking work from a queue. Calls in flight finish; nothing is lost."""
    from sumgate.store.operations.queues import pause_queue

    chosen, store = _chosen(queues), open_store()
    for queue in chosen:
        changed = pause_queue(store, queue)
        if as_json:
            print_json({"queue": queue, "paused": True, "changed": changed})
        else:
            print(f"{queue}: {'paused' if changed else 'was paused already'}")


def resume(queues: Queues = None, as_json: Json = False) -> None:
    """Let a queue go on. A server that refused its key or quota is tried again at once."""
    from sumgate.store.operations.queues import resume_queue

    chosen, store = _chosen(queues), open_store()
    for queue in chosen:
        changed, gates = resume_queue(store, queue)
        if as_json:
            print_json({"queue": queue, "paused": False, "changed": changed, "probing": gates})
        else:
            notes = ["resumed"] * changed + [f"the {gate} is tried again now" for gate in gates]
            print(f"{queue}: {'; '.join(notes) or 'was not paused'}")


def _chosen(names: list[str] | None) -> list["Queue"]:
    from sumgate.models.work import Queue

    return choose("QUEUE", names, Queue) or list(Queue)
