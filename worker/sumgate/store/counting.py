"""Running totals: the fleet's, which `status` and the metrics show, and each run's.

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
from sumgate.models.state import ChunkState
from sumgate.models.work import Change
from sumgate.store.database import StorePart, pages, pairs
from sumgate.store.keys import document_name, run_name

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


# Two of a run's counts, which only operators' commands change.
CANCELLED = "cancelled"
FORGOTTEN_UNREAD = "forgotten_unread"
_RUN_COUNTS = {"message_duplicate": "duplicates", "message_dead": "dead_letters"}


class Runs(StorePart):
    def counts(self, run_id: str) -> dict[str, int]:
        """Empty for a run that Redis does not know."""
        fields = pairs(self._call("HGETALL", self._keys.run + run_name(run_id)))
        return {field.decode(): int(count) for field, count in fields.items() if field != b"id"}

    def mark(self, run_id: str, field: str) -> None:
        """Adds one to a count of the run. One that was not known expires like any other."""
        change = {"run": run_name(run_id), "run_counts": {field: 1}}
        self._script("commit", changes=[change])

    def lift_cancellation(self, run_id: str) -> None:
        self._call("HDEL", self._keys.run + run_name(run_id), CANCELLED)

    def having(self, document_id: str) -> set[str]:
        """The ids of the runs that have this document."""
        keys, call_all, found = self._keys, self._database.call_all, set()
        for names in pages(self._database.names_under(keys.run)):
            ids = [
                it.decode() for it in call_all(("HGET", keys.run + n, "id") for n in names) if it
            ]
            stored = call_all(
                ("EXISTS", keys.document + document_name(i, document_id)) for i in ids
            )
            found |= {run_id for run_id, there in zip(ids, stored, strict=True) if there}
        return found


def run_increments(change: Change) -> dict[str, int]:
    counts = {_RUN_COUNTS[it["event"]]: 1 for it in change.events if it["event"] in _RUN_COUNTS}
    if change.new:
        counts["chunks"] = 1
    if isinstance(state := change.state, ChunkState) and change.was is not state.status:
        counts |= {status: step for status, step in ((change.was, -1), (state.status, 1)) if status}
    return counts
