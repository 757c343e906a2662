"""Invented meetings, each with true answers and a false twin of each. All are model-labelled.

The rules were not developed on them. To keep that so, mend no rule for a row of this file.
"""

import json
from pathlib import Path

from sumgate import judge

DATA = Path(__file__).parents[2] / "data"
SCHEMA = json.loads((DATA / "meeting.json").read_text(encoding="utf-8"))


def is_accepted(meeting, answer):
    options = {key: meeting[key] for key in ("language", "context")}
    shape = SCHEMA if "action_items" in answer else None
    return judge(meeting["source"], answer, shape=shape, **options).action == "accept"


def test_true_notes_pass_and_many_false_ones_do_not():
    lines = (DATA / "meetings.jsonl").read_text(encoding="utf-8").splitlines()
    pairs = [(it, pair) for it in map(json.loads, lines) for pair in it["pairs"]]
    passed = [(it, pair) for it, pair in pairs if is_accepted(it, pair["true"])]
    stopped = [pair for it, pair in passed if not is_accepted(it, pair["false"])]
    assert len(pairs) == 144
    assert len(passed) >= 140
    assert len(stopped) >= 60
