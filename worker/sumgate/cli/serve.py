"""`sumgate serve`: the HTTP API and the pages."""

import secrets
import sys
from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from ipaddress import ip_address
from typing import Annotated
from urllib.parse import quote

from sumgate.cli.options import LocalModel, Log, Word, option
from sumgate.cli.watch import Watch, opened_log, stopped_by_signals
from sumgate.errors import SettingsError, SumgateError, needs_extra
from sumgate.local.run import private_servers, private_worker
from sumgate.local.setup import Setup
from sumgate.logs import configure_logging
from sumgate.settings.load import load_settings


def serve(
    host: Annotated[str, option("--host ADDRESS", "To listen on.")] = "127.0.0.1",
    port: Annotated[int, option("--port PORT", "0 takes a free one.", min=0, max=65535)] = 8400,
    state: Annotated[
        Word, option("--state FOLDER", "Run a Redis, kept here, and a worker.")
    ] = None,
    local_model: LocalModel = None,
    log: Log = None,
) -> None:
    """Serve the HTTP API, and a page to review held chunks.

    Callers need SUMGATE_HTTP_TOKEN. If that is not set, it makes a token and prints the address to
    open. With --local-model but no --state, the private Redis keeps nothing.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise SumgateError(needs_extra("sumgate serve", "serve"))
    from sumgate.web import server
    from sumgate.web.app import create_app

    private = state is not None or local_model is not None
    if log and not private:
        raise SumgateError("--log: is for the private worker of --state or --local-model")
    setup = Setup.checked(local_model, state) if private else None
    given = load_settings().http_token
    token = given.get_secret_value() if given else secrets.token_urlsafe(24)
    if not (given or _is_loopback(host) or sys.stdout.isatty()):
        raise SettingsError(
            "SUMGATE_HTTP_TOKEN: set it to listen beyond this machine; a token that is made here"
            " would be printed into a log"
        )
    with stopped_by_signals(), ExitStack() as stack:
        listener = stack.enter_context(server.listen(host, port))
        bound, port = listener.getsockname()[:2]
        checks = _start_private(setup, log, stack) if setup else []
        settings = load_settings()
        app = create_app(settings, token)
        # A browser sends what follows # to no server, so it reaches no proxy's log.
        print(
            f"Open {_address(bound, port)}{'' if given else f'#token={quote(token)}'}", flush=True
        )
        configure_logging(settings)
        server.run(app, listener, checks)


def _start_private(setup: Setup, log: str | None, stack: ExitStack) -> list[Callable[[], None]]:
    """Returns a check for each process, which raises if it has ended."""
    watch = Watch(setup.settings(), stack.enter_context(opened_log(log)), lambda _: None)
    checks = stack.enter_context(private_servers(setup))
    return [*checks, stack.enter_context(private_worker(watch.log)).check]


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")


def _address(bound: str, port: int) -> str:
    host = "localhost" if ip_address(bound).is_unspecified else bound
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
