"""The names of 0.1.0 stay. More may be added, but no key to a message under default settings."""

import re
from importlib.resources import files

import pytest

from released import observing
from support.machine import ROOT
from support.pipeline import Pipeline

RELEASED = observing.recorded("names")


def part_of(now, released):
    return {name: now.get(name, "(gone)") for name in released}


@pytest.fixture(scope="module")
def after_a_run(redis_server, tmp_path_factory):
    with Pipeline(redis_server, tmp_path_factory.mktemp("run")) as pipeline:
        observing.run_everything(pipeline)
        yield pipeline


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_has_its_flags(tmp_path, command):
    assert set(observing.flags(tmp_path, *command.split())) >= set(RELEASED["commands"][command])


def test_settings_have_their_defaults(pipeline):
    now = observing.default_settings(pipeline)
    assert part_of(now, RELEASED["settings"]) == RELEASED["settings"]


def test_the_settings_that_a_test_must_set_have_their_defaults_in_the_manual():
    page = (ROOT / "docs/settings.md").read_text()
    defaults = {"REDIS_URL": "redis://localhost:6379/0", "NAMESPACE": "sumgate", "SINKS": "stdout"}
    listed = dict(re.findall(r"^\| `SUMGATE_(\w+)` \| `(.*?)`", page, re.M))
    assert part_of(listed, defaults) == defaults


def test_records_events_requests_and_verdicts_have_exactly_their_keys(after_a_run):
    keys = observing.message_keys(after_a_run)
    # Two exceptions. A document in which something was warned of counts that.
    assert keys.pop("document.warned") == ["new_number"]
    keys["document"].remove(f"{RELEASED['keys']['document'][0]} warned")
    # And one that waits for a review says so.
    for place in ("document", "document_finished"):
        keys[place].remove(" ".join(sorted([*RELEASED["keys"][place][0].split(), "held"])))
    assert keys == RELEASED["keys"]


def test_metrics_have_their_types_and_labels(after_a_run):
    assert part_of(observing.metrics(after_a_run), RELEASED["metrics"]) == RELEASED["metrics"]


def test_log_lines_keep_their_names():
    """Most need a fault to appear, so this reads the source. Other tests cause the faults."""
    modules = (path for name in ("sumgate", "sumgate_tasks") for path in files(name).rglob("*.py"))
    source = "".join(path.read_text(encoding="utf-8") for path in modules)
    assert [name for name in RELEASED["log lines"] if f'"{name}"' not in source] == []


def test_a_released_workers_log_gives_the_same_report(tmp_path):
    assert part_of(observing.report_figures(tmp_path), RELEASED["report"]) == RELEASED["report"]


@pytest.mark.parametrize("name", observing.DATA)
def test_verdicts_stay_unless_a_newer_rule_corrects_them(tmp_path, name):
    released, now = observing.recorded("verdicts")[name], observing.verdicts(tmp_path, name)
    newer = re.compile("refusal|chatter|placeholder|prompt_echo|unrelated|garbled|broken_off")
    changed = {key: (was, now[key]) for key, was in released.items() if now[key] != was}
    assert {key: both for key, both in changed.items() if not newer.search(both[1])} == {}
    assert not any(
        was.startswith("regenerate") > new.startswith("regenerate") for was, new in changed.values()
    )
