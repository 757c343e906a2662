"""The judgment alone, and the command line."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.rig import Row, messages, say
from sumgate import judge

GUARDRAILS = "guardrails-ai"
ROUNDS = 3


def judgment_milliseconds(rows: list[Row]) -> float:
    start = time.process_time()
    for row in rows:
        judge(row["source"], row["output"], language=row.get("language"))
    return (time.process_time() - start) * 1000 / len(rows)


def judgment(rows: list[Row]) -> None:
    home = Path.home() / ".cache" / "sumgate" / "guardrails"
    python = home / "bin" / "python"
    if not (home / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", GUARDRAILS], check=True)
        (home / "installed").touch()
    # Its own home, so that these switches decide: no metrics, no traces, no downloads.
    (home / ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n")
    quiet = {"HOME": str(home), "OTEL_SDK_DISABLED": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(judgment_milliseconds(rows))
        printed = subprocess.check_output(
            [python, "-P", "-W", "ignore", Path(__file__).with_name("guardrails_side.py")],
            input=json.dumps([row["output"] for row in rows]).encode(),
            env=os.environ | quiet,
        )
        milliseconds, passed = json.loads(printed.splitlines()[-1])
        theirs.append(milliseconds)
    mine, other = statistics.median(ours), statistics.median(theirs)
    say(
        "judgment and audit",
        f"{mine:.3f} ms; Guardrails' schema check {other:.3f} ms ({passed} of {len(rows)} pass);"
        f" {other / mine:.1f} times faster",
    )


def start_up(rows: list[Row]) -> None:
    def seconds(*command: str | Path) -> float:
        times = []
        for _ in range(9):
            start = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    sumgate = Path(sys.executable).with_name("sumgate")
    with tempfile.NamedTemporaryFile() as file:
        file.write(messages(rows, 1)[0])
        file.flush()
        say(
            "start-up",
            f"--help {seconds(sumgate, '--help'):.2f} s; judging one line"
            f" {seconds(sumgate, 'judge', file.name):.2f} s;"
            f" Python alone {seconds(sys.executable, '-c', ''):.2f} s",
        )
