"""The figures of `sumgate report`. `--json` prints a `Report`."""

from datetime import datetime
from enum import StrEnum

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
    warnings: int = 0


class Grouping(BaseModel):
    by: str
    slices: list[Slice]


class Standing(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    HIGHER = "higher"
    LOWER = "lower"
    UNCLEAR = "unclear"
    TOO_LITTLE_DATA = "too little data"


class Interval(BaseModel):
    """None where a value is not known, or there are too few documents for its 95% interval."""

    value: float | None
    low: float | None = None
    high: float | None = None


class Figure(Interval):
    # Against the first side.
    difference: Interval | None = None
    standing: Standing | None = None


class Side(BaseModel):
    """The finished chunks that have one value of the key that is compared."""

    label: str
    chunks: int
    documents: int
    # Those that the first side has too.
    shared_documents: int | None = None
    figures: dict[str, Figure] = {}


class Comparison(BaseModel):
    by: str
    sides: list[Side]
    notes: list[str]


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
    # By rule, over all attempts.
    warnings: dict[str, int]
    period_seconds: int
    # Each period's label is its start.
    periods: list[Slice]
    groupings: list[Grouping]
    comparisons: list[Comparison]

    outages: int
    dead_letters: int
    duplicates: int
    notes: list[str]
