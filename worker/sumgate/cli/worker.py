"""`sumgate worker` and `sumgate health`."""

from typing import Annotated

import typer

from sumgate.errors import SumgateError


def worker(
    queues: Annotated[
        str, typer.Option("--queues", "-Q", help="The queues to consume, with commas.")
    ] = "judge,regenerate,translate,finalize",
    processes: Annotated[
        int | None, typer.Option(min=1, help="Judge processes; by default 2.")
    ] = None,
) -> None:
    """Run the worker in the foreground, with JSON logs on standard output."""
    from sumgate.logs import configure_logging
    from sumgate.models.work import Queue
    from sumgate.runtime import startup, supervisor
    from sumgate.settings.load import load_settings
    from sumgate.sinks.factory import build_sinks
    from sumgate.store.store import Store

    try:
        chosen = {Queue(name.strip()) for name in queues.split(",")}
    except ValueError:
        raise SumgateError(f"--queues: choose among {', '.join(Queue)}") from None
    settings = load_settings()
    configure_logging(settings)
    # Both pools check these too, but would each say what is wrong.
    build_sinks(settings)
    store = Store(settings)
    with supervisor.stoppable():
        startup.wait_for_redis(store)
    store.close()
    raise typer.Exit(supervisor.supervise(chosen, processes or supervisor.JUDGES, settings))


def health() -> None:
    """Exit with 0 if a worker on this host is alive and in touch with Redis, else with 1."""
    import socket

    from sumgate.cli.terminal import complain
    from sumgate.errors import StoreError
    from sumgate.settings.load import load_settings
    from sumgate.store.store import Store

    try:
        here = [w for w in Store(load_settings()).workers() if w.host == socket.gethostname()]
    except StoreError as error:
        complain(str(error))
        raise typer.Exit(1) from None
    if not here:
        complain("no worker on this host has been heard of lately")
        raise typer.Exit(1)
    print("healthy:", ", ".join(sorted({queue for w in here for queue in w.queues})))
