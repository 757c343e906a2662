"""The Prometheus metrics. Redis holds all their figures, so restarting the exporter loses none."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import accumulate, product

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from sumgate.errors import RedisOutage, StoreError, StoreUnavailable
from sumgate.models.records import AttemptKind, ChunkStatus, DocumentStatus
from sumgate.models.verdict import Reason, Severity
from sumgate.models.work import Queue
from sumgate.rules.table import RULES
from sumgate.runtime.background import log_unavailable
from sumgate.store.counting import SECONDS_BUCKETS, SEPARATOR, Count, by_profile
from sumgate.store.overview import BreakerState, Overview
from sumgate.store.store import Store

Labels = tuple[str, ...]
Series = Mapping[Labels, float]

_WARNING_RULES = [rule.name for rule in RULES.values() if rule.severity is Severity.WARN]
# `redis_up` says that it is unreachable.
_REFUSALS = [cause for cause in RedisOutage if cause is not RedisOutage.UNREACHABLE]

# Every metric, less its prefix `sumgate_`: its labels and its meaning.
METRICS: dict[str, tuple[tuple[str, ...], str]] = {
    # Quality.
    "chunks_total": (("status", "profile"), "Chunk records published."),
    "documents_total": (("status", "profile"), "Document records published."),
    "attempts_total": (
        ("kind", "reason", "profile"),
        "Entries of histories. A pass has the reason none.",
    ),
    "first_attempts_total": (
        ("result", "model", "profile"),
        "Chunks' first answers, by pass or reject.",
    ),
    "warnings_total": (("rule", "profile"), "Warnings on answers and translations."),
    "tokens_total": (
        ("type", "model", "profile"),
        "Prompt and completion tokens, producers' included.",
    ),
    "cached_tokens_total": (
        ("model", "profile"),
        "Prompt tokens that a provider read from its cache.",
    ),
    "reasoning_tokens_total": (("model", "profile"), "Tokens that went on reasoning."),
    "chunks_parked": ((), "Failed and held chunks that can still be retried."),
    "chunks_held": ((), "Chunks that wait for a review."),
    "held_oldest_seconds": ((), "How long the oldest of them has waited."),
    # Infrastructure.
    "redis_up": ((), "1 if Redis answered this scrape. At 0 there are no figures."),
    "redis_outage": (("cause",), "1 for the reason why Redis takes no new work."),
    "redis_memory_bytes": ((), "The memory that counts against Redis's maxmemory."),
    "redis_memory_limit_bytes": ((), "Redis's maxmemory; 0 if it has none."),
    "workers": ((), "Live worker pools."),
    "workers_failing": ((), "Worker pools that keep dying."),
    "queue_workers": (("queue",), "Live worker pools that consume the queue."),
    "backlog": (("queue",), "Messages or jobs that wait, back off or are in work."),
    "backlog_oldest_seconds": (("queue",), "The age of the oldest of them."),
    "priority_backlog": (("priority",), "The backlog of all queues, by priority."),
    "priority_oldest_seconds": (("priority",), "The longest wait in a queue, by priority."),
    "profile_backlog": (("profile",), "Jobs that wait, back off or are in work, by profile."),
    "profile_oldest_seconds": (("profile",), "The longest wait of a job, by profile."),
    "queue_paused": (("queue",), "1 if an operator paused the queue."),
    "intake_held_up": ((), "1 if so much is unread that intake has stopped."),
    "time_to_result_seconds": (("profile",), "From a chunk's arrival in Redis to its record."),
    "model_latency_seconds": (
        ("kind", "profile"),
        "Calls to the model, the translator and the verifier.",
    ),
    "breaker_state": (("server", "state"), "1 for the state that the circuit breaker is in."),
    "calls_in_flight": (("server",), "Calls being made now, by all workers."),
    "tokens_today": ((), "The worker's own tokens this UTC day, as the daily ceiling counts."),
    "documents_waiting": ((), "Waits for a producer: for a missing chunk or a new answer."),
    "duplicates_total": ((), "Messages ignored as duplicates."),
    "dead_letters_total": ((), "Messages that could not be taken."),
    "dead_letters_kept": ((), "Dead letters that Redis still has."),
    "sink_lag_seconds": (("sink",), "The age of the oldest event that the sink has not shipped."),
    "events_dropped_total": (("sink",), "Events that the sink refused, or did not take in time."),
    "results_overdue": ((), "Results that are past the retention and unread."),
    "dead_letters_overdue": ((), "1 if a dead letter is past the retention."),
}


class FleetCollector(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[Metric]:
        try:
            view = self._store.fleet.overview()
            lags = {sink: lag or 0 for sink, lag in self._store.events.lags(view.time).items()}
        except StoreError as error:
            log_unavailable(error)
            # Nothing else: Prometheus would take a zero for a counter's reset.
            yield _family("redis_up", {(): 0})
            if isinstance(error, StoreUnavailable) and error.cause in _REFUSALS:
                yield _family("redis_outage", _outage(error.cause))
            return
        shares = by_profile(view.counts)
        for name, series in (_gauges(view, lags) | _counters(view.counts, lags)).items():
            yield _family(name, series)
        of_profiles = {profile: _quality(counts) for profile, counts in shares.items()}
        for name in of_profiles[""]:
            series = {
                (*labels, profile): value
                for profile, counters in of_profiles.items()
                for labels, value in counters[name].items()
            }
            yield _family(name, series)
        yield _histogram("time_to_result_seconds", shares, Count.TIME_TO_RESULT, [()])
        calls: list[Labels] = [(AttemptKind.GENERATED,), (AttemptKind.TRANSLATED,)]
        if Queue.VERIFY in view.queues:
            calls.append((AttemptKind.VERIFIED,))
        yield _histogram("model_latency_seconds", shares, Count.CALL_TIME, calls)


def _outage(now: RedisOutage | None) -> Series:
    return {(cause,): cause is now for cause in _REFUSALS}


def _gauges(view: Overview, lags: Mapping[str, float]) -> dict[str, Series]:
    queues, breakers = view.queues.items(), view.breakers.items()
    priorities, profiles = view.priorities.items(), view.profiles.items()
    return {
        "redis_up": {(): 1},
        "redis_outage": _outage(view.redis.cause),
        "redis_memory_bytes": {(): view.redis.used},
        "redis_memory_limit_bytes": {(): view.redis.limit},
        "workers": {(): len(view.workers)},
        "workers_failing": {(): len(view.failing)},
        "queue_workers": {(queue,): view.serving(queue) for queue in view.queues},
        "backlog": {(name,): queue.backlog for name, queue in queues},
        "backlog_oldest_seconds": {(name,): queue.oldest_seconds for name, queue in queues},
        "priority_backlog": {(name,): work.total for name, work in priorities},
        "priority_oldest_seconds": {(name,): work.oldest_seconds for name, work in priorities},
        "profile_backlog": {(name,): work.total for name, work in profiles},
        "profile_oldest_seconds": {(name,): work.oldest_seconds for name, work in profiles},
        "queue_paused": {(name,): queue.paused for name, queue in queues},
        "intake_held_up": {(): bool(view.held_up)},
        "breaker_state": {
            (name, state): breaker.state is state
            for name, breaker in breakers
            for state in BreakerState
        },
        "calls_in_flight": {(name,): breaker.calls for name, breaker in breakers},
        "tokens_today": {(): view.tokens_today},
        "dead_letters_kept": {(): view.dead_letters},
        "dead_letters_overdue": {(): view.overdue.dead_letters},
        "results_overdue": {(): view.overdue.results},
        "chunks_parked": {(): view.parked},
        "chunks_held": {(): view.held.total},
        "held_oldest_seconds": {(): view.held.oldest_seconds},
        "documents_waiting": {(): view.documents_waiting},
        "sink_lag_seconds": {(sink,): lag for sink, lag in lags.items()},
    }


def _series(counts: Mapping[str, int], name: Count, *known: list[str]) -> Series:
    """`known` lists each label's values. They start at 0, or `increase()` would miss the 1."""
    found = dict.fromkeys(product(*known), 0)
    for field, count in counts.items():
        # A model's or a sink's name comes last, and may hold the separator.
        head, *labels = field.split(SEPARATOR, len(known))
        if head == name:
            found[tuple(labels)] = count
    return found


