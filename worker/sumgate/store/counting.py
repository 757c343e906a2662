"""The fleet's running totals, which `status` and the metrics show, and what events add to them.

A count's field is its name and its labels, joined by `|`. The totals change in the same commit
that stores the events, so each event counts once. A profile's share of a total is counted again,
in a field that starts with `@<profile>|`.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Any, cast

from sumgate.models.records import ANSWERS, AttemptKind

SEPARATOR = "|"
OTHER_MODELS = "other"
MAX_MODEL_LABELS = 20
SECONDS_BUCKETS = (0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)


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
    # Parts of those, so they are counted apart.
    CACHED_TOKENS = "cached_tokens"  # model
    REASONING_TOKENS = "reasoning_tokens"  # model
    # Histograms: a bucket's upper bound or "+Inf" (not cumulative), and "sum_us".
    TIME_TO_RESULT = "time_to_result"
    CALL_TIME = "call_time"  # kind first


# A total's name, the amount to add, and optionally a model. The commit appends the model to the
# name, or "other" once too many models have totals of their own.
Increment = tuple[str, int] | tuple[str, int, str]

_BOUNDS = (*(str(bound) for bound in SECONDS_BUCKETS), "+Inf")


def increments(events: Iterable[dict[str, Any]]) -> Iterator[Increment]:
    for event in events:
        for step in _of_event(event):
            yield step
            if profile := event.get("profile"):
                yield cast(Increment, (f"@{profile}{SEPARATOR}{step[0]}", *step[1:]))


def by_profile(counts: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """The totals of each profile, and under "" what is left for work without one."""
    rest = {field: count for field, count in counts.items() if not field.startswith("@")}
    shares = {"": rest}
    for whole in counts.keys() - rest.keys():
        profile, _, field = whole.removeprefix("@").partition(SEPARATOR)
        shares.setdefault(profile, {})[field] = counts[whole]
        rest[field] = rest.get(field, 0) - counts[whole]
    return shares


def _of_event(event: dict[str, Any]) -> Iterator[Increment]:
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
    for warning in attempt["warnings"]:
        yield f"{Count.WARNINGS}|{warning['rule']}", 1
    if usage:
        yield f"{Count.TOKENS}|prompt", usage["prompt_tokens"], model
        yield f"{Count.TOKENS}|completion", usage["completion_tokens"], model
        for part in (Count.CACHED_TOKENS.value, Count.REASONING_TOKENS.value):
            if part in usage:
                yield part, usage[part], model
    if attempt["duration_ms"] is not None and kind is not AttemptKind.OUTAGE:
        yield from _observe(f"{Count.CALL_TIME}|{kind}", attempt["duration_ms"])


def _observe(name: str, milliseconds: float) -> Iterator[Increment]:
    """Adds a duration to a histogram: one to its bucket, and its length to the sum."""
    yield f"{name}|{_BOUNDS[bisect_left(SECONDS_BUCKETS, milliseconds / 1000)]}", 1
    yield f"{name}|sum_us", round(milliseconds * 1000)
