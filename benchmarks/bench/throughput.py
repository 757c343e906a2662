"""Backlogs: CPU beside the alternatives, two processes beside one, growth, and memory."""

import signal
import statistics
import time
from pathlib import Path

from celery import Celery

from bench.rig import (
    Cost,
    Row,
    cpu_seconds,
    drain,
    largest_megabytes,
    load,
    messages,
    published,
    redis_seconds,
    rig,
    say,
    warm,
)
from support.servers import until

CHUNKS = 5000
ROUNDS = 3
BASELINES = {"PYTHONPATH": str(Path(__file__).parents[1])}


def _sumgate(rows: list[Row], processes: int = 1) -> Cost:
    with rig() as pipeline:
        worker = warm(pipeline, rows, f"--processes={processes}")
        return drain(pipeline, worker, messages(rows, CHUNKS))


def _bare_loop(rows: list[Row]) -> Cost:
    with rig() as pipeline:
        worker = warm(pipeline, rows, command=["bench.bare_loop"], env=BASELINES)
        return drain(pipeline, worker, messages(rows, CHUNKS))


def _task_each(rows: list[Row]) -> Cost:
    """Like the others, it is not charged for filling its queue."""
    with rig() as pipeline, Celery(broker=pipeline.server.url) as app:
        celery = ("-q", "-A", "bench.task_each", "worker", "--concurrency=1")
        worker = pipeline.start(*celery, command=["celery"], env=BASELINES)
        for message in messages(rows, 500):
            app.send_task("judge", [message.decode()])
        until(lambda: published(pipeline) == 1000)
        worker.signal_all(signal.SIGSTOP)
        for message in messages(rows, CHUNKS):
            app.send_task("judge", [message.decode()])
        before = cpu_seconds(worker), redis_seconds(pipeline), time.monotonic()
        worker.signal_all(signal.SIGCONT)
        until(lambda: published(pipeline) == 1000 + 2 * CHUNKS, seconds=600)
        after = cpu_seconds(worker), redis_seconds(pipeline), time.monotonic()
        return Cost(*((b - a) * 1000 / CHUNKS for a, b in zip(before, after, strict=True)))


def _median(costs: tuple[Cost, ...]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def throughput(rows: list[Row]) -> None:
    rounds = [
        (_sumgate(rows), _task_each(rows), _bare_loop(rows), _sumgate(rows, 2))
        for _ in range(ROUNDS)
    ]
    ours, each, bare, two = map(_median, zip(*rounds, strict=True))
    for name, cost in (("sumgate", ours), ("a task for each chunk", each), ("bare loop", bare)):
        say(
            f"chunks a CPU second, {name}",
            f"{1000 / cost.cpu:,.0f} (worker {cost.worker:.3f} ms, Redis {cost.redis:.3f} ms);"
            f" sumgate has {cost.cpu / ours.cpu:.2f} times that",
        )
    say(
        "chunks a second",
        f"one judge {1000 / ours.wall:,.0f}; two {1000 / two.wall:,.0f};"
        f" {ours.wall / two.wall:.2f} times",
    )
    say("one Redis core is full at", f"{1000 / ours.redis:,.0f} chunks a second")


def _longer(rows: list[Row]) -> list[Row]:
    """Each source with nine others of its language behind it."""
    longer = []
    for language in {row.get("language") for row in rows}:
        same = [row for row in rows if row.get("language") == language]
        for n, row in enumerate(same):
            sources = (same[(n + k) % len(same)]["source"] for k in range(10))
            longer.append(row | {"source": "\n".join(sources)})
    return longer


def _documents(rows: list[Row], size: int, count: int) -> list[bytes]:
    """Every point differs, so that cleaning across chunks has as much to do in either size."""
    language = statistics.mode(row.get("language") for row in rows)
    same = [row for row in rows if row.get("language") == language]
    numbered = []
    for n in range(size * count):
        row = same[n % len(same)]
        numbered.append(
            row
            | {"output": row["output"].replace('."', f' ({n})."')}
            | {"document_id": f"{size}-{n // size}", "chunk_index": n % size, "chunk_count": size}
        )
    return messages(numbered, len(numbered))


def growth(rows: list[Row]) -> None:
    with rig("--slowlog-log-slower-than", "1000", model=None, model_url=None) as pipeline:
        worker = warm(pipeline, rows, "--processes=1")
        usual = drain(pipeline, worker, messages(rows, CHUNKS)).cpu
        longer = drain(pipeline, worker, messages(_longer(rows), len(rows))).cpu
        say("ten times the source", f"{longer / 10 / usual:.2f} times the CPU for each character")
        deeper = drain(pipeline, worker, messages(rows, 10 * CHUNKS)).cpu
        say("ten times the backlog", f"{deeper / usual:.2f} times the CPU for each chunk")
        say("largest process after it", f"{largest_megabytes(worker):.0f} MB")
    with rig("--slowlog-log-slower-than", "1000") as pipeline:
        worker = warm(pipeline, rows, "--processes=1")
        drain(pipeline, worker, _documents(rows, 2, 1), 3)
        small = drain(pipeline, worker, _documents(rows, 200, 20), 4020).cpu
        pipeline.redis.slowlog_reset()
        large = drain(pipeline, worker, _documents(rows, 2000, 2), 4002).cpu
        say("2,000 chunks a document beside 200", f"{large / small:.2f} times the CPU for each")
        slow = pipeline.redis.execute_command("SLOWLOG", "GET", 128)
        say("longest Redis command meanwhile", f"{max(e[2] for e in slow) / 1000:.0f} ms")


def redis_bytes(rows: list[Row]) -> None:
    def used() -> int:
        memory = pipeline.redis.info("memory")
        return int(memory["used_memory"] - memory["mem_clients_normal"] - memory["mem_aof_buffer"])

    with rig() as pipeline:
        warm(pipeline, rows, "--queues=judge")
        sent, start = messages(rows, CHUNKS), used()
        load(pipeline, sent)
        unread = used()
        pipeline.redis.delete(pipeline.key("paused"))
        pipeline.idle()
        finished = used()
        pipeline.send(*messages(rows, CHUNKS, output="Sure!"))
        pipeline.idle()
        say(
            "Redis bytes for a chunk",
            f"sent {sum(map(len, sent)) // CHUNKS:,}; unread {(unread - start) // CHUNKS:,};"
            f" waiting for a model {(used() - finished) // CHUNKS:,};"
            f" finished, with its records and events {(finished - start) // CHUNKS:,}",
        )
