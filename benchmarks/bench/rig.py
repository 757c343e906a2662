"""A Redis, a scripted model and workers, with meters on them."""

import json
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from support.pipeline import Pipeline
from support.servers import RedisServer, Worker, until

Row = dict[str, Any]


class Cost(NamedTuple):
    """Milliseconds for each chunk."""

    worker: float
    redis: float
    wall: float

    @property
    def cpu(self) -> float:
        return self.worker + self.redis


def good_rows(path: Path) -> list[Row]:
    """The rows labelled good, or all of a file with no labels, that are accepted as they are."""
    from sumgate import judge

    with path.open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file if line.strip()]
    return [
        {name: row[name] for name in ("source", "output", "language") if name in row}
        for row in rows
        if row.get("metadata", {}).get("kind", "good").startswith("good")
        and judge(row["source"], row["output"], language=row.get("language")).action == "accept"
    ]


def messages(rows: list[Row], count: int, **fields: object) -> list[bytes]:
    """Each is a document of its own, unless `fields` say otherwise."""
    batch = uuid.uuid4().hex[:8]
    return [
        json.dumps({"document_id": f"{batch}-{n}"} | row | fields, ensure_ascii=False).encode()
        for n, row in enumerate(islice(cycle(rows), count))
    ]


@contextmanager
def rig(*redis_options: str, **settings: object) -> Iterator[Pipeline]:
    """Redis is set up as the compose file has it."""
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(folder, "--appendonly", "yes", *redis_options) as server,
        Pipeline(server, Path(folder), **settings) as pipeline,
    ):
        yield pipeline


def processes(worker: Worker) -> list[psutil.Process]:
    return [psutil.Process(worker.process.pid), *worker.family()]


def cpu_seconds(worker: Worker) -> float:
    return sum(sum(process.cpu_times()[:4]) for process in processes(worker))


def redis_seconds(pipeline: Pipeline) -> float:
    """Its main thread's and background threads', without the forks that rewrite its file."""
    used = pipeline.redis.info("cpu")
    return float(used["used_cpu_sys"] + used["used_cpu_user"])


def largest_megabytes(worker: Worker) -> float:
    sizes = [0]
    for process in processes(worker):
        with suppress(psutil.NoSuchProcess):
            sizes.append(process.memory_info().rss)
    return max(sizes) / 2**20


def published(pipeline: Pipeline) -> int:
    return int(pipeline.redis.xlen(pipeline.key("out")))


def wait_until_shipped(pipeline: Pipeline) -> None:
    def shipped() -> bool:
        stream = pipeline.key("events")
        last = pipeline.redis.xinfo_stream(stream)["last-generated-id"]
        groups = pipeline.redis.xinfo_groups(stream)
        return all(not g["pending"] and g["last-delivered-id"] == last for g in groups)

    until(shipped)


def load(pipeline: Pipeline, sent: list[bytes]) -> None:
    """Fill the input while judging is paused."""
    pipeline.redis.hset(pipeline.key("paused"), "judge", 1)
    for start in range(0, len(sent), 1000):
        pipeline.send(*sent[start : start + 1000])


def drain(pipeline: Pipeline, worker: Worker, sent: list[bytes], records: int = 0) -> Cost:
    """What it costs to take a backlog from Redis to records and log lines."""
    load(pipeline, sent)
    before = published(pipeline)
    cpu, redis = cpu_seconds(worker), redis_seconds(pipeline)
    pipeline.redis.delete(pipeline.key("paused"))
    until(lambda: published(pipeline) > before, pause=0.005)
    start, first = time.monotonic(), published(pipeline) - before
    records = records or 2 * len(sent)
    until(lambda: published(pipeline) >= before + records, seconds=900)
    wait_until_shipped(pipeline)
    wall = (time.monotonic() - start) * records / max(records - first, 1)
    spent = cpu_seconds(worker) - cpu, redis_seconds(pipeline) - redis, wall
    return Cost(*(seconds * 1000 / len(sent) for seconds in spent))


def warm(pipeline: Pipeline, rows: list[Row], *arguments: str, **options: Any) -> Worker:
    """A worker that has loaded all that these rows need."""
    worker = pipeline.start(*arguments, **options)
    drain(pipeline, worker, messages(rows, 1000))
    return worker


def say(measure: str, figures: str) -> None:
    print(f"{measure}: {figures}", flush=True)
