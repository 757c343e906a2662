"""The judgment alone, beside Guardrails AI."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from bench.rig import Row, say
from sumgate import judge

GUARDRAILS = "guardrails-ai==0.11.0"
ROUNDS = 9
TURNS = 8


def judgment_milliseconds(rows: list[Row]) -> float:
    start = time.process_time()
    for row in rows:
        judge(row["source"], row["output"], language=row.get("language"))
    return (time.process_time() - start) * 1000 / len(rows)


def start_guardrails() -> subprocess.Popen[str]:
    home = Path.home() / ".cache" / "sumgate" / "guardrails"
    python = home / "bin" / "python"
    if not (home / GUARDRAILS).exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", GUARDRAILS], check=True)
        (home / GUARDRAILS).touch()
    # Its own home, so that these switches decide: no metrics, no traces, no downloads.
    (home / ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n")
    quiet = {"HOME": str(home), "OTEL_SDK_DISABLED": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return subprocess.Popen(
        [python, "-P", "-W", "ignore", Path(__file__).with_name("guardrails_side.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | quiet,
        text=True,
    )


def both_sides(rows: list[Row], guardrails: subprocess.Popen[str]) -> tuple[float, float, int]:
    """Our milliseconds for each row, theirs, and how many rows passed their check."""
    assert guardrails.stdin and guardrails.stdout
    ours = theirs = 0.0
    passed = 0
    # A shared machine's speed changes from second to second, so the sides take short turns.
    # We do all rows in each and they a share, so that neither has more cold starts for its time.
    for turn in range(TURNS):
        ours += judgment_milliseconds(rows) / TURNS
        outputs = [row["output"] for row in rows[turn::TURNS]]
        print(json.dumps(outputs), file=guardrails.stdin, flush=True)
        seconds, count = json.loads(guardrails.stdout.readline())
        theirs += seconds * 1000 / len(rows)
        passed += count
    return ours, theirs, passed


def judgment(rows: list[Row]) -> None:
    with start_guardrails() as guardrails:
        both_sides(rows, guardrails)  # Warms both up.
        rounds = [both_sides(rows, guardrails) for _ in range(ROUNDS)]
    rounds.sort(key=lambda each: each[1] / each[0])
    ratios = [theirs / ours for ours, theirs, _ in rounds]
    ours, theirs, passed = rounds[ROUNDS // 2]
    say(
        "judgment and audit",
        f"{ours:.3f} ms; Guardrails' schema check {theirs:.3f} ms ({passed} of {len(rows)} pass);"
        f" {theirs / ours:.1f} times faster (the rounds: {ratios[0]:.1f} to {ratios[-1]:.1f})",
    )
