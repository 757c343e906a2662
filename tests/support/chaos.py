"""Feeds two workers a seeded workload while faults strike, and counts what went wrong.

The seed fixes the messages and the order of the faults; where they strike is up to the machine.
"""

import asyncio
import json
import math
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from unittest import mock

import psutil
import pytest

from sumgate import AsyncClient, Client
from sumgate.errors import StoreFull
from support import workload
from support.operating import rows
from support.pipeline import Pipeline
from support.replicated import NAME, Replicated
from support.servers import LEASE, PATIENCE, Certificates, RedisServer, until

LANES = ("in", "in:high", "in:low")


class Chaos:
    """Each fault is a method, which strikes and calls `send` for the rest of its burst."""

    FAULTS = ("kill_child", "kill_worker", "freeze_worker", "flush_celery")

    def __init__(self, chunks, seed=1, lease=LEASE, verifying=False):
        kinds = workload.VERIFIED_KINDS if verifying else workload.KINDS
        self.work = workload.plan(chunks, seed, kinds)
        self.records = len(self.work.chunks) + len(self.work.documents)
        self.patience = PATIENCE + chunks // 50
        self.chance = random.Random(seed)
        self.lease = lease
        self.settings = {"lease_seconds": lease, "max_concurrent_calls": 16}
        if verifying:
            self.settings |= {"verifier": "model", "severity": '{"unsupported": "regenerate"}'}
        # Figures to report, which are not failures.
        self.notes = {}

    def in_turn(self, count):
        """That many faults, of all kinds in equal parts."""
        rounds = (self.chance.sample(self.FAULTS, len(self.FAULTS)) for _ in range(count))
        return [fault for each in rounds for fault in each][:count]

    def run(self, folder, faults):
        """Returns counts of what went wrong, which should all be 0."""
        with self.set_up(folder) as self.pipeline:
            self.pipeline.model.handler = workload.model(delay=0.03)
            self.workers = [self.start_worker(), self.start_worker()]
            size = math.ceil(len(self.work.messages) / len(faults))
            for number, fault in enumerate(faults):
                self.strike(fault, self.work.messages[number * size :][:size])
            self.notes["faults"] = dict(Counter(faults))
            self.settle(self.drained)
            return workload.tally(self.pipeline, self.work) | self.tally()

    def strike(self, fault, burst):
        """Just after the burst's first part, when judges and calls have it in hand."""
        calls, first = len(self.pipeline.model.requests), len(burst) * 3 // 4
        self.send(burst[:first])
        until(lambda: len(self.pipeline.model.requests) > calls, pause=0.001)
        time.sleep(self.chance.uniform(0, 0.05))
        getattr(self, fault)(lambda: self.send(burst[first:]))

    def settle(self, probe):
        with suppress(AssertionError):  # the tally says more than a time-out does
            until(probe, self.patience, pause=0.2)

    def drained(self):
        redis, key = self.pipeline.redis, self.pipeline.key
        unread = redis.exists(key("inbox")) + sum(redis.xlen(key(lane)) for lane in LANES)
        return not unread and not self.has_jobs() and redis.xlen(key("out")) >= self.records

    def has_jobs(self):
        return bool(self.pipeline.redis.keys(self.pipeline.key("due:*")))

    def start_worker(self):
        worker = self.pipeline.start(**self.settings)
        until(lambda: b"worker_started" in worker.log.read_bytes())
        return worker

    def kill_child(self, send):
        with suppress(psutil.NoSuchProcess):
            self.chance.choice(self.chance.choice(self.workers).family()).kill()
        send()

    def kill_worker(self, send):
        self.workers.pop(0).kill()
        send()
        self.workers.append(self.start_worker())

    def freeze_worker(self, send):
        worker = self.chance.choice(self.workers)
        worker.signal_all(signal.SIGSTOP)
        send()
        time.sleep(self.lease + 1.5)
        worker.signal_all(signal.SIGCONT)

    def flush_celery(self, send):
        for key in self.pipeline.redis.keys(self.pipeline.key("celery:*")):
            self.pipeline.redis.delete(key)
        send()

    def logged(self):
        """The workers' lines. A kill can tear a log's last one."""
        for worker in self.pipeline.workers:
            for line in worker.log.read_bytes().splitlines():
                with suppress(ValueError):
                    yield json.loads(line)


