"""What the rejections cost: the report's figures, worked out by SQL over the ledger of events."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from sumgate.errors import SumgateError
from sumgate.models.records import ChunkStatus, DocumentStatus
from sumgate.models.verdict import Reason
from sumgate.operations.comparison import compare
from sumgate.operations.ledger import NO_VALUE, Ledger, Scope
from sumgate.operations.wording import Row
from sumgate.rules.remedies import LOOK_AT

MAX_LABELS = 12
MAX_PERIODS = 48
_DAY = 86400
_PERIODS = (1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, _DAY)


def build_report(events: Iterable[Row | None], scope: Scope) -> Row:
    """What `sumgate report --json` prints. Raises `SumgateError` if there is no event."""
    ledger = Ledger(scope)
    try:
        with closing(ledger.database):
            for event in events:
                ledger.add(event)
            return _report(ledger)
    except sqlite3.OperationalError as error:
        raise SumgateError(f"cannot use a temporary file, which TMPDIR can move: {error}") from None


def _report(ledger: Ledger) -> Row:
    ask, counts = ledger.ask, ledger.counts
    if not (names := dict(ask("SELECT name, count(*) FROM events GROUP BY 1"))):
        raise SumgateError(
            f"none of the {counts['out_of_scope']:,} events is of that run and time"
            if counts["out_of_scope"]
            else "found no events; a worker's log or the file sink has them, one on each line"
        )
    start, end = ask("SELECT min(time), max(time) FROM events").fetchone()
    period, periods = _over_time(ledger, start, end)
    unit, reasons = _rank_reasons(ledger)
    [unknown] = ask("SELECT count(*) FROM attempts WHERE tokens IS NULL").fetchone()
    ended = dict(ask("SELECT name || status, count(*) FROM endings GROUP BY 1"))
    # The fourth rate is for all later attempts too.
    rates = ask(
        "SELECT min(generation, 4), count(*), sum(reason IS NULL) FROM attempts"
        " WHERE generation GROUP BY 1 ORDER BY 1"
    )
    groupings: list[Row] = [{"by": key, "slices": _grouping(ledger, key)} for key in ledger.by]
    # Models and languages are always shown; a profile or a key only if some event has one.
    absent = [it["by"] for it in groupings[2:] if _is_unlabelled(it["slices"])]
    return {
        "events": sum(names.values()),
        "repeated_events": counts["repeated"],
        "damaged_events": counts["damaged"],
        "start": _time(start).replace("+00:00", "Z"),
        "end": _time(end).replace("+00:00", "Z"),
        "chunks": {it: ended.get(f"chunk_finished{it}", 0) for it in ChunkStatus},
        "documents": {it: ended.get(f"document_finished{it}", 0) for it in DocumentStatus},
        "pass_rates": [{"generation": g, "answers": n, "passed": passed} for g, n, passed in rates],
        "spent": _spend(ledger, "1"),
        "rejected": _spend(ledger, "charged_to NOT NULL AND NOT translated"),
        "translations": _spend(ledger, "translated"),
        # Among the tokens spent. Money counts cached ones at the full price.
        "cached_tokens": counts["cached_tokens"],
        "reasoning_tokens": counts["reasoning_tokens"],
        "without_usage": unknown,
        "ranked_by": unit,
        "reasons": reasons,
        "warnings": dict(ledger.warnings.most_common(MAX_LABELS)),
        "period_seconds": period,
        "periods": periods,
        "groupings": [it for it in groupings if it["by"] not in absent],
        "comparisons": [compare(ledger, key) for key in ledger.compared],
        "outages": names.get("outage", 0),
        "dead_letters": names.get("message_dead", 0),
        "duplicates": names.get("message_duplicate", 0),
        "notes": list(_notes(ledger, unknown, absent)),
    }


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _is_unlabelled(slices: list[Row]) -> bool:
    return {one["label"] for one in slices} <= {NO_VALUE, "(titles)"}


def _notes(ledger: Ledger, unknown: int, absent: list[str]) -> Iterator[str]:
    if unknown:
        yield (
            f"Attempts without usage: {unknown:,}. Tokens and money leave them out;"
            " a ranking by cost takes each at the mean of the others."
        )
    unpriced = "SELECT DISTINCT {model} FROM attempts WHERE tokens AND money IS NULL LIMIT 5"
    models = [model for (model,) in ledger.ask(unpriced.format_map(ledger.columns))]
    if models and ledger.scope.prices:
        yield f"Money leaves out models that have no price: {', '.join(models)}."
    for key in absent:
        if key.startswith("metadata."):
            yield f"No event has {key}: they hold only the keys that SUMGATE_LOG_METADATA lists."
    if damaged := ledger.counts["damaged"]:
        yield f"Events left out as cut off or damaged: {damaged:,}."


def _spend(ledger: Ledger, where: str, *values: object) -> Row:
    query = f"SELECT total(tokens), total(money) FROM attempts WHERE {where}"
    tokens, money = ledger.ask(query, *values).fetchone()
    return {"tokens": round(tokens), "money": round(money, 9) if ledger.scope.prices else None}


def _rank_reasons(ledger: Ledger) -> tuple[str, list[Row]]:
    """The unit and the ranking: by money if any is known, else by tokens, else by count."""
    ask = ledger.ask
    counts = dict(ask("SELECT reason, count(*) FROM attempts WHERE reason NOT NULL GROUP BY 1"))
    for unit in ("money", "tokens"):
        # Many producers send no usage. Without an estimate their rejections would look free.
        rows = ask(
            f"""SELECT charged_to, total({unit}), total(CASE WHEN {unit} IS NULL THEN mean END)
            FROM attempts LEFT JOIN (
                SELECT translated, avg({unit}) AS mean FROM attempts WHERE tokens > 0 GROUP BY 1
            ) USING (translated) WHERE charged_to NOT NULL GROUP BY 1"""
        )
        weights = {reason: (known, estimated) for reason, known, estimated in rows}
        if any(map(any, weights.values())):
            break
    else:
        unit, weights = "count", {reason: (count, 0) for reason, count in counts.items()}
    whole, costs = sum(map(sum, weights.values())), []
    rules = "SELECT rule, count(*) FROM attempts WHERE reason = ? AND rule NOT NULL GROUP BY 1"
    for reason in counts | weights:
        known, estimated = weights.get(reason, (0, 0))
        costs.append(
            {
                "reason": reason,
                "count": counts.get(reason, 0),
                "spend": _spend(ledger, "charged_to = ?", reason),
                "share": round((known + estimated) / whole, 6),
                "estimated_share": round(estimated / whole, 6),
                "look_at": LOOK_AT[Reason(reason)],
                "rules": dict(ask(f"{rules} ORDER BY 2 DESC, 1 LIMIT 3", reason)),
            }
        )
    return unit, sorted(costs, key=lambda cost: (-cost["share"], -cost["count"], cost["reason"]))


def _grouping(ledger: Ledger, key: str) -> list[Row]:
    """The key's commonest values, and the others as one; but every document, dearest first."""
    column = ledger.columns[key]
    if key != "document_id":
        commonest = f"SELECT {column} FROM attempts GROUP BY 1 ORDER BY count(*) DESC, 1"
        label = f"CASE WHEN {column} IN ({commonest} LIMIT {MAX_LABELS}) THEN {column} END"
        slices = _slices(ledger, label)
        others = [slices.pop(None) | {"label": "(others)"}] if None in slices else []
        return sorted(slices.values(), key=lambda one: (-one["attempts"], one["label"])) + others
    latest = "SELECT document, status, max(time) FROM endings WHERE name = 'document_finished'"
    statuses = {document: status for document, status, _ in ledger.ask(f"{latest} GROUP BY 1")}
    # One with nothing in it has ended without any attempt.
    slices = {label: _slice(label) for label in statuses} | _slices(ledger, column)
    documents = (one | {"status": statuses.get(label)} for label, one in slices.items())
    return sorted(documents, key=lambda one: (-one["money"], -one["tokens"], one["label"]))


