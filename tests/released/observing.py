"""What a user can see of sumgate from outside. `record.py` saves it, and the tests compare it."""

import hashlib
import json
import re
import shutil
from collections import defaultdict
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from support.commands import json_lines, sumgate
from support.events import committed_events
from support.machine import ROOT
from support.mixed_run import mixed_run
from support.monitoring import exporter_of
from support.pipeline import answer_well, in_turn
from support.scripted import chat, error
from support.servers import until
from support.texts import COPY, GOOD, chunk

HERE = Path(__file__).parent
DATA = ("model-answers.jsonl", "rules.jsonl")
INVENTED = GOOD | {"points": ["Rusty piles force a closure of 73 days."]}


def recorded(name):
    return json.loads((HERE / f"{name}.json").read_text(encoding="utf-8"))


def printed(folder, *arguments, stdin=None):
    done = sumgate(folder, *arguments, stdin=stdin)
    assert done.returncode in (0, 1) and done.stdout, done.stderr
    return done.stdout


def flags(folder, *command):
    options = printed(folder, *command, "--help").partition("\nOptions:")[2]
    columns = re.findall(r"^  (-\S+(?: \S+)*)", options, re.M)
    return sorted(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(columns)))


def default_settings(pipeline):
    """As a plug-in gets them, less the three that it takes to run the plug-in here."""
    shutil.copy(HERE / "users_plugins.py", pipeline.folder)
    unset = dict.fromkeys(("model", "model_url", "backoff_seconds"))
    pipeline.start(sinks="users_plugins:note_settings", **unset)
    pipeline.finish(chunk())
    values = json.loads((pipeline.folder / "settings.json").read_text())
    return {k: v for k, v in values.items() if k not in ("redis_url", "namespace", "sinks")}


def run_everything(pipeline):
    """Gives each kind of record, attempt, event and request."""
    worker = pipeline.start()
    mixed_run(pipeline)
    pipeline.model.handler = in_turn(error(503), chat(GOOD))
    pipeline.finish(chunk(COPY))
    pipeline.model.handler = answer_well
    pipeline.send(
        *(chunk(INVENTED, document_id="two", chunk_index=n, chunk_count=2) for n in (0, 1))
    )
    pipeline.events("document_finished", 7)
    worker.stop()
    pipeline.start(generator="producer")
    pipeline.send(chunk(COPY))
    until(lambda: pipeline.entries("regenerate"))


def key_sets(named_values):
    """Each place where an object stands, such as `chunk.attempts`, and the keys that it has."""
    found = defaultdict(set)

    def walk(place, value):
        if isinstance(value, list):
            for item in value:
                walk(place, item)
        elif isinstance(value, dict) and not place.endswith((".metadata", ".parameters")):
            found[place].add(" ".join(sorted(value)))
            for key, item in value.items():
                walk(f"{place}.{key}", item)

    for name, value in named_values:
        walk(name, value)
    return {place: sorted(keys) for place, keys in sorted(found.items())}


def message_keys(pipeline):
    lines = [chunk(INVENTED), chunk(COPY), {"document_id": "no source"}]
    verdicts = printed(pipeline.folder, "judge", "-", stdin="\n".join(map(json.dumps, lines)))
    return key_sets(
        [
            *((kind, pipeline.records(kind)) for kind in ("chunk", "document")),
            *((event["event"], event) for event in committed_events(pipeline)),
            *(("request", json.loads(e[b"data"])) for e in pipeline.entries("regenerate")),
            *(("dead", dict.fromkeys(map(bytes.decode, e))) for e in pipeline.entries("dead")),
            ("judge", json_lines(verdicts)),
        ]
    )


def metrics(pipeline):
    """Each metric's type, and then its labels."""
    with exporter_of(pipeline) as exporter:
        families = text_string_to_metric_families(exporter.text())
    return {
        family.name: [family.type, *sorted({name for s in family.samples for name in s.labels})]
        for family in families
    }


def verdicts(folder, name):
    """By document: the action, the reason, the findings' rules and a hash of the summary."""

    def brief(line):
        rules = ",".join(sorted({finding["rule"] for finding in line["findings"]}))
        digest = hashlib.sha256(json.dumps(line["summary"], sort_keys=True).encode()).hexdigest()
        return f"{line['action']} {line['reason'] or '-'} {rules or '-'} {digest[:8]}"

    lines = json_lines(printed(folder, "judge", ROOT / "tests/data" / name))
    return {f"{line['document_id']}#{line['chunk_index']}": brief(line) for line in lines}


def report_figures(folder):
    """The numbers in the report of the recorded log, by their place. Its words may change."""

    def numbers(place, value):
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from numbers(f"{place}.{key}", item)
        elif isinstance(value, int | float):
            yield place, round(value, 6)

    report = json.loads(printed(folder, "report", HERE / "worker-log.jsonl", "--json"))
    return dict(numbers("report", report))
