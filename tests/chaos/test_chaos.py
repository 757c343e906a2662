"""Every stored message ends in one result, as a duplicate or as a dead letter, whatever fails.

`make chaos` is the long run. CHAOS_CHUNKS, CHAOS_SEED, CHAOS_LEASE and TEST_REDIS vary it.
The seed fixes the messages and the order of the faults; where they strike is up to the machine.
"""

import json
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from support import servers, workload
from support.servers import until

pytestmark = pytest.mark.slow

CHUNKS = int(os.environ.get("CHAOS_CHUNKS", "2500"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
MESSAGES_A_FAULT = 450
LANES = ("in", "in:high", "in:low")
LEASE = int(os.environ.get("CHAOS_LEASE", servers.LEASE))


class Fleet:
    def __init__(self, pipeline, chance):
        self.pipeline = pipeline
        self.chance = chance
        self.workers = [self.start(), self.start()]

    def start(self):
        worker = self.pipeline.start(lease_seconds=LEASE, max_concurrent_calls=16)
        until(lambda: b"worker_started" in worker.log.read_bytes())
        return worker

    def kill_child(self):
        with suppress(psutil.NoSuchProcess):
            self.chance.choice(self.chance.choice(self.workers).family()).kill()

    def kill_group(self):
        self.workers.pop(0).kill()
        self.workers.append(self.start())

    def freeze(self):
        worker = self.chance.choice(self.workers)
        worker.signal_all(signal.SIGSTOP)
        time.sleep(LEASE + 1.5)
        worker.signal_all(signal.SIGCONT)

    def kill_redis(self):
        self.pipeline.server.kill()
        time.sleep(self.chance.uniform(0, 1))
        self.pipeline.server.start()

    def flush_celery(self):
        for key in self.pipeline.redis.keys(self.pipeline.key("celery:*")):
            self.pipeline.redis.delete(key)

    def faults(self):
        kinds = [self.kill_child, self.kill_group, self.freeze, self.kill_redis, self.flush_celery]
        while True:
            yield from self.chance.sample(kinds, len(kinds))


def feed(pipeline, messages, fleet):
    """Each fault strikes just after a burst, when judges and calls have it in hand."""
    struck = Counter()
    bursts = range(0, len(messages), MESSAGES_A_FAULT)
    for start, fault in zip(bursts, fleet.faults(), strict=False):
        burst = messages[start : start + MESSAGES_A_FAULT]
        calls = len(pipeline.model.requests)
        pipeline.redis.rpush(pipeline.key("inbox"), *burst[:50])
        for lane, part in zip(LANES, (burst[50:250], burst[250:350], burst[350:]), strict=True):
            pipeline.send(*part, to=lane)
        until(lambda calls=calls: len(pipeline.model.requests) > calls, pause=0.001)
        time.sleep(fleet.chance.uniform(0, 0.05))
        fault()
        struck[fault.__name__] += 1
    return struck


def logged(pipeline):
    """Distinct events by name. A kill can tear a log's last line."""
    events = {}
    for worker in pipeline.workers:
        for line in worker.log.read_bytes().splitlines():
            with suppress(ValueError, KeyError):
                event = json.loads(line)
                events[event["event_id"]] = event["event"]
    return Counter(events.values())


@pytest.mark.timeout(900 + CHUNKS // 10)
@pytest.mark.parametrize("verifying", [False, True], ids=["plain", "verifying"])
def test_nothing_is_lost_or_doubled(fragile, verifying):
    work = workload.plan(CHUNKS, SEED, workload.VERIFIED_KINDS if verifying else workload.KINDS)
    if verifying:
        fragile.settings |= {"verifier": "model", "severity": '{"unsupported": "regenerate"}'}
    fragile.model.handler = workload.model(delay=0.03)
    struck = feed(fragile, work.messages, Fleet(fragile, random.Random(SEED)))

    def drained():
        redis, key = fragile.redis, fragile.key
        waiting = redis.exists(key("inbox"), *redis.keys(key("due:*")))
        waiting += sum(redis.xlen(key(lane)) for lane in LANES)
        return not waiting and redis.xlen(key("out")) >= len(work.chunks) + len(work.documents)

    with suppress(AssertionError):  # the tally says more than a time-out does
        until(drained, seconds=servers.PATIENCE + CHUNKS // 50, pause=0.5)
    faults = workload.tally(fragile, work)
    attempts = [
        a for kind in ("chunk", "document") for r in fragile.records(kind) for a in r["attempts"]
    ]
    calls = sum(a["count"] for a in attempts if a["kind"] != "submitted")
    server = fragile.redis.info("server")
    print(
        f"\n{server.get('server_name', 'redis')}"
        f" {server.get('valkey_version', server['redis_version'])}, seed {SEED}:"
        f" {len(work.chunks)} chunks in {len(work.documents)} documents, {work.duplicates}"
        f" duplicates, {len(work.unreadable)} unreadable\nfaults: {dict(struck)}\n{faults}\n"
        f"model calls: {calls} in histories, {len(fragile.model.requests) - calls} repeated"
    )
    assert len(struck) == 5
    assert faults == dict.fromkeys(faults, 0)
    assert sorted(letter[b"data"] for letter in fragile.entries("dead")) == sorted(work.unreadable)

    events = {
        "attempt_recorded": len(attempts),
        "chunk_finished": len(work.chunks),
        "document_finished": len(work.documents),
        "message_duplicate": work.duplicates,
        "message_dead": len(work.unreadable),
    }
    with suppress(AssertionError):
        until(lambda: logged(fragile) == events, pause=1)
    assert logged(fragile) == events
    counts = fragile.redis.hgetall(fragile.key("counts"))
    assert sum(int(n) for name, n in counts.items() if name.startswith(b"chunks|")) == CHUNKS
