"""docs/tutorial.md, followed from its first block to its last."""

import json

from support.docs import blocks, shell
from support.scripted import chat

PAGE = "docs/tutorial.md"


def has(found, shown):
    """Whether `found` has all that the page shows of it."""
    if isinstance(shown, dict):
        return all(has(found[key], inner) for key, inner in shown.items())
    if isinstance(shown, list):
        return len(found) == len(shown) and all(map(has, found, shown))
    return found == shown


def test_the_tutorial_leads_to_the_result_that_it_shows(pipeline):
    notes, reader = blocks(PAGE, "python")
    [settings], [printed] = blocks(PAGE, "toml"), blocks(PAGE, "text")
    meeting, verdict = blocks(PAGE, "json")
    # The test's own Redis stands in for the one that the page starts.
    judge, _redis, worker, submit, read, show = blocks(PAGE, "sh")
    for name, text in {
        "notes.py": notes,
        "sumgate.toml": settings.replace("http://localhost:11434", pipeline.model.url),
        "meeting.json": meeting,
        "read.py": reader,
    }.items():
        (pipeline.folder / name).write_text(text, encoding="utf-8")
    pipeline.settings |= {"model_url": None, "model": None}
    mended = json.loads(meeting)["output"] | {"decisions": ["Buy a new printer."]}
    pipeline.model.handler = lambda request: chat(mended)

    def run(script):
        done = shell(script, pipeline.environment(), pipeline.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert has(json.loads(run(judge)), json.loads(verdict))
    pipeline.start(command=tuple(worker.split()))
    run(submit)
    pipeline.wait("document")
    assert run(read) == printed
    assert "no_prices" in run(show)

    [request] = pipeline.model.requests
    assert "Do not mention any price." in request.text
    assert "Who agreed to do it." in request.text
