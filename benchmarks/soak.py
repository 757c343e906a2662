"""One long run under faults: nothing is lost or doubled, and a worker's memory is flat.

usage: python benchmarks/soak.py [CHUNKS [FAULTS]]

Progress goes to standard error. The exit status is 1 if a check failed.
"""

import json
import resource
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import count, islice
from statistics import median

import psutil

from bench.faults import Fleet
from bench.rig import processes, rig
from support import workload
from support.accounts import Accounts
from support.pipeline import Pipeline

# It bounds Redis's memory. A duplicate that a fault delays for longer would be taken for new.
RETENTION_SECONDS = 60
BURST = 1000
# Chunks that may be open at once: enough that every fault meets a backlog.
WINDOW = 3000
# While a chunk has waited longer, nothing is sent that could pass it.
PATIENCE_SECONDS = 10
STALL_SECONDS = 180
# From the run's second quarter to its last, in any one process.
MAX_GROWTH = 0.1

BUG = b'"internal_error"'
DEATHS = (b'"pool_restarted"', b"exited with", b"Hard time limit")

PROFILES = {
    "checked": {"verifier": "support.verifiers:Doubter", "severity": {"unsupported": "regenerate"}},
    "hasty": {"max_attempts": 2},
}
HASTY_KINDS = [(*kind, story[:2]) for *kind, story in workload.KINDS]
# The most urgent are sent last, so that only their priority can put them first.
LANES = {"low": "in:low", "normal": "in", "high": "in:high"}


