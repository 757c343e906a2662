"""No chunk that the client confirmed is lost to a failover or a full Redis.

Everything goes through sentinels, with passwords and TLS. `make test-slow` has the first two
faults, and `make chaos` all of them, several times.
"""

import asyncio
import itertools
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from sumgate import AsyncClient, Client
from sumgate.errors import StoreFull
from support import servers, workload
from support.operating import rows
from support.pipeline import Pipeline
from support.replicated import NAME, SENTINEL_PASSWORD, Replicated
from support.servers import Certificates, until

pytestmark = pytest.mark.slow

CHUNKS = int(os.environ.get("CHAOS_CHUNKS", "3000")) // 5
SEED = int(os.environ.get("CHAOS_SEED", "1"))
LEASE = int(os.environ.get("CHAOS_LEASE", servers.LEASE))
MESSAGES_A_FAULT = 350


class Faults:
    """Each strikes while the workers have a burst in hand. `send` gives them the next."""

    def __init__(self, pipeline):
        self.pipeline = pipeline
        self.redises = pipeline.server

    def kill_master(self, send):
        self.redises.master.kill()
        self._fail_over(send, lambda old: old.start("--replicaof", *self._master()))

    def fill(self, send):
        redis, key = self.pipeline.redis, self.pipeline.key
        redis.config_set("maxmemory", 1)
        with pytest.raises(StoreFull):
            send()
        until(lambda: not redis.exists(*(key(f"due:{q}") for q in ("regenerate", "translate"))))
        self.pipeline.idle()
        redis.config_set("maxmemory", 0)
        send()

    def freeze_master(self, send):
        """It wakes up still believing that it is the master."""
        self.redises.master.process.send_signal(signal.SIGSTOP)
        self._fail_over(send, lambda old: old.process.send_signal(signal.SIGCONT))

    def switch_over(self, send):
        """The old master goes on taking writes, which are then thrown away."""
        self.redises.sentinels[-1].redis.execute_command("SENTINEL", "FAILOVER", NAME)
        self._fail_over(send, lambda old: None, patient=True)

    def kill_sentinel(self, send):
        self.redises.sentinels[0].kill()
        self.kill_master(send)
        self.redises.sentinels[0].start()
        self.redises.arm(600_000)
        self.redises.wait_until_ready()

    def _master(self):
        return "127.0.0.1", str(self.redises.master.port)

    def _fail_over(self, send, revive, patient=False):
        old = self.redises.master
        with ThreadPoolExecutor(1) as producer:
            sending = producer.submit(send)
            if not patient:
                self.redises.arm(1000)
            self.redises.wait_for_failover()
            self.pipeline.redis = self.redises.redis
            self.redises.arm(600_000)
            revive(old)
            self.redises.follow(old)
            sending.result()
        self.redises.wait_until_ready()

    def __iter__(self):
        kinds = (self.kill_master, self.fill, self.freeze_master, self.switch_over)
        return itertools.cycle((*kinds, self.kill_sentinel))


async def consume(options, seen, enough):
    async def read(client):
        async for result in client.consume("app"):
            record = result.record
            seen[record.document_id, getattr(record, "chunk_index", None), record.revision] += 1
            await client.ack(result)

    async with AsyncClient(**options) as client:
        reading = asyncio.create_task(read(client))
        while not (enough.is_set() or reading.done()):
            await asyncio.sleep(0.1)
        reading.cancel()
        with suppress(asyncio.CancelledError):
            await reading


@pytest.mark.timeout(900 + CHUNKS // 5)
def test_nothing_that_was_confirmed_is_lost(tmp_path, monkeypatch):
    monkeypatch.setenv("SUMGATE_SENTINEL_PASSWORD", SENTINEL_PASSWORD)
    monkeypatch.setenv("SUMGATE_LEASE_SECONDS", str(LEASE))
    monkeypatch.setattr("sumgate.client.FAILOVER_SECONDS", servers.PATIENCE)
    work, struck = workload.plan(CHUNKS, SEED), Counter()
    seen, enough = Counter(), threading.Event()
    with (
        Replicated(tmp_path, Certificates(tmp_path)) as redises,
        Pipeline(redises, tmp_path, **redises.settings) as pipeline,
        ThreadPoolExecutor(1) as consumer,
    ):
        options = {name: pipeline.settings[name] for name in ("redis_url", "namespace")}
        options |= {"redis_master": NAME, "min_replicas": 1}
        pipeline.model.handler = workload.model(delay=0.03)
        worker = pipeline.start(lease_seconds=LEASE, max_concurrent_calls=16)
        # With a group that reads nothing, a full Redis keeps every result for the tally.
        pipeline.redis.xgroup_create(pipeline.key("out"), "tally", "0", mkstream=True)
        consuming = consumer.submit(asyncio.run, consume(options, seen, enough))
        try:
            with Client(**options) as client:
                starts, half = range(0, len(work.messages), MESSAGES_A_FAULT), MESSAGES_A_FAULT // 2
                for start, fault in zip(starts, Faults(pipeline), strict=False):
                    burst = work.messages[start : start + MESSAGES_A_FAULT]
                    calls = len(pipeline.model.requests)
                    client.submit_raw(burst[:half])
                    until(lambda calls=calls: len(pipeline.model.requests) > calls, pause=0.001)
                    fault(lambda rest=burst[half:] or burst: client.submit_raw(rest))
                    struck[fault.__name__] += 1
            records = len(work.chunks) + len(work.documents)
            with suppress(AssertionError):  # the tally says more than a time-out does
                until(lambda: len(seen) >= records or consuming.done(), pause=0.5)
        finally:
            enough.set()
        consuming.result()

        faults = workload.tally(pipeline, work)
        print(
            f"\n{len(work.chunks)} chunks, seed {SEED}; faults: {dict(struck)}\n{faults}\n"
            f"the consumer saw {len(seen)} of {records} records,"
            f" and {seen.total() - len(seen)} again"
        )
        assert faults == dict.fromkeys(faults, 0)
        assert len(seen) == records
        assert {letter[b"data"] for letter in pipeline.entries("dead")} == set(work.unreadable)
        assert worker.lines("pool_restarted") == worker.lines("internal_error") == []
        assert rows(pipeline, "status")[0]["redis"]["outage"] is None
        assert "watch-pass" not in worker.log.read_text()
