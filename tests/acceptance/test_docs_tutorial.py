"""docs/tutorial.md, followed from its first block to its last."""

import json

from support.docs import blocks, shell
from support.machine import ROOT
from support.scripted import chat

PAGE = "docs/tutorial.md"


def has(found, shown):
    """Whether `found` has all that the page shows of it."""
    if isinstance(shown, dict):
        return all(has(found[key], inner) for key, inner in shown.items())
    if isinstance(shown, list):
        return len(found) == len(shown) and all(map(has, found, shown))
    return found == shown


def take_notes(request):
    """Of the first chunk, of the second, or of both."""
    first, second = "Quaycard" in request.text, "coffee" in request.text
    fix = {"owner": "Tomas Lindqvist", "task": "Fix the Android crashes."}
    return chat(
        {
            "tldr": "The team agreed on a launch date for the app.",
            "decisions": [f"The launch is on {6 if first else 20} April."],
            "action_items": [] if second else [fix],
        }
    )


def test_the_tutorial_leads_to_the_result_that_it_shows(pipeline):
    notes, reader = blocks(PAGE, "python")
    [settings], [printed] = blocks(PAGE, "toml"), blocks(PAGE, "text")
    meeting, verdict = blocks(PAGE, "json")
    # The test's own Redis stands in for the one that the page starts.
    summarize, judge, _redis, worker, submit, read, show = blocks(PAGE, "sh")
    for name, text in {
        "notes.py": notes,
        "sumgate.toml": settings.replace("http://localhost:11434", pipeline.model.url),
        "meeting.json": meeting,
        "read.py": reader,
        "planning-meeting.vtt": (ROOT / "examples/planning-meeting.vtt").read_text(),
    }.items():
        (pipeline.folder / name).write_text(text, encoding="utf-8")
    pipeline.settings |= {"model_url": None, "model": None}
    mended = json.loads(meeting)["output"] | {"decisions": ["Buy a new printer."]}

    def run(script):
        done = shell(script, pipeline.environment(), pipeline.folder)
        assert done.returncode == 0, done.stderr
        return done.stdout

    pipeline.model.handler = take_notes
    run(summarize)
    assert blocks(PAGE, "markdown")[0] in (pipeline.folder / "notes.md").read_text()

    pipeline.model.requests.clear()
    pipeline.model.handler = lambda request: chat(mended)
    assert has(json.loads(run(judge)), json.loads(verdict))
    pipeline.start(command=tuple(worker.split()))
    run(submit)
    pipeline.wait("document")
    assert run(read) == printed
    assert "no_prices" in run(show)

    [request] = pipeline.model.requests
    assert "Do not mention any price." in request.text
    assert "Who agreed to do it." in request.text
