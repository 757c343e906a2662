"""The fleet's running totals. A count's field is its name and its labels, joined by `|`."""

from enum import StrEnum

SEPARATOR = "|"
OTHER_MODELS = "other"
MAX_MODEL_LABELS = 20
SECONDS_BUCKETS = (0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600, 3600)


class Count(StrEnum):
    CHUNKS = "chunks"  # status
    DOCUMENTS = "documents"  # status
    ATTEMPTS = "attempts"  # kind, reason or "none"
    DUPLICATES = "duplicates"
    DEAD_LETTERS = "dead_letters"
    EVENTS_DROPPED = "events_dropped"  # sink
    FIRST_ATTEMPTS = "first_attempts"  # "pass" or "reject", model
    TOKENS = "tokens"  # "prompt" or "completion", model
    # Histograms: a bucket's upper bound or "+Inf" (not cumulative), and "sum_us".
    TIME_TO_RESULT = "time_to_result"
    CALL_TIME = "call_time"  # kind first
