"""Redis's memory is bounded, but never at a consumer's expense."""

import time

from sumgate.settings.all import Settings
from sumgate.store.store import Store
from support.operating import rows
from support.servers import until
from support.texts import COPY, NO_LANGUAGE, chunk

# One of each, however much work there has been.
LASTING = {"in", "out", "dead", "events", "bell", "meta", "counts", "models", "workers"}
LASTING |= {"revisions", "servers", "lanes", "turns"}


def keys(pipeline):
    names = (key.decode().partition(":")[2] for key in pipeline.redis.keys(pipeline.key("*")))
    of_workers = ("celery:", "wake:", "gate:", "breaker:", "able:", "setup:", "served:")
    return {name for name in names if not name.startswith(of_workers)}


def test_all_that_is_finished_expires_and_with_it_the_duplicate_window(pipeline):
    pipeline.start(retention_seconds=3, document_timeout_seconds=0.5)
    first = chunk(run_id="r")
    pipeline.send(
        first,
        first,
        b"unreadable",
        chunk(COPY),
        chunk(NO_LANGUAGE, run_id="r"),
        chunk(generation=2, run_id="only a dead letter"),
        chunk(COPY, chunk_count=2, run_id="r"),
    )
    pipeline.events("document_finished", 4)
    rows(pipeline, "release", "--all")
    rows(pipeline, "dead", "purge", "--all")
    pipeline.command("results")
    until(lambda: keys(pipeline) <= LASTING)
    until(lambda: not any(pipeline.entries(name) for name in ("in", "out", "dead", "events")))
    assert pipeline.finish(first)["status"] == "accepted"


def test_unfinished_work_never_expires(pipeline):
    pipeline.start("--queues", "judge", retention_seconds=1)
    pipeline.send(chunk(COPY, run_id="r"), chunk(chunk_count=2))
    pipeline.idle()
    held = [
        key for kind in ("doc", "run") for key in pipeline.redis.keys(pipeline.key(f"{kind}:*"))
    ]
    assert [pipeline.redis.ttl(key) for key in held] == [-1] * 3


def test_nothing_is_trimmed_that_a_group_has_not_acknowledged(pipeline):
    redis, out, dead = pipeline.redis, pipeline.key("out"), pipeline.key("dead")
    for stream in (out, dead):
        redis.xgroup_create(stream, "slow", "0", mkstream=True)
    pipeline.start(retention_seconds=1)
    pipeline.send(chunk(), chunk(), b"unreadable")
    pipeline.wait("document", 2)
    [[_, read]] = redis.xreadgroup("slow", "me", {out: ">"}, count=3)
    redis.xack(out, "slow", read[0][0], read[2][0])
    until(lambda: redis.xlen(out) < 4)
    time.sleep(2)
    assert (redis.xlen(out), redis.xlen(dead)) == (3, 1)


def test_an_abandoned_group_pauses_intake_until_it_is_removed(pipeline):
    pipeline.redis.xgroup_create(pipeline.key("out"), "forgotten", "0", mkstream=True)
    pipeline.start(max_unread=10)
    pipeline.send(*(chunk() for _ in range(6)))
    paused = pipeline.events("intake_paused")[0]
    assert (paused["group"], paused["level"]) == ("forgotten", "error")
    pipeline.send(chunk())
    time.sleep(1.5)
    assert len(pipeline.records("chunk")) == 6
    assert pipeline.command("groups", "--remove", "forgotten").returncode == 0
    pipeline.wait("chunk", 7)


def test_a_group_that_keeps_up_pauses_nothing(pipeline):
    redis, out = pipeline.redis, pipeline.key("out")
    redis.xgroup_create(out, "quick", "0", mkstream=True)
    worker = pipeline.start(max_unread=10)
    for _ in range(8):
        pipeline.send(chunk())
        [[_, read]] = until(lambda: redis.xreadgroup("quick", "me", {out: ">"}))
        redis.xack(out, "quick", *(name for name, _ in read))
    until(lambda: redis.xlen(out) <= 10)
    assert worker.lines("intake_paused") == []


def test_a_quick_group_does_not_cost_a_slow_sink_its_events(pipeline):
    redis, events = pipeline.redis, pipeline.key("events")
    for _ in range(5):
        redis.xadd(events, {"count": 1, "lines": "{}"})
    redis.xgroup_create(events, "sink:slow", "0")
    redis.xgroup_create(events, "quick", "$")
    assert Store(Settings(**pipeline.settings, max_unread=2)).events.trim() == (None, 0)
    assert redis.xlen(events) == 5
