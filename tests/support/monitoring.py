"""A run with a bit of everything, and the tools that look at it."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

import pytest
from prometheus_client.parser import text_string_to_metric_families

from support.pipeline import answer_well
from support.scripted import chat, translated
from support.servers import Worker, until
from support.texts import COPY, GOOD, NO_LANGUAGE, TO_KOREAN, chunk

ROOT = Path(__file__).parents[2]
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


def system_program(name):
    """One that conda-forge lacks. CI installs it, so there it is never skipped."""
    if found := shutil.which(name):
        return found
    if os.environ.get("CI") == "true":
        pytest.fail(f"{name} is not on PATH")
    pytest.skip(f"{name} is not on PATH; .ci/run shows how to install it")


def mixed_run(pipeline):
    """Five chunks: passed, regenerated, translated, held, failed. A duplicate and a dead letter."""

    def model(request):
        if request.kind == "translation":
            return translated(request, TO_KOREAN.get)
        return chat(COPY) if "Hopeless" in request.text else answer_well(request)

    pipeline.model.handler = model
    theirs = {"model": "theirs", "usage": USAGE}
    passed = chunk(GOOD, metadata={"prompt": "v2"}, **theirs)
    others = [
        chunk("Sure!", metadata={"prompt": "v1"}, **theirs),
        chunk(GOOD, language="ko", metadata={"prompt": "v2"}, **theirs),
        chunk(NO_LANGUAGE, metadata={"prompt": "v2"}, **theirs),
        chunk(COPY, instructions="Hopeless.", metadata={"prompt": "v1"}, **theirs),
    ]
    before = len(pipeline.records("document"))
    pipeline.send(passed, passed, b"not JSON", *others)
    pipeline.wait("document", before + 5)
    return [passed, *others]


def committed_events(pipeline):
    lines = (line for entry in pipeline.entries("events") for line in entry[b"lines"].split(b"\n"))
    return [json.loads(line) for line in lines]


def ids(events):
    return sorted(event["event_id"] for event in events)


def whole_lines(path):
    return list(map(json.loads, path.read_bytes().split(b"\n")[:-1])) if path.exists() else []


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
