"""The manual's examples run, and what it names exists."""

import json
import re
import shlex
import subprocess
import sys

import pytest

import sumgate
from sumgate.cli.main import load_command
from sumgate.local.redis_server import redis_binary
from sumgate.models.records import Cause
from sumgate.rules.table import RULES
from sumgate.settings.all import Settings
from sumgate.settings.load import CONFIG, variable
from support.docs import blocks, python, shell
from support.machine import ROOT
from support.pipeline import Pipeline
from support.servers import RedisServer, until
from support.texts import chunk

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_the_readme_prints_what_it_says():
    [code] = blocks("README.md", "python")
    assert python(code) == code.rpartition("# ")[2]


@pytest.mark.parametrize("page", ["rules.md", "customizing.md"])
def test_an_example_bears_out_its_own_assertions(page):
    examples = blocks(f"docs/{page}", "python")
    assert examples
    for code in examples:
        assert "\nassert " in code
        python(code)


def test_producing_and_consuming(tmp_path):
    _gate, _wait, send, consume = blocks("docs/producing.md", "python")
    with RedisServer(tmp_path) as server, Pipeline(server, tmp_path, namespace="sumgate") as gate:
        cli = shlex.quote(str(redis_binary().with_name("redis-cli")))
        add, read = (
            script.replace("redis-cli", f"{cli} -p {server.port}")
            for script in blocks("docs/producing.md", "sh")
            if "redis-cli" in script
        )
        gate.start()
        python(send, gate.environment())
        assert shell(add, gate.environment()).returncode == 0
        gate.wait("document", 3)
        assert "memo-1 complete Earlier canteen hours" in python(consume, gate.environment())
        printed = shell(read, gate.environment()).stdout.splitlines()
        records = [json.loads(line) for line in printed if line.startswith("{")]
        assert records == 2 * [json.loads(entry[b"data"]) for entry in gate.entries("out")]


def test_documents_spread_over_two_servers(pipeline, fragile):
    [code] = blocks("docs/deploying.md", "python")
    (fragile.folder / "second").mkdir()
    fragile.folder /= "second"
    fragile.settings["namespace"] = pipeline.settings["namespace"]
    servers = (pipeline, fragile)
    for server in servers:
        server.start()
    env = pipeline.environment() | {"SHARD_URLS": " ".join(s.server.url for s in servers)}
    # Each half of a document comes from another process.
    for index in range(2):
        chunks = [chunk(document_id=n, chunk_index=index, chunk_count=2) for n in range(20)]
        python(f"{code}\nfor chunk in {chunks!r}: submit(chunk)", env)
    until(lambda: sum(len(server.records("document")) for server in servers) == 20)
    for server in servers:
        assert {record["status"] for record in server.records("document")} == {"complete"}


@pytest.mark.parametrize(
    ("command", "page"),
    [("settings.py", "settings.md"), ("rule_table.py", "rules.md")],
)
def test_a_generated_page_is_current(command, page):
    made = subprocess.check_output([sys.executable, *command.split()], cwd=ROOT / "docs", text=True)
    assert made == (ROOT / "docs" / page).read_text(encoding="utf-8"), "run make docs"
    assert "PydanticUndefined" not in made


def test_every_setting_and_rule_has_a_row_and_the_usual_settings_stay_few():
    def rows(text):
        return set(re.findall(r"(?m)^\| `(\w+)[`=]", text))

    settings, rules = ((ROOT / "docs" / n).read_text("utf-8") for n in ("settings.md", "rules.md"))
    thresholds = {name for rule in RULES.values() for name in rule.thresholds}
    assert set(map(variable, Settings.model_fields.keys() - thresholds)) <= rows(settings)
    assert {*RULES, *thresholds} <= rows(rules)
    assert len(rows(settings.partition("## Rarely needed")[0])) <= 50


def test_every_reason_and_cause_is_explained():
    for page, names in ("rules.md", sumgate.Reason), ("producing.md", Cause):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        assert [name for name in names if f"`{name}`" not in text] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []


def test_the_code_that_the_architecture_names_exists():
    text = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`([\w/]+(?:/|\.py|\.lua))`", text)
    folders = ("worker", "tasks", "tests", "benchmarks")
    paths = [f"{p}{'/' * p.is_dir()}" for folder in folders for p in (ROOT / folder).rglob("*")]
    paths.append(f"{ROOT}/tests/")
    assert named
    assert [name for name in named if not any(p.endswith(f"/{name}") for p in paths)] == []


def test_the_public_api_is_listed():
    listed = (ROOT / "docs/producing.md").read_text(encoding="utf-8").partition("Python API")[2]
    assert all(f"`{name}`" in listed and getattr(sumgate, name) for name in sumgate.__all__)


@each_page
def test_settings_commands_and_options_exist(page):
    text = page.read_text(encoding="utf-8")
    known = {CONFIG, *map(variable, Settings.model_fields)}
    assert set(re.findall(r"SUMGATE_[A-Z_]*[A-Z]\b", text)) <= known
    code = "\n".join([*blocks(page, "sh"), *re.findall(r"`(sumgate [^`]+)`", text)])
    for name, rest in re.findall(r"\bsumgate ([a-z]+)([^|#\n]*)", code):
        options = {option for parameter in load_command(name).params for option in parameter.opts}
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= options | {"--help"}, name


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = target.partition("#")
        linked = page.parent / path if path else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
