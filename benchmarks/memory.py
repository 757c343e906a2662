"""The bytes that a finished chunk keeps in Redis, and its CPU time, beside those of a release.

usage: python benchmarks/memory.py FILE [MEASURE...] [--commit COMMIT]

FILE holds chunk results, as for speed.py. Exits with 1 if a chunk keeps more than 110% of the
release's bytes in any of the measures.

Each version has a Redis and a worker of its own, with default settings, and gets the same messages.
A part's bytes are those by which Redis's `used_memory` falls when its keys are deleted.
"""

import argparse
import io
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise, starmap
from operator import sub
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from bench.rig import Row, drain, good_rows, messages, published, rig, say, wait_until_shipped
from sumgate.models.verdict import CLAIM_RULES
from support.machine import ROOT
from support.pipeline import Pipeline, answer_well
from support.scripted import chat
from support.servers import Worker, until

RELEASE = "2e15a0f"
WORST_SHARE = 1.1
# For the slow measures, every third row is enough.
STEP = 3
DOCUMENT_CHUNKS = 10
CPU_ROUNDS = 5
PARTS = ("state", "events", "output")


class Side(NamedTuple):
    pipeline: Pipeline
    worker: Worker


def backlog(side: Side, rows: list[Row]) -> int:
    drain(*side, messages(rows, len(rows)))
    return len(rows)


def one_by_one(side: Side, rows: list[Row]) -> int:
    """Each chunk has a commit of its own, so its events are packed with no other's."""
    sent = messages(rows, len(rows))
    for count, message in enumerate(sent, 1):
        side.pipeline.send(message)
        until(lambda count=count: published(side.pipeline) == 2 * count, pause=0.001)
    return len(sent)


def in_documents(side: Side, rows: list[Row]) -> int:
    english = _in("en", rows)
    count = len(english) - len(english) % DOCUMENT_CHUNKS
    places = (divmod(n, DOCUMENT_CHUNKS) for n in range(count))
    chunks = [
        row | {"document_id": f"d{name}", "chunk_index": index, "chunk_count": DOCUMENT_CHUNKS}
        for row, (name, index) in zip(english, places, strict=False)
    ]
    summaries = [json.loads(row["output"]) for row in chunks]

    def model(request):
        """A title about something else would be asked for again, by one version only."""
        own = (it for it in summaries if it["points"][0][:40] in request.text)
        return chat({"title": " ".join(next(own, summaries[0])["points"][0].split()[:6])})

    side.pipeline.model.handler = model
    drain(*side, messages(chunks, count), count + count // DOCUMENT_CHUNKS)
    return count


def regenerated(side: Side, rows: list[Row]) -> int:
    """The first answer is cut off, and the model gives the whole one."""
    english = _in("en", rows)[::STEP]

    def model(request):
        asked = (row for row in english if row["source"][:200] in request.text)
        return chat(row["output"]) if (row := next(asked, None)) else answer_well(request)

    side.pipeline.model.handler = model
    cut = [row | {"output": row["output"][: len(row["output"]) // 2]} for row in english]
    drain(*side, messages(cut, len(cut)))
    return len(cut)


def _in(language: str, rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.get("language") == language]


MEASURES: dict[str, Callable[[Side, list[Row]], int]] = {
    "backlog": backlog,
    "one-by-one": lambda side, rows: one_by_one(side, rows[::STEP]),
    # Few rows, and a commit that had one twice would pack better than real ones do.
    "korean": lambda side, rows: one_by_one(side, _in("ko", rows) * 3),
    "documents": in_documents,
    "regenerated": regenerated,
}


def export(commit: str, folder: Path) -> None:
    command = ["git", "-C", str(ROOT), "archive", commit, "worker", "tasks"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        sys.exit(f"git cannot give commit {commit}. A shallow clone needs `git fetch --unshallow`.")
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")


@contextmanager
def started(tree: Path, rows: list[Row], **settings: str) -> Iterator[Side]:
    path = f"{tree / 'worker'}:{tree / 'tasks'}"
    with rig("--appendonly", "no", namespace="sumgate") as pipeline:
        side = Side(pipeline, pipeline.start("--processes=1", env={"PYTHONPATH": path}, **settings))
        backlog(side, rows[::STEP])
        free(pipeline)
        yield side


def free(pipeline: Pipeline) -> dict[str, int]:
    """Deletes what finished chunks keep, and returns the bytes of each part."""
    wait_until_shipped(pipeline)
    # In one transaction, so that no client's buffer changes between two readings.
    with pipeline.redis.pipeline() as together:
        together.info("memory").delete(*pipeline.redis.keys(pipeline.key("doc:*"))).info("memory")
        for stream in ("events", "out"):
            together.xtrim(pipeline.key(stream), 0, approximate=False).info("memory")
        used = [reading["used_memory"] for reading in together.execute()[::2]]
    return dict(zip(PARTS, starmap(sub, pairwise(used)), strict=True))


def compare_bytes(name: str, sides: list[Side], rows: list[Row]) -> float:
    totals, words = [], []
    for side in sides:
        count = MEASURES[name](side, rows)
        parts = {part: size // count for part, size in free(side.pipeline).items()}
        totals.append(sum(parts.values()))
        listed = ", ".join(f"{part} {size:,}" for part, size in parts.items())
        words.append(f"{totals[-1]:,} bytes ({listed})")
    say(name, f"{totals[1] / totals[0]:.1%}; then {words[0]}; now {words[1]}")
    return totals[1] / totals[0]


def compare_cpu(name: str, sides: list[Side], rows: list[Row]) -> None:
    """The versions take turns, so that a busy machine slows both alike."""
    rounds = []
    for _ in range(CPU_ROUNDS):
        rounds.append([drain(*side, messages(rows, len(rows))).cpu for side in sides])
        for side in sides:
            free(side.pipeline)
    ratios = sorted(now / then for then, now in rounds)
    then, now = map(median, zip(*rounds, strict=True))
    say(
        f"CPU of worker and Redis for a chunk, {name}",
        f"{median(ratios):.2f} times (rounds {ratios[0]:.2f} to {ratios[-1]:.2f});"
        f" then {then:.3f} ms, now {now:.3f} ms",
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("measures", nargs="*", help=f"of {', '.join(MEASURES)}, cpu; default: all")
    parser.add_argument("--commit", default=RELEASE, help="the release (default: %(default)s)")
    arguments = parser.parse_args()
    names = arguments.measures or [*MEASURES, "cpu"]
    if unknown := set(names) - {*MEASURES, "cpu"}:
        parser.error(f"no such measure: {', '.join(sorted(unknown))}")
    rows = good_rows(arguments.file)
    size = mean(len(row["output"].encode()) for row in rows)
    say("rows", f"{len(rows):,}, with answers of {size:,.0f} bytes on average")

    with tempfile.TemporaryDirectory() as release:
        export(arguments.commit, Path(release))
        with started(Path(release), rows) as old, started(ROOT, rows) as new:
            shares = [compare_bytes(name, [old, new], rows) for name in names if name != "cpu"]
            if "cpu" in names:
                compare_cpu("by default", [old, new], rows)
                off = json.dumps(dict.fromkeys(CLAIM_RULES, "off"))
                with started(ROOT, rows, severity=off) as without:
                    compare_cpu("without the rules on claims", [old, without], rows)
    return int(max(shares, default=0) > WORST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
