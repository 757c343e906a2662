"""What the rejections cost: the report's figures, worked out by SQL over the ledger of events."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel

from sumgate.errors import SumgateError
from sumgate.models.records import ChunkStatus, DocumentStatus
from sumgate.models.verdict import Reason
from sumgate.operations.report.comparison import Comparison, compare
from sumgate.operations.report.ledger import STANDING, Ledger, Prices, Scope
from sumgate.rules.remedies import LOOK_AT

# Pass rates are given for the first, second and third attempt, and for all later ones together.
GENERATIONS = 4

_RULES_NAMED = 3

MAX_LABELS = 12
MAX_PERIODS = 48
OTHERS = "(others)"

_DAY = 86400
_PERIODS = (1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, _DAY)
_COUNTS = (
    "reason, count(*), sum(generation = 1), sum(warnings), total(tokens), total(money)"
    " FROM attempts GROUP BY 1, 2"
)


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
    """The judged attempts of one period, or of one model, language, document or metadata value."""

    label: str
    attempts: int = 0
    first_answers: int = 0
    first_passed: int = 0
    reasons: dict[Reason, int] = {}
    warnings: int = 0
    tokens: int = 0
    money: float = 0


class Grouping(BaseModel):
    by: str
    slices: list[Slice]


class Report(BaseModel):
    """What `sumgate report --json` prints."""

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


def build_report(events: Iterable[dict[str, Any] | None], prices: Prices, scope: Scope) -> Report:
    """Raises `SumgateError` if there is no event."""
    ledger = Ledger(prices, scope)
    try:
        with closing(ledger.database):
            for event in events:
                ledger.add(event)
            return _report(ledger)
    except sqlite3.OperationalError as error:
        raise SumgateError(f"cannot use a temporary file, which TMPDIR can move: {error}") from None


def _report(ledger: Ledger) -> Report:
    ask = ledger.database.execute
    names = dict(ask("SELECT name, count(*) FROM events GROUP BY 1"))
    if not names:
        raise SumgateError(_why_empty(ledger))
    start, end = ask("SELECT min(time), max(time) FROM events").fetchone()
    period, periods = _over_time(ledger, start, end)
    unit, reasons = _rank_reasons(ledger)
    [unknown] = ask("SELECT count(*) FROM attempts WHERE tokens IS NULL").fetchone()
    columns = [(key, c) for key, c in ledger.columns.items() if key in ledger.keys_found]
    warnings = "SELECT rule, count(*) FROM warnings GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
    rates = ask(
        "SELECT min(generation, ?), count(*), sum(reason IS NULL) FROM attempts"
        " WHERE generation GROUP BY 1 ORDER BY 1",
        (GENERATIONS,),
    )
    return Report(
        events=sum(names.values()),
        repeated_events=ledger.repeated,
        damaged_events=ledger.damaged,
        start=datetime.fromtimestamp(start, UTC),
        end=datetime.fromtimestamp(end, UTC),
        chunks=_statuses(ledger, "chunk_finished", ChunkStatus),
        documents=_statuses(ledger, "document_finished", DocumentStatus),
        pass_rates=[PassRate(generation=g, answers=n, passed=passed) for g, n, passed in rates],
        spent=_spend(ledger, "1"),
        rejected=_spend(ledger, "charged_to NOT NULL AND NOT translated"),
        translations=_spend(ledger, "translated"),
        cached_tokens=ledger.cached_tokens,
        reasoning_tokens=ledger.reasoning_tokens,
        without_usage=unknown,
        ranked_by=unit,
        reasons=reasons,
        warnings=dict(ask(warnings, (MAX_LABELS,))),
        period_seconds=period,
        periods=periods,
        groupings=[Grouping(by=by, slices=_by_label(ledger, c)) for by, c in columns],
        comparisons=[compare(ledger, key) for key in ledger.scope.compare],
        outages=names.get("outage", 0),
        dead_letters=names.get("message_dead", 0),
        duplicates=names.get("message_duplicate", 0),
        notes=[*_notes_on_cost(ledger, unit, unknown), *_notes_on_input(ledger, names)],
    )


def _statuses(ledger: Ledger, name: str, statuses: Iterable[str]) -> dict[str, int]:
    """Counts the final statuses of chunks or documents."""
    query = f"SELECT status, count(*) FROM ({STANDING}) WHERE name = ? GROUP BY 1"
    rows = ledger.database.execute(query, (name,))
    return dict.fromkeys(map(str, statuses), 0) | dict(rows)


def _why_empty(ledger: Ledger) -> str:
    if ledger.of_other_times:
        return f"--since, --until: none of the {ledger.of_other_times:,} events is of that time"
    if ledger.of_other_runs:
        return f"--run: none of the {ledger.of_other_runs:,} events is of that run"
    if ledger.damaged:
        return f"no event could be read ({ledger.damaged:,} damaged)"
    return "found no events; a worker's log or the file sink has them, one on each line"


def _notes_on_cost(ledger: Ledger, unit: str, unknown: int) -> Iterator[str]:
    ask = ledger.database.execute
    if unknown:
        [attempts] = ask("SELECT count(*) FROM attempts").fetchone()
        ranking = "goes by count" if unit == "count" else "takes each at the mean of the others"
        yield (
            f"{unknown:,} of {attempts:,} attempts came without usage. "
            f"Tokens and money leave them out; the ranking {ranking}."
        )
    column = ledger.columns["model"]
    unpriced = f"SELECT DISTINCT {column} FROM attempts WHERE tokens AND money IS NULL LIMIT 5"
    if ledger.prices.by_model and (models := [model for (model,) in ask(unpriced)]):
        yield f"Money leaves out models that have no price: {', '.join(models)}."


def _notes_on_input(ledger: Ledger, names: dict[str, int]) -> Iterator[str]:
    present = ", ".join(sorted(ledger.metadata_keys))
    found = ledger.keys_found - {"model", "language", "profile"}
    for key in (key for key in ledger.scope.by if not {key, f"metadata.{key}"} & found):
        yield (
            f"No event has the metadata key {key}. Events hold only the keys that the "
            f"worker's SUMGATE_LOG_METADATA lists; these have {present or 'none'}."
        )
    if present and not ledger.scope.by and not ledger.scope.compare:
        yield f"--by KEY compares the values of a metadata key: {present}."
    if "attempt_recorded" not in names:
        yield "Pass rates and costs come from attempt_recorded events, and there is none."
    if ledger.damaged:
        yield f"Events left out as cut off or damaged: {ledger.damaged:,}."


def _spend(ledger: Ledger, where: str, *values: object) -> Spend:
    query = f"SELECT total(tokens), total(money) FROM attempts WHERE {where}"
    tokens, money = ledger.database.execute(query, values).fetchone()
    return Spend(tokens=round(tokens), money=round(money, 9) if ledger.prices.by_model else None)


def _rank_reasons(ledger: Ledger) -> tuple[str, list[ReasonCost]]:
    """The unit and the ranking: by money if any is known, else by tokens, else by count."""
    ask = ledger.database.execute
    counts = dict(ask("SELECT reason, count(*) FROM attempts WHERE reason NOT NULL GROUP BY 1"))
    unit, weights = "count", {reason: (count, 0.0) for reason, count in counts.items()}
    for column in ("money", "tokens"):
        found = _weights(ledger, column)
        if any(known + estimated for known, estimated in found.values()):
            unit, weights = column, found
            break
    whole = sum(map(sum, weights.values()))
    costs = []
    for reason in counts.keys() | weights.keys():
        known, estimated = weights.get(reason, (0, 0))
        rules = ask(
            "SELECT rule, count(*) FROM attempts WHERE reason = ? AND rule NOT NULL"
            " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?",
            (reason, _RULES_NAMED),
        )
        costs.append(
            ReasonCost(
                reason=reason,
                count=counts.get(reason, 0),
                spend=_spend(ledger, "charged_to = ?", reason),
                share=round((known + estimated) / whole, 6),
                estimated_share=round(estimated / whole, 6),
                look_at=LOOK_AT[Reason(reason)],
                rules=dict(rules),
            )
        )
    return unit, sorted(costs, key=lambda cost: (-cost.share, -cost.count, cost.reason))


def _weights(ledger: Ledger, column: str) -> dict[str, tuple[float, float]]:
    """Each reason's known cost, and an estimate for its attempts whose cost is not known.

    Many producers send no usage. Without the estimate their rejections would look free.
    """
    rows = ledger.database.execute(
        f"""
        SELECT charged_to, total({column}), total(CASE WHEN {column} IS NULL THEN mean END)
        FROM attempts LEFT JOIN (
            SELECT translated, avg({column}) AS mean FROM attempts WHERE tokens > 0 GROUP BY 1
        ) USING (translated)
        WHERE charged_to NOT NULL GROUP BY 1
        """
    )
    return {reason: (known, estimated) for reason, known, estimated in rows}


def _by_label(ledger: Ledger, column: str) -> list[Slice]:
    """A slice for each of the column's commonest values, and one for all the others."""
    ask = ledger.database.execute
    commonest = f"SELECT {column} FROM attempts GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ?"
    labels = [label for (label,) in ask(commonest, (MAX_LABELS,))]
    marks = ", ".join("?" * len(labels))
    rows = ask(f"SELECT CASE WHEN {column} IN ({marks}) THEN {column} END, {_COUNTS}", labels)
    slices = _fill({label: label for label in labels} | {None: OTHERS}, rows)
    return [one for one in slices if one.attempts]