def _quality(counts: Mapping[str, int]) -> dict[str, Series]:
    """The counters that each profile has for itself."""
    series = partial(_series, counts)
    models = [model for _, model in series(Count.FIRST_ATTEMPTS, [], [])]
    return {
        "chunks_total": series(Count.CHUNKS, list(ChunkStatus)),
        "documents_total": series(Count.DOCUMENTS, list(DocumentStatus)),
        "attempts_total": series(Count.ATTEMPTS, list(AttemptKind), ["none", *Reason]),
        "first_attempts_total": series(Count.FIRST_ATTEMPTS, ["pass", "reject"], models),
        "warnings_total": series(Count.WARNINGS, _WARNING_RULES),
        "tokens_total": series(Count.TOKENS, [], []),
        "cached_tokens_total": series(Count.CACHED_TOKENS, []),
        "reasoning_tokens_total": series(Count.REASONING_TOKENS, []),
    }


def _counters(counts: Mapping[str, int], sinks: Mapping[str, float]) -> dict[str, Series]:
    series = partial(_series, counts)
    return {
        "duplicates_total": series(Count.DUPLICATES),
        "dead_letters_total": series(Count.DEAD_LETTERS),
        "events_dropped_total": series(Count.EVENTS_DROPPED, list(sinks)),
    }


def _family(name: str, series: Series) -> Metric:
    labels, meaning = METRICS[name]
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"sumgate_{name}", meaning, labels=labels)
    for values, value in sorted(series.items()):
        family.add_metric(_label_values(values), float(value))
    return family


def _histogram(
    name: str, shares: Mapping[str, Mapping[str, int]], count: Count, series: list[Labels]
) -> Metric:
    labels, meaning = METRICS[name]
    family = HistogramMetricFamily(f"sumgate_{name}", meaning, labels=labels)
    bounds = [*map(str, SECONDS_BUCKETS), "+Inf"]
    for (profile, counts), values in product(shares.items(), series):
        prefix = SEPARATOR.join((count, *values, ""))
        below = accumulate(counts.get(prefix + bound, 0) for bound in bounds)
        family.add_metric(
            _label_values((*values, profile)),
            list(zip(bounds, below, strict=True)),
            counts.get(prefix + "sum_us", 0) / 1e6,
        )
    return family


def _label_values(values: Labels) -> list[str]:
    """Work without a profile has no such label, which to Prometheus is the same as an empty one."""
    return [str(value) for value in (values[:-1] if values[-1:] == ("",) else values)]
