"""The fleet's running totals, which `status` and the metrics show, and what events add to them.

A count's field is its name and its labels, joined by `|`. The totals change in the same commit
that stores the events, so each event counts once. A profile's share of a total is counted again,
in a field that starts with `@<profile>|`.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any

from sumgate.models.records import ANSWERS, AttemptKind

SEPARATOR = "|"
MAX_MODEL_LABELS = 20
SECONDS_BUCKETS = (0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)
_BOUNDS = (*map(str, SECONDS_BUCKETS), "+Inf")

# A total's name and labels, the amount to add, and the model that the commit appends as a label.
_Step = tuple[tuple[str, ...], int, str | None]


class Count(StrEnum):
    CHUNKS = "chunks"  # status
    DOCUMENTS = "documents"  # status
    ATTEMPTS = "attempts"  # kind, reason or "none"
    WARNINGS = "warnings"  # rule
    DUPLICATES = "duplicates"
    DEAD_LETTERS = "dead_letters"
    EVENTS_DROPPED = "events_dropped"  # sink
    FIRST_ATTEMPTS = "first_attempts"  # "pass" or "reject", model
    TOKENS = "tokens"  # "prompt" or "completion", model
    CACHED_TOKENS = "cached_tokens"  # model
    REASONING_TOKENS = "reasoning_tokens"  # model
    # Histograms: a bucket's upper bound or "+Inf" (not cumulative), and "sum_us".
    TIME_TO_RESULT = "time_to_result"
    CALL_TIME = "call_time"  # kind first


def increments(events: Iterable[dict[str, Any]]) -> list[tuple[str, int, str | None]]:
    sums: dict[tuple[tuple[str, ...], str | None], int] = defaultdict(int)
    for event in events:
        for labels, step, model in _steps(event):
            sums[labels, model] += step
            if profile := event.get("profile"):
                sums[(f"@{profile}", *labels), model] += step
    return [(SEPARATOR.join(labels), step, model) for (labels, model), step in sums.items()]


def by_profile(counts: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """The totals of each profile, and under "" what is left for work without one."""
    rest = {field: count for field, count in counts.items() if not field.startswith("@")}
    shares = {"": rest}
    for whole in counts.keys() - rest.keys():
        profile, _, field = whole.removeprefix("@").partition(SEPARATOR)
        shares.setdefault(profile, {})[field] = counts[whole]
        rest[field] = rest.get(field, 0) - counts[whole]
    return shares


def _steps(event: dict[str, Any]) -> Iterator[_Step]:
    match event["event"]:
        case "attempt_recorded":
            yield from _of_attempt(event)
        case "chunk_finished":
            yield (Count.CHUNKS, event["status"]), 1, None
            yield from _observe(event["duration_ms"], Count.TIME_TO_RESULT)
        case "document_finished":
            yield (Count.DOCUMENTS, event["status"]), 1, None
        case "message_duplicate":
            yield (Count.DUPLICATES,), 1, None
        case "message_dead":
            yield (Count.DEAD_LETTERS,), 1, None


def _of_attempt(attempt: dict[str, Any]) -> Iterator[_Step]:
    kind, reason, model = attempt["kind"], attempt["reason"], attempt["model"] or "unknown"
    yield (Count.ATTEMPTS, kind, reason or "none"), 1, None
    if kind in ANSWERS and attempt["generation"] == 1 and attempt["purpose"] == "summary":
        yield (Count.FIRST_ATTEMPTS, "reject" if reason else "pass"), 1, model
    for warning in attempt["warnings"]:
        yield (Count.WARNINGS, warning["rule"]), 1, None
    if usage := attempt["usage"]:
        yield (Count.TOKENS, "prompt"), usage["prompt_tokens"], model
        yield (Count.TOKENS, "completion"), usage["completion_tokens"], model
        for part in (Count.CACHED_TOKENS, Count.REASONING_TOKENS):
            if usage.get(part):
                yield (part,), usage[part], model
    if attempt["duration_ms"] is not None and kind != AttemptKind.OUTAGE:
        yield from _observe(attempt["duration_ms"], Count.CALL_TIME, kind)


def _observe(milliseconds: float, *labels: str) -> Iterator[_Step]:
    """Adds a duration to a histogram: one to its bucket, and its length to the sum."""
    yield (*labels, _BOUNDS[bisect_left(SECONDS_BUCKETS, milliseconds / 1000)]), 1, None
    yield (*labels, "sum_us"), round(milliseconds * 1000), None
