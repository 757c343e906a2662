"""When Redis will be full, if work goes on at its recent rate."""

from typing import NamedTuple

from sumgate.operations.wording import size
from sumgate.store.growth import Growth
from sumgate.store.server import NEARLY_FULL, Condition

_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60))


class Outlook(NamedTuple):
    """`fix` is None if there is room."""

    found: str
    fix: str | None


def forecast(redis: Condition, growth: Growth | None, retention: float) -> Outlook:
    limit = redis.limit or redis.machine
    whose = "maxmemory" if redis.limit else "the machine's memory, with no maxmemory"
    found = f"{size(redis.used)} of {size(limit)} ({whose})" if limit else size(redis.used)
    tight = redis.share >= NEARLY_FULL
    fix = "raise maxmemory, or lower SUMGATE_RETENTION_SECONDS"
    if growth is None:
        return Outlook(f"{found}; no recent results to estimate from", fix if tight else None)

    speed = growth.chunks_a_second * growth.bytes_a_chunk
    # It grows until the oldest work expires, and then holds one retention's.
    peak = max(redis.used + speed * max(retention - growth.kept_seconds, 0), speed * retention)
    found += (
        f"; at {growth.chunks_a_second:,.2f} chunks a second and {growth.bytes_a_chunk:,.0f} bytes"
        f" each, a retention of {_span(retention)} needs {size(peak)}"
    )
    if not limit or peak <= limit:
        return Outlook(found, fix if tight else None)
    if redis.used < limit:
        found += f", so Redis will be full in about {_span((limit - redis.used) / speed)}"
    fitting = int(NEARLY_FULL * limit / speed)
    return Outlook(
        found,
        f"give Redis {size(peak / NEARLY_FULL)}, or lower SUMGATE_RETENTION_SECONDS to {fitting}",
    )


def _span(seconds: float) -> str:
    for name, unit in _UNITS:
        if seconds >= 2 * unit:
            return f"{seconds / unit:,.0f} {name}"
    return f"{seconds:.0f} s"
