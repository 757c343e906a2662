"""Waiting: for one result, behind a slow model, and after a worker's death."""

import json
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.rig import Row, cpu_seconds, largest_megabytes, messages, published, rig, say, warm
from sumgate import Client
from support.pipeline import Pipeline, in_turn
from support.scripted import chat
from support.servers import until
from support.texts import COPY, GOOD, chunk

IDLE_SECONDS = 20
BACKFILL = 20_000
CALL_SECONDS = 0.2
# Longer than a judge listens on, so that each chunk has to wake a task.
GAP_SECONDS = 0.25


def _median_milliseconds(pipeline: Pipeline, rows: list[Row]) -> float:
    out, times = pipeline.key("out"), []
    for message in messages(rows, 60, metadata={"timed": True}):
        time.sleep(GAP_SECONDS)
        last = pipeline.redis.xrevrange(out, count=1)[0][0]
        start = time.perf_counter()
        pipeline.redis.xadd(pipeline.key("in"), {"data": message})
        found = False
        while not found:
            for _, entries in pipeline.redis.xread({out: last}, block=2000):
                last = entries[-1][0]
                found = any(b'"timed"' in fields[b"data"] for _, fields in entries)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def latency(rows: list[Row]) -> None:
    with rig() as pipeline:
        pipeline.model.handler = in_turn(chat(GOOD, delay=2))
        worker = warm(pipeline, rows)
        alone = _median_milliseconds(pipeline, rows)
        before = cpu_seconds(worker)
        time.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(worker) - before) / IDLE_SECONDS
        say("idle", f"median {alone:.1f} ms from input to result; {idle:.2%} of a core")
        pipeline.send(*(chunk(COPY) for _ in range(5000)))
        pipeline.idle()
        behind = _median_milliseconds(pipeline, rows)
        say("while 5,000 wait on a model", f"median {behind:.1f} ms; {behind / alone:.2f} times")


def _timed(pipeline: Pipeline, client: Client, message: Row) -> float:
    out, name = pipeline.key("out"), message["document_id"].encode()
    last, start = pipeline.redis.xrevrange(out, count=1)[0][0], time.perf_counter()
    client.submit(message)
    while True:
        for _, entries in pipeline.redis.xread({out: last}, block=2000):
            last = entries[-1][0]
            if any(name in fields[b"data"] for _, fields in entries):
                return time.perf_counter() - start


def priority(rows: list[Row]) -> None:
    """A user's chunk behind a backfill, of which a tenth needs a call."""
    cases = {
        "idle": (0, "normal", "normal"),
        f"behind {BACKFILL:,}, no priorities": (BACKFILL, "normal", "normal"),
        f"high behind {BACKFILL:,} low": (BACKFILL, "low", "high"),
    }
    for case, (count, theirs, ours) in cases.items():
        with rig() as pipeline, ThreadPoolExecutor() as users:
            warm(pipeline, rows)
            pipeline.finish(chunk(COPY))
            pipeline.model.handler = in_turn(chat(GOOD, delay=CALL_SECONDS))
            backfill = messages(rows, count, priority=theirs)
            backfill[::10] = [
                json.dumps(chunk(COPY, priority=theirs)).encode() for _ in backfill[::10]
            ]
            place = {"namespace": pipeline.settings["namespace"], "max_backlog": 2 * BACKFILL}
            with Client(pipeline.server.url, **place) as client:
                pipeline.redis.hset(pipeline.key("paused"), "judge", 1)
                client.submit_raw(backfill)
                pipeline.redis.delete(pipeline.key("paused"))
                time.sleep(1.5)  # until judges and calls are busy
                sent = [chunk(answer, priority=ours) for answer in (GOOD, COPY)]
                passing, regenerated = users.map(partial(_timed, pipeline, client), sent)
            say(case, f"{passing:.2f} s; with a call of {CALL_SECONDS} s, {regenerated:.2f} s")


def calls(rows: list[Row]) -> None:
    with rig(max_concurrent_calls=100) as pipeline:
        worker = warm(pipeline, rows)
        pipeline.finish(chunk(COPY))
        pipeline.model.handler = in_turn(chat(GOOD, delay=1))
        before, start = published(pipeline), time.perf_counter()
        pipeline.send(*(chunk(COPY) for _ in range(200)))
        until(lambda: published(pipeline) == before + 400, pause=0.005)
        say(
            "200 calls of 1 s, 100 at a time",
            f"{time.perf_counter() - start:.2f} s;"
            f" largest process {largest_megabytes(worker):.0f} MB",
        )


def recovery(rows: list[Row]) -> None:
    lease = 5
    with rig(lease_seconds=lease) as pipeline:
        pipeline.model.handler = in_turn(chat(GOOD, delay=600))
        doomed = pipeline.start()
        pipeline.send(chunk(COPY))
        until(lambda: pipeline.model.requests)
        heir = warm(pipeline, rows)
        pipeline.events("worker_started", 4)
        doomed.kill()
        # What a judge holds when it dies.
        with pipeline.redis.pipeline() as together:
            for message in messages(rows, 200):
                together.xadd(pipeline.key("in"), {"data": message})
            together.xreadgroup("judges", "judges", {pipeline.key("in"): ">"}).execute()
        start = time.monotonic()
        pipeline.idle()
        batch = time.monotonic() - start
        until(lambda: len(pipeline.model.requests) == 2)
        call = pipeline.model.requests[1].time - start
        say(f"after a kill, with a lease of {lease} s", f"call {call:.1f} s; batch {batch:.1f} s")
        start = time.monotonic()
        heir.stop()
        say("SIGTERM during a call that does not end", f"{time.monotonic() - start:.1f} s")
