"""How long the command line takes to start, and to show a long document."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.rig import Row, drain, messages, rig, say, warm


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


def show(rows: list[Row]) -> None:
    english = [row for row in rows if row.get("language") == "en"]
    for count in (2000, 20_000):
        with rig() as pipeline:
            worker = warm(pipeline, rows)
            place = {"document_id": "long", "chunk_count": count}
            chunks = [english[n % len(english)] | place | {"chunk_index": n} for n in range(count)]
            drain(pipeline, worker, messages(chunks, count), count + 1)
            times = []
            for _ in range(5):
                start = time.perf_counter()
                pipeline.command("show", "long").check_returncode()
                times.append(time.perf_counter() - start)
            say(f"show, {count:,} chunks", f"{statistics.median(times):.2f} s")
