"""Spending has a ceiling for the whole fleet, and work over it waits."""

import threading
import time

from support.scripted import chat
from support.servers import until
from support.texts import COPY, GOOD, chunk


def start_two(pipeline, **settings):
    pipeline.start(**settings)
    pipeline.start("--queues", "regenerate", **settings)
    pipeline.events("worker_started", 3)


def settled_at(pipeline, records):
    pipeline.wait("chunk", records)
    time.sleep(1.5)
    assert len(pipeline.records("chunk")) == len(pipeline.model.requests) == records


def test_calls_at_once(pipeline):
    inside, seen = set(), []

    def model(request):
        inside.add(threading.get_ident())
        seen.append(len(inside))
        until(lambda: max(seen) >= 3)
        # Time for a call over the ceiling to arrive.
        time.sleep(0.3)
        inside.remove(threading.get_ident())
        return chat(GOOD)

    pipeline.model.handler = model
    start_two(pipeline, max_concurrent_calls=3)
    pipeline.send(*(chunk(COPY) for _ in range(24)))
    pipeline.wait("chunk", 24)
    assert max(seen) == 3


def test_calls_a_minute(pipeline):
    start_two(pipeline, max_calls_per_minute=5)
    pipeline.send(*(chunk(COPY) for _ in range(8)))
    settled_at(pipeline, 5)
    # A minute passes for two of the calls.
    window = pipeline.key("minute:model")
    for call in pipeline.redis.zrange(window, 0, 1):
        pipeline.redis.zincrby(window, -60_000, call)
    settled_at(pipeline, 7)


def test_tokens_a_minute(pipeline):
    start_two(pipeline, max_tokens_per_minute=500)
    pipeline.send(*(chunk(COPY) for _ in range(12)))
    # Each call uses 120, so a fifth would be over.
    settled_at(pipeline, 4)
    # A minute passes.
    window = pipeline.key("spent")
    with pipeline.redis.pipeline() as together:
        for second, tokens in pipeline.redis.hgetall(window).items():
            together.hdel(window, second).hset(window, int(second) - 61, tokens)
        together.execute()
    settled_at(pipeline, 8)
    assert not pipeline.redis.exists(pipeline.key("reserved"))


def test_tokens_a_day(pipeline):
    start_two(pipeline, max_tokens_per_day=360, max_concurrent_calls=1)
    pipeline.send(*(chunk(COPY) for _ in range(8)))
    settled_at(pipeline, 3)
    # Midnight passes.
    pipeline.redis.hincrby(pipeline.key("gate:model"), "day", -1)
    settled_at(pipeline, 6)


def test_tokens_are_estimated_for_a_server_that_reports_none(pipeline):
    pipeline.model.handler = lambda request: chat(GOOD, usage=None)
    pipeline.start(max_tokens_per_day=100, max_concurrent_calls=1)
    pipeline.send(chunk(COPY), chunk(COPY))
    settled_at(pipeline, 1)