def _over_time(ledger: Ledger, start: float, end: float) -> tuple[int, list[Slice]]:
    """The length of a period in seconds, and every period, the empty ones too."""
    needed = (end - start) / (MAX_PERIODS - 2)
    period = next((p for p in _PERIODS if p >= needed), (int(needed // _DAY) + 1) * _DAY)
    first = int(start // period) * period
    starts = range(first, int(end) + 1, period)
    labels = {n: datetime.fromtimestamp(time, UTC).isoformat() for n, time in enumerate(starts)}
    query = f"SELECT CAST((time - ?) / ? AS INTEGER), {_COUNTS}"
    return period, _fill(labels, ledger.database.execute(query, (first, period)))


def _fill(
    labels: dict[Any, str], rows: Iterable[tuple[Any, str | None, int, int, int, float, float]]
) -> list[Slice]:
    slices = {key: Slice(label=label) for key, label in labels.items()}
    for key, reason, attempts, first_answers, warnings, tokens, money in rows:
        one = slices[key]
        one.attempts += attempts
        one.warnings += warnings
        one.tokens += int(tokens)
        one.money += money
        one.first_answers += first_answers
        if reason:
            one.reasons[Reason(reason)] = attempts
        else:
            one.first_passed = first_answers
    for one in slices.values():
        one.reasons = dict(Counter(one.reasons).most_common())
    return list(slices.values())
