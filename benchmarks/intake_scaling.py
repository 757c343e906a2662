"""Intake, splitting and assembling at ten times a size, and the refusals past their limits.

usage: python benchmarks/intake_scaling.py [part of a row's name]

A growth of 1 is linear, and quadratic growth would show as 10. Time is CPU time. Memory is what
Python allocates, so it leaves out the splitter's own.
"""

import gzip
import json
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from bench import closing, transcripts
from sumgate.errors import SumgateError
from sumgate.files.chunks import read_chunks
from sumgate.files.documents import read_documents
from sumgate.models.records import ChunkStatus
from sumgate.models.state import ChunkState
from sumgate.policy.parsing import parse_chunk
from sumgate.profiles import Profiles
from sumgate.settings.all import Settings

WORST_GROWTH = 3.0
SETTINGS = Settings()
SENTENCE = "The north pier is shut for repairs until the spring tides are over. "
RECORD = {"document_id": "d", "source": SENTENCE * 50, "output": SENTENCE}

Job = Callable[[], object]
Maker = Callable[[Path, int], Job]


def message(fields: Callable[[int], dict[str, object]]) -> Maker:
    def make(_path: Path, size: int) -> Job:
        return partial(parse_chunk, json.dumps(RECORD | fields(size)).encode(), SETTINGS)

    return make


def file(written: Callable[[list[object]], str]) -> Maker:
    def make(path: Path, size: int) -> Job:
        path.write_text(written([RECORD] * size))
        return lambda: sum(1 for _ in read_chunks(str(path), SETTINGS, warn=print))

    return make


def chunks_in(path: str) -> int:
    return sum(len(document.chunks({})) for document in read_documents(path, warn=print))


def document(piece: str, suffix: str = ".txt") -> Maker:
    def make(path: Path, size: int) -> Job:
        path = path.with_suffix(suffix)
        path.write_text(piece * (size // len(piece.encode())) + "End.", "utf-8")
        return partial(chunks_in, str(path))

    return make


def meeting(name: str, write: Callable[[str], str | bytes]) -> Maker:
    def make(path: Path, size: int) -> Job:
        path = path.with_name(name)
        data = write("\n".join([transcripts.MEETING] * round(size / len(transcripts.MEETING))))
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        chunks_in(str(path))  # Loads the library.
        return partial(chunks_in, str(path))

    return make


FORMS = {
    "rows.csv": transcripts.table,
    "notes.docx": transcripts.word,
    "notes.pdf": transcripts.pdf,
}


class Tasks(BaseModel):
    tasks: list[dict[str, str]]


def first_five(parts: list[Any]) -> object:
    return [item for part in parts for item in part][:5]


def assembly(
    shape: str | None, summary: Callable[[list[str]], object], merge: closing.Merge | None = None
) -> Maker:
    named = f"{__name__}:Tasks" if shape == "object" else shape
    profile = Profiles(Settings(max_document_points=5, **({"shape": named} if named else {})))[None]

    def make(_path: Path, size: int) -> Job:
        same = {"run_id": None, "document_id": "d", "fingerprint": "", "arrived": 0}
        chunks = [
            ChunkState.model_validate(
                same
                | {"chunk_index": index, "chunk_count": size, "status": ChunkStatus.ACCEPTED}
                | {"language": "en"}
                | {
                    "shape": shape,
                    "summary": summary([f"{index}{n}: {SENTENCE}" for n in "123"]),
                }
            )
            for index in range(size)
        ]
        return partial(closing.close, chunks, profile, merge)

    return make


# Each with the smaller of its two sizes: characters, keys, records, bytes or chunks.
ROWS: dict[str, tuple[Maker, int]] = {
    "message: source": (message(lambda n: {"source": "가" * n}), 100_000),
    "message: metadata": (message(lambda n: {"metadata": {k: [k] for k in range(n)}}), 10_000),
    "message: unknown fields": (message(lambda n: {f"f{k}": k for k in range(n)}), 10_000),
    "file: JSON lines": (file(lambda rows: "\n".join(map(json.dumps, rows))), 300),
    "file: array on one line": (file(json.dumps), 300),
    "file: pretty array": (file(partial(json.dumps, indent=2)), 300),
    "split: paragraphs": (document(SENTENCE * 5 + "\n\n"), 200_000),
    "split: short lines": (document("Ann: yes\n"), 200_000),
    "split: one line": (document(SENTENCE), 200_000),
    "split: no full stops": (document("and so we went on "), 200_000),
    "split: no spaces": (document("北码头关闭维修"), 200_000),
    "split: Korean speech": (document("부두를 닫았습니다 "), 200_000),
    "split: blank lines": (document(" \n"), 200_000),
    "split: Markdown sections": (document(f"## Pier\n\n{SENTENCE * 5}\n\n", ".md"), 200_000),
    "split: Markdown list": (document(f"- **Ann**: {SENTENCE}\n", ".md"), 200_000),
    "split: Markdown table": (document("| a | b |\n|---|---|\n", ".md"), 200_000),
    # About an hour of speech.
    **{
        f"read: {name}": (meeting(name, write), 49_000)
        for name, write in (transcripts.CAPTIONS | FORMS).items()
    },
    "assemble: default shape": (assembly(None, lambda t: {"headline": "A", "points": t}), 300),
    "assemble: text": (assembly("text", " ".join), 300),
    "assemble: object": (assembly("object", lambda t: {"tasks": [{"do": s} for s in t]}), 300),
    "assemble: merged bullets": (assembly("bullets", list, first_five), 100),
}


def past_the_limit(piece: bytes, read: Callable[[str], object]) -> Maker:
    """The size is in megabytes, which gzip makes small on disk."""

    def make(path: Path, size: int) -> Job:
        path.write_bytes(gzip.compress(piece * (10**6 // len(piece))) * size)
        return partial(read, str(path))

    return make


REFUSALS = {
    "refuse: a record": past_the_limit(b"a ", lambda p: list(read_chunks(p, SETTINGS, warn=print))),
    "refuse: a document": past_the_limit(b"a\n", chunks_in),
}


def cost(job: Job) -> tuple[float, int]:
    """Seconds and bytes, from separate runs, since tracing is slow."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(timeit.repeat(job, timer=time.process_time, repeat=2, number=1)), peak


def refused(job: Job) -> None:
    with suppress(SumgateError):
        job()


def main(wanted: str = "") -> int:
    print(f"{'input':26}{'size':>10}{'seconds':>8}{'growth':>8}{'MB':>6}{'growth':>8}")
    worst = 0.0
    rows = ROWS | {name: (make, 25) for name, make in REFUSALS.items()}
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, size) in rows.items():
            if wanted not in name:
                continue
            jobs = (make(Path(folder, "input"), n) for n in (size, size * 10))
            small, (seconds, peak) = (
                cost(partial(refused, job) if name in REFUSALS else job) for job in jobs
            )
            slower, larger = seconds / small[0] / 10, peak / small[1] / 10
            worst = max(worst, slower, larger)
            figures = f"{seconds:8.2f}{slower:8.2f}{peak / 1e6:6.0f}{larger:8.2f}"
            print(f"{name:26}{size * 10:10,}{figures}", flush=True)
    return 0 if worst <= WORST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
