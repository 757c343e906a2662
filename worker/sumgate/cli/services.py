"""`worker`, `metrics` and `serve`, which run until stopped; `health` and `doctor`, which probe."""

import os
import secrets
import signal
import socket
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import quote

import structlog
import typer
from prometheus_client import CollectorRegistry, start_http_server

from sumgate.cli.options import Json, LocalModel, Log, Word, choose, option
from sumgate.cli.terminal import complain, say
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.errors import SettingsError, StoreError, SumgateError, needs_extra
from sumgate.language.tags import resolve
from sumgate.local.run import private_servers, private_worker
from sumgate.local.setup import Setup
from sumgate.logs import configure_logging
from sumgate.models.work import Queue
from sumgate.operations.diagnosis import examine
from sumgate.operations.fleet import health_of
from sumgate.operations.metrics import FleetCollector
from sumgate.profiles import Profiles
from sumgate.runtime import supervisor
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


def serve(
    host: Annotated[str, option("--host ADDRESS", "To listen on.")] = "127.0.0.1",
    port: Annotated[int, option("--port PORT", "0 takes a free one.", min=0, max=65535)] = 8400,
    state: Annotated[Word, option("--state FOLDER", "Run a worker, and a Redis here.")] = None,
    local_model: LocalModel = None,
    log_path: Log = None,
) -> None:
    """Serve the HTTP API, and a page to review held chunks.

    Callers need SUMGATE_HTTP_TOKEN. If that is not set, it makes a token and prints the address to
    open. With --local-model but no --state, the private Redis keeps nothing.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise SumgateError(needs_extra("sumgate serve", "serve"))
    from sumgate.web.app import create_app, listen, run

    private = state is not None or local_model is not None
    if log_path and not private:
        raise SumgateError("--log: is for the private worker of --state or --local-model")
    setup = Setup.checked(local_model, state) if private else None
    given = load_settings().http_token
    token = given.get_secret_value() if given else secrets.token_urlsafe(24)
    is_loopback = host in ("localhost", "::1") or host.startswith("127.")
    if not (given or is_loopback or sys.stdout.isatty()):
        raise SettingsError(
            "SUMGATE_HTTP_TOKEN: set it to listen beyond this machine; a token that is made here"
            " would be printed into a log"
        )
    with stopped_by_signals(), ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        # Each raises if its process has ended.
        checks = []
        if setup:
            watch = Watch(stack.enter_context(opened_log(log_path)), lambda _: None)
            checks += stack.enter_context(private_servers(setup))
            checks.append(stack.enter_context(private_worker(watch.log)).check)
        settings = load_settings()
        app = create_app(settings, token, private=private)
        bound, port = listener.getsockname()[:2]
        name = f"[{bound}]" if ":" in bound else bound
        address = f"http://{'localhost' if ip_address(bound).is_unspecified else name}:{port}/"
        # A browser sends what follows # to no server, so it reaches no proxy's log.
        print("Open", address if given else f"{address}#token={quote(token)}", flush=True)
        configure_logging(settings)
        run(app, listener, checks)
