"""Each rule's boundaries, as model-labelled cases on invented text."""

import json
from pathlib import Path

import pytest

from sumgate import judge
from support.answers import FORM_ONLY

LINES = (Path(__file__).parents[2] / "data" / "rules.jsonl").read_bytes().splitlines()
CASES = [json.loads(line) for line in LINES]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["document_id"])
def test_boundary_case_gets_its_verdict(case):
    verdict = judge(
        case["source"],
        case["output"],
        language=case["language"],
        finish_reason=case.get("finish_reason"),
        error=case.get("error"),
        severity=FORM_ONLY,
    )
    got = {
        "action": verdict.action,
        "reason": verdict.reason,
        "points": verdict.summary and verdict.summary.points,
        "fields": [f.field for f in verdict.findings if f.reason == "wrongLanguage"],
    }
    expect = case["metadata"]["expect"]
    assert {key: got[key] for key in expect} == expect
    assert (verdict.summary is None) == (verdict.action == "regenerate")
    assert verdict.reason is None or verdict.reason in [f.reason for f in verdict.findings]
