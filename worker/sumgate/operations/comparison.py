"""Is B better than A? The ledger's finished chunks side by side, with confidence intervals.

A document's chunks are alike, so the documents are the sample. One whose id occurs on both sides
is compared with itself.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sumgate.operations.intervals import Estimate, Ratio, difference, of_count, of_mean, of_share
from sumgate.operations.ledger import NO_VALUE, Ledger
from sumgate.operations.wording import Row

MAX_SIDES = 6
# With fewer, the scatter between documents is itself too uncertain.
MIN_DOCUMENTS = 20


class Measure(NamedTuple):
    """The total of `y` over that of `x` in the chunks that have a `y`, times `scale` + `plus`."""

    title: str
    form: str
    estimate: Callable[[Ratio], Estimate]
    y: str
    x: str = "1"
    if_less_or_more: tuple[str, str] = ("better", "worse")
    scale: int = 1
    plus: int = 0


_GOOD = ("worse", "better")
MEASURES = {
    "first_pass": Measure("First-try pass rate", ".1%", of_share, "first_passed", "1", _GOOD),
    "accepted": Measure("Accepted in the end", ".1%", of_share, "accepted", "1", _GOOD),
    "warnings": Measure("Warnings per 100 chunks", ".1f", of_count, "warnings", scale=100),
    "unsupported": Measure("Unsupported per 100 chunks", ".1f", of_count, "unsupported", scale=100),
    "length": Measure("Length in tokens", ".1f", of_mean, "length", "1", ("lower", "higher")),
    # Each accepted chunk takes one call. Only the others are left to chance.
    "calls": Measure(
        "Calls per accepted chunk", ".2f", of_count, "max(calls - accepted, 0)", "accepted", plus=1
    ),
    "tokens": Measure("Tokens per accepted chunk", ",.0f", of_mean, "tokens", "accepted"),
    "money": Measure("Cost per accepted chunk", ".3g", of_mean, "money", "accepted"),
}


def compare(ledger: Ledger, key: str) -> Row:
    """Each of the key's commonest values against the first of them by name."""
    ask = ledger.ask
    ledger.database.executescript(
        f"""DROP TABLE IF EXISTS chunks; CREATE TABLE chunks AS
        SELECT {ledger.columns[key]} AS side, * FROM endings WHERE name = 'chunk_finished'"""
    )
    counts = "SELECT side, count(*), count(DISTINCT document) FROM chunks GROUP BY 1"
    commonest = sorted(ask(f"{counts} ORDER BY 2 DESC, 1 LIMIT {MAX_SIDES}"), key=_by_name)
    own, sides = "SELECT document FROM chunks WHERE side = ?", list[Row]()
    for label, chunks, documents in commonest:
        [[both]] = ask(f"SELECT count(*) FROM ({own} INTERSECT {own})", commonest[0][0], label)
        side = {"label": label, "chunks": chunks, "documents": documents, "figures": {}}
        sides.append(side | {"shared_documents": both if sides else None})
    totals = "SELECT count(DISTINCT side), total(tokens IS NULL), total(unsupported) FROM chunks"
    values, unknown, unsupported = ask(totals).fetchone()
    # No event says that a verifier looked and found nothing, so zeros would claim too much.
    left_out = {"unsupported": not unsupported, "money": not ledger.scope.prices}
    for name, measure in MEASURES.items():
        if sides and not left_out.get(name):
            figures = _figures(ledger, measure, [side["label"] for side in sides])
            for side, figure in zip(sides, figures, strict=True):
                side["figures"][name] = figure
    notes = {
        f"There is nothing to compare: finished chunks do not differ in {key}.": values < 2,
        f"These are the {MAX_SIDES} commonest of {values:,} values.": values > MAX_SIDES,
        f"Chunks left out of tokens and cost, for lack of usage: {unknown:,.0f}.": unknown,
        "No verifier doubted a claim, so this does not say which are truer.": not unsupported,
        f"In brackets: 95% intervals, for sides of {MIN_DOCUMENTS} documents or more. One figure in"
        " twenty differs by chance, and other kinds of source can be the cause too.": True,
    }
    return {"by": key, "sides": sides, "notes": [note for note, holds in notes.items() if holds]}


def _by_name(row: tuple[str, int, int]) -> tuple[bool, list[str | int]]:
    """v2 comes before v10."""
    parts = re.split("([0-9]+)", row[0])
    return row[0] == NO_VALUE, [int(part) if n % 2 else part for n, part in enumerate(parts)]


def _figures(ledger: Ledger, measure: Measure, labels: list[str]) -> Iterator[Row]:
    ledger.database.executescript(
        f"""DROP TABLE IF EXISTS sums;
        CREATE TABLE sums (side, document, y, x, PRIMARY KEY (side, document)) WITHOUT ROWID;
        INSERT INTO sums SELECT side, document, total({measure.y}), total({measure.x})
        FROM chunks WHERE {measure.y} NOT NULL GROUP BY 1, 2"""
    )
    sums = "SELECT count(*), total(y), total(x), total(y*y), total(x*y), total(x*x) FROM sums"
    products = """SELECT total(a.y*b.y), total(a.y*b.x), total(a.x*b.y), total(a.x*b.x)
        FROM sums a JOIN sums b USING (document) WHERE a.side = ? AND b.side = ?"""

    def scaled(estimate: Estimate, plus: int) -> Row:
        return {end: round(it * measure.scale + plus, 12) for end, it in estimate._asdict().items()}

    ratios = [Ratio(*ledger.ask(f"{sums} WHERE side = ?", label).fetchone()) for label in labels]
    enough = [ratio.x and ratio.clusters >= MIN_DOCUMENTS for ratio in ratios]
    for n, ratio in enumerate(ratios):
        figure: Row = dict.fromkeys(["value", "low", "high", "difference", "standing"])
        if enough[n]:
            figure |= scaled(measure.estimate(ratio), measure.plus)
        elif ratio.x:
            figure["value"] = round(ratio.value * measure.scale + measure.plus, 12)
        if n and enough[0] and enough[n]:
            alike = ratios[0].correlation(
                ratio, *ledger.ask(products, labels[0], labels[n]).fetchone()
            )
            gap = difference(measure.estimate(ratios[0]), measure.estimate(ratio), alike)
            figure["difference"] = scaled(gap, 0)
            is_clear = not figure["difference"]["low"] <= 0 <= figure["difference"]["high"]
            figure["standing"] = measure.if_less_or_more[gap.value > 0] if is_clear else "unclear"
        elif n:
            figure["standing"] = "too little data"
        yield figure