def burst(number: int) -> Iterator[tuple[str, workload.Workload]]:
    """A tenth is the chaos run's mix, in each profile. The rest are good one-chunk documents."""
    mixed = ("checked", workload.VERIFIED_KINDS), ("hasty", HASTY_KINDS)
    for place, (profile, kinds) in enumerate(mixed):
        lane = list(LANES.values())[(number + place) % len(LANES)]
        yield lane, workload.plan(BURST // 20, f"{profile}:{number}", kinds, profile=profile)
    good = workload.KINDS[:1]
    for priority, lane in LANES.items():
        yield lane, workload.plan(BURST * 3 // 10, f"{priority}:{number}", good, sizes=(1, 1))


class Run:
    def __init__(self, pipeline: Pipeline, chunks: int, faults: int) -> None:
        self.pipeline, self.chunks, self.faults = pipeline, chunks, faults
        self.accounts = Accounts()
        self.struck: Counter[str] = Counter()
        self.seen: Counter[str] = Counter()
        self.waited: Counter[str] = Counter()
        self.sent_at: list[float] = []
        self.sizes: dict[psutil.Process, list[float]] = defaultdict(list)
        self.redis_peak = self.longest_wait = 0.0
        self.calls = count()
        answer = workload.model()
        pipeline.model.handler = lambda request: (next(self.calls), answer(request))[1]
        pipeline.model.requests = deque(maxlen=1)
        for stream in ("out", "dead"):
            pipeline.redis.xgroup_create(pipeline.key(stream), "soak", "0", mkstream=True)
        self.fleet = Fleet(pipeline)

    def go(self) -> None:
        striking: Future[None] = Future()
        threading.Thread(target=self._strike, args=(striking,), daemon=True).start()
        moved = time.monotonic()
        while not self._is_over(striking) and time.monotonic() - moved < STALL_SECONDS:
            with self.fleet.connection:
                busy = self._send() | self._read()
            if busy:
                moved = time.monotonic()
            time.sleep(0.01 if busy else 0.1)
        # What is doubled comes late.
        time.sleep(5)
        with self.fleet.connection:
            while self._read():
                pass
        self._skim_logs()

    def _is_over(self, striking: Future[None]) -> bool:
        if not striking.done():
            return False
        striking.result()
        return self.accounts.sent["chunks"] >= self.chunks and not self.accounts.left()

    def _due(self) -> float:
        """After how many chunks the next fault strikes."""
        return self.struck.total() * self.chunks / self.faults if self.faults else self.chunks

    def _strike(self, done: Future[None]) -> None:
        try:
            for fault in islice(self.fleet.faults(), self.faults):
                while self.accounts.sent["chunks"] - len(self.accounts.chunks) <= self._due():
                    time.sleep(0.02)
                self.seen["faults with work"] += bool(self.accounts.chunks)
                fault()
                self.struck[fault.__name__] += 1
        except BaseException as error:
            done.set_exception(error)
        else:
            done.set_result(None)

    def _send(self) -> bool:
        sent = self.accounts.sent["chunks"]
        too_far = sent > self._due() + 3 * WINDOW or len(self.accounts.chunks) >= WINDOW
        if too_far or self._oldest_wait() > PATIENCE_SECONDS or sent >= self.chunks:
            return False
        for lane, work in burst(len(self.sent_at)):
            self.accounts.expect(work)
            self.pipeline.send(*work.messages, to=lane)
        self.sent_at.append(time.monotonic())
        self._skim_logs()
        used = self.pipeline.redis.info("memory")["used_memory"] / 2**20
        self.redis_peak = max(self.redis_peak, used)
        if len(self.sent_at) % 50 == 0:
            seconds = self.sent_at[-1] - self.sent_at[0]
            progress = f"{sent + BURST:,} chunks, {self.struck.total()} faults, {seconds:.0f} s"
            print(progress, file=sys.stderr)
        return True

    def _oldest_wait(self) -> float:
        oldest = next(iter(self.accounts.chunks), None)
        return self._wait_of(oldest[0]) if oldest else 0

    def _wait_of(self, document_id: str) -> float:
        return time.monotonic() - self.sent_at[int(document_id.split(":")[1])]

    def _read(self) -> bool:
        for data in self._take("dead"):
            self.accounts.bury(data)
        records = [json.loads(data) for data in self._take("out")]
        for record in records:
            self.accounts.settle(record)
            for attempt in record["attempts"]:
                self.seen[attempt["kind"]] += attempt["count"]
            if record["type"] == "chunk":
                group, wait = (
                    record["document_id"].split(":")[0],
                    self._wait_of(record["document_id"]),
                )
                self.seen[group] += 1
                self.waited[group] += wait
                self.longest_wait = max(self.longest_wait, wait)
                self.seen["chunks"] += 1
                if self.seen["chunks"] % BURST == 0:
                    self._weigh()
        return bool(records)

    def _take(self, stream: str) -> list[bytes]:
        redis, key = self.pipeline.redis, self.pipeline.key(stream)
        for _, entries in redis.xreadgroup("soak", "one", {key: ">"}, count=2 * BURST):
            redis.xack(key, "soak", *(name for name, _ in entries))
            return [fields[b"data"] for _, fields in entries]
        return []

    def _weigh(self) -> None:
        for process in processes(self.fleet.steady):
            with suppress(psutil.NoSuchProcess):
                self.sizes[process].append(process.memory_info().rss / 2**20)

    def _skim_logs(self) -> None:
        """Empties them, or they would grow to gigabytes."""
        for worker in list(self.pipeline.workers):
            with worker.log.open("r+b") as log:
                text = log.read()
                log.truncate(0)
            self.seen["internal errors"] += text.count(BUG)
            shown = (BUG, *DEATHS) if worker is self.fleet.steady else (BUG,)
            for sign in filter(text.__contains__, shown):
                line = next(line for line in text.splitlines() if sign in line)
                print(line.decode(errors="replace"), file=sys.stderr)


def memory(run: Run) -> list[tuple[float, float]]:
    """For each of the steady worker's processes, its megabytes early and late in the run."""
    return [
        (median(sizes[len(sizes) // 4 : len(sizes) // 2 + 1]), median(sizes[-len(sizes) // 4 :]))
        for sizes in run.sizes.values()
    ]


def failures(run: Run, waits: dict[str, float]) -> list[str]:
    totals: Counter[str] = Counter()
    for name, total in run.pipeline.redis.hgetall(run.pipeline.key("counts")).items():
        totals[name.decode().partition("|")[0]] += int(total)
    found = run.accounts.wrong() | {
        "chunks not sent": max(run.chunks - run.accounts.sent["chunks"], 0),
        "faults not struck": run.faults - run.struck.total(),
        "internal errors": run.seen["internal errors"],
        "events dropped": totals["events_dropped"],
        "processes that grew": sum(late > early * (1 + MAX_GROWTH) for early, late in memory(run)),
        "steady processes that ended": sum(not process.is_running() for process in run.sizes),
        "times that high waited longer than low": int(waits["high"] >= waits["low"]),
    }
    found |= {f"{name} miscounted": totals[name] - n for name, n in run.accounts.sent.items()}
    return [f"{number} {what}" for what, number in found.items() if number]


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.most_common())


def main(chunks: int, faults: int) -> int:
    settings = {"retention_seconds": RETENTION_SECONDS, "profiles": json.dumps(PROFILES)}
    # Redis writes its file before it answers, and killing a process loses no written page.
    with rig("--appendfsync", "no", max_concurrent_calls=16, **settings) as pipeline:
        run = Run(pipeline, chunks, faults)
        run.go()
        seconds, seen = time.monotonic() - run.sent_at[0], run.seen
        waits = {priority: run.waited[priority] / max(seen[priority], 1) for priority in LANES}
        failed = failures(run, waits)
    calls = seen["generated"] + seen["translated"] + seen["outage"]
    own_peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    print(
        f"sent in {seconds:.0f} s: {listed(run.accounts.sent)}",
        f"{run.struck.total():,} faults, {seen['faults with work']:,} with work open:"
        f" {listed(run.struck)}",
        f"profiles: {', '.join(f'{seen[name]:,} {name}' for name in PROFILES)};"
        f" {seen['verified']:,} verifications by the plug-in",
        f"model calls: {calls:,} in histories, {next(run.calls) - calls:,} repeated",
        "mean wait: "
        + ", ".join(f"{name} {wait:.1f} s" for name, wait in waits.items())
        + f"; longest {run.longest_wait:.0f} s, of {RETENTION_SECONDS} s of retention",
        "MB of the unkilled worker's processes, second quarter > last: "
        + ", ".join(f"{early:.0f} > {late:.0f}" for early, late in memory(run)),
        f"peak MB: Redis {run.redis_peak:.0f}, this program {own_peak:.0f}",
        f"FAILED: {', '.join(failed)}" if failed else "PASSED: none lost or doubled, memory flat",
        sep="\n",
    )
    return bool(failed)


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    sys.exit(main(size, int(sys.argv[2]) if sys.argv[2:] else size // 1000))
