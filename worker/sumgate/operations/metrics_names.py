"""Every Prometheus metric, less its prefix `sumgate_`: its labels and its meaning."""

METRICS: dict[str, tuple[tuple[str, ...], str]] = {
    # Quality.
    "chunks_total": (("status",), "Chunk records published."),
    "documents_total": (("status",), "Document records published."),
    "attempts_total": (("kind", "reason"), "Entries of histories. A pass has the reason none."),
    "first_attempts_total": (("result", "model"), "Chunks' first answers, by pass or reject."),
    "tokens_total": (("type", "model"), "Prompt and completion tokens, producers' included."),
    "chunks_parked": ((), "Failed and held chunks that can still be retried."),
    # Infrastructure.
    "redis_up": ((), "1 if Redis answered this scrape. At 0 there is no other metric."),
    "workers": ((), "Live worker pools."),
    "queue_workers": (("queue",), "Live worker pools that consume the queue."),
    "backlog": (("queue",), "Messages or jobs that wait, back off or are in work."),
    "backlog_oldest_seconds": (("queue",), "The age of the oldest of them."),
    "queue_paused": (("queue",), "1 if an operator paused the queue."),
    "intake_held_up": ((), "1 if a consumer group is so far behind that intake has stopped."),
    "time_to_result_seconds": ((), "From a chunk's arrival in Redis to its record."),
    "model_latency_seconds": (("kind",), "The worker's calls to the model and the translator."),
    "breaker_state": (("server", "state"), "1 for the state that the circuit breaker is in."),
    "calls_in_flight": (("server",), "Calls being made now, by all workers."),
    "tokens_today": ((), "The worker's own tokens this UTC day, as the daily ceiling counts."),
    "documents_waiting": ((), "Waits for a producer: for a missing chunk or a new answer."),
    "duplicates_total": ((), "Messages ignored as duplicates."),
    "dead_letters_total": ((), "Messages that could not be taken."),
    "dead_letters_kept": ((), "Dead letters that Redis still has."),
    "sink_lag_seconds": (("sink",), "The age of the oldest event that the sink has not shipped."),
    "events_dropped_total": (("sink",), "Events that retention removed before the sink took them."),
}
