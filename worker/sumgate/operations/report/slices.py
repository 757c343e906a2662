"""Attempts over time and by label, in a bounded number of slices."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from sumgate.models.verdict import Reason
from sumgate.operations.report.figures import Slice
from sumgate.operations.report.ledger import Ledger

MAX_LABELS = 12
MAX_PERIODS = 48
OTHERS = "(others)"

_DAY = 86400
_PERIODS = (1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, _DAY)
_COUNTS = "reason, count(*), sum(generation = 1) FROM attempts GROUP BY 1, 2"


def by_label(ledger: Ledger, column: str) -> list[Slice]:
    """The commonest labels, and all others as one."""
    ask = ledger.database.execute
    commonest = f"SELECT {column} FROM attempts GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ?"
    labels = [label for (label,) in ask(commonest, (MAX_LABELS,))]
    marks = ", ".join("?" * len(labels))
    rows = ask(f"SELECT CASE WHEN {column} IN ({marks}) THEN {column} END, {_COUNTS}", labels)
    slices = _fill({label: label for label in labels} | {None: OTHERS}, rows)
    return [one for one in slices if one.attempts]


def over_time(ledger: Ledger, start: float, end: float) -> tuple[int, list[Slice]]:
    """The length of a period in seconds, and every period, the empty ones too."""
    needed = (end - start) / (MAX_PERIODS - 2)
    period = next((p for p in _PERIODS if p >= needed), (int(needed // _DAY) + 1) * _DAY)
    first = int(start // period) * period
    starts = range(first, int(end) + 1, period)
    labels = {n: datetime.fromtimestamp(time, UTC).isoformat() for n, time in enumerate(starts)}
    query = f"SELECT CAST((time - ?) / ? AS INTEGER), {_COUNTS}"
    return period, _fill(labels, ledger.database.execute(query, (first, period)))


def _fill(labels: dict[Any, str], rows: Iterable[tuple[Any, str | None, int, int]]) -> list[Slice]:
    slices = {key: Slice(label=label) for key, label in labels.items()}
    for key, reason, attempts, first_answers in rows:
        one = slices[key]
        one.attempts += attempts
        one.first_answers += first_answers
        if reason:
            one.reasons[Reason(reason)] = attempts
        else:
            one.first_passed = first_answers
    for one in slices.values():
        one.reasons = dict(Counter(one.reasons).most_common())
    return list(slices.values())
