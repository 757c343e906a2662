"""From events to a report."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from sumgate.errors import SumgateError
from sumgate.models.records import ChunkStatus, DocumentStatus
from sumgate.operations.report import costs, slices
from sumgate.operations.report.figures import Grouping, PassRate, Report
from sumgate.operations.report.ledger import Ledger
from sumgate.operations.report.prices import Prices

# First, second, third, and all later ones together.
GENERATIONS = 4


def build_report(
    events: Iterable[dict[str, Any] | None],
    prices: Prices,
    key: str | None = None,
    run_id: str | None = None,
) -> Report:
    """`key` is the metadata key to group by. Raises `SumgateError` if there is no event."""
    ledger = Ledger(prices, key, run_id)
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
    period, periods = slices.over_time(ledger, start, end)
    unit, reasons = costs.rank_reasons(ledger)
    [unknown] = ask("SELECT count(*) FROM attempts WHERE tokens IS NULL").fetchone()
    columns = [("model", "model"), ("language", "language")]
    columns += [(f"metadata.{ledger.key}", "value")] if ledger.key_found else []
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
        spent=costs.spend(ledger, "1"),
        rejected=costs.spend(ledger, "charged_to NOT NULL AND NOT translated"),
        translations=costs.spend(ledger, "translated"),
        without_usage=unknown,
        ranked_by=unit,
        reasons=reasons,
        period_seconds=period,
        periods=periods,
        groupings=[Grouping(by=by, slices=slices.by_label(ledger, c)) for by, c in columns],
        outages=names.get("outage", 0),
        dead_letters=names.get("message_dead", 0),
        duplicates=names.get("message_duplicate", 0),
        notes=[*_notes_on_cost(ledger, unit, unknown), *_notes_on_input(ledger, names)],
    )


def _statuses(ledger: Ledger, name: str, statuses: Iterable[str]) -> dict[str, int]:
    """A higher revision replaces an ending. The same revision again is another run's."""
    rows = ledger.database.execute(
        """
        SELECT status, count(*) FROM (
            SELECT status, revision,
                lead(revision, 1, 0) OVER (PARTITION BY subject ORDER BY time, revision) AS next
            FROM endings WHERE name = ?
        ) WHERE next <= revision GROUP BY 1
        """,
        (name,),
    )
    return dict.fromkeys(map(str, statuses), 0) | dict(rows)


def _why_empty(ledger: Ledger) -> str:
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
    unpriced = "SELECT DISTINCT model FROM attempts WHERE tokens AND money IS NULL LIMIT 5"
    if ledger.prices.by_model and (models := [model for (model,) in ask(unpriced)]):
        yield f"Money leaves out models that have no price: {', '.join(models)}."


def _notes_on_input(ledger: Ledger, names: dict[str, int]) -> Iterator[str]:
    present = ", ".join(sorted(ledger.metadata_keys))
    if ledger.key is not None and not ledger.key_found:
        yield (
            f"No event has the metadata key {ledger.key}. Events hold only the keys that the "
            f"worker's SUMGATE_LOG_METADATA lists; these have {present or 'none'}."
        )
    elif ledger.key is None and present:
        yield f"--by KEY compares the values of a metadata key: {present}."
    if "attempt_recorded" not in names:
        yield "Pass rates and costs come from attempt_recorded events, and there is none."
    if ledger.damaged:
        yield f"Events left out as cut off or damaged: {ledger.damaged:,}."