class OnOneRedis(Chaos):
    """Producers write to the list and the three streams of a Redis that syncs every write."""

    FAULTS = (*Chaos.FAULTS, "kill_redis")

    @contextmanager
    def set_up(self, folder):
        with (
            RedisServer(folder, "--appendonly", "yes", "--appendfsync", "always") as server,
            Pipeline(server, folder) as pipeline,
        ):
            yield pipeline

    def send(self, messages):
        self.pipeline.redis.rpush(self.pipeline.key("inbox"), *messages[::4])
        for number, lane in enumerate(LANES, 1):
            self.pipeline.send(*messages[number::4], to=lane)

    def kill_redis(self, send):
        self.pipeline.server.kill()
        time.sleep(self.chance.uniform(0, 1))
        self.pipeline.server.start()
        send()

    def tally(self):
        pipeline, work = self.pipeline, self.work
        records = pipeline.records("chunk") + pipeline.records("document")
        attempts = [attempt for record in records for attempt in record["attempts"]]
        calls = sum(a["count"] for a in attempts if a["kind"] != "submitted")
        self.notes["model calls in histories"] = calls
        self.notes["model calls repeated"] = len(pipeline.model.requests) - calls
        events = Counter(
            attempt_recorded=len(attempts),
            chunk_finished=len(work.chunks),
            document_finished=len(work.documents),
            message_duplicate=work.duplicates,
            message_dead=len(work.unreadable),
        )

        def wrong_events():
            names = {e["event_id"]: e["event"] for e in self.logged() if "event_id" in e}
            return _differences(Counter(names.values()), events)

        self.settle(lambda: not wrong_events())
        letters = Counter(letter[b"data"] for letter in pipeline.entries("dead"))
        counts = pipeline.redis.hgetall(pipeline.key("counts"))
        counted = sum(int(n) for name, n in counts.items() if name.startswith(b"chunks|"))
        return {
            "wrong dead letters": _differences(letters, Counter(work.unreadable)),
            "wrong events": wrong_events(),
            "miscounted chunks": abs(counted - len(work.chunks)),
        }


class UnderSentinel(Chaos):
    """The client sends and consumes. All goes through sentinels, with passwords and TLS."""

    FAULTS = (*Chaos.FAULTS, "kill_master", "freeze_master", "switch_over", "kill_sentinel", "fill")

    @contextmanager
    def set_up(self, folder):
        self.seen, enough = Counter(), threading.Event()
        with (
            Replicated(folder, Certificates(folder)) as self.redises,
            Pipeline(self.redises, folder, **self.redises.settings) as pipeline,
            # The client reads its settings from here, like the workers.
            mock.patch.dict("os.environ", pipeline.environment(lease_seconds=self.lease)),
            mock.patch("sumgate.client.FAILOVER_SECONDS", PATIENCE),
            Client(min_replicas=1) as self.client,
            ThreadPoolExecutor(1) as consumer,
        ):
            # With a group that reads nothing, a full Redis keeps every result for the tally.
            pipeline.redis.xgroup_create(pipeline.key("out"), "tally", "0", mkstream=True)
            self.settings["max_unread"] = 2 * self.records
            self.consuming = consumer.submit(asyncio.run, self.consume(enough))
            try:
                yield pipeline
            finally:
                enough.set()
            self.consuming.result()

    async def consume(self, enough):
        async def read(client):
            async for result in client.consume("app"):
                record = result.record
                index = getattr(record, "chunk_index", None)
                self.seen[record.document_id, index, record.revision] += 1
                await client.ack(result)

        async with AsyncClient(min_replicas=1) as client:
            reading = asyncio.create_task(read(client))
            while not (enough.is_set() or reading.done()):
                await asyncio.sleep(0.1)
            reading.cancel()
            with suppress(asyncio.CancelledError):
                await reading

    def send(self, messages):
        self.client.submit_raw(messages)

    def kill_master(self, send):
        self.redises.master.kill()
        self.fail_over(
            send, lambda old: old.start("--replicaof", "127.0.0.1", str(self.redises.master.port))
        )

    def freeze_master(self, send):
        """It wakes up still believing that it is the master."""
        self.redises.master.process.send_signal(signal.SIGSTOP)
        self.fail_over(send, lambda old: old.process.send_signal(signal.SIGCONT))

    def switch_over(self, send):
        """The old master goes on taking writes, which are then thrown away."""
        self.redises.sentinels[-1].redis.execute_command("SENTINEL", "FAILOVER", NAME)
        self.fail_over(send, lambda old: None, patient=True)

    def kill_sentinel(self, send):
        self.redises.sentinels[0].kill()
        self.kill_master(send)
        self.redises.sentinels[0].start()
        self.redises.arm(600_000)
        self.redises.wait_until_ready()

    def fill(self, send):
        """The client is refused, and the workers finish what they have."""
        self.pipeline.redis.config_set("maxmemory", 1)
        with pytest.raises(StoreFull):
            send()
        until(lambda: not self.has_jobs(), self.patience)
        self.pipeline.idle()
        self.pipeline.redis.config_set("maxmemory", 0)
        send()

    def fail_over(self, send, revive, patient=False):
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

    def tally(self):
        """A failover makes the client send again, so events and dead letters may come twice."""
        self.settle(lambda: len(self.seen) >= self.records or self.consuming.done())
        self.notes["records that the consumer saw again"] = self.seen.total() - len(self.seen)
        letters = {letter[b"data"] for letter in self.pipeline.entries("dead")}
        lines = Counter(line["event"] for line in self.logged())
        killed = self.notes["faults"].get("kill_child", 0)
        [status] = rows(self.pipeline, "status")
        logs = (worker.log.read_text() for worker in self.pipeline.workers)
        password = self.redises.settings["sentinel_password"]
        return {
            "records that the consumer missed": self.records - len(self.seen),
            "wrong dead letters": len(letters ^ set(self.work.unreadable)),
            "pools that died by themselves": max(lines["pool_restarted"] - killed, 0),
            "internal errors": lines["internal_error"],
            "outages left open": int(status["redis"]["outage"] is not None),
            "logs with a password": sum(password in log for log in logs),
        }


def _differences(found, expected):
    return ((found - expected) + (expected - found)).total()
