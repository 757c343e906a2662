"""The Prometheus metrics. Redis holds all their figures, so restarting the exporter loses none."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, product
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.models.records import TRANSLATIONS, AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Reason, Severity
from sumgate.models.work import Queue
from sumgate.operations.fleet import totals
from sumgate.rules.table import RULES
from sumgate.runtime.background import log_unavailable
from sumgate.store.counting import SECONDS_BUCKETS, Count, by_profile
from sumgate.store.overview import BreakerState, Overview
from sumgate.store.store import Store

Counts = Mapping[str, int]
Labels = tuple[str, ...]

_WARNING_RULES = [rule.name for rule in RULES.values() if rule.severity is Severity.WARN]
# `redis_up` says that it is unreachable.
_REFUSALS = [cause for cause in RedisOutage if cause is not RedisOutage.UNREACHABLE]


class FleetCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        up = "1 if Redis answered this scrape. At 0 there are no figures."
        try:
            view = self._store.fleet.overview()
            lags = {sink: lag or 0 for sink, lag in self._store.events.lags(view.time).items()}
        except StoreError as error:
            log_unavailable(error)
            # Nothing else: Prometheus would take a zero for a counter's reset.
            yield _metric("redis_up", up, 0)
            if isinstance(error, StoreUnavailable) and error.cause in _REFUSALS:
                yield _outage(error.cause)
            return
        yield _metric("redis_up", up, 1)
        yield from _quality(view)
        yield from _backlog(view)
        yield from _infrastructure(view, lags)
        yield from _times(view)


def _quality(view: Overview) -> Iterator[Metric]:
    profiles = by_profile(view.counts).items()

    def counter(count: Count, name: str, meaning: str, **labels: Iterable[str]) -> Metric:
        series = {
            (*values, profile): total
            for profile, counts in profiles
            for values, total in _series(counts, count, labels).items()
        }
        return _metric(name, meaning, series, *labels, "profile")

    yield counter(Count.CHUNKS, "chunks_total", "Chunk records published.", status=ChunkStatus)
    yield counter(
        Count.DOCUMENTS, "documents_total", "Document records published.", status=DocumentStatus
    )
    meaning = "Entries of histories. A pass has the reason none."
    yield counter(
        Count.ATTEMPTS, "attempts_total", meaning, kind=AttemptKind, reason=["none", *Reason]
    )
    firsts = {
        (result, model, profile): total[result, model]
        for profile, counts in profiles
        for total in [totals(counts, Count.FIRST_ATTEMPTS, 2)]
        for _, model in total
        for result in ("pass", "reject")
    }
    meaning = "Chunks' first answers, by pass or reject."
    yield _metric("first_attempts_total", meaning, firsts, "result", "model", "profile")
    meaning = "Warnings on answers and translations."
    yield counter(Count.WARNINGS, "warnings_total", meaning, rule=_WARNING_RULES)
    meaning = "Prompt and completion tokens, producers' included."
    yield counter(Count.TOKENS, "tokens_total", meaning, type=(), model=())
    meaning = "Prompt tokens that a provider read from its cache."
    yield counter(Count.CACHED_TOKENS, "cached_tokens_total", meaning, model=())
    meaning = "Tokens that went on reasoning."
    yield counter(Count.REASONING_TOKENS, "reasoning_tokens_total", meaning, model=())
    yield _metric("chunks_parked", "Failed and held chunks that can still be retried.", view.parked)
    yield _metric("chunks_held", "Chunks that wait for a review.", view.held.total)
    yield _metric("held_oldest_seconds", "The longest wait for a review.", view.held.oldest_seconds)


def _backlog(view: Overview) -> Iterator[Metric]:
    queues = {queue: (it.backlog, it.oldest_seconds) for queue, it in view.queues.items()}
    for label, count, age, waiting in (
        ("queue", "backlog", "backlog_oldest_seconds", queues),
        ("priority", "priority_backlog", "priority_oldest_seconds", view.priorities),
        ("profile", "profile_backlog", "profile_oldest_seconds", view.profiles),
    ):
        meaning = f"Work that waits, backs off or is being done, by {label}."
        yield _metric(count, meaning, {(key,): it[0] for key, it in waiting.items()}, label)
        meaning = f"The longest wait, by {label}."
        yield _metric(age, meaning, {(key,): it[1] for key, it in waiting.items()}, label)
    paused = {(queue,): it.paused for queue, it in view.queues.items()}
    yield _metric("queue_paused", "1 if an operator paused the queue.", paused, "queue")
    yield _metric("intake_held_up", "1 if so much is unread that intake stops.", bool(view.held_up))
    meaning = "Waits for a producer: for a missing chunk or a new answer."
    yield _metric("documents_waiting", meaning, view.documents_waiting)
    yield _metric("results_overdue", "Unread results past the retention.", view.overdue.results)


def _infrastructure(view: Overview, lags: Mapping[str, float]) -> Iterator[Metric]:
    redis, breakers, counts = view.redis, view.breakers.items(), view.counts
    yield _outage(redis.cause)
    yield _metric("redis_memory_bytes", "The memory that counts against maxmemory.", redis.used)
    yield _metric("redis_memory_limit_bytes", "Redis's maxmemory; 0 if it has none.", redis.limit)
    yield _metric("workers", "Live worker pools.", len(view.workers))
    yield _metric("workers_failing", "Worker pools that keep dying.", len(view.failing))
    serving = {(queue,): view.serving(queue) for queue in view.queues}
    yield _metric("queue_workers", "Live worker pools that consume the queue.", serving, "queue")
    states = {(name, state): it.state is state for name, it in breakers for state in BreakerState}
    yield _metric("breaker_state", "1 for the circuit breaker's state.", states, "server", "state")
    calls = {(name,): it.calls for name, it in breakers}
    yield _metric("calls_in_flight", "Calls being made now, by all workers.", calls, "server")
    meaning = "The worker's own tokens this UTC day, as the daily ceiling counts."
    yield _metric("tokens_today", meaning, view.tokens_today)
    duplicates, dead = counts.get(Count.DUPLICATES, 0), counts.get(Count.DEAD_LETTERS, 0)
    yield _metric("duplicates_total", "Messages ignored as duplicates.", duplicates)
    yield _metric("dead_letters_total", "Messages that could not be taken.", dead)
    yield _metric("dead_letters_kept", "Dead letters that Redis still has.", view.dead_letters)
    meaning = "1 if a dead letter is past the retention."
    yield _metric("dead_letters_overdue", meaning, view.overdue.dead_letters)
    meaning = "The age of the oldest event that the sink has not shipped."
    yield _metric("sink_lag_seconds", meaning, {(sink,): s for sink, s in lags.items()}, "sink")
    dropped = _series(counts, Count.EVENTS_DROPPED, {"sink": lags})
    meaning = "Events that the sink refused, or did not take in time."
    yield _metric("events_dropped_total", meaning, dropped, "sink")


def _outage(now: RedisOutage | None) -> Metric:
    series = {(cause,): cause is now for cause in _REFUSALS}
    return _metric("redis_outage", "1 for the reason why Redis takes no new work.", series, "cause")


def _times(view: Overview) -> Iterator[Metric]:
    meaning = "From a chunk's arrival in Redis to its record."
    yield _histogram(view, Count.TIME_TO_RESULT, "time_to_result_seconds", meaning)
    kinds = [AttemptKind.GENERATED, *TRANSLATIONS]
    if Queue.VERIFY in view.queues:
        kinds.append(AttemptKind.VERIFIED)
    meaning = "Calls to the model, the translator and the verifier."
    yield _histogram(view, Count.CALL_TIME, "model_latency_seconds", meaning, kind=kinds)


def _series(counts: Counts, count: Count, known: Mapping[str, Iterable[str]]) -> dict[Labels, int]:
    """Each label's `known` values start at 0, or `increase()` would miss the first 1."""
    return dict.fromkeys(product(*known.values()), 0) | totals(counts, count, len(known))


