"""The Prometheus metrics. Redis holds all their figures, so restarting the exporter loses none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, product
from typing import Any

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.models.records import TRANSLATIONS, AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Reason, Severity
from sumgate.operations.fleet import totals
from sumgate.rules.table import RULES
from sumgate.runtime.background import log_unavailable
from sumgate.store.counting import SECONDS_BUCKETS, Count, by_profile
from sumgate.store.fleet import BreakerState, Overview
from sumgate.store.store import Store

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
        yield from _by_profile(view)
        yield from _backlog(view)
        yield from _servers(view)
        for name, meaning, value in _plain(view):
            yield _metric(name, meaning, value)
        yield _metric(
            "sink_lag_seconds", "The age of the sink's oldest unsent event.", lags, "sink"
        )
        dropped = _series(view.counts, Count.EVENTS_DROPPED, {"sink": lags})
        yield _metric("events_dropped_total", "Events that the sink never took.", dropped, "sink")


def _plain(view: Overview) -> Iterator[tuple[str, str, float]]:
    counts = Counter(view.counts)
    yield "chunks_parked", "Failed and held chunks that can still be retried.", view.parked
    yield "chunks_held", "Chunks that wait for a review.", view.held.total
    yield "held_oldest_seconds", "The longest wait for a review.", view.held.oldest_seconds
    yield "intake_held_up", "1 if so much is unread that intake stops.", bool(view.held_up)
    yield "documents_waiting", "Waits for a producer's chunk or answer.", view.documents_waiting
    yield "results_overdue", "Unread results past the retention.", view.overdue.results
    yield "redis_memory_bytes", "The memory that counts against maxmemory.", view.redis.used
    yield "redis_memory_limit_bytes", "Redis's maxmemory; 0 if it has none.", view.redis.limit
    yield "workers", "Live worker pools.", len(view.workers)
    yield "workers_failing", "Worker pools that keep dying.", len(view.failing)
    yield "tokens_today", "The worker's own tokens this UTC day.", view.tokens_today
    yield "duplicates_total", "Messages ignored as duplicates.", counts[Count.DUPLICATES]
    yield "dead_letters_total", "Messages that could not be taken.", counts[Count.DEAD_LETTERS]
    yield "dead_letters_kept", "Dead letters that Redis still has.", view.dead_letters
    yield "dead_letters_overdue", "1 if one is past the retention.", view.overdue.dead_letters


def _by_profile(view: Overview) -> Iterator[Metric]:
    profiles = by_profile(view.counts).items()

    def counter(count: Count, meaning: str, **labels: Iterable[str]) -> Metric:
        series = {
            (*values, profile): total
            for profile, counts in profiles
            for values, total in _series(counts, count, labels).items()
        }
        return _metric(f"{count}_total", meaning, series, *labels, "profile")

    def histogram(count: Count, name: str, meaning: str, **labels: Iterable[str]) -> Metric:
        family = HistogramMetricFamily(f"sumgate_{name}", meaning, labels=[*labels, "profile"])
        bounds = [*map(str, SECONDS_BUCKETS), "+Inf"]
        for (profile, counts), values in product(profiles, product(*labels.values())):
            found = totals(counts, count, len(labels) + 1)
            buckets = zip(bounds, accumulate(found[*values, it] for it in bounds), strict=True)
            family.add_metric(
                _labels((*values, profile)), list(buckets), found[*values, "sum_us"] / 1e6
            )
        return family

    warning = [rule.name for rule in RULES.values() if rule.severity is Severity.WARN]
    models = {model for _, model in totals(view.counts, Count.FIRST_ATTEMPTS, 2)}
    calls = [AttemptKind.GENERATED, *TRANSLATIONS, AttemptKind.VERIFIED]
    yield counter(Count.CHUNKS, "Chunk records published.", status=ChunkStatus)
    yield counter(Count.DOCUMENTS, "Document records published.", status=DocumentStatus)
    yield counter(
        Count.ATTEMPTS, "Entries of histories.", kind=AttemptKind, reason=["none", *Reason]
    )
    yield counter(Count.FIRST_ATTEMPTS, "First answers.", result=["pass", "reject"], model=models)
    yield counter(Count.WARNINGS, "Warnings on answers and translations.", rule=warning)
    yield counter(Count.TOKENS, "Prompt and completion tokens, producers' too.", type=(), model=())
    yield counter(Count.CACHED_TOKENS, "Prompt tokens that were read from a cache.", model=())
    yield counter(Count.REASONING_TOKENS, "Tokens that went on reasoning.", model=())
    yield histogram(Count.TIME_TO_RESULT, "time_to_result_seconds", "From arrival to record.")
    yield histogram(Count.CALL_TIME, "model_latency_seconds", "Calls to back ends.", kind=calls)


def _backlog(view: Overview) -> Iterator[Metric]:
    queues = {queue: (it.backlog, it.oldest_seconds) for queue, it in view.queues.items()}
    for label, count, age, waiting in (
        ("queue", "backlog", "backlog_oldest_seconds", queues),
        ("priority", "priority_backlog", "priority_oldest_seconds", view.priorities),
        ("profile", "profile_backlog", "profile_oldest_seconds", view.profiles),
    ):
        yield _metric(
            count, "Work that is not done.", {k: it[0] for k, it in waiting.items()}, label
        )
        yield _metric(age, "The longest wait.", {k: it[1] for k, it in waiting.items()}, label)
    paused = {queue: it.paused for queue, it in view.queues.items()}
    yield _metric("queue_paused", "1 if an operator paused the queue.", paused, "queue")
    serving = {queue: view.serving(queue) for queue in view.queues}
    yield _metric("queue_workers", "Live worker pools that consume the queue.", serving, "queue")


def _servers(view: Overview) -> Iterator[Metric]:
    breakers = view.breakers.items()
    states = {(name, state): it.state is state for name, it in breakers for state in BreakerState}
    yield _metric("breaker_state", "1 for the circuit breaker's state.", states, "server", "state")
    calls = {name: it.calls for name, it in breakers}
    yield _metric("calls_in_flight", "Calls being made now, by all workers.", calls, "server")
    yield _outage(view.redis.cause)


def _outage(now: RedisOutage | None) -> Metric:
    series = {cause: cause is now for cause in _REFUSALS}
    return _metric("redis_outage", "1 for the reason why Redis takes no new work.", series, "cause")


def _series(
    counts: Mapping[str, int], count: Count, known: Mapping[str, Iterable[str]]
) -> dict[tuple[str, ...], int]:
    """Each label's `known` values start at 0, or `increase()` would miss the first 1."""
    return dict.fromkeys(product(*known.values()), 0) | totals(counts, count, len(known))


def _metric(name: str, meaning: str, value: float | Mapping[Any, float], *labels: str) -> Metric:
    """With labels, there is a value for each of theirs, or for each tuple of them."""
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"sumgate_{name}", meaning, labels=labels)
    for key, number in sorted(value.items()) if isinstance(value, Mapping) else [((), value)]:
        family.add_metric(_labels(key if isinstance(key, tuple) else (key,)), float(number))
    return family


def _labels(values: tuple[str, ...]) -> list[str]:
    """Work without a profile has no such label, which to Prometheus is the same as an empty one."""
    return [str(value) for value in (values[:-1] if values[-1:] == ("",) else values)]
