"""The alert rules and the dashboard, against promtool and a real Prometheus."""

import json
import math
import re
import shutil
import subprocess
from contextlib import closing, suppress
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml

from sumgate.local.cache import find_or_fetch
from sumgate.local.processes import running
from sumgate.operations.metrics import FleetCollector
from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.machine import ROOT, system_program
from support.mixed_run import mixed_run
from support.monitoring import exporter_of
from support.servers import free_port, until

PROMETHEUS = ROOT / "deploy/prometheus"
RULES = [
    rule
    for group in yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"]
    for rule in group["rules"]
]
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/sumgate.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
VARIABLES = {"$instance": ".+", "$__rate_interval": "10m", "$__range": "1h"}


def promtool(*arguments, stdin=None):
    command = [system_program("promtool"), *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_alerts_fire_when_they_should():
    promtool("test", "rules", PROMETHEUS / "alerts.test.yml")


def test_the_metrics_follow_prometheus_conventions(pipeline):
    with exporter_of(pipeline) as exporter:
        promtool("check", "metrics", stdin=exporter.text())


def test_every_alert_is_tested_and_in_the_runbook():
    alerts = {rule["alert"] for rule in RULES}
    for path in PROMETHEUS / "alerts.test.yml", ROOT / "docs/operating.md":
        assert set(re.findall(r"Sumgate[A-Z]\w+", path.read_text())) == alerts


def test_no_alert_about_quality_is_critical():
    quality = [rule["labels"] for rule in RULES if rule["labels"]["area"] == "quality"]
    assert {labels["severity"] for labels in quality} == {"info", "warning"}


def test_every_metric_is_documented(pipeline):
    documented = re.findall(r"`sumgate_(\w+)`", (ROOT / "docs/monitoring.md").read_text())
    with closing(Store(Settings(**pipeline.settings))) as store:
        families = list(FleetCollector(store).collect())
    served = [each.name + ("_total" if each.type == "counter" else "") for each in families]
    assert sorted(f"sumgate_{name}" for name in documented) == sorted(served)


@pytest.mark.downloads
def test_every_query_finds_data_in_a_prometheus_that_scrapes_a_run(pipeline, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    program = find_or_fetch("prometheus", "prometheus")

    def ask(query):
        for variable, value in VARIABLES.items():
            query = query.replace(variable, value)
        with urlopen(f"http://{address}/api/v1/query?{urlencode({'query': query})}") as reply:
            values = (float(series["value"][1]) for series in json.load(reply)["data"]["result"])
        return [value for value in values if not math.isnan(value)]

    def scraped(documents):
        with suppress(OSError):
            return ask("sum(sumgate_documents_total)") == [documents]

    def command(scratch):
        return [
            program,
            f"--config.file={tmp_path / 'prometheus.yml'}",
            f"--storage.tsdb.path={scratch}",
            f"--web.listen-address={address}",
        ]

    pipeline.start()
    with exporter_of(pipeline) as exporter:
        shutil.copy(PROMETHEUS / "alerts.yml", tmp_path)
        config = (PROMETHEUS / "prometheus.yml").read_text().replace("15s", "1s")
        (tmp_path / "prometheus.yml").write_text(config.replace("metrics:9464", exporter.address()))
        with running("prometheus", command):
            # Twice, because a rate needs two samples of a model's series.
            for documents in 5, 10:
                mixed_run(pipeline)
                until(lambda documents=documents: scraped(documents), pause=0.2)

            assert len(QUERIES) > 20
            assert [query for query in QUERIES if not ask(query)] == []
            selectors = re.findall(r"sumgate_\w+(?:\{.*?\})?", " ".join(r["expr"] for r in RULES))
            assert [selector for selector in selectors if not ask(selector)] == []
            assert ask('sumgate_chunks_total{status="accepted"}') == [6]
            until(lambda: ask('ALERTS{alertname="SumgateDeadLetters", alertstate="firing"}'))
            assert ask('count(ALERTS{alertstate="firing"})') == [1]


def test_the_compose_profile_joins_the_files_up():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    ours = {name: s for name, s in services.items() if s.get("profiles") == ["monitoring"]}
    assert set(ours) == {"metrics", "prometheus", "grafana"}
    assert (
        f"metrics:{ours['metrics']['command'][-1]}" in (PROMETHEUS / "prometheus.yml").read_text()
    )
    mounts = [v.split(":") for s in ours.values() for v in s.get("volumes", []) if v[0] == "."]
    folders = {inside: ROOT / outside for outside, inside, _ in mounts}
    assert (folders["/etc/prometheus"] / "prometheus.yml").is_file()
    providers = folders["/etc/grafana/provisioning"] / "dashboards/sumgate.yml"
    [provider] = yaml.safe_load(providers.read_text())["providers"]
    assert (folders[provider["options"]["path"]] / "sumgate.json").is_file()
