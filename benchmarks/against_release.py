"""`sumgate.judge` of the working tree beside that of a release: its verdicts and its CPU time.

usage: python benchmarks/against_release.py [FOLDER] [--commit COMMIT] [--rounds N]

FOLDER holds chunk results in *.jsonl files. Exits with 1 if a judgment costs more than 1.25 times
the release's. Verdicts that differ are counted and shown: newer rules are meant to change some.

Each version runs in a process of its own. They take turns at a few chunk results at a time, so a
busy machine slows both alike. The ratio is the median of the rounds.
"""

import argparse
import importlib
import io
import json
import multiprocessing
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "e9f355f"
WORST_RATIO = 1.25
TURN = 10
SHOWN = 5

Row = dict[str, Any]


def load_version(tree: Path) -> None:
    """Runs first in each process, so that `import sumgate` finds the one in `tree`."""
    if hasattr(os, "sched_setaffinity"):
        # The same core for both: cores differ in speed and in load.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.path.insert(0, str(tree / "worker"))
    found = importlib.import_module("sumgate").__file__
    if not found or not Path(found).is_relative_to(tree):
        raise ImportError(f"sumgate was imported from {found}, not from {tree}")


def judge_rows(rows: list[Row]) -> list[tuple[Row, int]]:
    """Each row's verdict, and its CPU time in nanoseconds."""
    sumgate = sys.modules["sumgate"]
    results = []
    for row in rows:
        options = {name: row.get(name) for name in ("language", "finish_reason", "error")}
        start = time.process_time_ns()
        try:
            verdict = sumgate.judge(row["source"], row.get("output"), **options)
        except sumgate.errors.InvalidChunk as error:
            results.append(({"invalid": str(error)}, 0))
        else:
            spent = time.process_time_ns() - start
            results.append((verdict.model_dump(mode="json"), spent))
    return results


def compare(trees: list[Path], rows: list[Row], rounds: int) -> list[tuple[list[Row], list[float]]]:
    """For each tree: its verdicts, and the mean microseconds of a judgment in each round."""
    verdicts: list[list[Row]] = [[{}] * len(rows) for _ in trees]
    times = [[0.0] * rounds for _ in trees]
    context = multiprocessing.get_context("spawn")
    sides = list(range(len(trees)))
    for number in range(rounds):
        # New processes for each round: one can be slower than another by its layout in memory.
        pools = [ProcessPoolExecutor(1, context, load_version, (tree,)) for tree in trees]
        for pool in pools:
            # Tables that are built on first use are no part of a judgment's cost.
            pool.submit(judge_rows, rows[:: max(1, len(rows) // 200)]).result()
        for first in range(0, len(rows), TURN):
            sides.reverse()
            for side in sides:
                results = pools[side].submit(judge_rows, rows[first : first + TURN]).result()
                for at, (verdict, spent) in enumerate(results, first):
                    verdicts[side][at] = verdict
                    times[side][number] += spent / len(rows) / 1000
        for pool in pools:
            pool.shutdown()
    return list(zip(verdicts, times, strict=True))


def export(commit: str, folder: Path) -> None:
    command = ["git", "-C", str(ROOT), "archive", commit, "worker", "tasks"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"git cannot give commit {commit}. A shallow clone needs `git fetch --unshallow`.")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")


def read_rows(folder: Path) -> list[Row]:
    lines = (
        line for path in sorted(folder.glob("*.jsonl")) for line in path.read_bytes().splitlines()
    )
    return [json.loads(line) for line in lines if line.strip()]


def print_difference(row: Row, before: Row, after: Row) -> None:
    print(f"  {row.get('document_id')}")
    for name in before | after:
        if name not in before or name not in after or before[name] != after[name]:
            print(f"    {name}, release: {before.get(name, 'absent')!s:.300}")
            print(f"    {name}, now:     {after.get(name, 'absent')!s:.300}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "tests" / "data")
    parser.add_argument("--commit", default=RELEASE, help="the release (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    arguments = parser.parse_args()
    rows = read_rows(arguments.folder)
    if not rows:
        parser.error(f"{arguments.folder} has no chunk results in *.jsonl files")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")

    with tempfile.TemporaryDirectory() as release:
        export(arguments.commit, Path(release))
        (old, then), (new, now) = compare([Path(release), ROOT], rows, arguments.rounds)

    differing = [case for case in zip(rows, old, new, strict=True) if case[1] != case[2]]
    print(f"{len(differing)} of {len(rows)} verdicts differ from those of {arguments.commit}")
    for case in differing[:SHOWN]:
        print_difference(*case)
    ratios = sorted(after / before for before, after in zip(then, now, strict=True))
    ratio = median(ratios)
    print(f"CPU time of a judgment: {median(then):.0f} µs then, {median(now):.0f} µs now")
    print(f"ratio {ratio:.3f} (rounds {ratios[0]:.3f} to {ratios[-1]:.3f}; at most {WORST_RATIO})")
    return 1 if ratio > WORST_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
