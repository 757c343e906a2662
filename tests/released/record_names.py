"""Records the names, keys, verdicts and log of the installed sumgate. They are those of 0.1.0.

Run it only with a release, never to make a test pass:

    PYTHONPATH=tests python tests/released/record_names.py
"""

import json
import re
import tempfile
from pathlib import Path

from released import observing
from released.observing import HERE
from support.machine import ROOT
from support.pipeline import Pipeline
from support.servers import RedisServer


def save(name, groups):
    """One line for each entry, so that a difference is easy to read."""

    def lines(entries):
        return ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in entries.items())

    body = ",\n".join(f'"{group}": {{\n{lines(entries)}\n}}' for group, entries in groups.items())
    (HERE / f"{name}.json").write_text(f"{{\n{body}\n}}\n")


def record(server, folder):
    listed = observing.printed(folder, "--help").partition("\nCommands:")[2]
    commands = ["", *re.findall(r"^  (\w+)", listed, re.M)]
    names = {"commands": {name: observing.flags(folder, *name.split()) for name in commands}}
    with Pipeline(server, folder) as pipeline:
        observing.run_everything(pipeline)
        names |= {"keys": observing.message_keys(pipeline), "metrics": observing.metrics(pipeline)}
        # Less what names this machine or its folders.
        lines = (
            line | {key: "a" for key in ("host", "name") if key in line}
            for line in pipeline.workers[0].lines()
            if line["event"] != "library_log"
        )
        log = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        (HERE / "worker-log.jsonl").write_text(log)
    with Pipeline(server, folder) as pipeline:
        names["settings"] = observing.default_settings(pipeline)
    table = (ROOT / "docs/events.md").read_text().partition("## Log lines")[2]
    names["log lines"] = dict(re.findall(r"^\| `(\w+)` \| (\w+)", table, re.M))
    names["report"] = observing.report_figures(folder)
    save("names", names)
    save("verdicts", {name: observing.verdicts(folder, name) for name in observing.DATA})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as server:
        record(server, Path(folder))
