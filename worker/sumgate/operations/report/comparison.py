"""Is B better than A? The ledger's finished chunks side by side, with confidence intervals.

A document's chunks are alike, so the documents are the sample. One whose id occurs on both sides
is compared with itself.
"""

import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from pydantic import BaseModel

from sumgate.operations import intervals
from sumgate.operations.intervals import Estimate, Ratio
from sumgate.operations.report.ledger import NO_VALUE, STANDING, Ledger

MAX_SIDES = 6
# With fewer, the scatter between documents is itself too uncertain.
MIN_DOCUMENTS = 20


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


class _Measure(NamedTuple):
    """The total of `y` over that of `x`, in the chunks that have a `y`; times `scale`."""

    y: str
    x: str
    estimate: Callable[[Ratio], Estimate]
    if_more: Standing = Standing.WORSE
    scale: int = 1
    plus: int = 0


_MEASURES = {
    "first_pass": _Measure("first_passed", "1", intervals.of_share, Standing.BETTER),
    "accepted": _Measure("accepted", "1", intervals.of_share, Standing.BETTER),
    "warnings": _Measure("warnings", "1", intervals.of_count, scale=100),
    "unsupported": _Measure("unsupported", "1", intervals.of_count, scale=100),
    "length": _Measure("length", "1", intervals.of_mean, Standing.HIGHER),
    # Each accepted chunk takes one call. Only the others are left to chance.
    "calls": _Measure("max(calls - accepted, 0)", "accepted", intervals.of_count, plus=1),
    "tokens": _Measure("tokens", "accepted", intervals.of_mean),
    "money": _Measure("money", "accepted", intervals.of_mean),
}
_IF_LESS = {
    Standing.BETTER: Standing.WORSE,
    Standing.WORSE: Standing.BETTER,
    Standing.HIGHER: Standing.LOWER,
}


def compare(ledger: Ledger, key: str) -> Comparison:
    """Each of the key's commonest values against the first of them by name."""
    ask = ledger.database.execute
    ask("DROP TABLE IF EXISTS compared")
    ask(
        f"CREATE TABLE compared AS SELECT * FROM ({STANDING}) JOIN chunks USING (ending)"
        " WHERE key = ?",
        (key,),
    )
    counts = "SELECT side, count(*), count(DISTINCT document) FROM compared GROUP BY 1"
    commonest = ask(f"{counts} ORDER BY 2 DESC, 1 LIMIT ?", (MAX_SIDES,)).fetchall()
    sides = [
        Side(label=label, chunks=chunks, documents=documents)
        for label, chunks, documents in sorted(commonest, key=lambda row: _by_name(row[0]))
    ]
    for side in sides[1:]:
        own = "SELECT document FROM compared WHERE side = ?"
        shared = f"SELECT count(*) FROM ({own} INTERSECT {own})"
        [side.shared_documents] = ask(shared, (sides[0].label, side.label)).fetchone()
    # No event says that a verifier looked and found nothing, so zeros would claim too much.
    [verified] = ask("SELECT total(unsupported) > 0 FROM compared").fetchone()
    left_out = {"unsupported": not verified, "money": not ledger.prices.by_model}
    for name, measure in _MEASURES.items():
        if sides and not left_out.get(name):
            for side, figure in zip(sides, _figures(ledger, measure, sides), strict=True):
                side.figures[name] = figure
    return Comparison(by=key, sides=sides, notes=list(_notes(ledger, key, sides, verified)))


def _by_name(label: str) -> tuple[bool, list[str | int]]:
    """v2 comes before v10."""
    parts = re.split("([0-9]+)", label)
    return label == NO_VALUE, [int(part) if n % 2 else part for n, part in enumerate(parts)]


def _figures(ledger: Ledger, measure: _Measure, sides: list[Side]) -> Iterator[Figure]:
    ask = ledger.database.execute
    ask("DROP TABLE IF EXISTS sums")
    ask("CREATE TABLE sums (side, document, y, x, PRIMARY KEY (side, document)) WITHOUT ROWID")
    ask(
        f"INSERT INTO sums SELECT side, document, total({measure.y}), total({measure.x})"
        f" FROM compared WHERE {measure.y} NOT NULL GROUP BY 1, 2"
    )
    sums = "SELECT count(*), total(y), total(x), total(y*y), total(x*y), total(x*x) FROM sums"
    ratios = [Ratio(*ask(f"{sums} WHERE side = ?", (side.label,)).fetchone()) for side in sides]
    estimates = [
        measure.estimate(ratio) if ratio.x and ratio.clusters >= MIN_DOCUMENTS else None
        for ratio in ratios
    ]
    for side, ratio, estimate in zip(sides, ratios, estimates, strict=True):
        figure = Figure(value=_scaled(ratio.value, measure, measure.plus) if ratio.x else None)
        if estimate:
            figure.low, figure.high = (_scaled(end, measure, measure.plus) for end in estimate[1:])
        if side is not sides[0]:
            figure.standing = Standing.TOO_LITTLE_DATA
            if estimate and estimates[0]:
                products = ask(
                    "SELECT total(a.y*b.y), total(a.y*b.x), total(a.x*b.y), total(a.x*b.x)"
                    " FROM sums a JOIN sums b USING (document) WHERE a.side = ? AND b.side = ?",
                    (sides[0].label, side.label),
                ).fetchone()
                alike = intervals.correlation(ratios[0], ratio, *products)
                gap = intervals.difference(estimates[0], estimate, alike)
                value, low, high = (_scaled(number, measure) for number in gap)
                figure.difference = Interval(value=value, low=low, high=high)
                less = _IF_LESS[measure.if_more] if high < 0 else Standing.UNCLEAR
                figure.standing = measure.if_more if low > 0 else less
        yield figure


def _scaled(number: float, measure: _Measure, plus: int = 0) -> float:
    return round(number * measure.scale + plus, 12)


def _notes(ledger: Ledger, key: str, sides: list[Side], verified: bool) -> Iterator[str]:
    if not sides:
        yield "A comparison needs chunk_finished events, and there is none."
        return
    if len(sides) == 1:
        hint = ""
        if sides[0].label == NO_VALUE and key.startswith("metadata."):
            hint = " Events hold only the keys that the worker's SUMGATE_LOG_METADATA lists."
        yield f"Every chunk has the same {key}, so there is nothing to compare.{hint}"
    totals = "SELECT count(DISTINCT side), total(tokens IS NULL) FROM compared"
    values, unknown = ledger.database.execute(totals).fetchone()
    if values > len(sides):
        yield f"These are the {len(sides)} commonest of {values:,} values."
    if unknown:
        yield f"Chunks left out of tokens and cost, for an answer without usage: {unknown:,.0f}."
    if not verified:
        yield (
            "No verifier reported an unsupported claim. "
            "Without one, these figures do not say which summaries are truer."
        )
    yield (
        "In brackets: 95% intervals. They take documents as independent, and a document's chunks "
        "as not; a document_id on both sides is compared with itself. One figure in twenty "
        "differs by chance. If the sides had different kinds of source, that may be the cause."
    )
