"""Code that users wrote against 0.1.0 runs unchanged."""

import shutil
import subprocess
import sys

from released.observing import HERE
from released.users_plugins import ENGLISH, KOREAN
from support.events import committed_events, ids, whole_lines
from support.pipeline import story
from support.servers import until
from support.texts import COPY, SOURCE, chunk


def test_a_client_program(pipeline):
    pipeline.start(generator="producer")
    program = shutil.copy(HERE / "client_program.py", pipeline.folder)
    done = subprocess.run(
        [sys.executable, program],
        cwd=pipeline.folder,
        env=pipeline.environment(),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == ["verdicts", "titles", "switches", "faults", "pipeline"]


def test_a_generator_a_translator_and_a_sink(pipeline):
    shutil.copy(HERE / "users_plugins.py", pipeline.folder)
    pipeline.start(
        generator="users_plugins:Model",
        translator="users_plugins:Glossary",
        sinks="stdout,users_plugins:archive",
        model=None,
        model_url=None,
    )

    record = pipeline.finish(chunk(COPY, language="ko"))
    assert story(record) == [
        ("submitted", "copiedSource"),
        ("outage", "modelFailed"),
        ("generated", "wrongLanguage"),
        ("translated", None),
    ]
    _, outage, generated, translated = record["attempts"]
    assert outage["findings"][0]["rule"] == "rate_limited"
    assert generated["model"] == f"model of {pipeline.settings['namespace']}"
    assert translated["model"] == "glossary"
    assert record["summary"] == {"headline": KOREAN[0], "points": KOREAN[1:]}

    refused = pipeline.finish(chunk(COPY, source=f"{SOURCE} Forbidden."))
    assert (refused["status"], refused["cause"]) == ("failed", "refused")

    pipeline.send(*(chunk(..., document_id="two", chunk_index=n, chunk_count=2) for n in (0, 1)))
    [document] = pipeline.wait("document", 1, "two")
    assert (document["title"], document["points"]) == ("Harbour works", ENGLISH[1:])

    committed = set(ids(committed_events(pipeline)))
    until(lambda: set(ids(whole_lines(pipeline.folder / "archive.jsonl"))) == committed)
    assert pipeline.events("sink_failed")[0]["message"] == "the archive is down"
