"""`sumgate metrics`, as Prometheus sees it."""

from contextlib import closing, contextmanager
from urllib.request import urlopen

from prometheus_client import CollectorRegistry
from prometheus_client.parser import text_string_to_metric_families

from sumgate.operations.metrics import FleetCollector
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.servers import Worker, until


def metric(pipeline, name, **labels):
    """One value, without an exporter's process."""
    registry = CollectorRegistry()
    with closing(Store(Settings(**pipeline.settings))) as store:
        registry.register(FleetCollector(store))
        return registry.get_sample_value(f"sumgate_{name}", labels)


class Exporter(Worker):
    """`sumgate metrics`, on a free port."""

    def __init__(self, pipeline):
        log = pipeline.folder / "metrics.log"
        log.unlink(missing_ok=True)
        super().__init__(log, pipeline.environment(), "--port=0", command=("sumgate", "metrics"))

    def address(self):
        [started] = until(lambda: self.lines("metrics_started"))
        return f"{started['host']}:{started['port']}"

    def text(self):
        with urlopen(f"http://{self.address()}/metrics") as reply:
            return reply.read().decode()

    def scrape(self):
        """Values by (name less the prefix, the labels' values in the order of their names)."""
        samples = (s for f in text_string_to_metric_families(self.text()) for s in f.samples)
        return {
            (s.name.removeprefix("sumgate_"), *(s.labels[k] for k in sorted(s.labels))): s.value
            for s in samples
        }


@contextmanager
def exporter_of(pipeline):
    exporter = Exporter(pipeline)
    try:
        yield exporter
    finally:
        exporter.kill()
