"""Speed and memory, each beside what it is compared with in the same run.

usage: python benchmarks/speed.py FILE [MEASURE...]

FILE holds chunk results; those whose `metadata.kind` starts with "good" are used, or all if
none has a kind. Run it on a machine that is doing nothing else.
"""

import sys
from pathlib import Path

from bench import judging, latency, rig, start_up, throughput

MEASURES = {
    "judgment": judging.judgment,
    "throughput": throughput.throughput,
    "latency": latency.latency,
    "priority": latency.priority,
    "calls": latency.calls,
    "growth": throughput.growth,
    "redis-bytes": throughput.redis_bytes,
    "show": start_up.show,
    "start-up": start_up.start_up,
    "recovery": latency.recovery,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not MEASURES.keys() >= set(sys.argv[2:]):
        sys.exit(f"{__doc__}\nMeasures: {', '.join(MEASURES)}")
    rows = rig.good_rows(Path(sys.argv[1]))
    length = sum(len(row["source"]) for row in rows) / len(rows)
    rig.say("rows", f"{len(rows)}, with sources of {length:,.0f} characters on average")
    for name in sys.argv[2:] or MEASURES:
        MEASURES[name](rows)
