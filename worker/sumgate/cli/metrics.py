"""`sumgate metrics`."""

from typing import Annotated

import typer

from sumgate.errors import SumgateError


def metrics(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 9464,
    host: Annotated[
        str, typer.Option(help="The address to listen on. There is no authentication.")
    ] = "127.0.0.1",
) -> None:
    """Serve the whole fleet's figures to Prometheus. Run one for each namespace."""
    import signal

    import structlog
    from prometheus_client import CollectorRegistry, start_http_server

    from sumgate.logs import configure_logging
    from sumgate.operations.metrics import FleetCollector
    from sumgate.settings.load import load_settings
    from sumgate.store.store import Store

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
    log = structlog.get_logger(__name__)
    log.info("metrics_started", host=host, port=server.server_port)
    signal.sigwait(stops)
