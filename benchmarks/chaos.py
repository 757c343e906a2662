"""Sends chunks to two workers while faults strike, and counts what was lost or doubled.

usage: python benchmarks/chaos.py [--chunks N] [--faults N] [--one-redis] [--verifying]

Workers are killed and frozen, and Celery's queues flushed. Redis runs under sentinels and is failed
over and filled; with --one-redis it is killed and started again. TEST_REDIS names another server,
such as `redis-server=6.2`. Exits with 1 if anything went wrong.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from bench.rig import say
from support.chaos import OnOneRedis, UnderSentinel

# With fewer chunks between two faults, a fault may find no call to meet.
FEWEST_CHUNKS_A_FAULT = 50


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chunks", type=int, default=100_000, help="default: %(default)s")
    parser.add_argument("--faults", type=int, default=45, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lease", type=int, default=2, help="in seconds (default: %(default)s)")
    parser.add_argument("--one-redis", action="store_true", help="no sentinels and no replica")
    parser.add_argument("--verifying", action="store_true", help="with a scripted verifier")
    given = parser.parse_args()
    if not 0 < given.faults <= given.chunks // FEWEST_CHUNKS_A_FAULT:
        parser.error(f"give at least one fault, and {FEWEST_CHUNKS_A_FAULT} chunks for each")

    kind = OnOneRedis if given.one_redis else UnderSentinel
    chaos, start = kind(given.chunks, given.seed, given.lease, given.verifying), time.monotonic()
    work = chaos.work
    say(
        "sending",
        f"{len(work.chunks):,} chunks in {len(work.documents):,} documents,"
        f" {work.duplicates:,} duplicates and {len(work.unreadable):,} unreadable messages",
    )
    with tempfile.TemporaryDirectory() as folder:
        wrong = chaos.run(Path(folder), chaos.in_turn(given.faults))
    for name, figure in (chaos.notes | wrong).items():
        say(name, str(figure))
    say("time", f"{time.monotonic() - start:.0f} s")
    return int(any(wrong.values()))


if __name__ == "__main__":
    sys.exit(main())
