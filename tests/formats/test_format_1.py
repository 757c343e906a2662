"""State stored in format 1 is finished, whole. Every later version must keep passing this."""

import json
import shutil
from pathlib import Path

from support.pipeline import Pipeline, answer_well, story
from support.scripted import translated
from support.servers import RedisServer
from support.texts import GOOD, TO_ENGLISH, chunk

PASSED = [("submitted", None)]
COPIED = ("submitted", "copiedSource")
HISTORIES = {
    "accepted": PASSED,
    "held": [("submitted", "languageIndeterminate")],
    "failed": [COPIED, *[("generated", "copiedSource")] * 2],
    "asked": [COPIED, ("submitted", None)],
    "outage": [COPIED, ("outage", "modelFailed"), ("generated", None)],
    "in a call": [COPIED, ("generated", None)],
    "regenerate": [COPIED, ("generated", None)],
    "translate": [("submitted", "wrongLanguage"), ("translated", None)],
    "closing": PASSED,
    "half": PASSED,
    "being judged": PASSED,
    "unread": PASSED,
    "in the list": PASSED,
}


def model(request):
    if request.kind == "translation":
        return translated(request, TO_ENGLISH.get)
    return answer_well(request)


def test_its_unfinished_work_is_finished(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.rdb"), tmp_path / "dump.rdb")
    settings = {"namespace": "sumgate", "retention_seconds": 100 * 365 * 86400}
    with RedisServer(tmp_path) as server, Pipeline(server, tmp_path, **settings) as pipeline:
        pipeline.model.handler = model
        old = {"run_id": "old", "metadata": {"n": 2**70}}
        pipeline.send(
            chunk(document_id="accepted", **old),
            chunk(document_id="asked", generation=2, **old),
            chunk(document_id="half", chunk_index=1, chunk_count=2, **old),
        )
        pipeline.start(lease_seconds=2)

        documents = pipeline.wait("document", len(HISTORIES))
        chunks = pipeline.records("chunk")
        assert len(chunks) == len(HISTORIES) + 2
        assert {r["document_id"]: story(r) for r in chunks} == HISTORIES
        assert all(r["metadata"] == old["metadata"] for r in chunks)
        assert {d["document_id"]: d["points"] for d in documents} == {
            name: [] if name in ("held", "failed") else GOOD["points"] for name in HISTORIES
        }
        assert pipeline.events("message_duplicate", 1, "accepted")
        assert pipeline.events("chunk_finished", 2, "half")
        assert [letter[b"data"] for letter in pipeline.entries("dead")] == [b"\xffdead"]
        printed = pipeline.command("results").stdout.splitlines()
        assert [r for r in map(json.loads, printed) if r["type"] == "chunk"] == chunks

        assert pipeline.command("retry", "--run", "old", "--reason", "copiedSource").returncode == 0
        assert pipeline.wait("chunk", 2, "failed")[1]["status"] == "accepted"
