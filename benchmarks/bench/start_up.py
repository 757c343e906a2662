"""How long the command line takes to start."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.rig import Row, messages, say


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
