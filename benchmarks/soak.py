"""Memory over a long run with a short retention: the worker's is flat, and Redis's levels off.

usage: python benchmarks/soak.py [CHUNKS]
"""

import json
import sys
import threading
import time
from collections import deque

from bench.rig import largest_megabytes, messages, processes, rig
from sumgate import Client
from support import workload
from support.pipeline import Pipeline
from support.servers import until
from support.texts import GOOD, SOURCE

RETENTION_SECONDS = 10
SAMPLES = 10
BURST = 5000
# Of each burst: the chaos run's mix. The others are good, and documents of their own.
MIXED = 500
GOOD_ROW = {"source": SOURCE, "output": GOOD, "language": "en"}


def consume(pipeline: Pipeline, seen: dict[str, int], stop: threading.Event) -> None:
    redis, out = pipeline.redis, pipeline.key("out")
    redis.xgroup_create(out, "soak", "0", mkstream=True)
    while not stop.is_set():
        for _, entries in redis.xreadgroup("soak", "one", {out: ">"}, count=1000, block=500):
            for _, fields in entries:
                seen[json.loads(fields[b"data"])["type"]] += 1
            redis.xack(out, "soak", *(name for name, _ in entries))


def soak(pipeline: Pipeline, client: Client, chunks: int) -> None:
    pipeline.model.handler, pipeline.model.requests = workload.model(), deque(maxlen=1)
    worker = pipeline.start(retention_seconds=RETENTION_SECONDS)
    seen, stop = {"chunk": 0, "document": 0}, threading.Event()
    consumer = threading.Thread(target=consume, args=(pipeline, seen, stop), daemon=True)
    consumer.start()
    start, documents, peak = time.monotonic(), 0, 0
    print(" chunks  seconds  largest process MB  all processes MB  Redis's peak MB")
    for sent in range(BURST, chunks + 1, BURST):
        work = workload.plan(MIXED, seed=sent)
        documents += len(work.documents) + BURST - MIXED
        client.submit_raw(work.messages + messages([GOOD_ROW], BURST - MIXED))
        worker.log.write_bytes(b"")
        peak = max(peak, pipeline.redis.info("memory")["used_memory"])
        if sent % max(chunks // SAMPLES, BURST) == 0:
            total = sum(process.memory_info().rss for process in processes(worker)) / 2**20
            print(
                f"{sent:7,} {time.monotonic() - start:8.0f} {largest_megabytes(worker):19.0f}"
                f" {total:17.0f} {peak / 2**20:16.0f}",
                flush=True,
            )
            peak = 0
    until(lambda: seen == {"chunk": sent, "document": documents}, seconds=300)
    stop.set()
    consumer.join()
    time.sleep(RETENTION_SECONDS + 3)
    left = pipeline.redis.info("memory")["used_memory"] / 2**20
    print(
        f"consumed {seen}; after the retention Redis has {left:.0f} MB"
        f" in {pipeline.redis.dbsize()} keys"
    )


if __name__ == "__main__":
    with (
        rig() as pipeline,
        Client(
            pipeline.server.url, namespace=pipeline.settings["namespace"], max_backlog=BURST
        ) as client,
    ):
        soak(pipeline, client, int(sys.argv[1]) if sys.argv[1:] else 500_000)
