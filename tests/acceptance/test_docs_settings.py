"""The settings that docs/customizing.md shows do what that page says."""

import json

from support.docs import blocks, shell
from support.scripted import chat

PAGE = "docs/customizing.md"
SOURCE = (
    "The harbour board met on Tuesday to discuss a confidential report on fares. It decided that "
    "the ferry will cost more from May, because fuel has become dearer. Holders of a Harbour Pass "
    "will go on paying the old price. Children under six will still travel free."
)
POINTS = ["Fuel costs drive the rise.", "Pass holders are spared.", "Small children pay nothing."]


def printed(pipeline, script):
    done = shell(script, pipeline.environment(), pipeline.folder)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]


def test_house_rules_and_severities(pipeline):
    house_rules, severities, _profile = blocks(PAGE, "toml")
    (pipeline.folder / "sumgate.toml").write_text(house_rules + severities)
    long = (
        "Since running the boats has grown more expensive, the board has agreed that passengers "
        "without a pass are to pay higher fares."
    )
    cases = [
        (POINTS, ("accept", [], [])),
        ([*POINTS, "The board has decided."], ("accept", [], ["max_items"])),
        ([long], ("regenerate", ["max_chars"], [])),
        (["A Confidential report led to the rise."], ("regenerate", ["forbidden"], [])),
        (["Fares go up by 15 percent."], ("hold", ["new_number"], [])),
    ]
    answers = ({"headline": "Ferry fares rise in May", "points": points} for points, _ in cases)
    chunks = [{"document_id": n, "source": SOURCE, "output": a} for n, a in enumerate(answers)]
    (pipeline.folder / "answers.json").write_text(json.dumps(chunks))
    verdicts = [
        (row["action"], *([each["rule"] for each in row[key]] for key in ("findings", "warnings")))
        for row in printed(pipeline, "sumgate judge answers.json")
    ]
    assert verdicts == [verdict for _, verdict in cases]

    [listing] = blocks(PAGE, "sh")
    rules = {row["rule"]: row for row in printed(pipeline, listing)}
    assert rules["retouched"]["severity"] == "off"
    assert rules["keep_terms"]["thresholds"] == {"keep_terms": ["Harbour Pass"]}


def test_a_profile(pipeline):
    for name, language in ("sumgate.toml", "toml"), ("tickets.txt", "text"):
        (pipeline.folder / name).write_text(blocks(PAGE, language)[-1])
    ticket = json.loads(*blocks(PAGE, "json"))
    bullets = [line.removeprefix("- ") for line in ticket["output"].splitlines()]
    too_many = ticket | {"run_id": "long", "output": [*bullets, "The page never loads."]}
    pipeline.model.handler = lambda request: chat({"bullets": bullets})
    pipeline.start()
    pipeline.send(ticket, too_many)

    records = {record["run_id"]: record for record in pipeline.wait("chunk", 2)}
    assert [attempt["reason"] for attempt in records[None]["attempts"]] == [None]
    assert [attempt["reason"] for attempt in records["long"]["attempts"]] == ["customRule", None]
    assert [(r["profile"], r["summary"]) for r in records.values()] == 2 * [("tickets", bullets)]
    [request] = pipeline.model.requests
    system = request.body["messages"][0]["content"]
    assert system.startswith("You summarise support tickets for engineers, in English. Answer with")