def _metric(name: str, meaning: str, value: float | Mapping[Any, float], *labels: str) -> Metric:
    """With labels, there is a value for each tuple of theirs."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"sumgate_{name}", meaning, labels=labels)
    for values, number in sorted(value.items()) if isinstance(value, Mapping) else [((), value)]:
        family.add_metric(_label_values(values), float(number))
    return family


def _histogram(
    view: Overview, count: Count, name: str, meaning: str, **labels: Iterable[str]
) -> Metric:
    family = HistogramMetricFamily(f"sumgate_{name}", meaning, labels=[*labels, "profile"])
    bounds = [*map(str, SECONDS_BUCKETS), "+Inf"]
    for profile, counts in by_profile(view.counts).items():
        found = totals(counts, count, len(labels) + 1)
        for values in product(*labels.values()):
            below = accumulate(found[*values, bound] for bound in bounds)
            buckets = list(zip(bounds, below, strict=True))
            seconds = found[*values, "sum_us"] / 1e6
            family.add_metric(_label_values((*values, profile)), buckets, seconds)
    return family


def _label_values(values: Labels) -> list[str]:
    """Work without a profile has no such label, which to Prometheus is the same as an empty one."""
    return [str(value) for value in (values[:-1] if values[-1:] == ("",) else values)]