def _over_time(ledger: Ledger, start: float, end: float) -> tuple[int, list[Row]]:
    """The length of a period in seconds, and every period under its start, the empty ones too."""
    needed = (end - start) / (MAX_PERIODS - 2)
    period = next((p for p in _PERIODS if p >= needed), (int(needed // _DAY) + 1) * _DAY)
    slices = _slices(ledger, f"CAST(time / {period} AS INTEGER)")
    numbers = range(int(start / period), int(end / period) + 1)
    return period, [slices.get(n, _slice(n)) | {"label": _time(n * period)} for n in numbers]


def _slice(label: object) -> Row:
    counts = ("attempts", "first_answers", "first_passed", "warnings", "tokens", "money")
    return {"label": label, **dict.fromkeys(counts, 0), "reasons": {}}


def _slices(ledger: Ledger, label_of: str) -> dict[Any, Row]:
    """The judged attempts, summed for each value of an SQL expression."""
    slices: dict[Any, Row] = {}
    for label, reason, attempts, first, warnings, tokens, money in ledger.ask(
        f"SELECT {label_of}, reason, count(*), sum(generation = 1), sum(warnings), total(tokens),"
        " total(money) FROM attempts GROUP BY 1, 2 ORDER BY 3 DESC, 2"
    ):
        one = slices.setdefault(label, _slice(label))
        one["attempts"] += attempts
        one["first_answers"] += first
        one["warnings"] += warnings
        one["tokens"] += int(tokens)
        one["money"] += money
        if reason:
            one["reasons"][reason] = attempts
        else:
            one["first_passed"] = first
    return slices
