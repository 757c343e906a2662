"""The manual's shell examples, run in a folder and a namespace that have what they name."""

import gzip
import json
import re

import pytest

from support.docs import blocks, shell
from support.machine import ROOT
from support.pipeline import answer_well
from support.scripted import chat, translated
from support.texts import COPY, GOOD, NO_LANGUAGE, SOURCE, chunk

DEAD_LETTER = "1767225600000-0"
EXAMPLES = len((ROOT / "examples/chunks.jsonl").read_bytes().splitlines())
# These never end, or need a real model or translator. Each has tests of its own.
LEFT_OUT = re.compile(r"sumgate (worker|metrics|serve)|--local-model|ctranslate2")


def commands(page, model_url):
    """Its lines that need nothing but sumgate: not Docker, pip or make."""
    script = "".join(blocks(page, "sh")).replace("http://localhost:11434", model_url)
    lines = script.replace("docker compose logs |", "cat worker.log |").splitlines()
    ours = (line for line in lines if line.startswith(("sumgate ", "export ", "cat ")))
    return [line for line in ours if not LEFT_OUT.search(line)]


def model(request):
    if request.kind == "translation":
        return translated(request, lambda _: "도서관은 지붕을 고치려고 여름에 문을 닫습니다.")
    return chat(COPY) if "Hopeless" in request.text else answer_well(request)


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def place(pipeline):
    folder = pipeline.folder
    for name in ("examples", "tests"):
        (folder / name).symlink_to(ROOT / name)
    write(folder / "answers.jsonl", [chunk(), chunk("Sure!")])
    write(folder / "sources.jsonl", [{"custom_id": "a", "source": SOURCE}])
    reply = {"choices": [{"message": {"content": json.dumps(GOOD)}}]}
    write(folder / "batch_output.jsonl", [{"custom_id": "a", "response": {"body": reply}}])
    write(folder / "batch_errors.jsonl", [])

    dead = {"data": json.dumps(chunk()), "error": "it crashed its judge"}
    pipeline.redis.xadd(pipeline.key("dead"), dead, DEAD_LETTER)
    pipeline.model.handler = model
    # Or the dead letter would be trimmed for the age of its id.
    worker = pipeline.start(log_metadata="prompt_version", retention_seconds=10**9)
    report = {"document_id": "report-7", "chunk_count": 3}
    pipeline.send(
        *(chunk(a, chunk_index=n, **report) for n, a in enumerate([GOOD, GOOD, NO_LANGUAGE])),
        chunk(COPY, run_id="nightly", instructions="Hopeless.", metadata={"prompt_version": 2}),
    )
    pipeline.events("document_finished", 2)
    (folder / "worker.log").write_bytes(worker.log.read_bytes())
    (folder / "old.log.gz").write_bytes(gzip.compress(worker.log.read_bytes()))
    return pipeline


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", ['"reason":"notJSON"', '"kind":"generated"']),
        ("docs/deploying.md", [f"submitted {EXAMPLES}", '"document_id":"report-7"']),
        ("docs/models.md", ["English to Korean", "German to Korean"]),
        (
            "docs/operating.md",
            [
                "released 1 chunk",
                "purged 1",
                "1,200 accepted",
                "erased the",
                "metadata.prompt_version",
            ],
        ),
        (
            "docs/running.md",
            [
                "accepted at once",
                '"action":"accept"',
                "submitted 1",
                "pasted_block",
                "Suggestion: keep 0.6",
                "1 verdict would flip",
            ],
        ),
    ],
)
def test_a_pages_commands_succeed_in_order(place, page, printed):
    script = "\n".join(commands(page, place.model.url))
    if "tonight.jsonl" in script:
        write(place.folder / "tonight.jsonl", [chunk(run_id="2026-03-14") for _ in range(1200)])
    # test_run.py runs the whole of this file.
    script = script.replace("run tests/data/model-answers.jsonl", "run answers.jsonl")
    done = shell(script, place.environment(), place.folder)
    assert done.returncode == 0, done.stderr
    assert [text for text in printed if text not in done.stdout] == []
