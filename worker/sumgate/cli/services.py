"""`sumgate worker` and `metrics`, which run until stopped; `health` and `doctor`, which probe."""

import os
import signal
import socket
from typing import Annotated

import structlog
import typer
from prometheus_client import CollectorRegistry, start_http_server

from sumgate.cli.options import Json, Word, choose, option
from sumgate.cli.terminal import complain, say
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
    queues: Annotated[Word, option("--queues -Q NAMES", "With commas; by default all.")] = None,
    processes: Annotated[int, option("--processes N", "For judging.", min=1)] = supervisor.JUDGES,
) -> None:
    """Run the worker in the foreground, with JSON logs on standard output."""
    chosen = set(Queue if queues is None else choose("--queues", [queues], Queue))
    settings = load_settings()
    configure_logging(settings)
    # Both pools check these too, but would each say what is wrong.
    Profiles(settings)
    build_sinks(settings)
    if os.geteuid() == 0:
        log.warning("running_as_root", message="it needs no privileges; start it as another user")
    store = Store(settings)
    with supervisor.stoppable():
        joining.wait_for_redis(store)
    store.close()
    raise typer.Exit(supervisor.supervise(chosen, processes, settings))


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
    port: Annotated[int, option("--port PORT", "0 takes a free one.", min=0, max=65535)] = 9464,
    host: Annotated[str, option("--host ADDRESS", "There is no authentication.")] = "127.0.0.1",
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
    language: Annotated[Word, option("--language TAG", "Try the translator into this.")] = None,
    text: Annotated[Word, option("--text SENTENCE", "One that it is to translate.")] = None,
    as_json: Json = False,
) -> None:
    """Check Redis, the workers and every back end.

    Says what to change. It makes a few short calls to each model and one to each translator. The
    exit status is 1 if a check failed; warnings leave it 0.
    """
    failed = False
    for check in examine(load_settings(), source=text, target=language and resolve(language)):
        failed |= check.status == "fail"
        fix = f" -> {check.fix}" if check.fix else ""
        say(as_json, check._asdict(), f"{check.status:6}{check.check}: {check.found}{fix}")
    raise typer.Exit(1 if failed else 0)
