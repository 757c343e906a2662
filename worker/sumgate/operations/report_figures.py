"""The figures of `sumgate report`. `--json` prints a `Report`."""

from datetime import datetime

from pydantic import BaseModel

from sumgate.models.verdict import Reason


class Spend(BaseModel):
    """`money` is None without prices."""

    tokens: int
    money: float | None


class PassRate(BaseModel):
    """How many first, second, ... answers passed. The last rate covers all later ones too."""

    generation: int
    answers: int
    passed: int


class ReasonCost(BaseModel):
    reason: Reason
    count: int
    spend: Spend
    # Its share of the cost of all rejections, and the part of that share which is an estimate.
    share: float
    estimated_share: float
    look_at: str
    rules: dict[str, int]


class Slice(BaseModel):
    """The judged attempts of one period, or of one model, language or metadata value."""

    label: str
    attempts: int = 0
    first_answers: int = 0
    first_passed: int = 0
    reasons: dict[Reason, int] = {}


class Grouping(BaseModel):
    by: str
    slices: list[Slice]


class Report(BaseModel):
    events: int
    repeated_events: int
    damaged_events: int
    start: datetime
    end: datetime

    chunks: dict[str, int]
    documents: dict[str, int]
    pass_rates: list[PassRate]
    spent: Spend
    rejected: Spend
    translations: Spend
    # Among the tokens spent. Money counts cached ones at the full price.
    cached_tokens: int
    reasoning_tokens: int
    without_usage: int
    ranked_by: str
    reasons: list[ReasonCost]
    period_seconds: int
    # Each period's label is its start.
    periods: list[Slice]
    groupings: list[Grouping]

    outages: int
    dead_letters: int
    duplicates: int
    notes: list[str]
