"""Shows that `sumgate report` reads any number of events in flat memory.

The logs are made up, and are the worst case: each chunk has its own model and metadata value,
ids are random, and a tenth of the events come twice. The report's counts are checked.
"""

import json
import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime

SIZES = (10_000, 100_000, 1_000_000)
COMMAND = (sys.executable, "-m", "sumgate", "report", "-", "--json", "--by", "prompt")


def chunk_events(number: int) -> Iterator[dict[str, object]]:
    """Four: a rejection, a pass, the chunk's end and the document's."""
    common = {
        "timestamp": datetime.fromtimestamp(1.8e9 + number, UTC).isoformat(),
        "document_id": f"document-{number}",
        "model": f"model-{number}",
        "metadata": {"prompt": number},
    }
    attempt = {"kind": "generated", "usage": {"prompt_tokens": 900, "completion_tokens": 100}}
    for name, fields in (
        ("attempt_recorded", attempt | {"generation": 1, "reason": "copiedSource"}),
        ("attempt_recorded", attempt | {"generation": 2, "reason": None}),
        ("chunk_finished", {"chunk_index": 0, "revision": 1, "status": "accepted"}),
        ("document_finished", {"revision": 1, "status": "complete"}),
    ):
        yield {"event": name, "event_id": f"{uuid.uuid4().hex}-0-0"} | common | fields


def measure(events: int) -> tuple[float, float]:
    """The command's peak memory in MiB, and its CPU seconds."""
    child = subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert child.stdin and child.stdout
    chunks = events // 4
    with child.stdin as log:
        for number in range(chunks):
            lines = "".join(f"judge-1  | {json.dumps(e)}\n" for e in chunk_events(number))
            log.write(lines if number % 10 else lines * 2)
    report = json.load(child.stdout)
    _, _, usage = os.wait4(child.pid, 0)
    found = (report["events"], report["chunks"]["accepted"], report["rejected"]["tokens"])
    if found != (events, chunks, chunks * 1000) or report["repeated_events"] != events // 10:
        sys.exit(f"wrong counts for {events:,} events: {found}")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return usage.ru_maxrss / unit, usage.ru_utime + usage.ru_stime


def main() -> None:
    print(f"{'events':>10} {'peak MiB':>9} {'ratio':>6} {'CPU s':>6}")
    smallest = 0.0
    for events in SIZES:
        memory, seconds = measure(events)
        smallest = smallest or memory
        print(f"{events:>10,} {memory:>9.1f} {memory / smallest:>6.2f} {seconds:>6.1f}", flush=True)


if __name__ == "__main__":
    main()
