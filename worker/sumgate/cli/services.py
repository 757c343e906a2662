"""`sumgate worker` and `metrics`, which run until stopped; `health` and `doctor`, which probe."""

import os
import signal
import socket
from dataclasses import asdict
from typing import Annotated

import structlog
import typer
from prometheus_client import CollectorRegistry, start_http_server
from rich.text import Text

from sumgate.cli.options import Json
from sumgate.cli.terminal import coloured, complain, console, plain, print_json
from sumgate.errors import StoreError, SumgateError
from sumgate.language.tags import resolve
from sumgate.logs import configure_logging
from sumgate.models.work import Queue
from sumgate.operations.diagnosis import examine
from sumgate.operations.fleet import health_of
from sumgate.operations.metrics import FleetCollector
from sumgate.profiles import Profiles
from sumgate.runtime import joining, supervisor
from sumgate.settings.load import load_settings
from sumgate.sinks.builtin import build_sinks
from sumgate.store.store import Store

log = structlog.get_logger(__name__)


def worker(
    queues: Annotated[
        str, typer.Option("--queues", "-Q", help="The queues to consume, with commas.")
    ] = "judge,regenerate,translate,verify,finalize",
    processes: Annotated[
        int | None, typer.Option(min=1, help="Judge processes; by default 2.")
    ] = None,
) -> None:
    """Run the worker in the foreground, with JSON logs on standard output."""
    try:
        chosen = {Queue(name.strip()) for name in queues.split(",")}
    except ValueError:
        raise SumgateError(f"--queues: choose among {', '.join(Queue)}") from None
    settings = load_settings()
    configure_logging(settings)
    # Both pools check these too, but would each say what is wrong.
    Profiles(settings)
    build_sinks(settings)
    if os.geteuid() == 0:
        log.warning(
            "running_as_root",
            message="the worker needs no privileges; start it as another user, such as with"
            " systemd's User= or a container's USER",
        )
    store = Store(settings)
    with supervisor.stoppable():
        joining.wait_for_redis(store)
    store.close()
    raise typer.Exit(supervisor.supervise(chosen, processes or supervisor.JUDGES, settings))


def health() -> None:
    """Exit with 0 if a worker on this host is alive and in touch with Redis, else with 1."""
    store = Store(load_settings())
    try:
        queues, troubles = health_of(store, socket.gethostname())
    except StoreError as error:
        queues, troubles = [], [str(error)]
    for trouble in troubles:
        complain(trouble)
    if not queues:
        raise typer.Exit(1)
    print("healthy:", ", ".join(queues))


def metrics(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 9464,
    host: Annotated[
        str, typer.Option(help="The address to listen on. There is no authentication.")
    ] = "127.0.0.1",
) -> None:
    """Serve the whole fleet's figures to Prometheus. Run one for each namespace."""
    settings = load_settings()
    configure_logging(settings)
    registry = CollectorRegistry()
    registry.register(FleetCollector(Store(settings)))
    stops = {signal.SIGINT, signal.SIGTERM}
    # Before the server's threads start, so that they leave these signals to `sigwait`.
    signal.pthread_sigmask(signal.SIG_BLOCK, stops)
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        raise SumgateError(f"cannot listen on {host} port {port}: {error}") from None
    log.info("metrics_started", host=host, port=server.server_port)
    signal.sigwait(stops)


def doctor(
    language: Annotated[
        str | None, typer.Option(help="Try the translator into this, not SUMGATE_LANGUAGE.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(help="A sentence in the language that you translate from.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Check Redis, the workers and every back end.

    Says what to change. It makes a few short calls to each model and one to each translator. The
    exit status is 1 if a check failed; warnings leave it 0.
    """
    settings = load_settings()
    target = resolve(language) if language else None
    terminal, failed = console(), False
    for check in examine(settings, source=text, target=target):
        failed |= check.status == "fail"
        if as_json:
            print_json(asdict(check))
            continue
        found = f"{'':{6 - len(check.status)}}{check.check}: {plain(check.found)}"
        terminal.print(Text.assemble(coloured(check.status), found), soft_wrap=True)
        if check.fix:
            terminal.print(f"      -> {plain(check.fix)}", style="bold", soft_wrap=True)
    if failed:
        raise typer.Exit(1)
