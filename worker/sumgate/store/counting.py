"""What events add to the running totals that `status` and the metrics show.

The totals change in the same commit that stores the events, so each event counts once.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import Any

from sumgate.models.counts import SECONDS_BUCKETS, Count
from sumgate.models.records import ANSWERS, AttemptKind

# A total's name, the amount to add, and optionally a model. The commit appends the model to the
# name, or "other" once too many models have totals of their own.
Increment = tuple[str, int] | tuple[str, int, str]

_BOUNDS = (*(str(bound) for bound in SECONDS_BUCKETS), "+Inf")


def increments(events: Iterable[dict[str, Any]]) -> Iterator[Increment]:
    for event in events:
        match event["event"]:
            case "attempt_recorded":
                yield from _of_attempt(event)
            case "chunk_finished":
                yield f"{Count.CHUNKS}|{event['status']}", 1
                yield from _observe(Count.TIME_TO_RESULT.value, event["duration_ms"])
            case "document_finished":
                yield f"{Count.DOCUMENTS}|{event['status']}", 1
            case "message_duplicate":
                yield Count.DUPLICATES.value, 1
            case "message_dead":
                yield Count.DEAD_LETTERS.value, 1


def _of_attempt(attempt: dict[str, Any]) -> Iterator[Increment]:
    kind, reason, usage = attempt["kind"], attempt["reason"], attempt["usage"]
    model = attempt["model"] or "unknown"
    yield f"{Count.ATTEMPTS}|{kind}|{reason or 'none'}", 1
    if kind in ANSWERS and attempt["generation"] == 1 and attempt["purpose"] == "summary":
        yield f"{Count.FIRST_ATTEMPTS}|{'reject' if reason else 'pass'}", 1, model
    if usage:
        yield f"{Count.TOKENS}|prompt", usage["prompt_tokens"], model
        yield f"{Count.TOKENS}|completion", usage["completion_tokens"], model
    if attempt["duration_ms"] is not None and kind is not AttemptKind.OUTAGE:
        yield from _observe(f"{Count.CALL_TIME}|{kind}", attempt["duration_ms"])


def _observe(name: str, milliseconds: float) -> Iterator[Increment]:
    """Adds a duration to a histogram: one to its bucket, and its length to the sum."""
    yield f"{name}|{_BOUNDS[bisect_left(SECONDS_BUCKETS, milliseconds / 1000)]}", 1
    yield f"{name}|sum_us", round(milliseconds * 1000)
